"""Solves a few resamples, and settles the others with what those solves leave behind.

A permutation test needs only the side of the observed margin on which each resample lies. Any
feasible utility bounds every resample from above, and any multipliers bound it from below.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from idtprob.core.arrays import Floats, Integers
from idtprob.solvers.choice.ranking.central import program_for
from idtprob.solvers.choice.ranking.matching import matching_bounds
from idtprob.solvers.choice.ranking.persistent import PersistentProgram
from idtprob.solvers.choice.ranking.problem import MarginProblem, Margins
from idtprob.solvers.choice.ranking.shared_dual import SharedDual

_SCOUTING = 2  # solves before the first attempt at the dual bounds
_BATCH = 8  # solves between later ones
_TRIAL = 24  # resamples from which an attempt learns, and on which it must show its worth
_FEWEST = 8
_WORTHWHILE = 0.25
_MATCHED_FIRST = 20


class Bracketing:
    """Narrows an interval around each minimum until no cut that matters lies in it."""

    def __init__(self, problem: MarginProblem) -> None:
        self.problem = problem
        self.cuts = np.array(problem.cuts)[:, None]
        self.low = np.full(len(problem.weights), -np.inf)
        self.high = np.full(len(problem.weights), np.inf)
        self.known = np.zeros((0, problem.weights.shape[1]))
        if problem.known is not None:
            self.known = problem.known
            self.high = (problem.weights @ problem.known.T).min(axis=1)
        self.vertices: list[Floats] = []
        self.tried = np.full(len(problem.weights), np.nan)  # the shared dual's latest target
        self.dual: SharedDual | None = None

    @cached_property
    def program(self) -> PersistentProgram:
        return program_for(self.problem)

    def settled(self) -> Margins:
        self._match()
        if not self._open().size:
            return Margins(self.low, self.high, hints=self.problem.hints)
        self._solve(_SCOUTING)
        batch = _BATCH
        while self._open().size:
            # Where the bounds settle little, they are tried ever less often.
            batch = _BATCH if self._bound_from_below() else 2 * batch
            self._solve(batch)
        hints = np.flatnonzero(self.program.usage)
        return Margins(self.low, self.high, np.array(self.vertices), hints, self.program.solves)

    def _targets(self) -> Floats:
        """For each minimum, the highest cut that is in its interval and matters, or else −∞."""
        above, below = self.low > self.cuts, self.high <= self.cuts
        matters = ~(above | below)
        for at, stop in self.problem.stops.items():
            counted = above[at] if stop.above else below[at]
            matters[at] &= np.cumsum(counted) < stop.needed
            matters[at, stop.rows :] = False
        if below.all(axis=0).sum() > self.problem.give_up:
            matters[:] = False
        return np.where(matters, self.cuts, -np.inf).max(axis=0)

    def _open(self) -> Integers:
        return np.flatnonzero(self._targets() > -np.inf)

    def _match(self) -> None:
        pending = self._open()
        if self.problem.order is None or not pending.size:
            return
        for rows in (pending[:_MATCHED_FIRST], pending):
            self.low[rows] = matching_bounds(self.problem.weights[rows], self.problem.order)
            if self.low.max() <= self.cuts.min():
                return

    def _solve(self, count: int) -> None:
        weights = self.problem.weights
        for _ in range(count):
            targets = self._targets()
            if not (pending := np.flatnonzero(targets > -np.inf)).size:
                return
            # Those that the shared dual could not lift most likely lie below their cut, and the
            # first are solved to the end, both for the sake of their vertices.
            at = pending[(self.tried[pending] == targets[pending]).argmax()]
            early = len(self.vertices) >= _SCOUTING
            value, vertex = self.program.minimise(weights[at], targets[at] if early else np.inf)
            self.low[at] = max(self.low[at], value)
            if vertex is not None:
                self.vertices.append(vertex)
                self.high = np.minimum(self.high, weights @ vertex)
                self.low[at] = self.high[at]

    def _bound_from_below(self) -> bool:
        """Whether the shared dual settled enough to have been worth its time."""
        targets, weights = self._targets(), self.problem.weights
        pending = np.flatnonzero((targets > -np.inf) & (targets != self.tried))
        if len(pending) < _FEWEST:
            return False
        if self.dual is None:
            self.dual = SharedDual(self.program, np.vstack([self.known, *self.vertices]))
        rows, bounds = pending[:_TRIAL], self.dual.learn
        while rows.size:
            self.low[rows] = np.maximum(self.low[rows], bounds(weights[rows], targets[rows]))
            self.tried[rows] = targets[rows]
            if (self.low[rows] > targets[rows]).mean() < _WORTHWHILE:
                return False
            targets, bounds = self._targets(), self.dual.bounds
            rows = np.flatnonzero((targets > -np.inf) & (targets != self.tried))
        return True
