"""Writes the simulated counts of inspections: ``python -m idtprob.examples.make_inspections``."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from idtprob.examples import INSPECTIONS

if __name__ == "__main__":
    rng, depots, costs = np.random.default_rng(0), 12, {"air": 0.1, "road": 0.2}
    shape = depots, len(costs)
    base_rate = expit(-2.5 + np.array([0.05, -0.05]) + rng.normal(0, 0.1, (depots, 1)))
    strength = np.exp(0.2 + rng.normal(0, 0.1, (depots, 1)))
    usual = (logit(list(costs.values())) + 2.5) / np.exp(0.2) + np.exp(0.2) / 2
    signal = rng.normal(usual, 0.25, shape)
    hit, false_alarm = base_rate * ndtr(strength - signal), (1 - base_rate) * ndtr(-signal)
    parcels = rng.integers(2000, 8000, shape)
    opened = rng.binomial(parcels, hit + false_alarm)
    found = rng.binomial(opened, hit / (hit + false_alarm))
    names = [f"depot {number}" for number in range(1, depots + 1)]
    index = pd.MultiIndex.from_product([names, list(costs)], names=["depot", "route"])
    counts = {"parcels": parcels.ravel(), "opened": opened.ravel(), "found": found.ravel()}
    pd.DataFrame(counts, index).to_csv(INSPECTIONS, lineterminator="\n")
