"""P-values from resampled margins, the test that an item is in the front, and their limits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from idtprob.choice.ranking.comparisons import MOST_PERMUTATIONS, TIE, PairComparison, RankSettings
from idtprob.choice.ranking.resamples import MarginQuery, Resampler, Resamples
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.names import in_words
from idtprob.core.notices import Notice
from idtprob.core.results_table import ResultsTable
from idtprob.core.workers import Workers
from idtprob.models.choice.ranking import Vectors, tolerances

_PILOT = 12  # resamples that choose where a search starts, which does not change its answer

# All three must hold, so that symmetric differences seldom warn (benchmarks/rank_errors.py).
_USUALLY = 0.7  # the share of cases won, where symmetry gives a half
_MUCH_LARGER = 3.0  # the mean loss over the mean gain, where symmetry gives 1
_SKEWED = -1.0  # the usual rule of thumb for a strong skew
# From these ratios of sizes and of standard deviations on, a test of means is clearly too liberal.
_LARGER, _WIDER = 1.5, 1.3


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
        cases = "case" if self.survives == 1 else "cases"
        return f"{text} That survives {self.survives or 'no'} contaminated {cases}."


def holm(p: Floats) -> Floats:
    """Holm's (1979) step-down adjustment, valid under any dependence."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def bonferroni(p: Floats) -> Floats:
    return np.minimum(p * len(p), 1.0)


def adjusted(p: Mapping[Any, float | None]) -> Iterator[tuple[Any, float, float]]:
    """Each key whose p-value was computed, with Holm's and Bonferroni's adjustment of that."""
    keys = [key for key in p if p[key] is not None]
    values = np.array([p[key] for key in keys])
    return zip(keys, holm(values).tolist(), bonferroni(values).tolist(), strict=True)


def within(p: float, alpha: float) -> bool:
    """Whether p is at most α, as 50 times 1/1000 is at most 0.05 in spite of rounding."""
    return bool(p <= alpha * (1 + 1e-12))


class Test(NamedTuple):
    """A pair's ``p`` or ``p_front``, against "the other item dominates this ``side``"."""

    side: int
    name: str

    @property
    def margin(self) -> int:
        """The side whose margin it looks at: its own for ``p``, and the other for ``p_front``."""
        return self.side if self.name == "p" else 1 - self.side

    def cut(self, comparison: PairComparison) -> float:
        """Ties count against rejection, so this lies a little beyond the observed margin."""
        return float(comparison.margins[self.margin] + (-TIE if self.name == "p" else TIE))

    def extreme(self, comparison: PairComparison, high: Floats) -> Booleans:
        """Which resamples count against rejection, from upper bounds that settle the cut."""
        return (high > self.cut(comparison)) == (self.name == "p")


class Outcome(NamedTuple):
    """A p-value, the resamples behind it, and whether those were all that there are."""

    p: float
    resamples: int
    exhaustive: bool


def by_query(
    comparison: PairComparison, plan: Resamples, candidate: int | None
) -> Iterator[tuple[MarginQuery, list[Test]]]:
    """A pair's tests, gathered under the queries that answer them."""
    tests = [Test(side, name) for side in (0, 1) for name in ("p", "p_front")]
    if candidate is not None:
        tests = [Test(comparison.items.index(candidate), "p_front")]
    for side in (0, 1):
        if own := [test for test in tests if plan.source(test.margin) == side]:
            yield MarginQuery(comparison, tuple(test.cut(comparison) for test in own), side), own


def contamination_survived(
    answers: Sequence[MarginQuery], alpha: float, resampler: Resampler
) -> int:
    """The most cases that could be contaminated with every one of these tests still rejecting.

    With k of s contaminated, a resample counts as larger only if it exceeds the observed margin by
    2k / (s − k). The weakest rejection goes first, since the others need only match it.
    """
    weakest, *others = sorted(answers, key=lambda answer: -answer.cuts[0])
    cuts = _contaminated_cuts(weakest)
    # Coming down from the lowest of a few margins keeps the search in the tail, where it is cheap.
    pilot = Resampler(replace(resampler.settings, permutations=_PILOT, workers=Workers()))
    (sample,) = pilot.answers(
        [MarginQuery(weakest.comparison, (), weakest.side)], "Solving resamples"
    )
    resampler.solves += pilot.solves
    guess = int(np.searchsorted(cuts, np.min(sample.high)))
    most = _survived(weakest, guess, len(cuts) - 1, alpha, resampler)
    for answer in others:
        most = min(most, len(_contaminated_cuts(answer)) - 1)
        most = _survived(answer, most, most, alpha, resampler)
    return most


def _survived(
    answer: MarginQuery, k: int, possibly: int, alpha: float, resampler: Resampler
) -> int:
    """The largest k, up to ``possibly``, at which one test rejects. The search starts at ``k``."""
    plan = Resamples.of(answer.comparison, resampler.settings)
    cuts = _contaminated_cuts(answer)

    def most(margins: Floats) -> int:
        counts = np.searchsorted(np.sort(margins), cuts, side="right")
        return sum(within(plan.p_value(count), alpha) for count in counts) - 1

    surely = 0
    while (surely := max(surely, most(answer.low))) < (
        possibly := min(possibly, most(answer.high))
    ):
        k = min(possibly, max(k, surely + 2))
        # That a test no longer rejects is quickly shown, by a few resamples below the cut.
        asked = answer._replace(cuts=(cuts[k],), give_up=alpha * (plan.count + 1) + 1)
        (answer,) = resampler.answers([asked], f"Contaminating {k} cases")
        if most(answer.high) >= k:
            surely = k
    return possibly


def _contaminated_cuts(answer: MarginQuery) -> Floats:
    """For 0 contaminated cases and up. They weigh most in the smaller of two samples."""
    cases = min(map(len, answer.comparison.sides))
    contaminated = np.arange(cases)
    return answer.cuts[0] + 2 * contaminated / (cases - contaminated)


def share_for_shift(shift: Floats) -> Floats:
    """The contaminated share k / s at which 2k / (s − k) is this much."""
    return shift / (2 + shift)


def too_few_resamples(
    table: ResultsTable, pairs: Sequence[tuple[int, int]], tests: int, settings: RankSettings
) -> Iterator[Notice]:
    """If not even the most extreme sample could reach the level that ``tests`` tests leave each."""
    level = settings.alpha / tests
    plans, unlimited = [], replace(settings, permutations=MOST_PERMUTATIONS)
    for pair in pairs:
        first, second = Vectors.of(table, pair).index
        if within(Resamples.between(first, second, settings).p_value(0), level):
            return
        plans.append(Resamples.between(first, second, unlimited))
    best = min(plans, key=lambda plan: plan.p_value(0))
    lacks_cases = best.exhaustive and not within(best.p_value(0), level)
    best = best if lacks_cases else Resamples.between(*best.sides, settings)
    problem = f"the smallest possible p is {best.p_value(0):.3g}, above the level of {level:.3g}"
    if tests > 1:
        problem += f" that {tests:,} tests at α = {settings.alpha:g} leave for each"
    if lacks_cases:
        yield Notice(
            "too-few-cases",
            f"There are too few cases, and so too few resamples, to reject anything: {problem}. "
            "Add cases on which the items differ.",
        )
    else:
        yield Notice(
            "too-few-resamples",
            f"{best.count:,} resamples are too few to reject anything: {problem}. Use at least "
            f"{fewest_resamples(level):,} permutations, or leave the number to be chosen.",
        )


def fewest_resamples(level: float) -> int:
    """With fewer, no p-value is as small as this."""
    return math.ceil(round(1 / level, 6)) - 1


def skewed_differences(table: ResultsTable, pairs: Sequence[tuple[int, int]]) -> Iterator[Notice]:
    """The tests are exact for exchangeable items, whose differences are symmetric."""
    found = []
    for pair in pairs if table.cases else ():
        scores = [table.samples[at] for at in pair]
        differences = scores[0] - scores[1]
        differences[np.abs(differences) <= tolerances(np.vstack(scores))] = 0.0
        found += [
            f"{table.items[a]} over {table.items[b]} on {criterion.name}"
            for criterion, column in zip(table.criteria, differences.T, strict=True)
            for (a, b), gains in ((pair, column), (pair[::-1], -column))
            if not criterion.ordinal and _rare_large_losses(gains[gains != 0])
        ]
    if found:
        yield Notice(
            "skewed-differences",
            f"Some differences are skewed, with small gains on most cases and a few large losses: "
            f"{in_words(found, 4)}. The tests then reject too often in favour of the item that "
            "usually gains, so their p-values can be too small.",
        )


def unequal_spreads(table: ResultsTable, pairs: Sequence[tuple[int, int]]) -> Iterator[Notice]:
    """Resamples give a small sample the spread of a large one, and so too narrow a distribution."""
    found = []
    for pair in () if table.cases else pairs:
        small, large = sorted(pair, key=lambda at: len(table.samples[at]))
        few, many = table.samples[small], table.samples[large]
        wider = few.std(axis=0, ddof=1) > _WIDER * many.std(axis=0, ddof=1)
        found += [
            f"{table.items[small]} against {table.items[large]} on {criterion.name}"
            for criterion, own in zip(table.criteria, wider, strict=True)
            if own and len(many) >= _LARGER * len(few)
        ]
    if found:
        yield Notice(
            "unequal-spreads",
            f"A smaller sample is also the more spread out: {in_words(found, 4)}. The tests then "
            "reject too often, so their p-values can be too small. Compare samples of like size, "
            "if need be by drawing from the larger at random.",
        )


def _rare_large_losses(gains: Floats) -> bool:
    won = gains > 0
    if won.all() or won.mean() < _USUALLY:
        return False
    centred = (gains - gains.mean()) / np.abs(gains).max()
    skewness = (centred**3).mean() / (centred**2).mean() ** 1.5
    return bool(skewness < _SKEWED and -gains[~won].mean() >= _MUCH_LARGER * gains[won].mean())
