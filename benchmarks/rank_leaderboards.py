"""The command ``idtprob rank`` on two real leaderboards, from start to end.

Run ``python benchmarks/rank_leaderboards.py FOLDER`` in a git clone, where the folder holds
``ucr_benchmark.csv`` and ``openclip_leaderboard.csv``. It needs the ``benchmark`` extra, and exits
non-zero if a target is missed.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "1128fc2"  # the last commit whose default was 1,000 resamples for every pair
LEAST_SPEED_UP, MOST_GIGABYTES = 5, 2.0
MOST_FRONT_SHARE = 0.1  # of all pairs, on the largest table
UCR = ["--item", "classifier", "--case", "dataset", "--criterion", "accuracy:max"]
DURATION = ["--criterion", "duration:min"]
OPENCLIP = ["--wide", "cases", "--item", "name", "--item", "pretrained", "--criterion", "score:max"]
for summary in ("params (M)", "FLOPs (B)", "Average perf. on 35 datasets"):
    OPENCLIP += ["--ignore", summary]


class Run(NamedTuple):
    """``gigabytes`` is as if the command and every worker were at the highest peak at once."""

    result: dict[str, Any]
    seconds: float
    gigabytes: float
    foretold: str


def ranked(table: Path, flags: list[str], source: Path = ROOT) -> Run:
    command = [sys.executable, "-m", "idtprob", "rank", str(table), *flags, "--json"]
    environment = os.environ | {"PYTHONPATH": str(source)}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=source, env=environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        said = errors.read().decode()
        if child.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{said}")
        result = json.load(output)
    workers = int(flags[flags.index("--jobs") + 1]) if "--jobs" in flags else os.cpu_count() or 1
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    foretold = re.search(r"should take (.*?)\. ", said)
    return Run(result, seconds, (1 + workers) * peak, foretold[1] if foretold else "none")


def ucr(table: Path, jobs: list[str], with_release: bool) -> list[str]:
    """Prints the default against the release, and gives the targets missed."""
    flags, missed = [*UCR, *DURATION, *jobs], []
    runs = {"Default": ranked(table, flags)}
    if with_release:
        with tempfile.TemporaryDirectory() as folder:
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
            runs["Release"] = ranked(table, [*flags, "--permutations", "1000"], Path(folder))
    print("| UCR | Most resamples | Significant orders | Time (s) | Memory (GB) |")
    print("|---|---|---|---|---|")
    for name, run in runs.items():
        most = max(pair["resamples"] for pair in run.result["pairs"])
        cells = f"{len(run.result['significant'])} | {run.seconds:.1f} | {run.gigabytes:.2f}"
        print(f"| {name} | {most:,} | {cells} |", flush=True)
    if runs["Default"].gigabytes >= MOST_GIGABYTES:
        missed.append(f"UCR in under {MOST_GIGABYTES:g} GB")
    if with_release:
        speed_up = runs["Release"].seconds / runs["Default"].seconds
        new, old = (
            {(pair["a"], pair["b"]): pair["margin"] for pair in run.result["pairs"]}
            for run in runs.values()
        )
        apart = max(abs(new[key] - old[key]) for key in old)
        print(f"\nThe default is {speed_up:.1f} times as fast. Margins differ by {apart:.0e}.")
        if speed_up < LEAST_SPEED_UP:
            missed.append(f"UCR {LEAST_SPEED_UP} times as fast as the release")
        if apart > 1e-9:
            missed.append("the release's margins")
    return missed


def openclip(table: Path, jobs: list[str], sizes: list[int], most_tested: int) -> list[str]:
    """Prints the times for the table's first rows, and gives the targets missed."""
    print("\n| Items | Pairs | Front: pairs | Front (s) | No tests (s) | Foretold ", end="")
    print("| Default tests (s) | Foretold |\n|---|---|---|---|---|---|---|---|")
    lines, missed = table.read_text(encoding="utf-8").splitlines(keepends=True), []
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as folder:
            part, flags = Path(folder) / table.name, [*OPENCLIP, *jobs, "--pairs"]
            part.write_text("".join(lines[: size + 1]), encoding="utf-8")
            front = ranked(part, [*flags, "front"])
            runs = [ranked(part, [*flags, "all", "--permutations", "0"])]
            if size <= most_tested:
                runs.append(ranked(part, [*flags, "all"]))
        compared, pairs = len(front.result["pairs"]) // 2, size * (size - 1) // 2
        cells = [f"{run.seconds:.1f} | {run.foretold}" for run in runs] + ["– | –"]
        print(f"| {size} | {pairs:,} | {compared:,} | {front.seconds:.1f} ", end="")
        print(f"| {cells[0]} | {cells[1]} |", flush=True)
        if any(run.result["front"] != front.result["front"] for run in runs):
            missed.append(f"the same front of {size} items from all pairs")
        if size > 100 and compared > MOST_FRONT_SHARE * pairs:
            missed.append(f"the front of {size} items from {MOST_FRONT_SHARE:.0%} of the pairs")
    return missed


def against_autorank(table: Path) -> list[str]:
    """Prints how UCR's tests by accuracy compare, and gives what disagrees."""
    ours = ranked(table, [*UCR, "--pairs", "front", "--friedman"]).result
    from autorank import autorank  # last, since a subprocess's peak memory starts at ours

    means = pd.read_csv(table).pivot_table("accuracy", "dataset", "classifier")
    with redirect_stdout(io.StringIO()):
        # Means of equal accuracies can differ in the last bit, which autorank takes for a win.
        theirs = autorank(means.round(12), force_mode="nonparametric")
    ranks, (test,) = theirs.rankdf["meanrank"], ours["friedman"]
    own = pd.Series({row["item"]: row["mean_rank"]["accuracy"] for row in ours["leaderboard"]})
    ordered = combinations(ranks.sort_values().index, 2)
    apart = {(a, b) for a, b in ordered if ranks[b] - ranks[a] > theirs.cd}
    checks = {
        "mean ranks": np.allclose(own[ranks.index], ranks, rtol=0, atol=1e-9),
        "Friedman's p": np.isclose(test["p"], theirs.pvalue, rtol=1e-6, atol=0),
        "critical difference": np.isclose(test["critical_difference"], theirs.cd, rtol=1e-3),
        "significant pairs": set(map(tuple, test["significant"])) == apart,
    }
    print("\n| UCR by accuracy | idtprob | autorank |\n|---|---|---|")
    for item, rank in ranks.sort_values().items():
        print(f"| Mean rank of {item} | {own[item]:.3f} | {rank:.3f} |")
    print(f"| Friedman's p | {test['p']:.3g} | {theirs.pvalue:.3g} |")
    print(f"| Critical difference | {test['critical_difference']:.4f} | {theirs.cd:.4f} |")
    print(f"| Significant pairs | {len(test['significant'])} | {len(apart)} |")
    return [f"autorank's {name}" for name, agrees in checks.items() if not agrees]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, help="by default, the command's own choice")
    parser.add_argument("--no-release", action="store_true", help="skip its five minutes or more")
    parser.add_argument("--items", type=int, nargs="*", default=[12, 30, 60, 121])
    parser.add_argument("--most-tested", type=int, default=121, help="items, for the default tests")
    flags = parser.parse_args()
    folder, jobs = flags.folder.resolve(), ["--jobs", str(flags.jobs)] if flags.jobs else []
    missed = ucr(folder / "ucr_benchmark.csv", jobs, not flags.no_release)
    missed += openclip(folder / "openclip_leaderboard.csv", jobs, flags.items, flags.most_tested)
    missed += against_autorank(folder / "ucr_benchmark.csv")
    for target in missed:
        print(f"MISSED: {target}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
