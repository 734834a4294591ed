"""The result of ``elicit``."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from idtprob.choice.deciding.decide import about_scale, decide
from idtprob.choice.deciding.regret import Regret, regret_of
from idtprob.choice.deciding.result import act_table
from idtprob.choice.deciding.stated import payoff_sections, stated_sections
from idtprob.choice.deciding.turning import SwitchPoint, Turning, turning_of
from idtprob.choice.deciding.wording import Order, counted, hasse_chart, problem_size, rounded, span
from idtprob.choice.eliciting.file_format import reply_fields, stated_in
from idtprob.choice.eliciting.validity import Contradiction
from idtprob.core import names
from idtprob.core.notices import Notice
from idtprob.core.result import Result
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation.questions import Procedure, Reply
from idtprob.models.choice.preferences import PreferenceSystem
from idtprob.reports.document import Details, Document, Section, Table
from idtprob.solvers.choice.dominance.credal_sets import TooManyVertices
from idtprob.solvers.choice.dominance.extremes import PersistentExtremes

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    "round",
    "first",
    "second",
    "choice",
    "strength",
    "seconds",
    "in words",
    "otherwise",
    "chance",
)
_APART = 1e-7  # well above the solver's error
_READING = (
    "Each act leads to a consequence that depends on a state that is not yet known. The respondent "
    "compared consequences with each other or with gambles, and never gave a utility. Many "
    "utilities agree with such answers. An act dominates if its expected utility is at least as "
    "high as every other act's under all of them, and under every probability that the problem "
    "allows. Further answers can only narrow the utilities, so they cannot overturn that. An act's "
    "greatest regret is the most by which it can fall short of the best act."
)
_ASSUMPTIONS = (
    "The respondent maximises expected utility and answered truthfully, the stated beliefs are "
    "right, and the choice of act does not change how likely the states are."
)
_ARROWS = (
    "An arrow runs from a consequence to a worse one. Nothing is known to be better than the blue "
    "ones. Two with no path between them have not been ranked."
)


@dataclass(frozen=True, repr=False)
class Elicitation(Result):
    """What an interview found.

    Attributes:
        problem: The problem with the elicited preferences added, ready for ``decide``.
        status: "settled" if an act dominates; "unsettleable" if no answer could make one dominate;
            "exhausted" if none does and no question is left; otherwise "paused".
        dominant: The acts that are at least as good as every act.
        replies: Each question with its answer.
        simulated: Whether a ``SimulatedRespondent`` took part.
        undetermined: Whether checking for dominance passed the limit on vertices.
        contradiction: The answer that ended a run, if one did. It is not among ``replies``.
    """

    problem: DecisionProblem = field(compare=False)
    status: str
    dominant: tuple[str, ...]
    replies: tuple[Reply, ...]
    procedure: Procedure
    simulated: bool
    undetermined: bool
    seed: int
    _stated: DecisionProblem = field(compare=False)
    contradiction: Contradiction | None = field(default=None, compare=False)

    @property
    def preferences(self) -> PreferenceSystem:
        """The problem's own preferences and the elicited ones."""
        return stated_in(self.problem)

    @property
    def rounds(self) -> int:
        """The deepest round reached. Only the hierarchical procedure has more than one."""
        return max((reply.question.round for reply in self.replies), default=0)

    @property
    def regret(self) -> dict[str, float | None]:
        """The most expected utility that each act could lose. None past a size limit."""
        return self._regret.greatest

    @property
    def minimax_regret(self) -> tuple[str, ...]:
        """The acts whose greatest regret is least: the dominant ones, if there are any."""
        return self.dominant or self._regret.least

    @property
    def switch_points(self) -> tuple[SwitchPoint, ...]:
        """If no act dominates, the values at which the best act changes, the nearest first."""
        return self._turning.points

    @property
    def assumption(self) -> str:
        """What a tolerant interview takes for granted. Empty for any other."""
        procedure = self.procedure
        if not procedure.tolerant:
            return ""
        labels = f"only strengths at least {procedure.clear} apart count as different, and "
        return (
            f"This interview allows for slips: {labels if procedure.scale > 1 else ''}the chance "
            f"in a gamble may be misjudged by up to {100 * procedure.slack:g} in 100. It assumes "
            "that no slip is larger, and that each answer on which outcome is better is right."
        )

    @cached_property
    def _regret(self) -> Regret:
        return regret_of(self.problem)

    @cached_property
    def _turning(self) -> Turning:
        return Turning() if self.dominant else turning_of(self.problem, self._regret)

    @property
    def conclusion(self) -> str:
        """The answer in a sentence or two."""
        count = len(self.replies)
        after = f"After {counted(count, 'answer')}," if count else "With no answers,"
        if self.dominant:
            verb = "dominates: it is" if len(self.dominant) == 1 else "dominate: each is"
            return (
                f"{after} {names.in_words(self.dominant)} {verb} at least as good as every other "
                "act under every utility and probability still open."
            )
        if self.status == "unsettleable":
            return (
                f"{after} no act dominates, and no further answer could make one: whatever the "
                "utility, the choice turns on the probabilities. Narrow the beliefs."
                f"{self._regret.advice}"
            )
        if self.status == "paused":
            return f"{after} no act is known to dominate. The interview can go on."
        finer = {
            "labels": " The hierarchical procedure can go on from here, by relabelling ties.",
            "times": " A smaller tolerance would compare more strengths.",
        }
        more = finer.get(self.procedure.name, "") if self.procedure.scale != 1 else ""
        more = "" if any(question.kind == "gamble" for question, _ in self.replies) else more
        left = f"no question is left.{more}{self._regret.advice}"
        return f"{after} no act is known to dominate, and {left}"

    @property
    def warnings(self) -> tuple[Notice, ...]:  # type: ignore[override]
        return tuple(self._warnings())

    def to_frame(self) -> pd.DataFrame:
        """A row per answer, numbered from 1."""
        import pandas as pd

        rows = [
            (q.round, q.first, q.second, a.choice, a.strength, a.seconds, str(Reply(q, a)))
            + ((q.otherwise, q.chance) if q.kind == "gamble" else (None, None))
            for q, a in self.replies
        ]
        frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="answer"), _COLUMNS)
        return frame.astype({"strength": "Int64", "seconds": float, "chance": float})

    def _warnings(self) -> Iterator[Notice]:
        if self.simulated:
            yield Notice("simulated-answers", "The answers are simulated.")
        if self.contradiction is not None:
            yield Notice("contradictory-answer", f"The interview stopped. {self.contradiction}")
        if self.undetermined:
            yield Notice(
                "dominance-undetermined",
                "It is undetermined whether an act dominates: checking needs too many vertices of "
                "the credal set. Merge states, or use a contamination in place of intervals.",
            )
        if self.procedure.tolerant:
            yield Notice("tolerant-answers", self.assumption)
        if self.status in ("unsettleable", "exhausted"):
            yield from self._regret.warnings
            yield from about_scale(self.preferences) if self.preferences.utilities else ()
        timed = [] if self.procedure.scale else [r.answer.seconds for r in self.replies if r.step]
        if None in timed:
            yield Notice(
                "untimed-answers",
                f"{timed.count(None):,} of {len(timed):,} preferences have no time, so their "
                "strength is unknown. None was measured, or it contradicted earlier answers.",
            )
        if any(seconds is not None for seconds in timed):
            yield Notice(
                "strengths-from-times",
                "Strengths were read from times: an answer quicker by more than "
                f"{self.procedure.tolerance:g} s counts as a stronger preference. A distracted "
                "respondent breaks that assumption.",
            )

    def _fields(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "dominant": list(self.dominant),
            "conclusion": self.conclusion,
            "procedure": self.procedure.name,
            "rounds": self.rounds,
            "answers": list(map(reply_fields, self.replies)),
            "preferences": self.preferences.statements(),
            "seed": self.seed,
            "tolerant": self.procedure.tolerant,
            "minimax_regret": list(self.minimax_regret),
            "regret": self.regret,
            **self._turning.fields(),
        }

    def _document(self) -> Document:
        rows = [(str(number), str(reply)) for number, reply in enumerate(self.replies, 1)]
        answers = Table(("Number", "Answer"), rows) if rows else None
        sections: list[Section | Details] = [
            Section("How to read this", explanation=[_READING]),
            lambda: [*payoff_sections(self._stated), *stated_sections(self._stated)],
            self._consequences,
            Section("The answers", answers, (), [self._scale() if rows else "There are none."]),
            self._acts,
        ]
        if self.status in ("unsettleable", "exhausted"):
            regrets = [(act, self._regret.shown(act)) for act in self.problem.names]
            table = Table(("Act", "Greatest regret"), regrets)
            sections += [Section("What each act could lose", table), *self._turning.sections()]
        sections.append(Section("Assumptions", explanation=[_ASSUMPTIONS]))
        summary = f"{problem_size(self.problem)}."
        title = self.problem.title or "Do the answers settle the choice?"
        return Document(title, summary, [self.conclusion], sections)

    def _consequences(self) -> Iterator[Section]:
        statements, ranked = self.preferences.statements(), []
        if self.preferences.utilities or self.preferences.gambles:
            ends = PersistentExtremes(self.problem).utility_ranges().T.tolist()
            ranked = sorted(zip(ends, self.preferences.consequences, strict=True), reverse=True)
        ties = [pair for a, b in statements["same"] for pair in ((a, b), (b, a))]
        apart = [(a, b) for (low, _), a in ranked for (_, high), b in ranked if low > high + _APART]
        order = Order(self.preferences.consequences, (*statements["better"], *ties, *apart))
        yield Section("What is known about the consequences", chart=hasse_chart(order, _ARROWS))
        if ranked:
            rows = [(name, span(own, rounded)) for own, name in ranked]
            yield Section("The utilities still open", Table(("Consequence", "Utility"), rows))

    def _scale(self) -> str:
        if self.procedure.scale == 1:
            return "Only the order of the consequences was asked."
        if not self.procedure.scale:
            return (
                f"An answer quicker by more than {self.procedure.tolerance:g} s is taken to show a "
                "stronger preference."
            )
        again = " Ties were labelled again on the same scale." if self.rounds > 1 else ""
        clear = self.procedure.clear
        higher = "A higher one" if clear == 1 else f"One higher by {clear} or more"
        return (
            f"Strengths run from 1 to {self.procedure.scale}. {higher} is taken to mean a "
            "larger difference in utility; equal ones mean equal differences only where that was "
            f"confirmed.{again}"
        )

    def _acts(self) -> list[Section]:
        title = "Which act dominates which?"
        try:
            choice = decide(self.problem, seed=self.seed)
        except TooManyVertices as error:
            failure = f"Comparing every pair of acts was not possible. {error}"
            return [Section(title, explanation=[failure])]
        rows = [(act, dominated) for act, _, dominated, _ in act_table(choice).rows]
        lead = [] if self.dominant else [f"Unbeaten: {names.in_words(choice.choice['maximal'])}."]
        return [Section(title, Table(("Act", "Dominates"), rows), explanation=lead)]
