"""P-values from resampled margins, their adjustment, and the test that an item is in the front."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.names import in_words
from idtprob.ranking.duels import TIE, Duel
from idtprob.ranking.resamples import Question, Resampler, Resamples


@dataclass(frozen=True)
class FrontTest:
    """Whether no rival dominates a candidate beyond this sample (Jansen and others 2024).

    Attributes:
        p: The largest ``p_front`` over the rivals, which needs no adjustment.
        in_front: Whether ``p`` is at most α. If not, nothing is shown either way.
        rivals_rejected: The rivals whose dominance is rejected: all of them if ``in_front``, and
            otherwise those with ``p_front`` at most α divided by their number.
        survives: How many cases could be arbitrary with all those rejections still standing.
            None if there are no rejections.
    """

    candidate: str
    p: float
    in_front: bool
    rivals_rejected: tuple[str, ...]
    survives: int | None

    def __str__(self) -> str:
        if self.in_front:
            text = f"{self.candidate} is in the front: that any one rival dominates it is rejected"
        else:
            text = f"It is not shown that {self.candidate} is in the front"
        text += f" (p = {self.p:.3g})."
        if self.survives is None:
            return text
        if not self.in_front:
            text += f" Dominance by {in_words(self.rivals_rejected)} is rejected."
        cases = f"{self.survives or 'no'} contaminated case{'s' * (self.survives != 1)}"
        return f"{text} That survives {cases}."


def holm(p: Floats) -> Floats:
    """Holm's (1979) step-down adjustment, valid under any dependence."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def bonferroni(p: Floats) -> Floats:
    return np.minimum(p * len(p), 1.0)


def within(p: float, alpha: float) -> bool:
    """Whether p is at most α, as 50 times 1/1000 is at most 0.05 in spite of rounding."""
    return bool(p <= alpha * (1 + 1e-12))


def question(duel: Duel, candidate: int | None) -> Question:
    """Ties count against rejection, so each cut lies a little beyond its observed margin."""
    if candidate is not None:
        return Question(duel, (duel.margins[1 - duel.items.index(candidate)] + TIE,))
    return Question(duel, (*(duel.margins - TIE), *(duel.margins + TIE)))


def p_large(answer: Question, plan: Resamples, side: int) -> float:
    """By a large margin of this side over the other."""
    return plan.p_value(plan.count - _at_most(answer.high, answer.duel.margins[side] - TIE))


def p_small(answer: Question, plan: Resamples, side: int) -> float:
    """By a small margin of the other side over this one."""
    return plan.p_value(_at_most(answer.high, answer.duel.margins[1 - side] + TIE))


def contamination_survived(
    answers: Sequence[Question], candidate: int, alpha: float, resampler: Resampler
) -> int:
    """The most cases that could be contaminated with every one of these tests still rejecting.

    With k of s contaminated, a resample counts as larger only if it exceeds the observed margin by
    2k / (s − k). It bisects on k, and bounds only the resamples that each step leaves open.
    """
    cases = answers[0].duel.sides.shape[1]

    def cut(answer: Question, k: int) -> float:
        return question(answer.duel, candidate).cuts[0] + 2 * k / (cases - k)

    def most(answer: Question, bounds: Floats | None) -> int:
        plan, k = Resamples.of(answer.duel, resampler.settings), 0
        while k + 1 < cases and within(plan.p_value(_at_most(bounds, cut(answer, k + 1))), alpha):
            k += 1
        return k

    surely, possibly = 0, cases
    while True:
        surely = max(surely, min(most(each, each.low) for each in answers))
        possibly = min(possibly, *(most(each, each.high) for each in answers))
        if surely >= possibly:
            return possibly
        k = (surely + possibly + 1) // 2
        doubtful = [each for each in answers if most(each, each.low) < k]
        asked = [each._replace(cuts=(cut(each, k),)) for each in doubtful]
        answers = [each for each in answers if most(each, each.low) >= k]
        answers += resampler.answers(asked, f"Contaminating {k} cases")
        if all(most(each, each.high) >= k for each in answers):
            surely = k


def _at_most(margins: Floats | None, cut: float) -> int:
    assert margins is not None
    return int((margins <= cut).sum())
