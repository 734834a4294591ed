"""The solvers of the method "ranking".

The fast one solves a few resamples, and settles the others with what those solves leave behind. A
permutation test needs only the side of the observed margin on which each resample lies. Any
feasible utility bounds every resample from above, and any multipliers bound it from below.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from idtprob.core.arrays import Floats, Integers
from idtprob.core.registry import SolverList
from idtprob.solvers.checked import solve_checked
from idtprob.solvers.choice.dominance.linear import PRECISE
from idtprob.solvers.choice.ranking.dual_bounds import SharedDual, matching_bounds
from idtprob.solvers.choice.ranking.persistent import PersistentProgram
from idtprob.solvers.choice.ranking.problem import MarginProblem, Margins

_BATCH = 8  # solves between attempts at the dual bounds
_TRIAL = 32  # resamples on which an attempt must show its worth
_ROUNDS = 10
_WORTHWHILE = 0.25
_PROBES = 20
SOLVERS = SolverList("ranking")


@SOLVERS.add("row-generation")
def solve_by_row_generation(problem: MarginProblem) -> Margins:
    """One HiGHS model that adds violated rows, and bounds that spare most resamples a solve."""
    if problem.cuts:
        return _Bracketing(problem).settled()
    program = PersistentProgram(problem)
    found = [program.minimise(weights) for weights in problem.weights]
    values, utilities = (np.array(column) for column in zip(*found, strict=True))
    return Margins(values, values, utilities, np.flatnonzero(program.usage), program.solves)


class _Bracketing:
    """Narrows an interval around each minimum until no cut lies in it."""

    def __init__(self, problem: MarginProblem) -> None:
        self.problem = problem
        self.cuts = np.array([-np.inf, *sorted(problem.cuts)])
        self.low = np.full(len(problem.weights), -np.inf)
        self.high = np.full(len(problem.weights), np.inf)
        if problem.known is not None:
            self.high = (problem.weights @ problem.known.T).min(axis=1)
        self.vertices: list[Floats] = []

    @cached_property
    def program(self) -> PersistentProgram:
        return PersistentProgram(self.problem)

    def settled(self) -> Margins:
        self._match()
        if not self._open().size:
            return Margins(self.low, self.high, hints=self.problem.hints)
        batch = _BATCH
        while (pending := self._open()).size:
            self._solve(pending, batch)
            # Where the bounds settle little, they are tried ever less often.
            batch = _BATCH if self._bound_from_below() else 2 * batch
        hints = np.flatnonzero(self.program.usage)
        return Margins(self.low, self.high, np.array(self.vertices), hints, self.program.solves)

    def _targets(self, rows: Integers | int | slice = slice(None)) -> Floats:
        """The highest cut that each minimum may still be above."""
        return self.cuts[np.searchsorted(self.cuts, self.high[rows]) - 1]

    def _open(self) -> Integers:
        if (self.high <= self.cuts[1]).sum() > self.problem.give_up:
            return np.zeros(0, np.intp)
        targets = self._targets()
        return np.flatnonzero((self.low <= targets) & np.isfinite(targets))

    def _match(self) -> None:
        pending = self._open()
        if self.problem.order is None or not pending.size:
            return
        for rows in (pending[:_PROBES], pending):
            self.low[rows] = matching_bounds(self.problem.weights[rows], self.problem.order)
            if self.low.max() <= self.cuts[1]:
                return

    def _solve(self, pending: Integers, count: int) -> None:
        weights, stop = self.problem.weights, self.program.solves + count
        for at in pending:
            target = float(self._targets(at))
            if self.low[at] > target or target == -np.inf:
                continue
            # The first are solved to the end, for the sake of their vertices and rows.
            early = len(self.vertices) >= _BATCH
            value, vertex = self.program.minimise(weights[at], target if early else np.inf)
            self.low[at] = max(self.low[at], value)
            if vertex is not None:
                self.vertices.append(vertex)
                self.high = np.minimum(self.high, weights @ vertex)
                self.low[at] = self.high[at]
            if self.program.solves == stop:
                return

    def _bound_from_below(self) -> bool:
        """Whether the shared dual settled enough to have been worth its time."""
        pending = self._open()
        if len(pending) < _TRIAL:
            return False
        dual = SharedDual(self.program, np.array(self.vertices))
        for rows in np.split(pending[::-1], [_TRIAL]):
            targets = self._targets(rows)
            bounds = dual.bounds(self.problem.weights[rows], targets, _ROUNDS)
            self.low[rows] = np.maximum(self.low[rows], bounds)
            if rows.size and (bounds > targets).mean() < _WORTHWHILE:
                return False
        return True


@SOLVERS.add("ranking-cvxpy", slow=True)
def solve_plain(problem: MarginProblem) -> Margins:
    """Every resample in full, by CVXPY on the cover relation."""
    from idtprob.solvers.choice.programs import utility_program

    values, utilities = [], []
    for weights in problem.weights:
        program = utility_program(problem.utilities, weights, problem.delta)
        values.append(solve_checked(program, tolerance=1e-9, **PRECISE))
        utilities.append(program.variables()[0].value)
    return Margins(np.array(values), np.array(values), np.array(utilities), solves=len(values))
