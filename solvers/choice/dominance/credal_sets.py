"""The expectations and the extreme points of a credal set, and why a set is empty.

Extreme points come from the double description method. Qhull needs an interior point and cannot be
stopped once it has found too many. Cutting a simplex one bound at a time needs no interior, so flat
sets and single points are no special case.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from idtprob.core import names
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.models.choice.credal_set import CredalSet
from idtprob.solvers.choice.dominance.linear import LinearProgram, irreducible

MOST_VERTICES = 10_000  # each can cost a linear program for every pair of acts
_MOST_NUMBERS = 4_000_000
_ON_PLANE = 1e-12


class Expectations:
    """Minimises expectations over one credal set: by a sort for intervals, and else by LP.

    Raises:
        InputError: The set is empty. The message names bounds that clash.
    """

    def __init__(self, beliefs: CredalSet) -> None:
        self.beliefs = beliefs
        self._program = None
        if not beliefs.only_intervals:
            self._program = _program(beliefs, np.arange(_bound_count(beliefs)))
            if self._program.minimiser(np.zeros(len(beliefs.states))) is None:
                raise _empty(beliefs)

    def least_favourable(self, values: Floats) -> Floats:
        """A probability in the set under which ``values`` has its lower expectation."""
        if self._program is not None:
            return self._program.optimum(values - values.min())
        lower, order = self.beliefs.lower, np.argsort(values, kind="stable")
        room = (self.beliefs.upper - lower)[order]
        probability = lower.copy()
        probability[order] += np.clip(1 - lower.sum() - (np.cumsum(room) - room), 0, room)
        return probability

    @cached_property
    def typical(self) -> Floats:
        """A probability in the set, midway between two opposite extremes."""
        ramp = np.arange(len(self.beliefs.states), dtype=float)
        return (self.least_favourable(ramp) + self.least_favourable(-ramp)) / 2


def expectation_bounds(beliefs: CredalSet, values: Any) -> tuple[float, float]:
    """The lower and upper expectation of a number per state. No extreme point is listed."""
    f = names.numbers_per_name(values, beliefs.states, "values", "state")
    over = Expectations(beliefs)
    return float(over.least_favourable(f) @ f), float(over.least_favourable(-f) @ f)


def scaled_bounds(beliefs: CredalSet) -> tuple[Floats, Floats, Floats]:
    """``functions``, ``low`` and ``high`` in units in which each function runs from 0 to 1."""
    least = beliefs.functions.min(axis=1)
    span = np.ptp(beliefs.functions, axis=1)
    span[span == 0] = 1.0
    with np.errstate(over="ignore"):
        # Past [0, 1] an end says nothing or is impossible, however far past it lies.
        low, high = (np.clip((end - least) / span, -1, 2) for end in (beliefs.low, beliefs.high))
    return (beliefs.functions - least[:, None]) / span[:, None], low, high


def one_sided_bounds(beliefs: CredalSet) -> Floats:
    """The expectation bounds as rows a, each meaning a @ π >= 0."""
    functions, low, high = scaled_bounds(beliefs)
    return np.vstack([(functions - low[:, None])[low > 0], (high[:, None] - functions)[high < 1]])


def reachable(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Probability intervals narrowed to what the other states' intervals leave."""
    narrowed = np.clip(upper - (upper.sum() - 1), lower, upper)
    return narrowed, np.clip(lower + (1 - lower.sum()), narrowed, upper)


def _bound_count(beliefs: CredalSet) -> int:
    return len(beliefs.low) + 2 * len(beliefs.states)


def _program(beliefs: CredalSet, kept: Integers) -> LinearProgram:
    """Under some of the bounds: the general ones come first, then each lower, then each upper."""
    used = np.isin(np.arange(_bound_count(beliefs)), kept)
    general, (lower, upper) = used[: len(beliefs.low)], used[len(beliefs.low) :].reshape(2, -1)
    functions, low, high = (part[general] for part in scaled_bounds(beliefs))
    return LinearProgram(
        np.vstack([functions, np.ones(len(lower))]),
        np.append(low, 1),
        np.append(high, 1),
        np.where(lower, beliefs.lower, 0),
        np.where(upper, beliefs.upper, 1),
    )


def _empty(beliefs: CredalSet) -> InputError:
    nothing = np.zeros(len(beliefs.states))
    clashing = irreducible(
        _bound_count(beliefs), lambda kept: _program(beliefs, kept).minimiser(nothing) is None
    )
    listed = "".join(f"\n  {bound_in_words(beliefs, at)}" for at in clashing)
    what = "this bound" if len(clashing) == 1 else "all of these bounds"
    return InputError(
        f"The credal set is empty: no probability meets {what}.{listed}\nWiden or remove one."
    )


def bound_in_words(beliefs: CredalSet, at: int) -> str:
    if at >= len(beliefs.low):
        is_upper, state = divmod(at - len(beliefs.low), len(beliefs.states))
        limit = f"<= {beliefs.upper[state]:g}" if is_upper else f">= {beliefs.lower[state]:g}"
        return f"P({beliefs.states[state]}) {limit}"
    weights = zip(beliefs.states, beliefs.functions[at], strict=True)
    terms = [f"P({name})" if f == 1 else f"{f:g} P({name})" for name, f in weights if f]
    total = " + ".join([*terms[:8], "..."] if terms[8:] else terms).replace(" + -", " - ") or "0"
    low = f"{beliefs.low[at]:g} <= " if np.isfinite(beliefs.low[at]) else ""
    high = f" <= {beliefs.high[at]:g}" if np.isfinite(beliefs.high[at]) else ""
    return f"bound {at + 1}: {low}{total}{high}"


class TooManyVertices(InputError):
    """Listing the extreme points of a credal set would pass the limit."""


def extreme_points(beliefs: CredalSet) -> Floats:
    """The vertices of a credal set, a row each (Motzkin, Raiffa, Thompson and Thrall 1953).

    Raises:
        InputError: The set is empty, or listing it passes 10,000 points (fewer above 400 states),
            which intervals on more than about 12 states can do.
    """
    Expectations(beliefs)
    lower, upper = reachable(beliefs.lower, beliefs.upper)
    free = np.flatnonzero(upper - lower > _ON_PLANE)
    if len(free) < 2:
        return lower[None] / lower.sum()
    most = min(MOST_VERTICES, _MOST_NUMBERS // len(lower))
    _check(len(free), most)
    # Either side's limits make a simplex. The smaller one needs the fewer cuts.
    start, other, sign = (lower, upper, 1) if lower.sum() + upper.sum() > 2 else (upper, lower, -1)
    unit = (free[:, None] == np.arange(len(lower))).astype(float)
    points, tight = start + (1 - start.sum()) * unit, ~np.eye(len(free), dtype=bool)
    for row in (*(sign * (other[free, None] - unit)), *one_sided_bounds(beliefs)):
        points, tight = _cut(points, tight, points @ row, len(free) - 1, most)
    points = np.clip(points, beliefs.lower, beliefs.upper)
    return points[np.lexsort(-points.round(12).T[::-1])]


def _cut(
    points: Floats, tight: Booleans, height: Floats, dimension: int, most: int
) -> tuple[Floats, Booleans]:
    """The vertices where ``height`` >= 0. ``tight`` says which bounds each one meets exactly."""
    height = height - min(height.max(), 0)  # the set has a point, so only rounding can miss it
    above, below = np.flatnonzero(height > _ON_PLANE), np.flatnonzero(height < -_ON_PLANE)
    if not len(below):
        return points, tight
    kept = height >= -_ON_PLANE
    a, b = _edges(tight, above, below, dimension, most)
    _check(int(kept.sum()) + len(a), most)
    share = (height[a] / (height[a] - height[b]))[:, None]
    on_plane = np.append(height[kept] <= _ON_PLANE, np.ones(len(a), dtype=bool))
    return (
        np.vstack([points[kept], points[a] + share * (points[b] - points[a])]),
        np.column_stack([np.vstack([tight[kept], tight[a] & tight[b]]), on_plane]),
    )


def _edges(
    tight: Booleans, above: Integers, below: Integers, dimension: int, most: int
) -> tuple[Integers, Integers]:
    """The pairs of vertices that an edge joins: no third vertex meets all that both meet."""
    met = tight.astype(np.float32)
    rows, columns = np.nonzero(met[above] @ met[below].T >= dimension - 1)
    a, b = above[rows], below[columns]
    degenerate = tight.sum(axis=1) > dimension
    doubtful = np.flatnonzero(degenerate[a] & degenerate[b])
    joined = np.ones(len(a), dtype=bool)
    joined[doubtful] = False
    for block in np.array_split(doubtful, len(doubtful) // 500 + 1):
        _check(int(joined.sum()), most)
        shared = met[a[block]] * met[b[block]]
        joined[block] = (shared @ met.T == shared.sum(axis=1, keepdims=True)).sum(axis=1) == 2
    return a[joined], b[joined]


def _check(count: int, most: int) -> None:
    if count > most:
        raise TooManyVertices(
            f"Listing the credal set's extreme points (vertices) passes the limit of {most:,}. "
            "Merge states, use a contamination in place of intervals, or give the acts as numbers, "
            "which need no such list."
        )
