"""What follows from the answers so far: the open questions, and whether the choice is settled."""

from __future__ import annotations

from functools import cached_property

from idtprob.choice.deciding.regret import regret_of
from idtprob.choice.eliciting.file_format import SavedInterview
from idtprob.core.progress import displayed
from idtprob.models.choice.elicitation.questions import Question
from idtprob.models.choice.elicitation.transcript import open_questions
from idtprob.solvers.choice.elicitation.dominance_check import DominanceCheck
from idtprob.solvers.choice.elicitation.gambles import GambleSearch


class State:
    """Some answers, in an interview that may ask ``gambles`` and may ask ``everything``."""

    def __init__(self, saved: SavedInterview, *, gambles: bool, everything: bool) -> None:
        self.saved, self.transcript = saved, saved.transcript
        self._gambles, self._everything = gambles, everything
        self.chosen: Question | None = None

    @cached_property
    def check(self) -> DominanceCheck:
        return DominanceCheck(self.saved.problem.with_preferences(self.transcript.system))

    @property
    def questions(self) -> list[Question]:
        """The open questions on order and strength. Once gambles have begun, those take over."""
        begun = any(
            q.kind == "gamble" and a.choice != "incomparable" for q, a in self.saved.replies
        )
        return [] if begun and self._gambles and not self._everything else self._open

    @cached_property
    def gamble(self) -> Question | None:
        """The next gamble, or a comparison that gambles need, if one could help."""
        if not self._gambles or self._verdict == "settled":
            return None
        # Between two consequences, the utilities scale all regrets alike.
        if self._verdict and self.saved.problem.payoffs.any(axis=(0, 1)).sum() <= 2:
            return None
        return GambleSearch(self.check, self.transcript, self._open).next_question()

    @property
    def status(self) -> str:
        # Where no act can dominate, gambles still sharpen which has the least regret.
        if (self.questions and not self._verdict) or self.gamble:
            return "paused"
        return self._verdict or "exhausted"

    @cached_property
    def least_regret(self) -> float | None:
        """None past a size limit."""
        with displayed(None):  # a line of progress would land among the questions
            regret = regret_of(self.check.problem)
        return regret.greatest[regret.least[0]] if regret.least else None

    @cached_property
    def _open(self) -> list[Question]:
        return open_questions(self.transcript)

    @cached_property
    def _verdict(self) -> str | None:
        if self.check.dominant:
            return "settled"
        return "unsettleable" if self.check.unsettleable() else None
