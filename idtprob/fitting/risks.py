"""The risk of each row of a log: given, or estimated once per case."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.log import DecisionLog
from idtprob.fitting.dependence import design_effect, threshold_curve


def distinct_cases(log: DecisionLog) -> tuple[Integers, Integers, Floats | None]:
    """One row for each case, the case of each row, and how many outcomes each stands for."""
    if log.case is None:
        return np.arange(len(log)), np.arange(len(log)), log.weight
    # However often a case was judged, its outcome happened once.
    _, rows, case_of_row = np.unique(log.case.codes, return_index=True, return_inverse=True)
    return rows, case_of_row, None


@dataclass(frozen=True)
class Risks:
    """Each row's risk and, if it is estimated, the fit over cases from which draws come."""

    log: DecisionLog
    values: Floats
    fit: Any = None
    case_of_row: Integers | None = None

    @classmethod
    def of(cls, log: DecisionLog, classifier: Any, seed: int) -> Risks:
        if log.risk is not None:
            if classifier is not None:
                raise InputError(
                    "The log has a risk already. Leave out either it or the risk model."
                )
            return cls(log, log.risk)
        from idtprob.solvers.risk import estimate_risk  # scikit-learn is slow to import

        assert log.features is not None
        assert log.outcome is not None
        rows, case_of_row, weight = distinct_cases(log)
        fit = estimate_risk(
            log.features.iloc[rows], log.outcome[rows] > 0, weight, classifier=classifier, seed=seed
        )
        return cls(log, fit.risk[case_of_row], fit, case_of_row)

    @property
    def estimated(self) -> bool:
        return self.fit is not None

    @cached_property
    def design_effect(self) -> float:
        return design_effect(self.log, self.values)

    def draws(self, count: int) -> Iterator[Floats]:
        """Plausible risks, spread evenly over what matters most: the risk of borderline cases.

        Decisions only say where to spread them. They never pull on the risk model.
        """
        assert self.case_of_row is not None
        chance = threshold_curve(self.values, self.log.decision, self.log.weight).chance
        borderline = chance * (1 - chance) * (1 if self.log.weight is None else self.log.weight)
        focus = np.bincount(self.case_of_row, borderline, len(self.fit.risk))
        return (draw[self.case_of_row] for draw in self.fit.draws(count, focus))
