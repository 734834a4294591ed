"""Where ``compare`` ranks the true hypothesis, on logs simulated from each built-in one.

Run ``python benchmarks/compare_recovery.py``. Exits non-zero if the truth is ever neither first nor
within two standard errors of first.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

import idtprob
from idtprob import models

ROWS, LOGS, COST = 1000, 3, 0.3

# Each hypothesis, and the values of its other sites when it is the truth.
HYPOTHESES: dict[str, tuple[models.DecisionMaker, dict[str, Any]]] = {
    "optimal": (models.Optimal(), {}),
    "surrogate loss": (models.SurrogateLoss(), {}),
    "boltzmann": (models.Boltzmann(), {"beta": 12}),
    "lapse": (models.Lapse(), {"rate": 0.1}),
    "asymmetric lapse": (models.AsymmetricLapse(), {"rate_below": 0.25, "rate_above": 0.03}),
    "noisy perception": (models.NoisyPerception(), {"sigma": 0.8}),
    "probability weighting": (
        models.Boltzmann(beta=12, belief=models.ProbabilityWeighting()),
        {"curvature": 0.5, "elevation": 0.8},
    ),
    "covariate cost": (
        models.Boltzmann(costs=models.CovariateCost("trial")),
        {"beta": 12, "slope": 0.5},
    ),
    "per decider": (
        models.Boltzmann(costs=models.PerDecider(noise=False)),
        {"beta": 12, "c_decider": [0.15, 0.25, 0.35, 0.5]},
    ),
}


def ranking(truth: str, rivals: list[str], rows: int, seed: int) -> idtprob.Comparison:
    """The comparison of ``rivals`` on one log simulated from ``truth``."""
    trial = np.arange(rows)
    cases = models.BetaRisk().sample(rows, seed=seed).assign(trial=trial, decider=trial % 4)
    model, values = HYPOTHESES[truth]
    log = model.simulate(cases, parameters={"c": COST, **values}, seed=seed)
    return idtprob.compare({name: HYPOTHESES[name][0] for name in rivals}, log, seed=seed)


def standard_errors_behind(found: idtprob.Comparison, name: str) -> float:
    own = next(each for each in found.hypotheses if each.name == name)
    if own.difference is None or own.difference_se is None:
        return np.inf
    return -own.difference / own.difference_se if own.difference else 0.0


def main() -> int:
    print(f"{'truth':23}{'first':>7}{'within 2 se':>13}{'most se behind':>16}  ranked above it")
    misses = 0
    for truth in HYPOTHESES:
        found = [ranking(truth, list(HYPOTHESES), ROWS, seed) for seed in range(LOGS)]
        behind = np.array([standard_errors_behind(each, truth) for each in found])
        above = {each.hypotheses[0].name for each, gap in zip(found, behind, strict=True) if gap}
        misses += int((behind > 2).sum())
        print(
            f"{truth:23}{(behind == 0).sum():5}/{LOGS}{(behind <= 2).sum():11}/{LOGS}"
            f"{behind.max():16.1f}  {', '.join(sorted(above))}",
            flush=True,
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
