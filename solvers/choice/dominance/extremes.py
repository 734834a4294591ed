"""The least expected gain over every probability and utility: the question behind dominance.

A gain is a matrix over states and consequences, such as one act's payoffs less another's. Its
expectation is ``probability @ gain @ utility``.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.solvers.checked import solve_checked
from idtprob.solvers.choice.dominance.consistency import centre, checked_delta, gap_constraints
from idtprob.solvers.choice.dominance.credal_sets import Expectations, extreme_points
from idtprob.solvers.choice.dominance.linear import PRECISE, TOLERANCE, LinearProgram
from idtprob.solvers.choice.dominance.relaxation import MOST_ENTRIES, Relaxation

_ROUNDING = 1e-14  # of the largest gain: what summing in double precision can leave
_FEW_STATES = 9  # up to here the vertices cost no more than the relaxation
_MOST_ROUNDS = 1000
_ENTRIES_PER_PROGRAM = 25  # of a relaxation, which take about as long as one small program


class GainPoint(NamedTuple):
    """A probability and a utility, with an expected gain there."""

    value: float
    probability: Floats
    utility: Floats


def noise_in(problem: DecisionProblem) -> Floats:
    """By how much rounding, and the linear programs if any run, can move each act's value."""
    reach = np.maximum(np.abs(problem.utilities.lower), np.abs(problem.utilities.upper))
    precision = 1e-13 if problem.utilities.is_fixed else TOLERANCE
    return precision * (np.abs(problem.payoffs) @ reach).max(axis=1)


class Extremes:
    """The definition: one CVXPY program for each vertex of the credal set.

    Attributes:
        work: What the fast paths have solved so far, counted in small linear programs.

    Raises:
        InputError: The credal set is empty, the preferences are inconsistent or δ is too large.
    """

    def __init__(self, problem: DecisionProblem, delta: float = 0.0) -> None:
        self.problem, self.utilities, self.work = problem, problem.utilities, 0
        self.expectations = Expectations(problem.beliefs)
        self.centre, self.max_delta = centre(problem.preferences or problem.utilities)
        self.delta = checked_delta(delta, self.max_delta)
        self.reach = np.maximum(np.abs(self.utilities.lower), np.abs(self.utilities.upper))

    def least(self, gain: Floats, under: float = np.inf) -> GainPoint:
        """The least expected gain, and where it is reached; any point if none is ``under`` this."""
        return self._search(gain, None, under)

    def guess(self, gain: Floats) -> float:
        """An expected gain that is reached, and is often near the least. It costs little."""
        return self._under(gain, self.centre).value

    def utility_ranges(self) -> Floats:
        """A row with the least utility of each consequence, and a row with the greatest."""
        unit = np.eye(len(self.centre))
        return np.array([[self.cheapest(sign * row) @ row for row in unit] for sign in (1, -1)])

    def below(self, gain: Floats, *, or_zero: bool = False) -> GainPoint | None:
        """A point where the expected gain is negative (or else 0), if there is one."""
        point = self._search(gain, int(or_zero))
        return point if self.sign(gain, point.value, point.probability) < or_zero else None

    def tie(self, gain: Floats) -> Floats | None:
        """For a gain that is never negative: a vertex at which it is 0 for every utility."""
        ties = (p for p in self._vertices if self.sign(gain, -self._at(-gain, p).value, p) <= 0)
        return next(ties, None)

    def sign(self, gain: Floats, value: float, probability: Floats) -> int:
        """-1, 0 or 1 for an expected gain, taking what rounding could have made as 0."""
        size = np.abs(gain) @ self.reach
        noise = TOLERANCE * probability @ size + _ROUNDING * size.max()
        return int(value > noise) - int(value < -noise)

    def _search(self, gain: Floats, threshold: int | None, under: float = np.inf) -> GainPoint:
        """The least point; or any whose sign is under ``threshold``, if one is given and exists."""
        points = (self._at(gain, vertex) for vertex in self._vertices)
        return min(points, key=lambda point: point.value)

    def _at(self, gain: Floats, probability: Floats) -> GainPoint:
        weights = probability @ gain
        utility = self.cheapest(weights)
        return GainPoint(float(weights @ utility), probability, utility)

    def cheapest(self, weights: Floats) -> Floats:
        """A utility of least ``weights @ u``."""
        from idtprob.solvers.choice.programs import utility_program

        scaled = weights / (np.abs(weights).max() or 1.0)
        program = utility_program(self.utilities, scaled, self.delta)
        solve_checked(program, **PRECISE)
        return np.asarray(program.variables()[0].value, dtype=float)

    def _under(self, gain: Floats, utility: Floats) -> GainPoint:
        values = gain @ utility
        probability = self.expectations.least_favourable(values)
        return GainPoint(float(probability @ values), probability, utility)

    @cached_property
    def _vertices(self) -> Floats:
        return extreme_points(self.problem.beliefs)


class KnownUtility(Extremes):
    """With one utility, every question is a lower expectation."""

    def _search(self, gain: Floats, threshold: int | None, under: float = np.inf) -> GainPoint:
        return self._under(gain, self.centre)

    def tie(self, gain: Floats) -> Floats | None:
        point = self.below(gain, or_zero=True)
        return None if point is None else point.probability


class PersistentExtremes(Extremes):
    """One HiGHS model for all the programs, and bounds that spare most of them.

    A local search bounds the least gain from above, and letting each state have its own utility
    bounds it from below. Vertices are listed only when these leave the question open.
    """

    def __init__(self, problem: DecisionProblem, delta: float = 0.0) -> None:
        super().__init__(problem, delta)
        limits = (
            np.append(end, self.delta) for end in (self.utilities.lower, self.utilities.upper)
        )
        self._program = LinearProgram(*gap_constraints(self.utilities), *limits)
        self._floors: dict[bytes, float] = {}
        self._merged: dict[bytes, Floats] = {}

    def tie(self, gain: Floats) -> Floats | None:
        # No utility makes the gain negative, so a sum of utilities gains wherever any of them does.
        total = self.centre
        for _ in range(_MOST_ROUNDS):
            value, probability, _ = self._under(gain, total)
            if self.sign(gain, value, probability) > 0:
                return None
            best = self._at(-gain, probability)
            if self.sign(gain, -best.value, probability) <= 0:
                return probability
            total = total + best.utility
        raise SolverFailure("rounding hides whether one act is ever strictly better than another")

    def guess(self, gain: Floats) -> float:
        return self._under(gain, self.cheapest(self.expectations.typical @ gain)).value

    def cheapest(self, weights: Floats) -> Floats:
        self.work += 1
        return self._program.optimum(np.append(weights, 0.0))[:-1]

    def _search(self, gain: Floats, threshold: int | None, under: float = np.inf) -> GainPoint:
        best = self._under(gain, self.centre)

        def found() -> bool:
            return threshold is not None and self.sign(gain, *best[:2]) < threshold

        def futile(bound: float, probability: Floats) -> bool:
            if threshold is None:
                return self.sign(gain, bound - min(best.value, under), probability) >= 0
            return self.sign(gain, bound, probability) >= threshold

        while not found():
            step = self._under(gain, self.cheapest(best.probability @ gain))
            if self.sign(gain, step.value - best.value, step.probability) >= 0:
                break
            best = step
        if found():
            return best
        first, group = _groups(gain, self.problem.beliefs.only_intervals)
        floors = np.array([self._floor(row) for row in gain[first]])
        worst = self.expectations.least_favourable(floors[group])
        if futile(worst @ floors[group], worst):
            return best
        beliefs = _merged(self.problem.beliefs, group)
        if len(first) > _FEW_STATES and (beliefs.lower < beliefs.upper).any():
            relaxation = Relaxation(beliefs, self.utilities, (self.delta, self.delta))
            self.work += min(relaxation.entries, MOST_ENTRIES) // _ENTRIES_PER_PROGRAM
            if relaxation.entries <= MOST_ENTRIES and futile(
                relaxation.least(gain[first], beliefs.lower, beliefs.upper), worst
            ):
                return best
        if (key := group.tobytes()) not in self._merged:
            self._merged[key] = extreme_points(beliefs)
        vertices = self._merged[key]
        bounds = vertices @ floors
        for at in np.argsort(bounds, kind="stable"):
            if found() or futile(bounds[at], worst):
                break
            weights = vertices[at] @ gain[first]
            utility = self.cheapest(weights)
            if weights @ utility < best.value:
                best = self._under(gain, utility)
        return best

    def _floor(self, weights: Floats) -> float:
        used = np.flatnonzero(weights)
        if (key := used.tobytes() + weights[used].tobytes()) not in self._floors:
            self._floors[key] = float(weights @ self.cheapest(weights))
        return self._floors[key]


def _groups(gain: Floats, may_merge: bool) -> tuple[list[int], np.ndarray]:
    """The first state of each group that shares a row of the gain, and each state's group."""
    first: dict[bytes | int, int] = {}
    leaders = [
        first.setdefault(row.tobytes() if may_merge else at, at) for at, row in enumerate(gain)
    ]
    return list(first.values()), np.searchsorted(list(first.values()), leaders)


def _merged(beliefs: CredalSet, group: np.ndarray) -> CredalSet:
    """Beliefs about groups of states. The intervals of states simply add."""
    count = group.max() + 1
    if count == len(group):
        return beliefs
    lower, upper = (
        np.minimum(np.bincount(group, end), 1) for end in (beliefs.lower, beliefs.upper)
    )
    return CredalSet.intervals(lower, upper)
