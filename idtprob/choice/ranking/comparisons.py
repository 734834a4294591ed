"""Two items compared in the sample: their δ, their margins, and the utilities that attain them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_DOWN, Context
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.registry import Registry
from idtprob.core.workers import Workers
from idtprob.models.choice.preferences import UtilityPolytope
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers.choice.ranking.problem import (
    MarginProblem,
    Margins,
    largest_delta_problem,
    signed_counts,
)

if TYPE_CHECKING:  # workers import this module, and do without pandas
    from idtprob.core.results_table import ResultsTable

MOST_PERMUTATIONS = 5_000_000  # enough for α = 0.05 over the 249,500 ordered pairs of 500 items
_THIS_PROCESS = Workers()

TIE = 1e-9
"""Margins this close are equal, to each other or to 0: the solvers are no more precise."""

_KEPT_BYTES = 2**26  # of all pairs' statements together, which their tests would build again
_BATCH = 14  # pairs of one preference system that a task solves, each from the last one's rows


@dataclass(frozen=True)
class RankSettings:
    """The arguments of ``rank``. The registry travels with them, so workers see users' solvers."""

    delta: float
    delta_fraction: float
    scope: str
    permutations: int
    scheme: str
    alpha: float
    adjust: str
    seed: int
    solver: str | None
    registry: Registry
    stop_early: bool = False
    workers: Workers = _THIS_PROCESS

    def solve(self, problem: MarginProblem) -> tuple[Margins, str]:
        """The solution, and the name of the solver that found it."""
        solved = self.registry.solve(problem, "ranking", self.solver)
        return solved.solution, solved.solver.name


class DeltaTooLarge(InputError):
    """No utility satisfies a preference system with the δ that was asked for."""


class DeltaLimit(NamedTuple):
    """A system's largest δ, infinite if it has no strict statement, and the rows that limit it.

    Attributes:
        utility: One that attains it, and so is in the polytope at every δ.
    """

    max_delta: float
    hints: Integers
    utility: Floats | None = None


_UNLIMITED = DeltaLimit(math.inf, np.zeros(0, np.intp))


@dataclass(frozen=True, eq=False)
class PairComparison:
    """Each array has the first item's entry, then the second's.

    Attributes:
        sides: Each item's vector on each case.
        margins: Of each item over the other. NaN if δ is too large.
        witnesses: For each margin, the utility of every vector that attains it.
    """

    items: tuple[int, int]
    vectors: Vectors
    sides: tuple[Integers, Integers]
    delta: float
    limit: DeltaLimit
    margins: Floats = field(default_factory=lambda: np.full(2, np.nan))
    witnesses: Floats = field(default_factory=lambda: np.zeros(0))
    solver: str = ""

    def dominates(self, side: int) -> bool:
        return bool(self.margins[side] >= -TIE)

    def utilities(self, side: int) -> tuple[Floats, Floats]:
        """This side's results and the other's, under the utility least favourable to this one."""
        utility = self.witnesses[side]
        return utility[self.sides[side]], utility[self.sides[1 - side]]

    def strictly_dominates(self, side: int) -> bool:
        return self.dominates(side) and not self.dominates(1 - side)


class PairwiseDominance:
    """Compares pairs of a table's items, each in its own preference system or all in one."""

    def __init__(self, table: ResultsTable, settings: RankSettings) -> None:
        self.table, self.settings = table, settings
        self.positions = range(len(table.items))
        self._shared = Vectors.of(table, self.positions) if settings.scope == "all" else None

    def compare(self, pairs: Sequence[tuple[int, int]]) -> list[PairComparison]:
        # All are posed before any is solved, so that a pair past the limit is refused at once.
        systems = [self._shared or Vectors.of(self.table, pair) for pair in pairs]
        limit, batches = None, [[pair] for pair in pairs]
        if self._shared:
            limit = self._shared_limit
            batches = [list(pairs[at : at + _BATCH]) for at in range(0, len(pairs), _BATCH)]
        kept = _KEPT_BYTES / max(len(pairs), 1) if self.settings.permutations else 0
        tasks = (
            (batch, replace(vectors), limit, self.settings, kept)
            for batch, vectors in zip(batches, systems, strict=False)
        )
        done = self.settings.workers.spread(_compare_batch, tasks, len(batches), "Comparing items")
        found = [comparison for batch in done for comparison in batch]
        if any(np.isnan(pair.margins).any() for pair in found):
            raise self._too_large(min(found, key=lambda pair: pair.limit.max_delta))
        return found

    def front(
        self, known: Sequence[PairComparison], best_first: Sequence[int]
    ) -> tuple[list[int], list[PairComparison]]:
        """The items that none strictly dominates, and the pairs not ``known`` that this compared.

        One rival that dominates an item settles it, so each meets its rivals from the best down.
        """
        compared, dominated = {pair.items for pair in known}, {b for _, b in strict_order(known)}
        weighed = [self.table._weighed(sample)[0] for sample in self.table.samples]
        means = np.array([sample.mean(axis=0) for sample in weighed])
        slack = 1e-6 * np.abs(np.vstack(weighed)).max(axis=0)
        if self.settings.delta or self.settings.delta_fraction:
            slack = np.inf

        def pairs_of(item: int) -> Iterator[tuple[int, int]]:
            # At δ = 0 each criterion is a utility by itself, so a worse mean rules dominance out.
            could_win = (means >= means[item] - slack).all(axis=1)
            for rival in best_first:
                pair = min(item, rival), max(item, rival)
                if rival != item and could_win[rival] and pair not in compared:
                    compared.add(pair)
                    yield pair

        waiting = {item: pairs_of(item) for item in self.positions}
        found: list[PairComparison] = []
        while True:
            turns = (next(own, None) for item, own in waiting.items() if item not in dominated)
            if not (pairs := [pair for pair in turns if pair is not None]):
                return [item for item in self.positions if item not in dominated], found
            found += (latest := self.compare(pairs))
            dominated |= {b for _, b in strict_order(latest)}

    @cached_property
    def _shared_limit(self) -> DeltaLimit:
        assert self._shared is not None
        return _delta_limit(self._shared, self.settings)

    def _too_large(self, comparison: PairComparison) -> DeltaTooLarge:
        a, b = (self.table.items[at] for at in comparison.items)
        whose = "these items" if self._shared else f"{a!r} and {b!r}"
        largest = Context(6, ROUND_DOWN).create_decimal(comparison.limit.max_delta * (1 + 1e-12))
        return DeltaTooLarge(
            f"δ = {comparison.delta:g} is too large: the largest δ that the results of {whose} "
            f"allow is {float(largest):g}. Use at most that, or give a share of it with "
            "--delta-fraction (delta_fraction in Python)."
        )


@lru_cache(maxsize=1)
def cached_polytope(vectors: Vectors) -> UtilityPolytope:
    """Built in each worker, which is cheaper than holding and sending one for every pair."""
    return vectors.system().polytope


def strict_order(comparisons: Sequence[PairComparison]) -> list[tuple[int, int]]:
    """The pairs (a, b) in which a dominates b, and b does not dominate a."""
    strict = (pair for pair in comparisons if pair.dominates(0) != pair.dominates(1))
    return sorted(pair.items if pair.dominates(0) else pair.items[::-1] for pair in strict)


def _delta_limit(vectors: Vectors, settings: RankSettings) -> DeltaLimit:
    if len(vectors.points) == 1:
        return _UNLIMITED
    polytope = cached_polytope(vectors)
    found, _ = settings.solve(largest_delta_problem(polytope, vectors.linear()))
    assert found.witnesses is not None
    # What the utility attains, rather than what the solver claims, so that this δ is feasible.
    utility = found.witnesses[0, :-1]
    attained = (polytope.inequalities @ utility).min()
    return DeltaLimit(max(0.0, float(attained)), found.hints, utility)


def _compare_batch(
    pairs: Sequence[tuple[int, int]],
    vectors: Vectors,
    limit: DeltaLimit | None,
    settings: RankSettings,
    kept: float,
) -> list[PairComparison]:
    """The comparisons of pairs that share one system, which keep up to ``kept`` bytes of it."""
    limit = limit or _delta_limit(vectors, settings)
    polytope, vectors = cached_polytope(vectors), vectors.within(kept)
    places = pairs if settings.scope == "all" else [(0, 1)]
    sides = [(vectors.index[a], vectors.index[b]) for a, b in places]
    delta = settings.delta
    if settings.delta_fraction and math.isfinite(limit.max_delta):
        delta = settings.delta_fraction * limit.max_delta
    if delta > limit.max_delta * (1 + TIE):
        return [
            PairComparison(pair, vectors, sides[at], delta, limit) for at, pair in enumerate(pairs)
        ]
    delta = float(min(delta, limit.max_delta))
    ways = [way for own in sides for way in (own, own[::-1])]
    weights = np.vstack([signed_counts(a[None], b[None], len(vectors.points)) for a, b in ways])
    cases = np.array([len(gained) for gained, _ in ways])
    hints = limit.hints if delta else limit.hints[:0]
    problem = MarginProblem(polytope, weights, delta, hints=hints, start=limit.utility)
    found, solver = settings.solve(problem)
    assert found.witnesses is not None
    # Rounding turns the solver's 1e-17 into 0, and adding 0 turns −0 into it too.
    margins = np.round(found.high / cases, 14).reshape(-1, 2) + 0.0
    utilities = np.clip(found.witnesses, 0.0, 1.0).reshape(len(pairs), 2, -1) + 0.0
    limit = limit._replace(hints=np.union1d(hints, found.hints))
    return [
        PairComparison(pair, vectors, own, delta, limit, margin, utility, solver)
        for pair, own, margin, utility in zip(pairs, sides, margins, utilities, strict=True)
    ]
