"""The built-in classes: rules on some features, cuts of a score, and listed rules."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from idtprob.core import columns as checked
from idtprob.core import times
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError, ModelError
from idtprob.models.inference.classes.base import HypothesisClass
from idtprob.models.inference.populations import DECIMALS, Population, as_table, cell_means

# With more values, and fewer rows for each, a cell's mean would mostly be one row's own risk.
_FEW_VALUES = 50
_ROWS_PER_VALUE = 10

_ROUND_OFF = 1e-14

_TIE = 1e-12


class FeatureSubset(HypothesisClass):
    """Every rule that sees only these features. The induced posterior is P(outcome = 1 | them).

    ``population`` is as in ``HypothesisClass``.
    """

    rule_form = "subset"

    def __init__(self, features: Iterable[str], *, population: Population | None = None) -> None:
        names = [features] if isinstance(features, str) else features
        super().__init__(tuple(dict.fromkeys(map(str, names))), population)
        self.name = f"features({', '.join(self.columns)})"
        seen = f"only {', '.join(self.columns)}" if self.columns else "no feature"
        self.assumption = f"looks at {seen}, and knows the risk given that"

    def induced(self, features: pd.DataFrame, risk: Floats, weight: Floats | None = None) -> Floats:
        seen = self.seen(features)
        if continuous := continuous_columns(seen):
            raise InputError(
                f"Values of {continuous[0]!r} hardly repeat, so these rows do not show the mean "
                "risk at each. Give the class its population, as in "
                "FeatureSubset(..., population=...)."
            )
        cell = np.zeros(len(seen), dtype=np.intp)
        if self.columns:
            cell = seen.groupby(list(self.columns), observed=True).ngroup().to_numpy()
        return cell_means(cell, risk, weight)[0][cell]

    def induced_in(self, population: Population, features: pd.DataFrame) -> Floats:
        return population.risk_given(self.seen(features))


def continuous_columns(features: pd.DataFrame) -> list[str]:
    """Quantities whose values repeat too seldom for rows to stand for a finite population."""
    most = max(_FEW_VALUES, len(features) // _ROWS_PER_VALUE)
    return [
        str(name)
        for name, column in features.items()
        if (column.dtype.kind in "iuf" or times.is_quantity(column)) and column.nunique() > most
    ]


class LinearScore(HypothesisClass):
    """Rules that say yes when a fixed weighted sum of features reaches some cut-off.

    The induced posterior is the isotonic regression of the outcome on that sum. ``weights`` maps
    column names to numbers; ``population`` is as in ``HypothesisClass``.
    """

    rule_form = "score"

    def __init__(
        self, weights: Mapping[str, float], *, population: Population | None = None
    ) -> None:
        values = list(weights.values()) if isinstance(weights, Mapping) else []
        if not values or not all(isinstance(w, Real) and np.isfinite(w) for w in values):
            raise ModelError("weights must map at least one column name to a finite number.")
        self.weights = {str(name): float(weight) for name, weight in weights.items()}
        super().__init__(tuple(self.weights), population)
        terms = " ".join(f"{weight:+.3g} {name}" for name, weight in self.weights.items())
        self.name = f"score({terms.removeprefix('+')})"
        self.assumption = f"judges by the score {terms.removeprefix('+')} alone, and knows its risk"

    def score(self, features: pd.DataFrame) -> Floats:
        """Each row's score."""
        seen = self.seen(features)
        terms = [weight * times.linear(seen[name]) for name, weight in self.weights.items()]
        return np.sum(terms, axis=0)

    def induced(self, features: pd.DataFrame, risk: Floats, weight: Floats | None = None) -> Floats:
        level = levels_of(self.score(features))[1]
        return rising(*cell_means(level, risk, weight))[level]

    def induced_in(self, population: Population, features: pd.DataFrame) -> Floats:
        if (grid := population.along(self.weights)) is None:
            table = as_table(population)
            grid = self.score(table.to_frame()), table.risk, table.probability
        return np.interp(self.score(features), *isotonic_curve(*grid)).round(DECIMALS)


class ScoreThreshold(LinearScore):
    """Rules that say yes when the column ``score`` reaches some cut-off.

    The score need not be calibrated, but higher must mean riskier.
    """

    def __init__(self, score: str, *, population: Population | None = None) -> None:
        super().__init__({score: 1.0}, population=population)
        self.name = f"score({score})"
        self.assumption = f"judges by {score} alone, and knows the risk at each of its values"


def levels_of(score: Floats) -> tuple[Floats, Integers]:
    """The distinct scores, and each row's position among them. 0.1 + 0.2 is the same as 0.3."""
    values, value = np.unique(score, return_inverse=True)
    size = np.abs(values)
    new = np.append(True, np.diff(values) > _ROUND_OFF * (size[1:] + np.median(np.abs(score))))
    return values[new], (np.cumsum(new) - 1)[value]


def isotonic_curve(score: Floats, risk: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    """The distinct scores, and the posterior that cuts between them induce at each."""
    levels, level = levels_of(score)
    return levels, rising(*cell_means(level, risk, weight))


def rising(risk: Floats, weight: Floats) -> Floats:
    """The nearest non-decreasing risks."""
    return np.clip(isotonic_regression(risk, weights=weight).x, 0, 1).round(DECIMALS)


class RuleList(HypothesisClass):
    """The decider follows whichever of these rules has the least expected loss for their cost.

    ``rules`` maps a name to a function from a DataFrame of cases to a yes or no for each. The rules
    that are best for some cost must be nested (Laidlaw and Russell 2021, Definitions 4.3 and 4.4),
    or a ``ModelError`` names two that are not. ``population`` is as in ``HypothesisClass``.
    """

    rule_form = "list"

    def __init__(
        self,
        rules: Mapping[str, Callable[[pd.DataFrame], Any]],
        *,
        population: Population | None = None,
    ) -> None:
        if not isinstance(rules, Mapping) or not rules or not all(map(callable, rules.values())):
            raise ModelError("rules must map at least one name to a function of a DataFrame.")
        super().__init__((), population)
        self.rules = dict(rules)
        names = ", ".join(map(str, rules))
        self.name = f"rules({names})"
        self.assumption = f"chooses among the rules {names}, knowing their errors"

    def decisions(self, features: pd.DataFrame) -> Booleans:
        """What each rule decides for each row, shaped (rules, rows)."""
        made, features = [], checked.as_pandas(features)
        for name, rule in self.rules.items():
            try:
                made.append(np.broadcast_to(np.asarray(rule(features), dtype=float), len(features)))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ModelError(
                    f"The rule {name!r} failed with {type(error).__name__}: {error}"
                ) from error
            if not np.isin(made[-1], (0, 1)).all():
                raise ModelError(f"The rule {name!r} must return a yes or no for each row.")
        return np.array(made, dtype=bool)

    def induced(self, features: pd.DataFrame, risk: Floats, weight: Floats | None = None) -> Floats:
        made = self.decisions(features)
        return induced_by(made, self.checked_reach(made, risk, weight))

    def induced_in(self, population: Population, features: pd.DataFrame) -> Floats:
        table = as_table(population)
        reach = self.checked_reach(self.decisions(table.to_frame()), table.risk, table.probability)
        return induced_by(self.decisions(features), reach)

    def checked_reach(self, made: Booleans, risk: Floats, weight: Floats | None) -> Floats:
        """``highest_costs``, once the best rules are seen to be nested."""
        return nested_reach(made, risk, weight, list(self.rules))


def nested_reach(made: Booleans, risk: Floats, weight: Floats | None, names: list[Any]) -> Floats:
    """``highest_costs``, or a ``ModelError`` that names two best rules which are not nested."""
    reach = highest_costs(made, risk, weight)
    present = made if weight is None else made[:, weight > 0]
    for first, second in itertools.combinations(np.flatnonzero(reach > 0), 2):
        if (present[first] > present[second]).any() and (present[first] < present[second]).any():
            raise ModelError(
                f"The rules {names[first]!r} and {names[second]!r} are each best for some cost, "
                "yet each says yes to a case that the other refuses. The optimal subset is then "
                "not monotone and induces no posterior; put them in separate classes."
            )
    return reach


def highest_costs(made: Booleans, risk: Floats, weight: Floats | None) -> Floats:
    """For each rule, the highest cost in (0, 1) at which it is best; 0 if it never is."""
    share = np.full(len(risk), 1 / len(risk)) if weight is None else weight / weight.sum()
    # A rule's expected loss is c * flagged - caught, plus what all rules share.
    flagged, caught = made @ share, made @ (share * risk)
    more_flagged, more_caught = flagged[:, None] - flagged, caught[:, None] - caught
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = more_caught / more_flagged
    high = np.where(more_flagged > _TIE, crossing, 1.0).min(axis=1).clip(max=1)
    low = np.where(more_flagged < -_TIE, crossing, 0.0).max(axis=1).clip(min=0)
    beaten = ((abs(more_flagged) <= _TIE) & (more_caught < -_TIE)).any(axis=1)
    return np.where(~beaten & (low <= high + _TIE) & (low < 1) & (high > 0), high, 0.0)


def induced_by(made: Booleans, reach: Floats) -> Floats:
    """The highest cost at which a best rule says yes to each row."""
    return np.where(made, reach[:, None], 0.0).max(axis=0)
