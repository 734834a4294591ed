"""``Advice.net_benefit`` against the package dcurves, on the bundled simulated log.

Run ``python benchmarks/net_benefit.py``. Exits non-zero if they differ beyond rounding.
"""

from __future__ import annotations

import sys

import pandas as pd
from dcurves import dca

import idtprob
from idtprob.examples import TRIAGE

THEIR_NAMES = {
    "risk": "risk >= c",
    "treated": "own decisions",
    "all": "yes for all",
    "none": "no for all",
}


def main() -> int:
    table, worst = pd.read_csv(TRIAGE), 0.0
    table[["treated", "ill"]] = table[["treated", "ill"]].isin(["yes", 1]).astype(int)
    log = idtprob.DecisionLog.from_frame(table, decision="treated", risk="risk", outcome="ill")
    for prevalence in (None, 0.1):
        ours = idtprob.advise(log, cost=0.25, prevalence=prevalence).net_benefit()
        settings = {"thresholds": ours.index.tolist(), "prevalence": prevalence}
        theirs = dca(table, "ill", ["risk", "treated"], **settings)
        theirs = theirs.pivot(index="threshold", columns="model", values="net_benefit")
        gap = abs(theirs.rename(columns=THEIR_NAMES)[ours.columns].to_numpy() - ours.to_numpy())
        gap *= 1 - ours.index.to_numpy()[:, None]  # as losses, whose rounding does not grow with c
        print(f"Prevalence {prevalence or 'as in the log'}: they differ by at most {gap.max():.1e}")
        worst = max(worst, gap.max())
    return int(not worst < 1e-12)


if __name__ == "__main__":
    sys.exit(main())
