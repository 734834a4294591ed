"""An interior-point method for programs with a few hundred variables and very many rows.

It is Mehrotra's predictor and corrector, on a working set of rows. Every iterate satisfies all
rows once they are relaxed by one common shift, which falls to 0. A row joins the working set when a
step would use up much of its slack, so a few thousand do the work of a hundred thousand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs

from idtprob.core.arrays import Floats, Integers
from idtprob.models.choice.preferences import UtilityPolytope
from idtprob.solvers.choice.ranking.flat import EXACT, Flat

# These only affect how soon the method converges: what it finds is checked elsewhere.
_MOST_STEPS = 100
_FIRST_SHIFT = 3e-3
_FIRST_GAP = 0.1  # as a share of the sum of the absolute weights
_TO_BOUNDARY = 0.95  # the share of its slack that a step may take from a row in the working set
_JOINS, _TO_OTHERS = 0.5, 0.9  # the share at which another row joins, and to which it cuts a step
_NEW_MULTIPLIER = 0.1
_RIDGES = 1e-14, 1e-11
_UNFIT = 0.003  # times the multipliers' misfit, below which the gap is kept from falling
_REFINED_BELOW = 1e-4  # the gap from which rounding in the normal equations spoils the multipliers
_BINDING = 1e-3  # a row's slack over its multiplier
_PULL = 1e-7  # towards the last iterate, where the binding rows leave a choice


class Iterate(NamedTuple):
    """A utility that breaks no row by ``shift`` or more, and multipliers of the working rows.

    Attributes:
        gap: Roughly how far the utility and the multipliers are from optimal.
        rest: The weights less the rows times their multipliers, which is 0 at the optimum.
        floor: The rows' floors times their multipliers.
    """

    utility: Floats
    shift: float
    gap: float
    rest: Floats
    floor: float
    rows: Integers
    multipliers: Floats
    slack: Floats


class InteriorPoint:
    """Follows the central path of one objective after another."""

    def __init__(self, polytope: UtilityPolytope, floor: Floats, flat: Flat) -> None:
        self._flat, self._size = flat, len(flat.origin)
        loose = np.concatenate([flat.free, flat.tied])
        limits = sparse.eye_array(self._size, format="csr")[loose]
        self._matrix = sparse.vstack([polytope.inequalities, limits, -limits], format="csr")
        self._floor = np.concatenate([floor, polytope.lower[loose], -polytope.upper[loose]])
        self._width = int(np.diff(self._matrix.indptr).max())
        self._pairs = np.triu_indices(self._width)
        # In the normal matrix the free consequences come first, then the tied, then all the fixed.
        self._place = np.full(self._size, len(loose), np.int32)
        self._place[loose] = np.arange(len(loose))
        self._order = len(loose) + 1

    def path(self, weights: Floats, start: Floats, rows: Integers) -> Iterator[Iterate]:
        """Iterates from any utility and any first rows, until rounding stops the progress.

        Rows past the polytope's own are the limits on single utilities, which join like the rest.
        """
        utility = self._flat.nearby(start)
        every = self._matrix @ utility - self._floor
        shift = _FIRST_SHIFT - 2 * min(0.0, every.min())
        every += shift
        self._hold(rows, afresh=True)
        slack = every[rows]
        dual = _FIRST_GAP * (np.abs(weights).sum() or 1.0) / len(rows) / slack
        for _ in range(_MOST_STEPS):
            gap, rest = float(slack @ dual), weights - self._columns @ dual
            floor = float(self._floor[rows] @ dual)
            yield Iterate(utility, shift, gap, rest, floor, rows, dual, slack)
            if (found := self._direction(weights, slack, dual, shift, rest)) is None:
                return
            step, fall, dual_step = found
            change = self._matrix @ step
            change -= fall
            used = change / every
            length = 1 / max(1, -used[rows].min() / _TO_BOUNDARY)
            dual_length = _longest(dual, dual_step / _TO_BOUNDARY)
            used[rows] = 0.0
            joining = np.flatnonzero(used < -_JOINS / length)
            if joining.size and (most := -used[joining].min()) * length > _TO_BOUNDARY:
                length = _TO_OTHERS / most
                dual_length = min(dual_length, length)
            change *= length
            every += change
            utility, shift = utility + length * step, shift - length * fall
            dual = dual + dual_length * dual_step
            if len(joining) > self._size:
                joining = joining[np.argpartition(used[joining], self._size)[: self._size]]
            if joining.size:
                mean = every[rows] @ dual / len(rows)
                dual = np.concatenate([dual, _NEW_MULTIPLIER * mean / every[joining]])
                rows = np.concatenate([rows, joining])
                self._hold(joining)
            slack = every[rows]

    def on_face(self, last: Iterate) -> Floats | None:
        """The latest iterate, moved to where the rows that it nearly binds hold exactly (Ye 1992).

        If those are the rows that bind at the optimum, this is optimal to the last digits.
        """
        binding = last.slack < _BINDING * last.multipliers
        if (solve := self._factorised(binding.astype(float), _PULL)) is None:
            return None
        utility = last.utility
        for _ in range(4):
            missing = binding * (self._floor[last.rows] - self._rows @ utility)
            utility = utility + solve(self._columns @ missing)
        return utility if np.abs(missing).max() <= EXACT else None

    def _direction(
        self, weights: Floats, slack: Floats, dual: Floats, shift: float, rest: Floats
    ) -> tuple[Floats, float, Floats] | None:
        """Newton's step in the utility, the fall in the shift, and the step in the multipliers."""
        ratio, gap = dual / slack, slack @ dual
        if (solve := self._factorised(ratio)) is None:
            return None
        change = self._rows @ solve(shift * (self._columns @ ratio) - weights) - shift
        dual_step = -dual - ratio * change
        length, dual_length = _longest(slack, change), _longest(dual, dual_step)
        left = (slack + length * change) @ (dual + dual_length * dual_step) / gap
        # A gap that closes before the multipliers fit the weights would leave them stuck.
        unfit = _UNFIT * np.abs(rest @ self._flat.basis).sum() * (1 - dual_length) / gap
        centring = min(max(left**2, min(unfit, 0.8), 1e-3), 1.0)
        second_order = change * dual_step * min(length, dual_length) ** 0.5
        aim, fall = (centring * gap / len(dual) - second_order) / slack, shift * (1 - centring)
        step = solve(self._columns @ (aim + ratio * fall) - weights)
        if not np.isfinite(step).all():
            return None
        aimed = aim - ratio * (self._rows @ step - fall)
        if gap < _REFINED_BELOW:
            correction = solve(self._columns @ aimed - weights)
            step, aimed = step + correction, aimed - ratio * (self._rows @ correction)
        return step, fall, aimed - dual

    def _factorised(self, ratio: Floats, pull: float = 0.0) -> Callable[[Floats], Floats] | None:
        """Solves the normal equations within the flat, with these weights on the working rows."""
        flat, free = self._flat, len(self._flat.free)
        half = (self._products @ ratio).reshape(self._order, self._order)[:-1, :-1]
        if flat.tied.size:
            half = half[:, :free] + half[:, free:] @ flat.ties
            half = half[:free] + flat.ties.T @ half[free:]
        for ridge in _RIDGES:
            normal = half + half.T
            normal.flat[:: free + 1] += ridge * normal.diagonal() + pull + 1e-12
            factor, failed = dpotrf(normal.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                break
        else:
            return None
        return lambda right: flat.basis @ dpotrs(factor, right @ flat.basis, lower=True)[0]

    def _hold(self, rows: Integers, afresh: bool = False) -> None:
        """Adds to the working rows, and to the matrix that maps their weights to the normal one."""
        matrix, (i, j) = self._matrix, self._pairs
        at = matrix.indptr[rows, None] + np.arange(self._width)
        values = matrix.data.take(at, mode="clip") * (at < matrix.indptr[rows + 1, None])
        columns = matrix.indices.take(at, mode="clip").astype(np.int32)
        place = self._place[columns]
        products = values[:, i] * values[:, j] * np.where(i == j, 0.5, 1.0)
        parts = [values, columns, products, place[:, i] * self._order + place[:, j]]
        if not afresh:
            parts = [np.concatenate(both) for both in zip(self._parts, parts, strict=True)]
        self._parts: list[np.ndarray] = parts
        self._rows = _even(sparse.csr_array, parts[0], parts[1], (len(parts[0]), self._size))
        self._columns = self._rows.T
        self._products = _even(
            sparse.csc_array, parts[2], parts[3], (self._order**2, len(parts[0]))
        )


def _even(kind: type, values: Floats, places: Integers, shape: tuple[int, int]) -> sparse.sparray:
    """A compressed matrix with equally many entries in each row, or in each column."""
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    return kind((values.ravel(), places.ravel(), starts), shape=shape)


def _longest(values: Floats, change: Floats) -> float:
    """The share of a change, up to all of it, that leaves no value negative."""
    return 1 / max(1.0, -float((change / values).min()))
