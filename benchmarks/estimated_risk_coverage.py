"""Coverage of 95% intervals when the risk is estimated from features and outcomes.

Run ``python benchmarks/estimated_risk_coverage.py``. Exits non-zero if a target is missed. Each
run has its own seed, so the figures do not depend on ``--jobs``.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import special

import idtprob
from idtprob.core.arrays import Floats
from idtprob.models import Boltzmann

ROWS, FEATURES, COST, BETA = 2000, 4, 0.2, 15.0
LEAST_BAYES_COVERAGE, MOST_BAYES_WIDTH, LEAST_MINIMAX_COVERAGE = 0.92, 0.07, 0.95

LOG_ODDS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda x: x @ [1.0, 0.7, -0.5, 0.3] - 1.0,
    "curved": lambda x: (
        0.6 * x[:, 0] ** 2 + np.sin(1.5 * x[:, 1]) + 0.5 * x[:, 2] + 0.4 * x[:, 2] * x[:, 3] - 1.6
    ),
}


class Run(NamedTuple):
    """One interval on one simulated log. A refuted interval does not cover, and has width 1."""

    covers: bool
    width: float
    face_value_covers: bool
    approximate: bool


def simulate(truth: str, run: int) -> idtprob.DecisionLog:
    """A Boltzmann decider who knows the true risk, which the log leaves out."""
    rng = np.random.default_rng([list(LOG_ODDS).index(truth), run])
    features = rng.normal(size=(ROWS, FEATURES))
    risk = special.expit(LOG_ODDS[truth](features))
    decision = rng.logistic(size=ROWS) < BETA * (risk - COST)
    return idtprob.DecisionLog(decision, outcome=rng.random(ROWS) < risk, features=features)


def measure(truth: str, method: str, run: int) -> Run:
    estimate = idtprob.fit(Boltzmann(), simulate(truth, run), method, seed=run)
    low, high = estimate.diagnostics.get("face_value_interval", (np.nan, np.nan))
    if estimate.low is None or estimate.high is None:
        return Run(False, 1.0, low <= COST <= high, estimate.approximate)
    covers = estimate.low <= COST <= estimate.high
    return Run(covers, estimate.high - estimate.low, low <= COST <= high, estimate.approximate)


def misses(method: str, runs: list[Run]) -> list[str]:
    """The targets that these runs miss."""
    least = LEAST_BAYES_COVERAGE if method == "bayes" else LEAST_MINIMAX_COVERAGE
    found = []
    if np.mean([run.covers for run in runs]) < least:
        found.append(f"coverage is below {least}")
    if method == "bayes" and np.median([run.width for run in runs]) >= MOST_BAYES_WIDTH:
        found.append(f"the median width is not under {MOST_BAYES_WIDTH}")
    if not all(run.approximate for run in runs):
        found.append("not every interval is flagged as approximate")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="simulated logs per truth")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not arguments.jobs:
        parser.error("give at least one run and one job")

    print(f"{arguments.runs} logs of {ROWS:,} rows, {FEATURES} features, c = {COST}\n")
    print("| Log-odds | Method | Coverage | Median width | Coverage at face value |")
    print("|---|---|---|---|---|")
    missed = []
    with Parallel(arguments.jobs) as parallel:
        for truth in LOG_ODDS:
            for method in ("bayes", "minimax"):
                runs = parallel(delayed(measure)(truth, method, i) for i in range(arguments.runs))
                covers, widths, face_value, _ = np.array(runs, dtype=float).T
                cells = f"{covers.mean():.3f} | {np.median(widths):.3f} | {face_value.mean():.3f}"
                print(f"| {truth} | {method} | {cells} |", flush=True)
                missed += [f"{truth}, {method}: {miss}" for miss in misses(method, runs)]
    for miss in missed:
        print(f"MISSED: {miss}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
