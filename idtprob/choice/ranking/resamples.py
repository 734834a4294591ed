"""The resamples of a permutation test, and bounds on their margins."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from idtprob.choice.ranking.comparisons import PairComparison, RankSettings, cached_polytope
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.solvers.choice.ranking.problem import MarginProblem, Margins, Stop, signed_counts

# Resamples in a chunk lend each other bounds, so larger is cheaper, and smaller spreads better.
# It does not depend on the number of workers, so not even the rounding errors do.
_CHUNK = 500
_UNKNOWN = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Resamples:
    """Permutations of two items' results: all of them, or ``count`` drawn at random."""

    sides: tuple[Integers, Integers]
    paired: bool
    count: int
    exhaustive: bool
    seed: int

    @classmethod
    def of(cls, comparison: PairComparison, settings: RankSettings) -> Resamples:
        return cls.between(*comparison.sides, settings)

    @classmethod
    def between(cls, first: Integers, second: Integers, settings: RankSettings) -> Resamples:
        if paired := settings.scheme == "paired":
            differ = first != second  # swapping equal results changes nothing
            first, second = first[differ], second[differ]
        every = 2 ** len(first) if paired else math.comb(len(first) + len(second), len(first))
        count = min(every, settings.permutations)
        return cls((first, second), paired, count, count == every, settings.seed)

    def source(self, side: int) -> int:
        """The side whose resampled margins, over the other, are distributed as this side's are.

        Two samples of one size are as likely as the same two the other way round, so the first's
        margins serve both.
        """
        return 0 if len(self.sides[0]) == len(self.sides[1]) else side

    def p_value(self, extreme: int) -> float:
        """The sample itself counts as one resample, so that the test is exact."""
        return max(extreme, 1) / self.count if self.exhaustive else (extreme + 1) / (self.count + 1)

    def chunk(self, start: int) -> Booleans:
        """The draws in the chunk of resamples that begins at ``start``."""
        size = min(_CHUNK, self.count - start)
        if self.exhaustive:
            return self.numbered(np.arange(start, start + size))
        return self.drawn(np.random.default_rng([self.seed, start]), size)

    def drawn(self, random: np.random.Generator, size: int) -> Booleans:
        """A row for each: which cases are swapped, or which results go to the second sample."""
        if self.paired:
            return random.random((size, len(self.sides[0]))) < 0.5
        order = random.random((size, sum(map(len, self.sides)))).argsort(axis=1)
        second = np.zeros(order.shape, dtype=bool)
        np.put_along_axis(second, order[:, len(self.sides[0]) :], True, axis=1)
        return second

    def numbered(self, numbers: Integers) -> Booleans:
        """Those with these numbers among all that there are. Number 0 is the sample itself."""
        cases, total = len(self.sides[0]), sum(map(len, self.sides))
        if self.paired:
            return (numbers[:, None] >> np.arange(cases) & 1) == 1
        # Subsets are numbered in the order of a dictionary, those with a result before the rest.
        second = np.zeros((len(numbers), total), dtype=bool)
        rest, wanted = numbers.copy(), np.full(len(numbers), cases)
        for at in range(total):
            ways = [math.comb(total - at - 1, own - 1) if own else 0 for own in range(cases + 1)]
            with_it = np.array([min(own, self.count) for own in ways])[wanted]
            second[:, at] = rest >= with_it
            rest, wanted = rest - second[:, at] * with_it, wanted - ~second[:, at]
        return second

    def samples(self, draws: Booleans) -> tuple[Integers, Integers]:
        """Both samples in each of these resamples."""
        first, second = self.sides
        if self.paired:
            return np.where(draws, second, first), np.where(draws, first, second)
        dealt = np.concatenate(self.sides)[draws.argsort(axis=1, kind="stable")]
        return dealt[:, : len(first)], dealt[:, len(first) :]

    def leads(self, draws: Booleans, utilities: Floats, cases: int) -> Floats:
        """The first sample's mean utility less the second's, for each resample and utility.

        It is linear in the draws, so the samples need not be formed. ``cases`` is the size of the
        first sample, with the cases that a paired scheme leaves out.
        """
        first, second = (utilities[:, side].T for side in self.sides)
        if self.paired:
            return ((first - second).sum(axis=0) - draws @ (2 * (first - second))) / cases
        pooled = np.vstack([first, second])
        return pooled.sum(axis=0) / cases - draws @ (pooled / cases + pooled / len(second))


class MarginQuery(NamedTuple):
    """On which side of each cut do a pair's resampled margins lie? No cuts asks for their values.

    The margins are those of ``side`` over the other. ``low`` and ``high`` are bounds known from
    earlier queries. ``give_up`` is as in ``MarginProblem``.
    """

    comparison: PairComparison
    cuts: tuple[float, ...]
    side: int = 0
    low: Floats = _UNKNOWN
    high: Floats = _UNKNOWN
    give_up: float = math.inf


class Resampler:
    """Answers queries in parallel, and counts what that took."""

    def __init__(self, settings: RankSettings) -> None:
        self.settings = settings
        self.solves: Counter[str] = Counter()

    def answers(self, queries: Sequence[MarginQuery], description: str) -> Iterator[MarginQuery]:
        """Each query with bounds that settle it."""
        plans = [Resamples.of(query.comparison, self.settings) for query in queries]
        known = [_bounds(query, plan.count) for query, plan in zip(queries, plans, strict=True)]
        tasks = (
            (_for_worker(query), plan, start, wanted[start : start + _CHUNK], self.settings)
            for query, plan, (_, _, wanted) in zip(queries, plans, known, strict=True)
            for start in range(0, plan.count, _CHUNK)
        )
        chunks = [-(-plan.count // _CHUNK) for plan in plans]
        results = self.settings.workers.spread(_bracket, tasks, sum(chunks), description)
        for query, count, (low, high, wanted) in zip(queries, chunks, known, strict=True):
            lows, highs, solves = zip(*islice(results, count), strict=True)
            low, high = np.array(low), np.array(high)
            low[wanted] = np.maximum(low[wanted], np.concatenate(lows))
            high[wanted] = np.minimum(high[wanted], np.concatenate(highs))
            self.solves += sum(solves, Counter())
            yield query._replace(low=low, high=high)
        next(results, None)  # lets joblib and the progress display finish


def _bounds(query: MarginQuery, count: int) -> tuple[Floats, Floats, Booleans]:
    """What is known of each resample, and whether that leaves the query open."""
    low, high, cuts = query.low, query.high, np.array(query.cuts)[:, None]
    if len(low):
        return low, high, np.any((low <= cuts) & (cuts < high), axis=0)
    # These take no memory, which matters with many pairs and resamples.
    return np.broadcast_to(-1.0, count), np.broadcast_to(1.0, count), np.broadcast_to(True, count)


def _for_worker(query: MarginQuery) -> MarginQuery:
    """Without what a worker has no use for."""
    comparison = replace(query.comparison, witnesses=_UNKNOWN)
    return query._replace(comparison=comparison, low=_UNKNOWN, high=_UNKNOWN)


def _bracket(
    query: MarginQuery, plan: Resamples, start: int, wanted: Booleans, settings: RankSettings
) -> tuple[Floats, Floats, Counter[str]]:
    if not wanted.any():
        return np.zeros(0), np.zeros(0), Counter()
    found, solver = bounded(query, plan.samples(plan.chunk(start)[wanted]), settings)
    return found.low, found.high, Counter({solver: found.solves})


def bounded(
    query: MarginQuery,
    samples: tuple[Integers, Integers],
    settings: RankSettings,
    known: Floats | None = None,
    stops: Sequence[Stop] = (),
) -> tuple[Margins, str]:
    """Bounds that answer a query for these resamples, and the solver's name."""
    comparison, vectors = query.comparison, query.comparison.vectors
    gained, lost = samples[query.side], samples[1 - query.side]
    cases = len(comparison.sides[query.side])
    problem = MarginProblem(
        cached_polytope(vectors),
        signed_counts(gained, lost, len(vectors.points)),
        comparison.delta,
        tuple(cases * cut for cut in query.cuts),
        vectors.at_least() if gained.shape == lost.shape else None,
        comparison.limit.hints,
        query.give_up,
        known,
        comparison.limit.utility,
        dict(enumerate(stops)),
    )
    found, solver = settings.solve(problem)
    return replace(found, low=found.low / cases, high=found.high / cases), solver
