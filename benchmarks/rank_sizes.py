"""How a pair's preference system grows with the number of metric criteria.

Run ``python benchmarks/rank_sizes.py``. The results are simulated, and the criteria agree with each
other, which gives the most rows. Each pair is ranked without tests, in a process of its own.
"""

from __future__ import annotations

import multiprocessing
import resource
import sys
import time

import numpy as np
import pandas as pd

import idtprob
from idtprob.models import results_system

CASES = 200


def simulated(criteria: int) -> idtprob.ResultsTable:
    rng = np.random.default_rng(0)
    quality = rng.normal(size=(2 * CASES, 1))
    frame = pd.DataFrame(quality + 0.3 * rng.normal(size=(2 * CASES, criteria))).add_prefix("x")
    named = frame.assign(item=np.repeat(["a", "b"], CASES), case=[*range(CASES)] * 2)
    scales = [f"{name}:max" for name in frame]
    return idtprob.ResultsTable(named, item="item", case="case", criteria=scales)


def measured(criteria: int) -> str:
    table, start = simulated(criteria), time.process_time()
    try:
        idtprob.rank(table, permutations=0, jobs=1)
    except idtprob.InputError:
        return f"Refused | {time.process_time() - start:.1f} |"
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    rows = len(results_system(table)[0].polytope.at_least)
    return f"{rows:,} | {seconds:.1f} | {gigabytes:.2f}"


if __name__ == "__main__":
    print("| Metric criteria | Rows | CPU seconds | Peak memory (GB) |\n|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for criteria in (1, 2, 3, 5, 8):
            print(f"| {criteria} | {pool.apply(measured, (criteria,))} |", flush=True)
