"""Writes the simulated table of results: ``python -m idtprob.examples.make_classifiers``."""

import numpy as np
import pandas as pd

from idtprob.examples import CLASSIFIERS

# Each classifier's mean accuracy, and its mean speed from 0 (slow) to 2 (fast).
MEANS = {
    "boosting": (0.88, 1.0),
    "forest": (0.85, 0.7),
    "linear": (0.82, 1.9),
    "neighbours": (0.79, 0.3),
    "tree": (0.76, 1.6),
}

if __name__ == "__main__":
    rng, size = np.random.default_rng(0), 14
    ease, smallness = rng.normal(0, 0.04, size), rng.normal(0, 0.35, size)
    parts = []
    for name, (accuracy, speed) in MEANS.items():
        correct = accuracy + ease + rng.normal(0, 0.012, size)
        level = (speed + smallness).round().clip(0, 2).astype(int)
        columns = {
            "classifier": name,
            "dataset": [f"set{number:02}" for number in range(1, size + 1)],
            "accuracy": correct.round(3),
            "brier": (0.7 * (1 - correct) + rng.normal(0, 0.005, size)).round(3),
            "speed": np.array(["slow", "ok", "fast"])[level],
        }
        parts.append(pd.DataFrame(columns))
    pd.concat(parts).to_csv(CLASSIFIERS, index=False, lineterminator="\n")
