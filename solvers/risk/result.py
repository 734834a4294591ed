"""What every risk model returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError


class RiskFit(ABC):
    """An estimate of each row's risk, and of how far the truth may lie from it.

    Attributes:
        risk: The best calibrated estimate of P(Y = 1 | x) for each row.
        description: A phrase for reports, such as "a penalised additive logistic model".
    """

    risk: Floats
    description: str

    def draws(self, count: int, focus: Floats | None = None) -> Iterator[Floats]:
        """Yield ``count`` equally weighted, plausible risk vectors, the same on every call.

        The draws are balanced as a set, not independent, so use all of them. They are stratified
        along ``focus @ risk``, where ``focus`` is a non-negative weight per row: a few draws then
        reproduce the spread of that statistic. Without a focus, or with one that is zero
        everywhere, the statistic is the mean risk.
        """
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"The number of risk draws must be a positive integer, not {count!r}.")
        if focus is not None:
            focus = np.asarray(focus, dtype=float)
            if focus.shape != self.risk.shape or not np.all(np.isfinite(focus) & (focus >= 0)):
                raise InputError("The focus must be one finite, non-negative weight per row.")
            focus = focus / focus.max() if focus.any() else None
        return self._draws(int(count), focus)

    @abstractmethod
    def _draws(self, count: int, focus: Floats | None) -> Iterator[Floats]:
        """The draws, given checked arguments."""
