"""Permutation tests that stop as soon as further resamples could not make an order significant.

The rule is Besag and Clifford's (1991): draw until ``ENOUGH`` resamples are as extreme as the
sample, and if that takes n, p is ``ENOUGH`` / n. If they run out first, p is the usual one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from idtprob.choice.ranking.comparisons import MOST_PERMUTATIONS, PairComparison, RankSettings
from idtprob.choice.ranking.resamples import Resamples, bounded
from idtprob.choice.ranking.significance import Outcome, Test, by_query, fewest_resamples
from idtprob.core.arrays import Booleans, Integers
from idtprob.solvers.choice.ranking.problem import Stop

USUAL = 1000
ENOUGH = 10
FEW = 199
"""The most resamples for a p-value on which no order's significance hangs. It can reach 0.05."""

_AMPLE = 200_000
_GROWTH = 8
_BLOCK_NUMBERS = 2**21


def chosen_count(level: float) -> int:
    """The usual number of resamples if that can reach the level, and otherwise one that can.

    Twice the fewest lets a test reject in spite of one extreme resample, where that is affordable.
    """
    fewest = fewest_resamples(level)
    if fewest <= USUAL:
        return USUAL
    return min(max(fewest, min(2 * fewest + 1, _AMPLE)), MOST_PERMUTATIONS)


@dataclass
class Tally:
    """One test's count. Its rule allows ``most`` resamples, but it is given only ``allowed``."""

    most: int
    allowed: int
    drawn: int = 0
    extreme: int = 0

    @property
    def open(self) -> bool:
        return self.extreme < ENOUGH and self.drawn < self.allowed

    def add(self, extreme: Booleans) -> None:
        """Count further resamples, up to the one at which the test stops."""
        counts = self.extreme + np.cumsum(extreme[: self.allowed - self.drawn])
        taken = min(len(counts), int(np.searchsorted(counts, ENOUGH)) + 1)
        self.drawn, self.extreme = self.drawn + taken, int(counts[taken - 1])

    def stop(self, test: Test, rows: Integers, block: int) -> Stop:
        """Where it stops among these rows of the next block, whose others are below every cut."""
        last, wanted = self.allowed - self.drawn, ENOUGH - self.extreme
        if test.name == "p_front":
            others = np.setdiff1d(np.arange(min(last, block)), rows)
            last = min([last, *others[wanted - 1 : wanted]])
        return Stop(test.name == "p", wanted, int(np.searchsorted(rows, last)))

    @property
    def p(self) -> float:
        """If the test was cut short, the largest that it could still have become.

        Whether it is cut short depends on the sample, so a smaller one would not be valid.
        """
        if self.extreme < ENOUGH and self.drawn == self.most:
            return (self.extreme + 1) / (self.drawn + 1)
        return ENOUGH / (self.drawn + ENOUGH - self.extreme)


def stopping_early(
    comparison: PairComparison, settings: RankSettings
) -> tuple[dict[Test, Outcome], Counter[str]]:
    """Each of a pair's tests, and how many programs each solver solved for them."""
    plan, outcomes, solves = Resamples.of(comparison, settings), {}, Counter[str]()
    others = plan.count - plan.exhaustive  # the sample itself is not drawn
    few, known = min(FEW, others), comparison.witnesses
    for query, tests in by_query(comparison, plan, None):
        tallies = {
            test: Tally(others, others if comparison.strictly_dominates(test.side) else few)
            if test.name == "p"
            else Tally(few, few)
            for test in tests
        }
        for draws in _blocks(plan, others):
            going = {test: tally for test, tally in tallies.items() if tally.open}
            if not going:
                break
            cuts = tuple(test.cut(comparison) for test in going)
            high = np.full(len(draws), np.inf)
            if settings.solver is None:
                # In a long test nearly every resample is below the cut under a known utility.
                leads = plan.leads(draws, known, len(comparison.sides[0]))
                high = (-leads if query.side else leads).min(axis=1)
            if (rows := np.flatnonzero(high > min(cuts))).size:
                stops = [tally.stop(test, rows, len(draws)) for test, tally in going.items()]
                asked = query._replace(comparison=comparison, cuts=cuts)
                found, solver = bounded(asked, plan.samples(draws[rows]), settings, known, stops)
                high[rows] = found.high
                solves[solver] += found.solves
                if found.witnesses is not None and len(found.witnesses):
                    known = np.vstack([known, found.witnesses])
                hints = np.union1d(comparison.limit.hints, found.hints)
                comparison = replace(comparison, limit=comparison.limit._replace(hints=hints))
            for test, tally in going.items():
                tally.add(test.extreme(comparison, high))
        for test, tally in tallies.items():
            every = plan.exhaustive and tally.drawn == others
            outcomes[test] = Outcome(tally.p, tally.drawn + every, every)
    return outcomes, solves


def _blocks(plan: Resamples, count: int) -> Iterator[Booleans]:
    """Resamples in random order, in growing blocks. If they are all there are, none repeats."""
    random, start = np.random.default_rng(plan.seed), 0
    numbers = 1 + random.permutation(count) if plan.exhaustive else None
    largest = max(FEW, _BLOCK_NUMBERS // max(1, sum(map(len, plan.sides))))
    while start < count:
        stop = min(max(FEW, start * _GROWTH), start + largest, count)
        yield (
            plan.drawn(random, stop - start)
            if numbers is None
            else plan.numbered(numbers[start:stop])
        )
        start = stop
