"""Programs too large for the simplex method, solved along the central path and then checked."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.solvers.choice.ranking.flat import EXACT, flat_of
from idtprob.solvers.choice.ranking.interior import InteriorPoint, Iterate
from idtprob.solvers.choice.ranking.persistent import LARGEST_GAP, Minimum, PersistentProgram
from idtprob.solvers.choice.ranking.problem import MarginProblem

_FEWEST_COORDINATES = 70  # with fewer, the simplex method is quicker
# It may also be quicker once it holds the rows that matter, so it is tried after some solves have
# found those: more for a large program, where a trial is dear. Counts keep the choice repeatable.
_MANY_COORDINATES = 200
_SCOUTS, _SCOUTS_OF_MANY = 2, 16
_MOST_PIVOTS = 7  # per coordinate in its average solve, which then is as slow as the path
_FIRST_PIVOTS = 50  # allowed on top, for a start without a basis
_LEAST_ROOM = 0.02  # times δ. Near the largest δ, the polytope has next to no interior
_LAST_GAP = 1e-11  # times the sum of the absolute weights
_HOPELESS = 1e-4  # times that. Further steps only gather rounding errors


class CentralProgram(PersistentProgram):
    """Tries an interior-point method first, and leaves to HiGHS what that cannot prove.

    The simplex method's bases fill in on these rows, so that at 250 variables a solve takes ten
    times as long.
    """

    def __init__(self, problem: MarginProblem, start: Floats) -> None:
        super().__init__(problem)
        self._start, self._flat = start, flat_of(self.polytope)
        self._trials = 0
        self._interior = InteriorPoint(self.polytope, self.floor, self._flat)

    def minimise(self, weights: Floats, enough: float = np.inf) -> Minimum:
        size = len(self._flat.free)
        scouts = _SCOUTS if size < _MANY_COORDINATES else _SCOUTS_OF_MANY
        allowed = size * (_FIRST_PIVOTS + _MOST_PIVOTS * self._trials)
        if self.solves >= scouts and self.pivots <= allowed:
            self._trials += 1
            return super().minimise(weights, enough)
        found, bound = None, -np.inf
        for last in self._interior.path(weights, self._start, np.flatnonzero(self.useful())):
            bound = max(bound, last.floor + float(self._flat.least(last.rest)))
            if found := Minimum(bound, None) if bound > enough else self._end(weights, last, bound):
                break
            if last.gap < _HOPELESS * _LAST_GAP * np.abs(weights).sum():
                break
        own = np.flatnonzero(last.rows < len(self.floor))
        heaviest = own[np.argsort(-last.multipliers[own])[:size]]
        self._note(last.rows[heaviest], last.multipliers[heaviest])
        if found is None:
            self._started = False  # so that HiGHS begins with the rows just noted
            return super().minimise(weights, enough)
        self.solves += 1
        return found

    def _end(self, weights: Floats, last: Iterate, bound: float) -> Minimum | None:
        """The minimum, if the path has come near enough for it to be proven."""
        near = last.gap <= _LAST_GAP * np.abs(weights).sum()
        near &= abs(weights @ last.utility - bound) <= LARGEST_GAP
        if not near or (utility := self._interior.on_face(last)) is None:
            return None
        value, slack = float(weights @ utility), self.polytope.inequalities @ utility - self.floor
        with suppress(SolverFailure):
            self._check(utility, slack, value - bound)
            if slack.min() >= -EXACT:
                return Minimum(value, utility)
        return None


def program_for(problem: MarginProblem) -> PersistentProgram:
    """The quicker kind for this problem."""
    polytope, start = problem.utilities, problem.start
    if start is None or len(start) < _FEWEST_COORDINATES:
        return PersistentProgram(problem)
    slack = (polytope.inequalities @ start - polytope.at_least)[polytope.strict]
    thin = problem.delta and slack.min(initial=np.inf) < (1 + _LEAST_ROOM) * problem.delta
    if thin or len(flat_of(polytope).free) < _FEWEST_COORDINATES:
        return PersistentProgram(problem)
    return CentralProgram(problem, start)
