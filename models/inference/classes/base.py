"""A restricted set of decision rules, seen as a belief about the risk."""

from __future__ import annotations

from abc import abstractmethod
from typing import Literal

import pandas as pd
from torch import Tensor

from idtprob.core import columns as checked
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import ModelError
from idtprob.models.inference.deciders.beliefs import Belief
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.populations import Population, check_population


class HypothesisClass(Belief):
    """The decider picks the best rule for their cost from a restricted class.

    If the class's best rules are nested, picking so is the same as thresholding an *induced
    posterior* at c (Laidlaw and Russell 2021, Lemma 4.5 and Corollary 4.6). That posterior is the
    belief, so any choice rule can act on it. It comes from the first of these that exists:

    1. ``population``, exactly.
    2. The log's known risks, taking its rows for the whole population.
    3. The log's outcomes, with their sampling error carried into every interval.

    Attributes:
        columns: The features that the class's rules can see.
        rule_form: What its rules are, without which outcomes cannot serve: "subset" for every rule
            that sees only ``columns``, "score" for every cut of ``score``, or "list" for
            ``decisions``.
    """

    name = ""
    rule_form: Literal["subset", "score", "list"] | None = None

    def __init__(self, columns: tuple[str, ...], population: Population | None) -> None:
        check_population(population, ModelError)
        self.columns, self.population = columns, population

    @abstractmethod
    def induced(self, features: pd.DataFrame, risk: Floats, weight: Floats | None = None) -> Floats:
        """Each row's induced posterior, if these rows and true risks are the whole population."""

    @abstractmethod
    def induced_in(self, population: Population, features: pd.DataFrame) -> Floats:
        """The induced posterior of these rows, as cases from ``population``."""

    def score(self, features: pd.DataFrame) -> Floats:
        """For the form "score": each row's score. Higher must mean riskier."""
        raise ModelError(f"{type(self).__name__} has no score. Define score(features).")

    def decisions(self, features: pd.DataFrame) -> Booleans:
        """For the form "list": what each rule decides for each row, shaped (rules, rows)."""
        raise ModelError(f"{type(self).__name__} lists no rules. Define decisions(features).")

    def exact(self, features: pd.DataFrame, risk: Floats, weight: Floats | None) -> Floats:
        """In the class's own population if it has one, and otherwise among these rows."""
        if self.population is None:
            return self.induced(features, risk, weight)
        return self.induced_in(self.population, features)

    def believe(self, cases: Cases) -> Tensor:
        return cases._computed(self, self.exact)

    def seen(self, features: pd.DataFrame) -> pd.DataFrame:
        """The class's own columns, checked."""
        features = checked.as_pandas(features)
        for name in self.columns:
            checked.complete_column(features, name, "the class reads")
        return features[list(self.columns)]
