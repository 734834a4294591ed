"""The utilities that a polytope's equalities leave, in as few coordinates as they need."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg

from idtprob.core.arrays import Floats
from idtprob.models.choice.preferences import UtilityPolytope
from idtprob.solvers.choice.ranking.problem import MarginProblem, Margins

# A pivot wrongly taken for 0 only drops an equality, which leaves every lower bound valid.
_LEAST_PIVOT = 1e-7
_LEVEL = 1e-9  # a row that changes less than this along a line is parallel to it

EXACT = 1e-12
"""A residual that is no more than rounding."""


class Flat:
    """The affine subspace ``origin + basis @ u[free]``, in which the polytope lies.

    Ties between differences are equalities. Rounded results have so many that few coordinates are
    left, and with one criterion often none.

    Attributes:
        free, tied: The consequences whose utility is a coordinate, and those that follow from them.
        ties: The rows of ``basis`` for the tied ones.
    """

    def __init__(self, polytope: UtilityPolytope) -> None:
        loose = np.flatnonzero(polytope.lower < polytope.upper)
        self.origin = np.where(polytope.lower < polytope.upper, 0.0, polytope.lower)
        self.free, self.tied = loose, loose[:0]
        if len(polytope.equal_to) and len(loose):
            rows, columns = polytope.equalities, polytope.equalities.T
            gram = (columns @ rows).toarray()[np.ix_(loose, loose)]
            factor, order, rank, _ = linalg.lapack.dpstrf(gram, _LEAST_PIVOT * gram.max())
            self.tied, self.free = np.split(loose[order - 1], [rank])
        self.basis = np.eye(len(self.origin))[:, self.free]
        for _ in range(2 if len(self.tied) else 0):  # the second pass removes the first's rounding
            missed = np.column_stack([rows @ self.origin - polytope.equal_to, rows @ self.basis])
            change = linalg.cho_solve((factor[:rank, :rank], False), (columns @ missed)[self.tied])
            self.origin[self.tied] -= change[:, 0]
            self.basis[self.tied] -= change[:, 1:]
        self.ties = self.basis[self.tied]
        self._lower, self._upper = polytope.lower[self.free], polytope.upper[self.free]

    def nearby(self, utility: Floats) -> Floats:
        """The point of the flat with the same coordinates."""
        return self.origin + self.basis @ utility[self.free]

    def least(self, weights: Floats) -> Floats:
        """For each row of weights, its minimum over the flat with coordinates within limits."""
        reduced = weights[..., self.free] + weights[..., self.tied] @ self.ties
        corner = np.where(reduced > 0, self._lower, self._upper)
        return weights @ self.origin + (reduced * corner).sum(axis=-1)


_FLATS = WeakKeyDictionary[UtilityPolytope, Flat]()


def flat_of(polytope: UtilityPolytope) -> Flat:
    """Kept for as long as the polytope is."""
    if polytope not in _FLATS:
        _FLATS[polytope] = Flat(polytope)
    return _FLATS[polytope]


def on_a_segment(problem: MarginProblem) -> Margins | None:
    """Where the equalities leave only a point or a line, every minimum lies at one of its ends."""
    polytope = problem.utilities
    loose = int((polytope.lower < polytope.upper).sum())
    if len(polytope.equal_to) < loose - 1 or len((flat := flat_of(polytope)).free) > 1:
        return None
    floor = polytope.at_least + problem.delta * polytope.strict

    def slack(utility: Floats) -> Floats:
        limits = utility - polytope.lower, polytope.upper - utility
        return np.concatenate([polytope.inequalities @ utility - floor, *limits])

    ends = flat.origin[None]
    if len(flat.free):
        way = flat.basis[:, 0]
        room, slope = slack(flat.origin), np.concatenate([polytope.inequalities @ way, way, -way])
        rising, falling = slope > _LEVEL, slope < -_LEVEL
        least, most = (-room[rising] / slope[rising]).max(), (-room[falling] / slope[falling]).min()
        ends = flat.origin + np.outer([least, most], way)
    for end in ends:
        unequal = np.abs(polytope.equalities @ end - polytope.equal_to)
        if not np.concatenate([-slack(end), unequal]).max() <= EXACT:
            return None
    values = problem.weights @ ends.T
    least = values.min(axis=1)
    return Margins(least, least, ends if problem.cuts else ends[values.argmin(axis=1)])
