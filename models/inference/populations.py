"""Distributions of cases, each with its true risk, to simulate decisions on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from idtprob.core import columns as checked
from idtprob.core.arguments import between, whole
from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import IdtprobError, InputError

_NODES = 20_001

SubsetRisks = Callable[[Sequence[str]], Floats]
"""Gives P(outcome = 1 | the named features) for each row, as ``FeatureSubset`` would."""

# Equal risks must stay tied after averaging, or round-off would pass for a gap that holds a cost.
DECIMALS = 13


class Population(ABC):
    """A joint distribution of features and outcome. Subclass it and define ``draw``.

    To serve a hypothesis class, also define ``as_table()``, which returns a ``FiniteTable`` that
    stands for all cases, or else ``risk_given`` and ``along``.
    """

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """``n`` independent cases: their features, and P(outcome = 1 | features) as ``risk``."""

    def sample(self, n: int, *, seed: int = 0) -> pd.DataFrame:
        """``n`` simulated cases, with their features, ``risk`` and ``outcome``."""
        n, rng = whole("The number of cases", n), np.random.default_rng(seed)
        cases = checked.as_pandas(self.draw(n, rng))
        return cases.assign(outcome=(rng.random(n) < cases["risk"]).astype(int))

    def risk_given(self, features: pd.DataFrame) -> Floats:
        """P(outcome = 1 | these columns), for each row."""
        return as_table(self).risk_given(features)

    def subset_risks(self, features: pd.DataFrame) -> SubsetRisks:
        """``risk_given`` for any subset of these columns. Sharing work speeds up a search."""
        return partial(self._given_subset, checked.as_pandas(features))

    def _given_subset(self, features: pd.DataFrame, names: Sequence[str]) -> Floats:
        return self.risk_given(features[list(names)])

    def along(self, weights: Mapping[str, float]) -> tuple[Floats, Floats, Floats] | None:
        """A fine grid of a linear score's values, with the risk and probability of each.

        None leaves it to ``as_table()``.
        """
        return None


def as_table(population: Any) -> FiniteTable:
    if not hasattr(population, "as_table"):
        raise InputError(
            f"This needs a finite population, and {type(population).__name__} is not one. Use a "
            "FiniteTable, such as one of many sampled cases, or define as_table() to return one."
        )
    return population.as_table()


def check_population(population: object, error: type[IdtprobError] = InputError) -> None:
    """None passes."""
    if population is not None and not isinstance(population, Population):
        given = type(population).__name__
        raise error(f"population must be a Population, such as BetaRisk(), not {given}.")


class BetaRisk(Population):
    """Cases whose risk follows a Beta(a, b) distribution. They have no features."""

    def __init__(self, a: float = 2.0, b: float = 3.0) -> None:
        if not (0 < a < np.inf and 0 < b < np.inf):
            raise InputError(f"Both shapes of a Beta distribution must be above 0, not {a}, {b}.")
        self.a, self.b = a, b

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        return pd.DataFrame({"risk": rng.beta(self.a, self.b, n)})


class GaussianClasses(Population):
    """Features x0, x1, ... that are normal given the outcome; the risk follows by Bayes' rule.

    Args:
        shift: The mean of each feature when the outcome is 1. When it is 0, every mean is 0.
        prevalence: P(outcome = 1).
        covariance: Of the features when the outcome is 0. By default they are independent, with
            unit variance.
        covariance_positive: The same when the outcome is 1. If it differs from ``covariance``, the
            log-odds are quadratic in the features instead of linear.
    """

    def __init__(
        self,
        shift: Any = 1.0,
        *,
        prevalence: float = 0.5,
        covariance: Any = 1.0,
        covariance_positive: Any = None,
    ) -> None:
        from scipy import stats  # slow to import, and every fit loads this module

        self.prevalence = between("The prevalence", prevalence, 0, 1, 0.5)
        positive = covariance if covariance_positive is None else covariance_positive
        try:
            self.shift = np.atleast_1d(np.asarray_chkfinite(shift, dtype=np.float64))
            self._negative = stats.multivariate_normal(np.zeros_like(self.shift), covariance)
            self._positive = stats.multivariate_normal(self.shift, positive)
        except (ValueError, np.linalg.LinAlgError) as error:
            raise InputError(f"These means and covariances define no normal: {error}") from None

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        negative, positive = (
            normal.rvs(n, random_state=rng).reshape(n, -1)
            for normal in (self._negative, self._positive)
        )
        features = np.where(rng.random((n, 1)) < self.prevalence, positive, negative)
        evidence = self._positive.logpdf(features) - self._negative.logpdf(features)
        risk = special.expit(special.logit(self.prevalence) + evidence)
        return checked.as_frame(features, "features").assign(risk=risk)

    def risk_given(self, features: pd.DataFrame) -> Floats:
        features = checked.as_pandas(features)
        return self.subset_risks(features)(list(features.columns))

    def subset_risks(self, features: pd.DataFrame) -> SubsetRisks:
        features = checked.as_pandas(features)
        values = np.zeros((len(self.shift), len(features)))
        for name in features.columns:
            values[self._position(name)] = checked.numbers(features[name])
        return partial(self._by_bayes_rule, values)

    def along(self, weights: Mapping[str, float]) -> tuple[Floats, Floats, Floats]:
        from scipy import stats

        if not any(weights.values()):
            return np.zeros(1), np.array([self.prevalence]), np.ones(1)
        line = np.zeros(len(self.shift))
        line[list(map(self._position, weights))] = list(weights.values())
        means = np.array([[0.0], [line @ self.shift]])
        sds = np.sqrt([[line @ normal.cov @ line] for normal in (self._negative, self._positive)])
        score = np.linspace((means - 9 * sds).min(), (means + 9 * sds).max(), _NODES)
        shares = np.log([[1 - self.prevalence], [self.prevalence]])
        negative, positive = shares + stats.norm.logpdf(score, means, sds)
        return score, special.expit(positive - negative), np.exp(np.logaddexp(negative, positive))

    def _position(self, name: str) -> int:
        known = [f"x{position}" for position in range(len(self.shift))]
        if name not in known:
            raise checked.unknown_column(name, known)
        return known.index(name)

    def _by_bayes_rule(self, features: Floats, names: Sequence[str]) -> Floats:
        if not names:
            return np.full(features.shape[1], self.prevalence)
        seen = np.array([int(name[1:]) for name in names], dtype=np.intp)
        values, shift, block = features[seen], self.shift[seen], np.ix_(seen, seen)
        precision = np.linalg.inv(self._positive.cov[block])
        slope = precision @ shift
        logits = slope @ values + (special.logit(self.prevalence) - slope @ shift / 2)
        if not np.array_equal(self._negative.cov, self._positive.cov):
            other = np.linalg.inv(self._negative.cov[block])
            logits += np.einsum("ij,ij->j", (other - precision) @ values, values) / 2
            logits += (np.linalg.slogdet(precision)[1] - np.linalg.slogdet(other)[1]) / 2
        return special.expit(logits)


class FiniteTable(Population):
    """Finitely many kinds of case.

    Args:
        risk: P(outcome = 1) for each kind.
        probability: How common each kind is, in any proportional units. By default, all alike.
        features: A table with one row per kind.
    """

    def __init__(self, risk: Any, probability: Any = None, *, features: Any = None) -> None:
        self.risk = checked.probabilities(checked.as_series(risk, "risk"))
        kinds = len(self.risk)
        probability = np.ones(kinds) if probability is None else probability
        share = checked.as_series(probability, "probability")
        shares = checked.numbers(share)
        checked.reject(share, shares < 0, "{value} is negative.")
        no_features = pd.DataFrame(index=range(kinds))
        self.features = no_features if features is None else checked.as_frame(features, "features")
        if not kinds == len(shares) == len(self.features) or not shares.sum():
            raise InputError(
                "Give one risk, one probability and one row of features for each kind of case, "
                "with some probability above 0."
            )
        self.probability = shares / shares.sum()

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        kind = rng.choice(len(self.risk), n, p=self.probability)
        return self.features.iloc[kind].reset_index(drop=True).assign(risk=self.risk[kind])

    def as_table(self) -> FiniteTable:
        return self

    def to_frame(self) -> pd.DataFrame:
        """Each kind of case as a log would show it."""
        return self.features.assign(risk=self.risk)

    def risk_given(self, features: pd.DataFrame) -> Floats:
        features = checked.as_pandas(features)
        names, kinds = list(features.columns), self.to_frame()
        for name in names:
            checked.require_column(kinds, name)
        if not names:
            return np.full(len(features), self.probability @ self.risk)
        cell, cells = pd.MultiIndex.from_frame(kinds[names]).factorize()
        found = cells.get_indexer(pd.MultiIndex.from_frame(features))
        row = f"{{value}}, with this row's values of {', '.join(names)},"
        checked.reject(features[names[0]], found < 0, f"{row} is not in the population.")
        return cell_means(cell, self.risk, self.probability)[0][found]

    def subset_risks(self, features: pd.DataFrame) -> SubsetRisks:
        features = checked.as_pandas(features)
        for name in features.columns:
            self.risk_given(features[[name]])  # names a column or value that the table lacks
        both = pd.concat([self.to_frame()[features.columns], features], ignore_index=True)
        return partial(self._in_cells, CellRisks(both, self.risk, self.probability), features)

    def _in_cells(self, cells: CellRisks, features: pd.DataFrame, names: Sequence[str]) -> Floats:
        risk = cells(names)[len(self.risk) :]
        # The slower way names a row that the table lacks.
        return self._given_subset(features, names) if np.isnan(risk).any() else risk


def cell_means(cell: np.ndarray, values: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    """Each cell's weighted mean and total weight. A cell without weight gets the plain mean."""
    weight = np.ones(len(cell)) if weight is None else np.maximum(weight, 1e-300)
    total = np.bincount(cell, weight).astype(np.float64)
    return np.bincount(cell, weight * values) / total, total


class CellRisks:
    """``SubsetRisks`` that share their work. A cell is the rows that agree on some features.

    The first rows of ``features`` have the risks. A later row whose cell holds none gets NaN.
    """

    def __init__(self, features: pd.DataFrame, risk: Floats, weight: Floats | None) -> None:
        self._codes = {name: pd.factorize(features[name])[0] for name in features.columns}
        self._levels = {name: int(codes.max()) + 1 for name, codes in self._codes.items()}
        self._weight = np.ones(len(risk)) if weight is None else np.maximum(weight, 1e-300)
        self._mass, self._rows = self._weight * risk, len(features)

    def __call__(self, names: Sequence[str]) -> Floats:
        cell, count = self._cell(names)
        known = cell[: len(self._weight)]
        with np.errstate(invalid="ignore"):
            means = np.bincount(known, self._mass, count) / np.bincount(known, self._weight, count)
        return means.round(DECIMALS)[cell]

    def _cell(self, names: Sequence[str]) -> tuple[Integers, int]:
        cell, count = np.zeros(self._rows, dtype=np.intp), 1
        for name in names:
            cell += count * self._codes[name]
            count *= self._levels[name]
            if count > 2 * self._rows:
                cell, used = pd.factorize(cell)
                count = len(used)
        return cell, count
