"""``idtprob.rank`` against plain CVXPY on the OpenML study, and its growth with the cases.

Run ``python benchmarks/rank_speed.py FOLDER``, where the folder holds ``openml_benchmark.csv``.
Exits non-zero if a target is missed. Plain CVXPY would take half a day, so it is timed on one
resample for each rival and δ, and credited with perfect use of every core.
"""

from __future__ import annotations

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor

import idtprob
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers import solve_checked
from idtprob.solvers.choice.programs import utility_program
from idtprob.solvers.choice.ranking.problem import signed_counts
from idtprob.tables import read_results

LEAST_SPEED_UP = 340
MOST_GIGABYTES = 2.0
RESAMPLES = 1000
CRITERIA = ["accuracy:max", "train_speed:max:ordinal", "test_speed:max:ordinal"]
KEYS = {"item": "classifier", "case": "dataset", "criteria": CRITERIA}


def simulated(cases: int) -> idtprob.ResultsTable:
    """Two classifiers with the study's kinds of criteria, of which the first is a little better."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(cases, 3)) + 0.5 * rng.normal(size=(2, cases, 3))
    scores[0] += 0.1
    frame = pd.DataFrame(scores.reshape(-1, 3), columns=[each.split(":")[0] for each in CRITERIA])
    for name in ("train_speed", "test_speed"):
        frame[name] = pd.qcut(frame[name], 10, labels=False)
    names = {"classifier": np.repeat(["SVM", "rival"], cases), "dataset": [*range(cases)] * 2}
    return idtprob.ResultsTable(frame.assign(**names), **KEYS)


def plain_seconds(ranking: idtprob.Ranking, rng: np.random.Generator) -> tuple[float, int]:
    """CPU time for one pooled resample of each pair, and the most rows in a program."""
    table, seconds, rows = ranking.table, 0.0, 0
    cases = len(table.cases)
    for pair in ranking.pairs:
        vectors = Vectors.of(table, [table.position(pair.a), table.position(pair.b)])
        polytope = vectors.system().polytope
        gained, lost = rng.permutation(np.concatenate(vectors.index)).reshape(2, 1, cases)
        weights = signed_counts(gained, lost, len(vectors.points))[0] / cases
        start = time.process_time()
        solve_checked(utility_program(polytope, weights, pair.delta))
        seconds, rows = seconds + time.process_time() - start, max(rows, len(polytope.at_least))
    return seconds, rows


def timed(table: idtprob.ResultsTable, fraction: float, jobs: int) -> tuple[idtprob.Ranking, float]:
    """The whole call counts: the largest δ, the front, the tests and their contamination."""
    clock = time.process_time if jobs == 1 else time.perf_counter
    start = clock()
    flags = {"candidate": "SVM", "scheme": "pooled", "permutations": RESAMPLES, "jobs": jobs}
    return idtprob.rank(table, delta_fraction=fraction, **flags), clock() - start


def peak_gigabytes(jobs: int) -> float:
    """As if this process and every worker were at the peak at once."""
    get_reusable_executor(reuse=True).shutdown()
    own, worker = (
        resource.getrusage(whose).ru_maxrss
        for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return (own + jobs * worker) * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=2, help="1 reports CPU time, not elapsed time")
    parser.add_argument("--cases", type=int, nargs="*", default=[16, 40, 80, 160])
    flags = parser.parse_args()
    rng = np.random.default_rng(0)

    def row(name: str, rows: int, solved: int, seconds: float, plain: float) -> float:
        plain *= RESAMPLES / flags.jobs
        cells = f"{rows:,} | {solved:,} | {seconds:.1f} | {plain:,.0f} | {plain / seconds:,.0f}"
        print(f"| {name} | {cells} |", flush=True)
        return plain / seconds

    print("| Study | Rows | Resamples solved | rank (s) | Plain CVXPY (s) | Speed-up |")
    print("|---|---|---|---|---|---|")
    table = read_results(flags.folder / "openml_benchmark.csv", **KEYS)
    runs = {each: timed(table, each, flags.jobs) for each in (0, 0.25, 0.5, 0.75, 1)}
    gigabytes = peak_gigabytes(flags.jobs)  # before CVXPY adds its own
    figures = []
    for fraction, (ranking, seconds) in runs.items():
        plain, rows = plain_seconds(ranking, rng)
        figures.append((ranking.diagnostics["resamples_solved"], seconds, plain))
        row(f"OpenML, δ at {fraction:g} of the largest", rows, *figures[-1])
    speed_up = row("OpenML, all five", rows, *map(sum, zip(*figures, strict=True)))
    for cases in flags.cases:
        ranking, seconds = timed(simulated(cases), 0, flags.jobs)
        plain, rows = plain_seconds(ranking, rng)
        solved = ranking.diagnostics["resamples_solved"]
        row(f"One simulated pair, {cases} data sets", rows, solved, seconds, plain)
    print(f"\nPeak memory of the OpenML study: at most {gigabytes:.2f} GB")
    if speed_up < LEAST_SPEED_UP or gigabytes >= MOST_GIGABYTES:
        print(f"MISSED: the targets are {LEAST_SPEED_UP} times and {MOST_GIGABYTES:g} GB")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
