"""Writes the simulated triage log: ``python -m idtprob.examples.make_triage``."""

import numpy as np
import pandas as pd
from scipy.special import expit

from idtprob.examples import TRIAGE

if __name__ == "__main__":
    rng, size = np.random.default_rng(0), 1500
    log = pd.DataFrame(
        {
            "age": rng.normal(60, 13, size).clip(18, 95).round().astype(int),
            "marker": rng.lognormal(2.5, 0.7, size).round(1),
            "pain": rng.choice(["absent", "atypical", "typical"], size, p=[0.3, 0.4, 0.3]),
            "hour": rng.integers(0, 24, size),
        }
    )
    pain = log["pain"].map({"absent": -0.6, "atypical": 0.0, "typical": 0.8})
    log["risk"] = expit(
        -4.6 + 0.035 * (log["age"] - 60) + 1.4 * np.log(log["marker"]) + pain
    ).round(4)
    log["treated"] = np.where(rng.random(size) < expit(20 * (log["risk"] - 0.25)), "yes", "no")
    log["ill"] = np.where(rng.random(size) < log["risk"], "yes", "no")
    log.to_csv(TRIAGE, index=False, lineterminator="\n")
