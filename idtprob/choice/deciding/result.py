"""The result of ``decide``."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import idtprob
from idtprob.choice.deciding.regret import Regret
from idtprob.choice.deciding.stated import payoff_sections, stated_sections
from idtprob.choice.deciding.turning import SwitchPoint, Turning, turning_of
from idtprob.choice.deciding.witness import Witness, witness, witness_table
from idtprob.choice.deciding.wording import (
    MOST_BOXES,
    Order,
    amount,
    dominance_chart,
    problem_size,
    rounded,
    span,
)
from idtprob.core import names
from idtprob.core.notices import Notice
from idtprob.core.result import Result
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.reports.document import Chart, Details, Document, Section, Table
from idtprob.solvers.choice.dominance.extremes import GainPoint
from idtprob.solvers.choice.dominance.registered import Dominance

if TYPE_CHECKING:
    import pandas as pd

CRITERIA = {
    "dominant": "is at least as good as every act, whatever the utility and probability",
    "maximal": "is beaten by no other act",
    "e_admissible": "is best for some one utility and probability",
    "interval_dominance": "has a best case no worse than any other act's worst case",
    "maximin": "has the best worst case",
    "maximax": "has the best best case",
    "hurwicz": "has the best mix of worst and best case",
    "minimax_regret": "can fall short of the best act by the least",
}
_TITLES = {"e_admissible": "E-admissible", "hurwicz": "Hurwicz"}
_MOST_EXPLAINED = 6  # unbeaten acts that get witnesses, each of which is as long as the problem

_READING = (
    "Each act leads to a consequence that depends on a state that is not yet known. Many "
    "probabilities for the states, and many utilities for the consequences, may agree with what "
    "was stated. One act dominates another if its expected utility is at least as high under all "
    "of them. An act is beaten if another dominates it and can be strictly better under every "
    "probability. An act's greatest regret is the most by which it can fall short of the best act."
)
_ON_CRITERIA = (
    "A dominant act needs no further judgement, and an act that is not maximal can be dropped. The "
    "four criteria from interval dominance to Hurwicz look only at each act's own range of "
    "expected utility. Minimax regret compares the acts under each utility and probability. It, "
    "maximin, maximax and Hurwicz add an attitude to uncertainty that the problem does not state."
)
_ON_EXAMPLES = (
    "Each column is an example in which one act is better than another. Before rounding, it agrees "
    "with everything that was stated."
)
_ASSUMPTIONS = (
    "The person choosing maximises expected utility, every statement and bound is right, and the "
    "choice of act does not change how likely the states are."
)
_SIMPLEX = (
    "Blue marks the probabilities that the beliefs allow. The nearer a point lies to a state's "
    "name, the more likely that state is."
)


@dataclass(frozen=True, repr=False)
class Choice(Result):
    """Which acts dominate which, and the acts that each criterion keeps.

    Attributes:
        dominates: Pairs (a, b) of distinct acts where a is at least as good as b in expectation,
            for every utility and probability.
        expectations: Each act's lower and upper expected utility.
        choice: The acts kept under "dominant", "maximal", "e_admissible", "interval_dominance",
            "maximin", "maximax", "hurwicz" and "minimax_regret". Those under "undetermined" may be
            E-admissible or not.
        max_delta: The largest consistent δ, or None without strict statements.
    """

    problem: DecisionProblem = field(compare=False)
    dominates: tuple[tuple[str, str], ...]
    expectations: Mapping[str, tuple[float, float]]
    choice: Mapping[str, tuple[str, ...]]
    delta: float
    max_delta: float | None
    optimism: float
    solver: str
    seed: int
    warnings: tuple[Notice, ...]
    _solution: Dominance = field(compare=False)
    _regret: Regret = field(compare=False)

    @property
    def names(self) -> tuple[str, ...]:
        """The acts, in the order given."""
        return self.problem.names

    @property
    def regret(self) -> dict[str, float | None]:
        """The most by which each act can fall short of the best in expected utility (Savage 1951).

        It is exact over utilities and probabilities together, or else None past a size limit.
        """
        return self._regret.greatest

    @property
    def switch_points(self) -> tuple[SwitchPoint, ...]:
        """If no act dominates, the values at which the best act changes, the nearest first."""
        return self._turning.points

    def counterexample(self, a: str, b: str) -> Witness | None:
        """Where ``b`` is better than ``a``. None if there is nowhere, so that a dominates b."""
        return self._witness(self._solution.counterexamples.get((self._at(a), self._at(b))))

    def where_best(self, act: str) -> Witness | None:
        """Where no act is better than this one. None unless it is listed as E-admissible."""
        return self._witness(self._solution.admissible[self._at(act)])

    @property
    def conclusion(self) -> str:
        """The answer in a sentence or two."""
        dominant, maximal = self.choice["dominant"], self.choice["maximal"]
        everywhere = (
            "every probability" if self.problem.numeric else "every utility and probability"
        )
        if len(self.names) == 1:
            return f"{self.names[0]} is the only act, so there is nothing to choose."
        if len(dominant) == 1:
            return (
                f"{dominant[0]} dominates: it is at least as good as every other act under "
                f"{everywhere} that the problem allows."
            )
        if dominant:
            return (
                f"{names.in_words(dominant)} are equally good, and at least as good as every act, "
                f"under {everywhere} that the problem allows."
            )
        return (
            f"No act dominates, so what is known does not settle the choice. Unbeaten: "
            f"{names.in_words(maximal)}.{self._regret.advice}"
        )

    def to_frame(self) -> pd.DataFrame:
        """A row per act: its expectations, and which criteria keep it. NA is undetermined."""
        import pandas as pd

        frame = pd.DataFrame(
            list(self.expectations.values()), pd.Index(self.names, name="act"), ["low", "high"]
        )
        for criterion in CRITERIA:
            frame[criterion] = pd.array(frame.index.isin(self.choice[criterion]), dtype="boolean")
        frame.loc[list(self.choice["undetermined"]), "e_admissible"] = pd.NA
        if not self.choice["minimax_regret"]:
            frame.loc[:, "minimax_regret"] = pd.NA
        frame["regret"] = pd.Series(self.regret, dtype=float)
        return frame

    def _fields(self) -> dict[str, Any]:
        acts = self.choice["maximal"][:_MOST_EXPLAINED]
        against = ((a, b, self.counterexample(a, b)) for a in acts for b in acts)
        return {
            "dominates": [list(pair) for pair in self.dominates],
            "expectations": {act: list(ends) for act, ends in self.expectations.items()},
            "max_delta": self.max_delta,
            "choice": {criterion: list(kept) for criterion, kept in self.choice.items()},
            **{key: getattr(self, key) for key in ("conclusion", "delta", "optimism", "solver")},
            "seed": self.seed,
            "counterexamples": [{"a": a, "b": b, **asdict(at)} for a, b, at in against if at],
            "where_best": {act: asdict(at) for act in acts if (at := self.where_best(act))},
            "regret": self.regret,
            **self._turning.fields(),
        }

    def _document(self) -> Document:
        summary, beliefs = problem_size(self.problem), self.problem.beliefs
        if self.max_delta is not None:
            summary += f"; delta = {self.delta:.10g}, of at most {self.max_delta:.10g}"
        diagram = None
        if 1 < len(self.names) <= MOST_BOXES:
            diagram = dominance_chart(Order(self.names, self.dominates), "acts")
        sections: list[Section | Details] = [
            Section("How to read this", explanation=[_READING]),
            lambda: payoff_sections(self.problem),
            Section("Which act dominates which?", act_table(self), chart=diagram),
            Section("What each criterion would choose", self._by_criterion(), (), [_ON_CRITERIA]),
        ]
        if not self.choice["dominant"]:
            sections += [*self._turning.sections(), *self._examples()]
        sections.append(lambda: stated_sections(self.problem))
        if len(beliefs.states) > 1:
            simplex = Chart(lambda ax: idtprob.plots.credal_set(beliefs, ax=ax), _SIMPLEX)
            sections.append(Section("What is known about the states", chart=simplex))
        sections.append(Section("Assumptions", explanation=[_ASSUMPTIONS]))
        title = self.problem.title or "Which act should be chosen?"
        return Document(title, f"{summary}.", [self.conclusion], sections)

    def _by_criterion(self) -> Table:
        rows = []
        for criterion, meaning in CRITERIA.items():
            acts = ", ".join(self.choice[criterion]) or "(none)"
            if criterion == "e_admissible" and self.choice["undetermined"]:
                acts += f"; undetermined: {', '.join(self.choice['undetermined'])}"
            if criterion == "minimax_regret" and not self.choice[criterion]:
                acts = "undetermined"
            if criterion == "hurwicz":
                meaning += f" ({100 * self.optimism:g}% on the best)"
            rows.append([_TITLES.get(criterion, criterion.replace("_", " ")), meaning, acts])
        return Table(("Criterion", "Keeps an act that", "Acts"), rows)

    def _examples(self) -> Iterator[Section | Details]:
        """Why the unbeaten acts do not dominate each other. Only a report has more than two."""
        pairs = (
            way for pair in combinations(self.choice["maximal"], 2) for way in (pair, pair[::-1])
        )
        found = ((a, b, at) for a, b in pairs if (at := self.counterexample(a, b)))
        examples = list(islice(found, _MOST_EXPLAINED))

        def section(title: str, shown: list[tuple[str, str, Witness]]) -> Section:
            columns = {
                f"{b} over {a}, by {rounded(at.expected[b] - at.expected[a])}": at
                for a, b, at in shown
            }
            acts = tuple(act for act in self.names if any(act in row[:2] for row in shown))
            return Section(title, witness_table(columns, acts), (), [_ON_EXAMPLES])

        if examples:
            yield section("Why the choice is open", examples[:2])
        if examples[2:]:
            yield lambda: [section("Further examples", examples[2:])]

    @cached_property
    def _turning(self) -> Turning:
        if self.choice["dominant"]:
            return Turning()
        return turning_of(self.problem, self._regret, self.delta)

    def _at(self, act: str) -> int:
        return names.position(str(act), self.names, "act")

    def _witness(self, point: GainPoint | str | None) -> Witness | None:
        if not isinstance(point, GainPoint):
            return None
        return witness(self.problem, point.probability, point.utility)


def act_table(choice: Choice) -> Table:
    """Each act's range of expected utility, and the acts that it dominates."""
    dominated: dict[str, list[str]] = {act: [] for act in choice.names}
    for a, b in choice.dominates:
        dominated[a].append(b)
    ranges = choice.expectations.items()
    rows = [
        [a, span(ends, amount), names.in_words(dominated[a]) or "–", choice._regret.shown(a)]
        for a, ends in ranges
    ]
    return Table(("Act", "Expected utility", "Dominates", "Greatest regret"), rows)
