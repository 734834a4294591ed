"""The standard gamble that is likeliest to settle the decision.

It is about the consequence on which the leading act's regret turns most, at a round chance near
the middle of what is still open: the current-solution strategy of Boutilier, Patrascu, Poupart and
Schuurmans (2006). The choice is a heuristic, and never enters a conclusion.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.models.choice.elicitation.questions import Question
from idtprob.models.choice.elicitation.transcript import Transcript
from idtprob.solvers.choice.elicitation.dominance_check import DominanceCheck

# In hundredths. People tell a risk of 1% from one of 5%, but not 81% from 85%.
_ROUND = tuple(range(5, 100, 5))
_FINE = (1, 2, *_ROUND, 98, 99)
_LEAST_EFFECT = (
    0.001  # on an expected utility; an answer that moves it less is not worth asking for
)
_NEAR = 1e-7  # well above the solver's error


class GambleSearch:
    """Finds the next question among gambles and the comparisons in ``questions`` that they need."""

    def __init__(
        self, check: DominanceCheck, transcript: Transcript, questions: Sequence[Question]
    ) -> None:
        self._check, self._transcript = check, transcript
        self._above = transcript.at_least & ~transcript.at_least.T
        self._unranked = [q for q in questions if q.kind == "compare" and not q.implied]

    def next_question(self) -> Question | None:
        """None if no gamble or comparison bears on the decision any more."""
        return self._for_ends() or self._gamble() or self._close_pair()

    def _for_ends(self) -> Question | None:
        """A comparison of two consequences that could both be the best, or both the worst."""
        for outranks in (self._above.T, self._above):
            for question in self._unranked:
                if not outranks[self._pair(question)].any():
                    return question
        return None

    def _gamble(self) -> Question | None:
        low, high = self._ranges
        effects = np.abs(self._shortfalls) * (high - low)
        # The rivals that the leader could lose most to count most.
        losses = -np.array([row @ self._check.extremes.cheapest(row) for row in self._shortfalls])
        for at in np.argsort(-(losses @ effects), kind="stable").tolist():
            if effects[:, at].max(initial=0) >= _LEAST_EFFECT and (question := self._about(at)):
                return question
        return None

    def _about(self, certain: int) -> Question | None:
        above, named = self._above, self._transcript.consequences
        if not above[:, certain].any() or not above[certain].any():
            return None
        best = int((above[:, certain] * above.sum(axis=1)).argmax())
        worst = int((above[certain] * above.sum(axis=0)).argmax())
        # Slack leaves a range wider than the answers do, and asking again inside it gains nothing.
        low, high = 0, 100
        for question, answer in self._transcript.replies:
            if question.kind == "gamble" and question.first == named[certain]:
                if answer.choice == "incomparable":
                    return None
                if (question.second, question.otherwise) == (named[best], named[worst]):
                    asked = round(100 * question.chance)
                    low = low if answer.choice == "second" else max(low, asked)
                    high = high if answer.choice == "first" else min(high, asked)

        def can_win(sign: int, percent: int) -> bool:
            """Whether some utility prefers the certainty (1), or the gamble (-1)."""
            lead = np.zeros(len(named))
            lead[[certain, best, worst]] = sign * np.array([100, -percent, percent - 100]) / 100
            return bool(lead @ self._check.extremes.cheapest(-lead) > _NEAR)

        procedure = self._transcript.procedure
        grid = [p for p in (_ROUND if procedure.tolerant else _FINE) if low < p < high]
        # With slack, even an answer that is foregone can narrow the range.
        slack = round(100 * procedure.slack)
        start = bisect_left(grid, True, key=lambda percent: can_win(-1, percent + slack))
        grid = grid[start : bisect_left(grid, True, key=lambda p: not can_win(1, p - slack))]
        if not grid:
            return None
        # A multiple of 10 is preferred to a neighbour that is a little nearer to the middle.
        percent = min(grid, key=lambda p: abs(p - (grid[0] + grid[-1]) / 2) + 6 * bool(p % 10))
        return Question(
            named[certain],
            named[best],
            "gamble",
            procedure.scale,
            otherwise=named[worst],
            chance=percent / 100,
        )

    def _close_pair(self) -> Question | None:
        """Two consequences that the regret sets against each other, and gambles have not ranked."""
        low, high = self._ranges
        for question in self._unranked:
            pair = self._pair(question)
            opposed = (self._shortfalls[:, pair].prod(axis=1) < 0).any()
            if opposed and low[pair].max() < high[pair].min() - _NEAR:
                return question
        return None

    def _pair(self, question: Question) -> list[int]:
        return [self._transcript.position[name] for name in (question.first, question.second)]

    @cached_property
    def _ranges(self) -> Floats:
        return self._check.extremes.utility_ranges()

    @cached_property
    def _shortfalls(self) -> Floats:
        """The gains, as weights on utilities, that the act in the lead is not yet sure of."""
        return self._check.unproved_gains(self._check.best_act(self._ranges.mean(axis=0)))
