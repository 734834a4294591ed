"""What a regression on the cost reports: its effects, and the cost in each condition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import idtprob
from idtprob.core import wording
from idtprob.reports.document import Chart, Section, Table

if TYPE_CHECKING:
    from idtprob.core.estimate import Estimate, Status

_BRIEF_ROWS = 24  # beyond that they would push the answer off the screen
_EFFECT_MARKS = (
    "A bar spans the values that the records leave plausible, and its dot is the best estimate. A "
    "bar that crosses the line at 0 leaves the direction open. An arrow marks a side without limit."
)


@dataclass(frozen=True)
class Effect:
    """How far a term moves a site, on its unconstrained scale: the log-odds, for c.

    Attributes:
        term: As in the formula. A spread between groups is written as in ``sd(1|rater)``, and a
            term of another site as in ``sigma ~ reliability``.
        level: The level that is compared with the term's first; None for a numeric term, whose
            effect is per unit.
        median: The posterior median; None, like both ends, where the log does not identify it.
            With a bound, only the open end is None.
        site: "c", or the site of the choice rule that the term moves.
        kind: "fixed", or "sd" for the standard deviation between a grouping's levels.
        reason: Why the status is not "ok".
        unit: What a slope is per, such as "day", where the column's own numbers do not say.
    """

    term: str
    level: str | None
    median: float | None
    low: float | None
    high: float | None
    site: str = "c"
    kind: str = "fixed"
    status: Status = "ok"
    reason: str = ""
    unit: str | None = None

    @property
    def label(self) -> str:
        """The term with its level and unit, as in ``shift[night]`` or ``date (per day)``."""
        named = self.term if self.level is None else f"{self.term}[{self.level}]"
        return named if self.unit is None else f"{named} (per {self.unit})"

    def to_dict(self) -> dict[str, Any]:
        return {key: own for key, own in vars(self).items() if own or key != "unit"}


@dataclass(frozen=True)
class ConditionCost:
    """The cost ``at`` one level of each categorical term. The rest is as in ``Estimate``."""

    at: Mapping[str, str]
    c: float | None
    low: float | None
    high: float | None
    status: Status = "ok"
    reason: str = ""

    @property
    def label(self) -> str:
        """The condition, as in ``shift = night, site = north``."""
        return ", ".join(f"{column} = {level}" for column, level in self.at.items())

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"at": dict(self.at)}


def effect_sections(estimate: Estimate) -> Iterator[Section]:
    """A table and a forest plot of the effects, and another of the conditions' costs."""
    interval, whose = wording.interval_title([estimate]), f"the {estimate.model} model"
    if estimate.effects:
        rows = [[own.label, *_effect_cells(own)] for own in estimate.effects]
        yield Section(
            f"Effects: {whose}",
            Table(["term", "effect", interval], rows, _BRIEF_ROWS),
            [_meaning(estimate)],
            chart=Chart(lambda ax: idtprob.plots.effects(estimate, ax=ax), _EFFECT_MARKS),
        )
    if estimate.costs:
        named = as_estimates(estimate).items()
        caption = "Whether two conditions differ shows in the effects, not in these bars' overlap."
        yield Section(
            f"The cost in each condition: {whose}",
            wording.cost_table("condition", named, _BRIEF_ROWS),
            explanation=["Any quantity is at its mean, and any group is a typical one."],
            chart=Chart(
                lambda ax: idtprob.plots.conditions(estimate, ax=ax),
                f"{wording.INTERVAL_MARKS} {caption}",
            ),
        )


def as_estimates(estimate: Estimate) -> dict[str, Estimate]:
    """Each condition's cost under its label, in the form that tables and plots take."""
    bare = replace(estimate, deciders=(), effects=(), costs=(), posterior=None, _fitted=None)
    return {
        own.label: replace(bare, c=own.c, low=own.low, high=own.high, status=own.status)
        for own in estimate.costs
    }


def _effect_cells(effect: Effect) -> tuple[str, str]:
    low, high = effect.low, effect.high
    if low is None or high is None:
        bound = f"at least {low:.3g}" if low is not None else "–"
        return effect.status, bound if high is None else f"at most {high:.3g}"
    return (
        effect.status if effect.median is None else f"{effect.median:.3g}",
        f"{low:.3g} to {high:.3g}",
    )


def _meaning(estimate: Estimate) -> str:
    effects = estimate.effects
    sentences = []
    if any(own.site == "c" and own.kind == "fixed" for own in effects):
        sentences.append(
            "An effect is the change in the log-odds of c, per unit or from the reference level. "
            "Above 0, a false alarm weighs more, so a yes needs a higher risk."
        )
    if any(own.kind == "sd" for own in effects):
        sentences.append("Each sd is the standard deviation between that grouping's levels.")
    if any(own.site != "c" for own in effects):
        sentences.append(
            "A term after ~ moves the parameter before it: its logarithm if it is positive, and "
            "its log-odds if it has two limits."
        )
    return " ".join(sentences)
