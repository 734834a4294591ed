"""Whether early stopping and the independent scheme hold their level, and ``p_front``'s power.

Run ``python benchmarks/rank_levels.py``. Every table is simulated. Exits non-zero if a rate of
false rejections exceeds α by more than its sampling error allows.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import idtprob
from idtprob.core.workers import workers

ALPHA = 0.05
MIXED = ["x0:max", "x1:max:ordinal"]


def table_of(samples: list[np.ndarray], criteria: list[str], paired: bool) -> idtprob.ResultsTable:
    parts = [
        pd.DataFrame(own).add_prefix("x").assign(item=at, case=range(len(own)))
        for at, own in enumerate(samples)
    ]
    case = "case" if paired else None
    return idtprob.ResultsTable(pd.concat(parts), item="item", case=case, criteria=criteria)


def stopping_early(seed: int) -> list[float]:
    """Eight exchangeable items on 14 cases, at the default settings."""
    rng = np.random.default_rng([1, seed])
    scores = rng.normal(size=(14, 1)) + rng.normal(size=(8, 14, 1))
    found = idtprob.rank(table_of(list(scores), ["x0:max"], True), seed=seed, jobs=1)
    pairs = found.to_frame()
    return [bool(found.significant), *(pairs[["p", "p_front"]] <= ALPHA).mean()]


def independent(sizes: tuple[int, int], seed: int) -> list[bool]:
    """Two samples of one population, with a metric and an ordinal criterion."""
    rng = np.random.default_rng([2, seed])
    samples = [np.c_[rng.lognormal(size=n).round(1), rng.binomial(3, 0.3, n)] for n in sizes]
    table = table_of(samples, MIXED, False)
    found = idtprob.rank(table, scheme="independent", permutations=99, seed=seed, jobs=1)
    return [own <= ALPHA for pair in found.pairs for own in (pair.p, pair.p_front)]


def unlike_spreads(seed: int) -> list[bool]:
    """Equal means, and so indifference, but the small sample is far more spread out."""
    rng = np.random.default_rng([4, seed])
    shares = {12: [0.4, 0.07, 0.06, 0.07, 0.4], 100: [0.02, 0.13, 0.7, 0.13, 0.02]}
    samples = [rng.choice(5, (size, 1), p=own) for size, own in shares.items()]
    table = table_of(samples, ["x0:max"], False)
    found = idtprob.rank(table, scheme="independent", permutations=99, seed=seed, jobs=1)
    return [found.pairs[0].p <= ALPHA, "unequal-spreads" in found.warning_codes]


def separated(behind: int, seed: int) -> list[bool]:
    """The first item is better on x0, and so not dominated, but worse on x1 on some cases."""
    rng = np.random.default_rng([3, seed])
    accuracy = rng.normal(0, 1, 20) + rng.normal([[0.6], [0]], 0.3, (2, 20))
    speed = np.array([np.zeros(20), np.arange(20) < behind])
    table = table_of(list(np.stack([accuracy, speed], axis=-1)), MIXED, True)
    pair = idtprob.rank(table, permutations=99, seed=seed, jobs=1).pairs[0]
    return [pair.p_front <= ALPHA]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    most = stats.binom.ppf(0.999, given.runs, ALPHA) / given.runs

    with workers(given.jobs) as pool:

        def rates(name: str, trial: partial, runs: int) -> np.ndarray:
            found = np.mean(pool.map(trial, range(runs), name), axis=0)
            print(f"| {name} | {' | '.join(f'{rate:.3f}' for rate in found)} |", flush=True)
            return found

        print("| Design | Any significant order | `p` rejects | `p_front` rejects |")
        false = [rates("8 items, stopping early", partial(stopping_early), given.runs)]
        print("\n| Sizes | `p`, smaller | `p_front`, smaller | `p`, larger | `p_front`, larger |")
        for sizes in ((5, 25), (12, 20)):
            false.append(
                rates(f"{sizes[0]} and {sizes[1]}", partial(independent, sizes), given.runs)
            )
        print("\n| Sizes | `p` rejects | Warned |")
        rates("12 and 100, unlike spreads", partial(unlike_spreads), given.runs)
        print("\n| Cases on which the rival is faster | `p_front` rejects |")
        for behind in (0, 2, 5, 10, 20):
            rates(f"{behind} of 20", partial(separated, behind), given.runs // 3)
    if missed := np.concatenate(false).max() > most:
        print(f"MISSED: a rate of false rejections is above {most:.3f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
