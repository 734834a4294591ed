"""Time and memory of a minimax ``idtprob.fit`` on 10 million simulated rows.

Run ``python benchmarks/minimax_speed.py``. Exits non-zero if a target is missed. Each case runs in
a process of its own, so that its peak memory is its own.
"""

from __future__ import annotations

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

import idtprob
from idtprob.models import Boltzmann

MOST_ARGSORTS = 4.0
MOST_GIGABYTES = 1.5
REPEATS = 3


class Case(NamedTuple):
    name: str
    steepness: float = 15.0
    weighted: bool = False
    decimals: int | None = None


CASES = [
    Case("Boltzmann"),
    Case("Boltzmann, weighted", weighted=True),
    Case("Boltzmann, risks tied", decimals=3),
    Case("Boltzmann, risks tied, weighted", weighted=True, decimals=3),
    # Nothing can be dismissed early in the first, and nothing survives in the second.
    Case("coin flips", steepness=0.0),
    Case("decisions fall with risk", steepness=-15.0),
]


def simulate(case: Case, rows: int) -> idtprob.DecisionLog:
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 3, rows)
    if case.decimals is not None:
        risk = risk.round(case.decimals)
    decision = rng.logistic(size=rows) < case.steepness * (risk - 0.2)
    return idtprob.DecisionLog(decision, risk, weight=np.ones(rows) if case.weighted else None)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(case: Case, rows: int) -> tuple[float, float, float]:
    """The best times of one argsort and of the fit, and the process's peak gigabytes."""
    log = simulate(case, rows)
    times = [
        (seconds(log.risk.argsort), seconds(lambda: idtprob.fit(Boltzmann(), log, "minimax")))
        for _ in range(REPEATS)
    ]
    argsort, interval = np.min(times, axis=0)
    unit = 1 if sys.platform == "darwin" else 1024
    return argsort, interval, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows

    print(f"{rows:,} simulated rows, best of {REPEATS}\n")
    print("| Log | argsort (s) | Fit (s) | Ratio | Peak memory (GB) |\n|---|---|---|---|---|")
    missed = []
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for case in CASES:
            argsort, interval, gigabytes = pool.submit(measure, case, rows).result()
            ratio = interval / argsort
            print(
                f"| {case.name} | {argsort:.2f} | {interval:.2f} | {ratio:.1f} | {gigabytes:.2f} |"
            )
            if ratio > MOST_ARGSORTS or gigabytes >= MOST_GIGABYTES:
                missed.append(case.name)
    for name in missed:
        print(f"MISSED: {name} (targets: {MOST_ARGSORTS:g} argsorts, {MOST_GIGABYTES} GB)")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
