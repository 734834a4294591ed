"""What every risk model is given, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from idtprob.core.arguments import whole
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas
from idtprob.solvers.inference.risk.columns import Column, read_like

_KNOTS = 12
_MANY_DRAWS = 512
# Rows outside the focus count this much in all, so that the fit is defined over the whole range.
_BACKGROUND = 0.05


class Decisions(NamedTuple):
    """What was decided about each row, from which the default model may learn the risk's shape.

    Attributes:
        share: The share of the row's decisions that were yes.
        weight: How much the row counts when learning the decisions. Positive.
        block: Codes of clusters whose rows are held out together.
    """

    share: Floats
    weight: Floats
    block: Integers | None = None


class RiskProblem(NamedTuple):
    """The arguments of ``estimate_risk``, checked. A solver returns a ``RiskFit``."""

    classifier: Any
    features: pd.DataFrame
    columns: list[Column]
    outcome: Booleans
    weight: Floats
    seed: int
    decisions: Decisions | None = None


def presence(weight: Floats) -> Floats:
    """How much of the population each row is. One whose outcome goes unused is an average row."""
    return np.where(weight > 0, weight, weight[weight > 0].mean())


class EstimatedRisk(Protocol):
    """What a fit needs of an estimated risk or induced posterior. ``RiskFit`` describes each."""

    @property
    def risk(self) -> Floats: ...

    @property
    def description(self) -> str: ...

    def draws(
        self, count: int, focus: Floats | None = None, along: Sequence[Floats] = ()
    ) -> Iterator[Floats]: ...

    def predict(self, features: pd.DataFrame, /) -> Floats: ...


class RiskFit(ABC):
    """An estimate of each row's risk, and of how far the truth may lie from it.

    Attributes:
        risk: The best calibrated estimate of P(Y = 1 | x) for each row.
        logits: The same estimate as log-odds.
        description: A phrase for reports, such as "a penalised additive logistic model".
    """

    def __init__(
        self, logits: Floats, weight: Floats, description: str, columns: Sequence[Column]
    ) -> None:
        self.logits = logits
        self.risk: Floats = expit(logits)
        self.description = description
        self._presence = presence(weight)
        self._columns = [column.take(np.arange(0)) for column in columns]

    def predict(self, features: pd.DataFrame) -> Floats:
        """The risk of other cases, from a table with the same column names.

        Raises:
            InputError: A column is absent or of another kind, a cell is missing, or a label did
                not occur in the fitted table.
        """
        features = as_pandas(features)
        if not isinstance(features, pd.DataFrame):
            raise InputError(f"Give the features as a DataFrame, not {type(features).__name__}.")
        if not len(features):
            return np.zeros(0)
        return expit(self.logits_of(read_like(self._columns, features), features))

    def draws(
        self, count: int, focus: Floats | None = None, along: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        """Yield ``count`` equally weighted, plausible risk vectors, the same on every call.

        The draws are balanced as a set, not independent, so use all of them. Without a focus they
        carry each row's whole uncertainty, and are stratified along the mean risk.

        Args:
            count: How many draws; 16 reproduce the spread of the stratified statistic.
            focus: A non-negative weight per row, high for cases near a threshold. The draws are
                then made for locating that threshold. They are stratified along ``focus @ risk``,
                and keep only the error that cases of the same estimated risk share, because the
                rest would attenuate a regression of decisions on the draw. Such draws understate
                the uncertainty of a single row, and of a difference between groups. A focus that
                is zero everywhere counts all cases equally.
            along: With a focus, columns along which the error is kept too, because a regression of
                the threshold on them would take it for an effect.
        """
        count = whole("The number of risk draws", count)
        if focus is None:
            errors = self.logit_errors(count, self._presence)
        else:
            focus = np.asarray(focus, dtype=float)
            if focus.shape != self.risk.shape or not np.all(np.isfinite(focus) & (focus >= 0)):
                raise InputError("The focus must be one finite, non-negative weight per row.")
            focus = focus / focus.max() if focus.any() else self._presence
            shared, mass = _shared_error(self.logits, focus, self._presence)
            errors = map(shared, self.logit_errors(count, focus))
            if len(rest := _orthonormal([own - shared(own) for own in along], along, mass)):
                sizes = self._errors_along(rest * mass, count, focus)
                errors = (error + own @ rest for error, own in zip(errors, sizes, strict=True))
        return (expit(self.logits + error) for error in errors)

    def _errors_along(self, rows: Floats, count: int, focus: Floats) -> Floats:
        """Each draw's products with ``rows``, spread as those of many draws are."""
        few, many = (
            np.array([rows @ error for error in self.logit_errors(own, focus)])
            for own in (count, _MANY_DRAWS)
        )
        variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(many.T)))
        few = (few - few.mean(axis=0)) @ axes
        few *= np.sqrt(variance.clip(0)) / (few.std(axis=0) + 1e-300)
        return many.mean(axis=0) + few @ axes.T

    @abstractmethod
    def logits_of(self, columns: Sequence[Column], features: pd.DataFrame) -> Floats:
        """The log-odds of other cases, given both as read and as the user's table."""

    @abstractmethod
    def logit_errors(self, count: int, focus: Floats) -> Iterator[Floats]:
        """Plausible values of the true log-odds less ``logits``, stratified along the focus."""


def _shared_error(
    logits: Floats, focus: Floats, weight: Floats
) -> tuple[Callable[[Floats], Floats], Floats]:
    """Maps an error in the logits to the part that cases of the same estimated risk share.

    The true risks scatter around the estimate, which blurs a threshold but hardly moves it. A
    posterior draw scatters too, independently of the truth, so decisions regressed on it are
    attenuated and the threshold moves away from the mean risk: by a standard error or more when the
    features are weak. What does move it, to first order, is the mean error at each level of risk.

    The map is a weighted least-squares projection on piecewise linear functions of the logit. Knots
    lie at quantiles of the focus, so a group of identical cases that carries much of the focus has
    a knot of its own and keeps its own error. So does every group, if there are few.
    The projection's weights are returned too.
    """
    mass = focus / focus.sum() + _BACKGROUND * weight / weight.sum()
    knots = np.unique(logits)
    if len(knots) > _KNOTS:
        ranks = np.linspace(0, 1, _KNOTS)
        knots = np.unique(np.quantile(logits, ranks, weights=mass, method="inverted_cdf"))
    hats = _hat_functions(logits, knots)
    # Weighting by the slope of the risk preserves focus @ risk rather than focus @ logits.
    mass *= np.maximum(expit(logits) * expit(-logits), 1e-6)
    gram = hats.T @ hats.multiply(mass[:, None])
    inverse_gram = np.linalg.pinv(gram.toarray(), hermitian=True)
    return lambda error: hats @ (inverse_gram @ (hats.T @ (mass * error))), mass


def _orthonormal(rests: Sequence[Floats], wholes: Sequence[Floats], mass: Floats) -> Floats:
    """A basis, under these weights, for what is left of some columns beyond rounding error."""
    pairs = zip(rests, wholes, strict=True)
    rows = np.reshape([rest / (np.abs(whole).max() or 1) for rest, whole in pairs], (-1, len(mass)))
    sizes, axes = np.linalg.eigh(rows * mass @ rows.T)
    kept = sizes > 1e-12 * mass.sum()
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ rows


def _hat_functions(values: Floats, knots: Floats) -> csr_array:
    position = np.interp(values, knots, np.arange(len(knots)))
    below = position.astype(np.intp)
    above = np.minimum(below + 1, len(knots) - 1)
    heights = np.column_stack([1 - (position - below), position - below]).ravel()
    columns = np.column_stack([below, above]).ravel()
    row_starts = np.arange(0, len(heights) + 1, 2)
    return csr_array((heights, columns, row_starts), shape=(len(values), len(knots)))
