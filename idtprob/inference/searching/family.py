"""The classes that a search goes through, with their priors and induced risks."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from idtprob.core import times
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError, ModelError
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice
from idtprob.inference.fitting.risks import ROWS_AS_POPULATION, Risks, risks_for
from idtprob.models.inference.classes.base import HypothesisClass
from idtprob.models.inference.classes.standard import FeatureSubset, LinearScore, continuous_columns
from idtprob.models.inference.populations import CellRisks, Population, SubsetRisks
from idtprob.solvers.inference.search.linear import SEPARATED, Separator
from idtprob.solvers.inference.search.logistic import likely_weights

# Larger families would take many minutes, so they are refused at once with the remedy.
MOST_EXACT_SUBSETS = 100_000
MOST_ESTIMATED_SUBSETS = 20_000
_MOST_KEPT_RISKS = 2_000_000
_TIE_BREAK = 1e-5

# Where the risk is estimated its error dwarfs the spread between scores, and each costs more.
_EXACT_SCORES, _ESTIMATED_SCORES = 96, 24


@dataclass
class Family:
    """Classes, any one of which may be the decider's.

    Attributes:
        log: The log from which the classes' risks come.
        log_prior: Of each class, up to a constant.
        partial: Why classes that the user means to include are missing, if any are.
        duplicates: For a feature that was left out as a repeat, the one that it repeats.
        estimates_risks: Whether some class's risks may have to be estimated.
        shortcut: Exact risks of a subset, in place of asking its class.
        exact_columns: The features that the shortcut serves.
        separating: Whether these are linear scores that reproduce every decision.
        whole: The subset whose induced risk is the log's own.
    """

    kind: Literal["subsets", "linear", "listed"]
    log: DecisionLog
    seed: int
    names: list[str]
    classes: Sequence[HypothesisClass]
    log_prior: Floats
    notes: list[Notice] = field(default_factory=list)
    duplicates: dict[str, str] = field(default_factory=dict)
    partial: str = ""
    estimates_risks: bool = False
    shortcut: SubsetRisks | None = None
    exact_columns: frozenset[str] = frozenset()
    separating: bool = False
    whole: tuple[str, ...] | None = None
    _kept: dict[int, Risks] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.classes)

    def risks(self, index: int) -> Risks:
        """The risks on which a decider of this class acts."""
        if self.kind != "linear" or len(self) * len(self.log) > _MOST_KEPT_RISKS:
            return self._risks(index)
        if index not in self._kept:  # a score's risks are slow to get, and asked for several times
            self._kept[index] = self._risks(index)
        return self._kept[index]

    def _risks(self, index: int) -> Risks:
        belief = self.classes[index]
        if self.shortcut is not None and self.exact_columns.issuperset(belief.columns):
            notes = (ROWS_AS_POPULATION,) if belief.population is None else ()
            return Risks(self.log, self.shortcut(belief.columns), belief=belief, notes=notes)
        if belief.columns == self.whole and self.log.risk is not None:
            return Risks(self.log, self.log.risk, belief=belief)
        risks = risks_for(belief, self.log, None, self.seed)
        if self.separating and not risks.estimated:
            # Where the induced posterior is flat, any cut is optimal at just that cost.
            rank = pd.Series(belief.score(self.log.to_frame())).rank(pct=True).to_numpy()
            tilt = _TIE_BREAK * (rank - 0.5) * risks.values * (1 - risks.values)
            return replace(risks, values=risks.values + tilt)
        return risks


def subsets(
    log: DecisionLog, max_features: int | None, population: Population | None, seed: int
) -> Family:
    """Every subset of the log's features, the smallest first."""
    features, notes, duplicates = searched_features(log, keep_all=population is not None)
    names = list(features.columns)
    continuous = continuous_columns(features)
    exact = population is not None or (log.risk is not None and not continuous)
    largest = len(names) if max_features is None else min(max_features, len(names))
    _refuse_too_many(len(names), largest, MOST_EXACT_SUBSETS if exact else MOST_ESTIMATED_SUBSETS)

    chosen = [subset for size in range(largest + 1) for subset in combinations(names, size)]
    classes = [FeatureSubset(subset, population=population) for subset in chosen]
    # Odds of 1 to the number of features for each one used: the penalty behind Lemma E.1.
    log_prior = -math.log(max(len(names), 2)) * np.array([len(subset) for subset in chosen])
    family = Family("subsets", log, seed, [belief.name for belief in classes], classes, log_prior)
    family.notes, family.duplicates, family.estimates_risks = notes, duplicates, not exact
    if largest < len(names):
        family.partial = (
            f"Only subsets of up to {largest} of the {len(names)} features were searched, and a "
            "larger one may explain the log with another c."
        )
    if population is not None:
        family.shortcut = population.subset_risks(features)
        family.exact_columns = frozenset(names)
    elif log.risk is not None:
        discrete = features.drop(columns=continuous)
        family.shortcut = CellRisks(discrete, log.risk, log.weight)
        family.exact_columns, family.whole = frozenset(discrete.columns), tuple(names)
    return family


def linear(log: DecisionLog, population: Population | None, seed: int) -> Family:
    """Scores at corners of the set of consistent weights or, if it is empty, likely ones."""
    features, notes, duplicates = searched_features(log)
    values = _numeric_features(features)
    if population is None and continuous_columns(features):
        log = _on_outcomes(log, seed)
    count = _ESTIMATED_SCORES if population is None and log.risk is None else _EXACT_SCORES
    spread = np.sqrt(np.diag(np.atleast_2d(np.cov(values.T, aweights=log.weight, ddof=0))))
    standard = (values - np.average(values, axis=0, weights=log.weight)) / spread
    weights, separating = _sampled_weights(standard, log, count, np.random.default_rng(seed))
    weights = weights / spread
    weights /= np.abs(weights).max(axis=1, keepdims=True).clip(1e-300)
    distinct = np.unique(weights.round(9), axis=0, return_index=True)[1]

    classes = [
        LinearScore(dict(zip(features, row, strict=True)), population=population)
        for row in weights[np.sort(distinct)]
    ]
    names = _numbered([belief.name for belief in classes])
    which = "that separate the decisions" if separating else "that come nearest to the decisions"
    partial = (
        f"Linear scores form a continuum, of which {len(classes)} {which} were tried, and another "
        "may explain the log with another c."
    )
    family = Family("linear", log, seed, names, classes, np.zeros(len(classes)), notes, duplicates)
    return replace(family, partial=partial, separating=separating)


def _numeric_features(features: pd.DataFrame) -> Floats:
    if not features.shape[1]:
        raise InputError("Every feature is constant, so there is no linear score to search for.")
    for name, column in features.items():
        if not (pd.api.types.is_numeric_dtype(column) or times.holds_times(column)):
            raise InputError(
                f"Column {name!r} is not numeric, so a linear score cannot weigh it. Code it as "
                "numbers, or use --search subsets."
            )
    return np.array([times.linear(column) for _, column in features.items()]).T


def _sampled_weights(
    standard: Floats, log: DecisionLog, count: int, rng: np.random.Generator
) -> tuple[Floats, bool]:
    """Weights, one set a row, and whether they separate the decisions."""
    if log.decision.all() or not log.decision.any():
        raise InputError(
            f"Every decision is {'yes' if log.decision[0] else 'no'}, which any linear score "
            "explains, so there is none to find. Check the decision column."
        )
    separator = Separator(standard, log.decision)
    if separator.margin > SEPARATED:
        # A score of one feature is a natural rule, and a sample would only come near it.
        axes = np.vstack([np.eye(standard.shape[1]), -np.eye(standard.shape[1])])
        signed = np.hstack([standard, -standard])
        alone = axes[signed[log.decision].min(axis=0) > signed[~log.decision].max(axis=0)]
        return np.vstack([separator.centre[:-1], alone, separator.corners(count, rng)]), True

    def drawn(effect: float, draws: int) -> Floats:
        return likely_weights(standard, log.decision, log._counts / effect, draws, rng)

    rough = Risks(log, expit(standard @ drawn(1.0, 0)[0]))
    return drawn(rough.design_effect, count), False


def _on_outcomes(log: DecisionLog, seed: int) -> DecisionLog:
    """Known risks at unrepeated scores pool into coarse steps, so the curve comes from outcomes."""
    if log.risk is None:
        return log
    plain = copy.copy(log)
    plain.risk, plain._names = None, {"outcome": "simulated outcome", **log._names}
    del plain._names["risk"]
    if log.outcome is None or np.isnan(log.outcome).any():
        if log.weight is not None:
            return log
        case = np.arange(len(log)) if log.case is None else log.case.codes
        chance = np.random.default_rng([seed, 1]).random(case.max() + 1)[case]
        plain.outcome = (chance < log.risk).astype(float)
    return plain


def listed(log: DecisionLog, given: Any, population: Population | None, seed: int) -> Family:
    """The user's own classes, equally likely."""
    if not isinstance(given, Mapping | Sequence) or isinstance(given, str) or not given:
        raise InputError(
            f"The family must be 'subsets', 'linear', or a list or dict of classes, not {given!r}."
        )
    classes = list(given.values() if isinstance(given, Mapping) else given)
    for position, belief in enumerate(classes):
        if not isinstance(belief, HypothesisClass):
            raise ModelError(
                f"A family holds instances of HypothesisClass, such as FeatureSubset(['age']), "
                f"not {type(belief).__name__}."
            )
        if population is not None and belief.population is None:
            classes[position] = copy.copy(belief)
            classes[position].population = population
    names = [belief.name or type(belief).__name__ for belief in classes]
    names = list(map(str, given)) if isinstance(given, Mapping) else names
    family = Family("listed", log, seed, _numbered(names), classes, np.zeros(len(classes)))
    family.estimates_risks = any(belief.population is None for belief in classes)
    return family


def _numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat."""
    repeats = pd.Series(names).groupby(list(names)).cumcount()
    return [f"{name} #{n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]


def searched_features(
    log: DecisionLog, *, keep_all: bool = False
) -> tuple[pd.DataFrame, list[Notice], dict[str, str]]:
    """The features without constants and repeats, what was left out, and what each repeat repeats.

    In a population they may be neither, so ``keep_all`` leaves them in.
    """
    if log.features is None:
        raise InputError(
            "The search needs the features that the decider may have used. Name them with "
            "--features (features= in Python)."
        )
    if keep_all:
        return log.features, [], {}
    kept: list[str] = []
    notes, duplicates = [], {}
    for name, column in log.features.items():
        if column.nunique() == 1:
            sentence = f"The feature {name!r} is constant, so it was left out of the search."
            notes.append(Notice("constant-feature", sentence))
        elif twin := next((other for other in kept if _alike(log.features[other], column)), None):
            duplicates[name] = twin
            sentence = (
                f"The feature {name!r} repeats {twin!r}, so the log cannot show which the decider "
                f"used. {twin!r} stands for both."
            )
            notes.append(Notice("duplicate-feature", sentence))
        else:
            kept.append(name)
    return log.features[kept], notes, duplicates


def _alike(first: pd.Series, second: pd.Series) -> bool:
    """The same up to units, or up to the spelling of labels."""
    first, second = times.as_numbers(first), times.as_numbers(second)
    if all(pd.api.types.is_numeric_dtype(column) for column in (first, second)):
        one, other = (column.to_numpy(dtype=float) for column in (first, second))
        one, other = (one - one.min()) / np.ptp(one), (other - other.min()) / np.ptp(other)
        return bool(min(np.abs(one - other).max(), np.abs(one + other - 1).max()) < 1e-12)
    codes, labels = pd.factorize(first)
    return 2 * len(labels) <= len(codes) and np.array_equal(codes, pd.factorize(second)[0])


def _refuse_too_many(features: int, largest: int, most: int) -> None:
    counts = np.cumsum([math.comb(features, size) for size in range(largest + 1)], dtype=object)
    if counts[-1] > most:
        fits = int(np.count_nonzero(counts <= most)) - 1
        size = f"{counts[-1]:,}" if counts[-1] < 10**24 else f"over 10^{len(str(counts[-1])) - 1}"
        raise InputError(
            f"The family has {size} subsets of {features} features, and the search takes {most:,}. "
            f"Use --max-features {fits} (max_features={fits} in Python), which leaves "
            f"{counts[fits]:,}, or name fewer features."
        )
