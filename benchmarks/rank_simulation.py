"""Power and false discoveries of ``idtprob.rank`` against two adaptations of Demšar's procedure.

Run ``python benchmarks/rank_simulation.py``. Seven simulated classifiers get independent normal
results on two metric criteria, as in Jansen's slides. One truly dominates another if its mean is at
least as high on both. Exits non-zero if the tests of ``rank`` claim false orders in more runs than
a rate of α allows.
"""

from __future__ import annotations

import argparse
import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

import idtprob
from idtprob.core.workers import workers

MEANS = {
    "C1": (0.90, 0.90),
    "C2": (0.85, 0.75),
    "C3": (0.72, 0.85),
    "C4": (0.85, 0.62),
    "C5": (0.65, 0.78),
    "C6": (0.62, 0.64),
    "C7": (0.55, 0.55),
}
ALPHA = 0.05
# 42 tests need 839 at least, and this many are all that there are on 10 data sets.
PERMUTATIONS = 1024
DELTAS = (0.0, 1e-5)


def true_order(means: np.ndarray) -> np.ndarray:
    """Entry (i, j) says that i is better than j, here and in what each test returns."""
    at_least = (means[:, None] >= means).all(axis=2)
    return at_least & ~at_least.T


def critical_difference(classifiers: int, data_sets: int, alpha: float) -> float:
    """Nemenyi's least significant difference in mean rank (Demšar 2006)."""
    q = stats.studentized_range.ppf(1 - alpha, classifiers, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(classifiers * (classifiers + 1) / (6 * data_sets)))


def demsar(scores: np.ndarray, alpha: float) -> np.ndarray:
    """On one criterion, by classifier and data set: Friedman's test, and then Nemenyi's."""
    ranks = stats.rankdata(scores, axis=0).mean(axis=1)
    differ = stats.friedmanchisquare(*scores).pvalue <= alpha
    return differ & (ranks[:, None] - ranks >= critical_difference(*scores.shape, alpha))


def all_test(scores: np.ndarray, alpha: float) -> np.ndarray:
    """Better on every criterion. Each must reject, so their level needs no adjustment."""
    return np.all([demsar(each, alpha) for each in np.moveaxis(scores, -1, 0)], axis=0)


def one_test(scores: np.ndarray, alpha: float) -> np.ndarray:
    """Better on some criterion and worse on none, with α shared among the criteria."""
    each_level = alpha / scores.shape[-1]
    better = np.any([demsar(each, each_level) for each in np.moveaxis(scores, -1, 0)], axis=0)
    return better & ~better.T


def dominance_test(scores: np.ndarray, delta: float, seed: int) -> np.ndarray:
    """The significant orders of ``rank``, with Bonferroni's adjustment over all ordered pairs."""
    count = len(scores)
    index = pd.MultiIndex.from_product(map(range, scores.shape[:2]), names=["item", "case"])
    frame = pd.DataFrame(scores.reshape(-1, 2), index, ["x", "y"]).reset_index()
    table = idtprob.ResultsTable(frame, item="item", case="case", criteria=["x:max", "y:max"])
    settings = {"permutations": PERMUTATIONS, "alpha": ALPHA, "adjust": "bonferroni", "jobs": 1}
    claimed = np.zeros((count, count), dtype=bool)
    for a, b in idtprob.rank(table, delta=delta, seed=seed, **settings).significant:
        claimed[int(a), int(b)] = True
    return claimed


def trial(data_sets: int, noise: float, seed: int) -> dict[str, tuple[int, int]]:
    """How many true and false orders each test claims on one simulated table."""
    means = np.array(list(MEANS.values()))
    rng = np.random.default_rng([seed, data_sets])
    scores = rng.normal(means[:, None], noise, (len(means), data_sets, 2))
    claims = {f"rank, δ = {each:g}": dominance_test(scores, each, seed) for each in DELTAS}
    claims |= {"all-test": all_test(scores, ALPHA), "one-test": one_test(scores, ALPHA)}
    truth = true_order(means)
    return {name: ((x & truth).sum(), (x & ~truth).sum()) for name, x in claims.items()}


def with_error(values: np.ndarray) -> str:
    return f"{values.mean():.2f} ± {stats.sem(values):.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--data-sets", type=int, nargs="+", default=[10, 15])
    parser.add_argument("--noise", type=float, default=0.05, help="standard deviation")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    given = parser.parse_args()

    orders, start = true_order(np.array(list(MEANS.values()))).sum(), time.perf_counter()
    print(f"Means over {given.runs} runs, ± one standard error; {orders} true orders\n")
    print("| Data sets | Test | Power | False orders a run | Runs with a false order |")
    print("|---|---|---|---|---|")
    missed = []
    with workers(given.jobs, given.scheduler) as pool:
        for data_sets in given.data_sets:
            tasks = [(data_sets, given.noise, seed) for seed in range(given.runs)]
            trials = list(pool.spread(trial, tasks, len(tasks), "Simulating"))
            for name in trials[0]:
                true, false = np.array([each[name] for each in trials]).T
                wrong = np.count_nonzero(false)
                cells = [data_sets, name, with_error(true / orders), with_error(false), wrong]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
                if name.startswith("rank") and stats.binom.sf(wrong - 1, given.runs, ALPHA) < 0.005:
                    missed.append(f"{name} on {data_sets} data sets")
    print(f"\n{time.perf_counter() - start:.0f} seconds")
    for each in missed:
        print(f"MISSED: too many false orders by {each}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
