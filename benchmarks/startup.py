"""Time of the README's first command, against importing Pyro and pandas and doing nothing.

Run ``python benchmarks/startup.py`` on Linux or macOS. Exits non-zero if the command takes over
1.3 times as long, in elapsed or in processor time.
"""

from __future__ import annotations

import argparse
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PEER = [sys.executable, "-c", "import pyro, pandas"]
MOST_RATIO = 1.3


def first_command() -> list[str]:
    arguments = re.findall(r"bin/idtprob (fit .*)", (ROOT / "README.md").read_text("utf-8"))[0]
    return [sys.executable, "-m", "idtprob", *shlex.split(arguments)]


def clocks() -> np.ndarray:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])


def timed(command: list[str], environment: dict[str, str]) -> np.ndarray:
    """Elapsed and processor seconds of a whole process, from its start to its exit."""
    start = clocks()
    subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True)
    return clocks() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="the median is reported")
    repeats, commands = parser.parse_args().repeats, (PEER, first_command())
    with tempfile.TemporaryDirectory() as bytecode:
        # pip compiles what it installs. An untimed first run does so for the checkout too.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        pairs = [[timed(own, environment) for own in commands] for _ in range(1 + repeats)]
    runs, missed = np.array(pairs[1:]), []
    print("| Time | Imports alone, s | idtprob fit, s | Ratio | Range of ratios |")
    print("|---|---|---|---|---|")
    for name, (peer, own) in zip(("Elapsed", "Processor"), runs.T, strict=True):
        # Neighbouring runs share the machine's load, so the ratios are taken in pairs.
        low, ratio, high = np.quantile(own / peer, [0, 0.5, 1])
        seconds = f"{np.median(peer):.2f} | {np.median(own):.2f}"
        print(f"| {name} | {seconds} | {ratio:.2f} | {low:.2f} to {high:.2f} |")
        missed += [name] * bool(ratio > MOST_RATIO)
    for name in missed:
        print(f"MISSED: {name}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
