"""The result of ``elicit``."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from idtprob.choice.deciding.decide import decide
from idtprob.choice.deciding.regret import Regret, regret_of
from idtprob.choice.deciding.result import act_table
from idtprob.choice.deciding.wording import Order, counted, hasse_chart, problem_size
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

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("round", "first", "second", "choice", "strength", "seconds", "in words")
_READING = (
    "Each act leads to a consequence that depends on a state that is not yet known. The respondent "
    "was asked which of two consequences is better, and never for a utility. Many utilities agree "
    "with such answers. An act dominates if its expected utility is at least as high as every "
    "other act's under all of them, and under every probability that the problem allows. Further "
    "answers can only narrow the utilities, so they cannot overturn that."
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
            )
        if self.status == "paused":
            return f"{after} no act is known to dominate. The interview can go on."
        finer = {
            "labels": " The hierarchical procedure can go on from here, by relabelling ties.",
            "times": " A smaller tolerance would compare more strengths.",
        }
        advice = finer.get(self.procedure.name, "") if self.procedure.scale != 1 else ""
        return f"{after} no act is known to dominate, and no question is left.{advice}"

    @property
    def warnings(self) -> tuple[Notice, ...]:  # type: ignore[override]
        return tuple(self._warnings())

    def to_frame(self) -> pd.DataFrame:
        """A row per answer, numbered from 1."""
        import pandas as pd

        rows = [
            (q.round, q.first, q.second, a.choice, a.strength, a.seconds, str(Reply(q, a)))
            for q, a in self.replies
        ]
        frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="answer"), _COLUMNS)
        return frame.astype({"strength": "Int64", "seconds": float})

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
        }

    def _document(self) -> Document:
        statements = self.preferences.statements()
        ties = [pair for a, b in statements["same"] for pair in ((a, b), (b, a))]
        order = Order(self.preferences.consequences, (*statements["better"], *ties))
        rows = [(str(number), str(reply)) for number, reply in enumerate(self.replies, 1)]
        answers = Table(("Number", "Answer"), rows) if rows else None
        sections: list[Section | Details] = [
            Section("How to read this", explanation=[_READING]),
            Section("What is known about the consequences", chart=hasse_chart(order, _ARROWS)),
            Section("The answers", answers, (), [self._scale() if rows else "There are none."]),
            self._acts,
            Section("Assumptions", explanation=[_ASSUMPTIONS]),
        ]
        summary = f"{problem_size(self.problem)}."
        return Document("Do the answers settle the choice?", summary, [self.conclusion], sections)

    def _scale(self) -> str:
        if self.procedure.scale == 1:
            return "Only the order of the consequences was asked."
        if not self.procedure.scale:
            return (
                f"An answer quicker by more than {self.procedure.tolerance:g} s is taken to show a "
                "stronger preference."
            )
        again = " Ties were labelled again on the same scale." if self.rounds > 1 else ""
        return (
            f"Strengths run from 1 to {self.procedure.scale}. A higher one is taken to mean a "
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
        rows = [(act, dominated) for act, _, dominated in act_table(choice).rows]
        lead = [] if self.dominant else [choice.conclusion]
        return [Section(title, Table(("Act", "Dominates"), rows), explanation=lead)]
