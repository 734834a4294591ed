"""Time ``read_table`` against ``pandas.read_csv``, and against the number of rows.

Run: python benchmarks/read_table.py [--rows 1000000] [--repeats 3]
"""

from __future__ import annotations

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from idtprob.tables import read_table


def make_log(rows: int) -> pd.DataFrame:
    """A decision log with numbers, categories, an identifier and outcomes that are often blank."""
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 4, rows).round(6)
    outcome = pd.Series(rng.random(rows) < risk, dtype="Int64")
    return pd.DataFrame(
        {
            "case": np.arange(rows),
            "decision": (risk > 0.3).astype(int),
            "risk": risk,
            "age": rng.integers(18, 90, rows),
            "clinic": rng.choice(["North", "South", "East", "West"], rows),
            "outcome": outcome.mask(rng.random(rows) < 0.3),
        }
    )


def seconds(read: Callable[[], object]) -> tuple[float, float]:
    """Processor and elapsed time of one call. They differ where pandas reads on several cores."""
    processor, elapsed = time.process_time(), time.perf_counter()
    read()
    return time.process_time() - processor, time.perf_counter() - elapsed


def time_both(path: Path, text: list[str], style: dict, repeats: int) -> np.ndarray:
    """The best times, run in turns: a row for ``pandas.read_csv`` and one for ``read_table``."""
    columns = ["decision", "risk", "clinic", *text]
    ours = partial(read_table, path, columns=columns, numeric=["risk"], text=text)
    # The peer is told only what it cannot read the file without.
    needed = {name: style[name] for name in ("sep", "decimal") if name in style}
    theirs = partial(pd.read_csv, path, **needed)
    times = [(seconds(theirs), seconds(ours)) for _ in range(repeats)]
    return np.min(times, axis=0)


def main() -> None:
    """Print a line per kind of file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    log = make_log(options.rows)
    kinds: dict[str, tuple[pd.DataFrame, dict[str, object], list[str]]] = {
        "plain": (log, {}, []),
        "quoted text": (log, {"quoting": csv.QUOTE_NONNUMERIC}, []),
        "distinct names": (log.assign(case="c" + log["case"].astype(str)), {}, []),
        "case kept as text": (log, {}, ["case"]),
        "decimal commas": (log, {"sep": ";", "decimal": ","}, []),
        "line breaks": (log.replace({"clinic": {"North": "North\nwing"}}), {}, []),
    }
    print(f"{options.rows:,} rows, pandas {pd.__version__}; processor time but for 'elapsed'")
    print(
        f"{'file':<18}{'read_csv':>10}{'read_table':>12}{'ratio':>7}{'elapsed':>9}{'10x rows':>10}"
    )
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        for kind, (frame, style, text) in kinds.items():
            frame.to_csv(large, index=False, **style)
            frame.head(options.rows // 10).to_csv(small, index=False, **style)
            baseline, ours = time_both(large, text, style, options.repeats)
            ratio, elapsed_ratio = ours / baseline
            growth = ours[0] / time_both(small, text, style, options.repeats)[1, 0]
            print(
                f"{kind:<18}{baseline[0]:>9.2f}s{ours[0]:>11.2f}s"
                f"{ratio:>7.1f}{elapsed_ratio:>9.1f}{growth:>9.1f}x"
            )


if __name__ == "__main__":
    main()
