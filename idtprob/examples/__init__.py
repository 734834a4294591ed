"""A small simulated log and an invented decision problem to try the library on."""

from pathlib import Path

TRIAGE = Path(__file__).with_name("simulated_triage.csv")
"""1,500 simulated triage decisions by a Boltzmann decider with c = 0.25 and beta = 20."""

PICNIC = Path(__file__).with_name("picnic.toml")
"""An invented problem for ``idtprob decide``: four acts, three states and six consequences."""

INSPECTIONS = Path(__file__).with_name("simulated_inspections.csv")
"""Simulated counts of parcels opened at 12 depots, with c near 0.2 for road and 0.1 for air."""

CLASSIFIERS = Path(__file__).with_name("simulated_classifiers.csv")
"""Simulated accuracy, Brier score and speed of five classifiers on 14 data sets."""

KNEE = Path(__file__).with_name("knee.toml")
"""An invented problem for ``idtprob elicit``, with lotteries and descriptions."""
