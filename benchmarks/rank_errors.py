"""How often the tests of ``idtprob.rank`` reject wrongly, and how they compare with the slides'.

Run ``python benchmarks/rank_errors.py FOLDER``, where the folder holds ``uci_benchmark.csv``.
Exits non-zero if a test exceeds its level for exchangeable items.
"""

from __future__ import annotations

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import idtprob
from idtprob.tables import read_results

ALPHA, CASES = 0.05, 16
SCHEMES = ("paired", "pooled")
# The entries of at least 0.95 in Jansen's slides, Decision Making under Complex Information.
SLIDES = {
    "Boosted Stumps": {"CART": 1.0, "ElasticNet": 0.976, "Lasso": 0.967, "Ridge": 0.951},
    "ElasticNet": {"CART": 0.998},
    "GBM": {
        "Boosted Stumps": 0.998,
        "CART": 1.0,
        "ElasticNet": 0.998,
        "Lasso": 0.999,
        "Ridge": 0.997,
    },
    "glm": {"CART": 1.0},
    "Lasso": {"CART": 0.997},
    "rf": {"CART": 1.0, "ElasticNet": 0.953},
    "Ridge": {"CART": 0.999},
}


def outcome(design: str, scheme: str, seed: int) -> tuple[bool, bool, bool]:
    """Whether p and p_front reject "b dominates a", which is true, and whether skew is flagged."""
    rng = np.random.default_rng(seed)
    b = rng.normal(75, 5, CASES)
    if design == "Exchangeable":
        a, b = b + rng.normal(0, 2, (2, CASES))
    else:
        a = b + np.where(rng.random(CASES) < 0.9, 2, -20)
    # In whole points equal gains recur, which makes the utility nearly linear, so b dominates.
    columns = {"item": np.repeat(["a", "b"], CASES), "case": [*range(CASES)] * 2}
    frame = pd.DataFrame(columns | {"accuracy": np.r_[a, b].round()})
    table = idtprob.ResultsTable(frame, item="item", case="case", criteria="accuracy:max")
    found = idtprob.rank(table, scheme=scheme, permutations=99, seed=seed, jobs=1)
    pair, warned = found.pairs[0], any("skewed" in each for each in found.warnings)
    return pair.p <= ALPHA, pair.p_front <= ALPHA, warned


def levels(runs: int) -> bool:
    print(
        "| Differences | Scheme | `p` rejects | `p_front` rejects | Warned | Rejected and warned |"
    )
    print("|---|---|---|---|---|---|")
    held = True
    for design, scheme in product(("Exchangeable", "Skewed"), SCHEMES):
        found = np.array(Parallel(-1)(delayed(outcome)(design, scheme, at) for at in range(runs)))
        rates = np.c_[found, found[:, :2].any(axis=1) & found[:, 2]].mean(axis=0)
        print(f"| {design} | {scheme} | {' | '.join(f'{x:.3f}' for x in rates)} |", flush=True)
        if design == "Exchangeable":
            held &= rates[:2].max() <= ALPHA + 2.5 * np.sqrt(ALPHA * (1 - ALPHA) / runs)
    return held


def beside_the_slides(folder: Path) -> None:
    table = read_results(
        folder / "uci_benchmark.csv",
        item="method",
        case="dataset",
        criteria=["auc:max", "acc:max", "brier_score:min"],
        name_column="metric",
        value_column="val",
    )
    found = (idtprob.rank(table, delta=1e-5, permutations=1000, scheme=x) for x in SCHEMES)
    shares = [1 - ranking.to_frame()["p"] for ranking in found]
    print("\n| a | b | Slides | Paired | Pooled |\n|---|---|---|---|---|")
    for (a, b), paired, pooled in zip(shares[0].index, *shares, strict=True):
        published = SLIDES.get(a, {}).get(b)
        if published or max(paired, pooled) >= 1 - ALPHA:
            shown = f"{published:.3f}" if published else "below 0.95"
            print(f"| {a} | {b} | {shown} | {paired:.3f} | {pooled:.3f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=500)
    flags = parser.parse_args()
    held = levels(flags.runs)
    beside_the_slides(flags.folder)
    if not held:
        print(f"MISSED: a test exceeds α = {ALPHA} for exchangeable items")
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
