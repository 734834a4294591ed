"""Decision curves: each rule's net benefit against c (Vickers and Elkin 2006)."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from idtprob.core.arrays import Floats
from idtprob.core.precision import ROUNDING

if TYPE_CHECKING:
    from idtprob.choice.advising.sample import RuleSample

FOLLOWING = "risk >= c"
GRID = np.arange(1, 100) / 100


class RiskTails(NamedTuple):
    """The distinct risks, rising, and the shares of all cases and of positive ones from each up."""

    risk: Floats
    share: Floats
    positive: Floats

    @classmethod
    def of(cls, risk: Floats, share: Floats, y: Floats) -> RiskTails:
        levels, at = np.unique(risk, return_inverse=True)
        sums = (np.append(np.bincount(at, own), 0.0) for own in (share, share * y))
        return cls(levels, *(np.cumsum(own[::-1])[::-1] for own in sums))


def net_benefit(sample: RuleSample, costs: Floats, prevalence: float | None) -> pd.DataFrame:
    """True yeses less false ones weighed by c / (1 − c), per case. None is the log's prevalence."""
    positive, negative = sample.positive, sample.share - sample.positive
    found = zip(positive @ (1 - sample.misses), negative @ sample.alarms, strict=True)
    yeses = dict(zip(sample.rules, found, strict=True))
    if (tails := sample.tails) is not None:
        at = np.searchsorted(tails.risk, costs - ROUNDING)
        yeses.setdefault(FOLLOWING, (tails.positive[at], tails.share[at] - tails.positive[at]))
    gain, loss = 1.0, costs / (1 - costs)
    if prevalence is not None:
        gain, loss = prevalence / positive.sum(), loss * (1 - prevalence) / negative.sum()
    curves = {name: gain * true - loss * false for name, (true, false) in yeses.items()}
    return pd.DataFrame(curves, pd.Index(costs, name="c"))
