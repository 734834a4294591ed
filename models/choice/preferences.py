"""What is known of a utility: statements of preference, and the polytope that they leave."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from idtprob.core import names
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.models.choice.utility_bounds import bounds, checked_gambles, checked_ranges

Pair = tuple[str, str]

KINDS = {"better": 2, "stronger": 4, "same": 2, "equally_strong": 4}
"""How many consequences each kind of statement names, in the order of the polytope's rows."""

_SENTENCES = {
    "better": "{} is better than {}",
    "stronger": "{} over {} is a stronger preference than {} over {}",
    "same": "{} is as good as {}",
    "equally_strong": "{} over {} is as strong a preference as {} over {}",
}
_SHAPES = {2: '["a", "b"]', 4: '[["a", "b"], ["c", "d"]]'}


class UtilityPolytope:
    """Every utility u on ``consequences`` that meets some linear constraints.

    The constraints are ``inequalities @ u >= at_least + delta * strict``,
    ``equalities @ u == equal_to`` and ``lower <= u <= upper``. At δ = 0 the rows marked ``strict``
    hold strictly. Matrices may be dense or sparse, with a column per consequence; a single number
    stands for a whole vector.

    Args:
        describe: Words for a constraint, given its position among the inequalities followed by the
            equalities. Messages about conflicts use it.
    """

    def __init__(
        self,
        consequences: Sequence[str],
        *,
        inequalities: Any = None,
        at_least: Any = 0.0,
        strict: Any = False,
        equalities: Any = None,
        equal_to: Any = 0.0,
        lower: Any = 0.0,
        upper: Any = 1.0,
        describe: Callable[[int], str] | None = None,
    ) -> None:
        self.consequences = names.distinct_names(consequences, "consequences")
        count = len(self.consequences)
        self.inequalities = _matrix(inequalities, count, "inequalities")
        self.equalities = _matrix(equalities, count, "equalities")
        self.at_least = _vector(at_least, self.inequalities.shape[0], "at_least")
        self.strict: Booleans = _vector(strict, len(self.at_least), "strict").astype(bool)
        self.equal_to = _vector(equal_to, self.equalities.shape[0], "equal_to")
        self.lower, self.upper = _vector(lower, count, "lower"), _vector(upper, count, "upper")
        if (self.lower > self.upper).any():
            name = self.consequences[int((self.lower - self.upper).argmax())]
            raise InputError(f"The lower limit on the utility of {name!r} is above its upper one.")
        self.describe = describe or self._numbered

    @classmethod
    def fixed(cls, utility: Mapping[str, float]) -> UtilityPolytope:
        """One known utility for each consequence."""
        values = list(utility.values())
        return cls(list(utility), lower=values, upper=values)

    @property
    def is_fixed(self) -> bool:
        """Whether the limits alone leave one utility."""
        return bool((self.lower == self.upper).all())

    def contains(self, utility: Any, delta: float = 0.0, tolerance: float = 1e-8) -> bool:
        """Whether this utility is in the closed polytope."""
        u = names.numbers_per_name(utility, self.consequences, "The utility", "consequence")
        return bool(
            ((self.lower - tolerance <= u) & (u <= self.upper + tolerance)).all()
            and (self.inequalities @ u >= self.at_least + delta * self.strict - tolerance).all()
            and (np.abs(self.equalities @ u - self.equal_to) <= tolerance).all()
        )

    def __repr__(self) -> str:
        return (
            f"<UtilityPolytope: {len(self.consequences):,} consequences, {len(self.at_least):,} "
            f"inequalities ({self.strict.sum():,} strict), {len(self.equal_to):,} equalities>"
        )

    def _numbered(self, row: int) -> str:
        count = len(self.at_least)
        return f"inequality {row + 1}" if row < count else f"equality {row - count + 1}"


def _matrix(given: Any, columns: int, what: str) -> sparse.csr_array:
    with suppress(TypeError, ValueError):
        matrix = sparse.csr_array((0, columns) if given is None else given, dtype=float, copy=True)
        if matrix.shape[1:] == (columns,) and np.isfinite(matrix.data).all():
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            return matrix
    raise InputError(
        f"{what} must be a matrix of finite numbers with a column per consequence: {columns}."
    )


def _vector(given: Any, length: int, what: str) -> Floats:
    with suppress(TypeError, ValueError):
        vector = np.broadcast_to(np.asarray(given, dtype=float), (length,)).copy()
        if np.isfinite(vector).all():
            return vector
    raise InputError(f"{what} must be one finite number, or a list of {length:,}.")


class PreferenceSystem:
    """A preference system [A, R₁, R₂] (Jansen, Schollmeyer and Augustin 2018).

    Both relations are transitive, so only enough statements to imply the rest are needed. They are
    not checked for consistency here, since that takes a solver: see ``solvers.largest_delta``.

    Args:
        consequences: Their names. By default, those in the statements, in order of appearance.
        better: Pairs ``(a, b)``: u(a) > u(b).
        same: Pairs ``(a, b)``: u(a) = u(b).
        stronger: Pairs of pairs ``((a, b), (c, d))``: u(a) − u(b) > u(c) − u(d).
        equally_strong: Pairs of pairs: u(a) − u(b) = u(c) − u(d).
        utilities: For any consequences, a utility from 0 to 1 or a range ``(low, high)``. These
            then set the scale, so the best and the worst are at 1 and 0 only if they say so.
        gambles: Rows ``(certain, best, worst, low, high)``: ``certain`` is at least as good as a
            chance ``low`` of ``best``, and otherwise ``worst``, and at most as good as a chance
            ``high``. Either chance may be None.

    Attributes:
        indices: For each kind of statement, its rows of 2 or 4 positions in ``consequences``.
    """

    def __init__(
        self,
        consequences: Sequence[str] | None = None,
        *,
        better: Iterable[Pair] = (),
        same: Iterable[Pair] = (),
        stronger: Iterable[tuple[Pair, Pair]] = (),
        equally_strong: Iterable[tuple[Pair, Pair]] = (),
        utilities: Mapping[str, Any] | None = None,
        gambles: Iterable[Sequence[Any]] = (),
    ) -> None:
        given = zip(KINDS, (better, stronger, same, equally_strong), strict=True)
        rows = {kind: flattened(statements, kind) for kind, statements in given}
        mentioned = {name: kind for kind in KINDS for row in rows[kind] for name in row}
        self.utilities, self.gambles = checked_ranges(utilities), checked_gambles(gambles)
        self._bounds = list(bounds(self.utilities, self.gambles))
        mentioned |= dict.fromkeys(self.utilities, "utilities")
        mentioned |= {name: "gambles" for gamble in self.gambles for name in gamble[:3]}
        listed = list(mentioned) if consequences is None else consequences
        self.consequences = names.distinct_names(listed, "consequences")
        position = {name: at for at, name in enumerate(self.consequences)}
        for name, kind in mentioned.items():
            if name not in position:
                raise names.unknown(name, position, "consequence", kind)
        self.indices: dict[str, Integers] = {
            kind: np.fromiter(map(position.get, chain(*rows[kind])), np.intp).reshape(-1, width)
            for kind, width in KINDS.items()
        }

    @classmethod
    def from_indices(
        cls,
        consequences: Sequence[str],
        *,
        better: Any = (),
        same: Any = (),
        stronger: Any = (),
        equally_strong: Any = (),
        utilities: Mapping[str, Any] | None = None,
        gambles: Iterable[Sequence[Any]] = (),
    ) -> PreferenceSystem:
        """The same from arrays of positions, with 2 or 4 columns. No Python loop sees a row."""
        system = cls(consequences, utilities=utilities, gambles=gambles)
        for kind, given in zip(KINDS, (better, stronger, same, equally_strong), strict=True):
            rows, count = np.asarray(given), len(system.consequences)
            if not rows.size:
                continue
            shaped = rows.dtype.kind in "iu" and rows.ndim > 1 and rows[0].size == KINDS[kind]
            if not shaped or rows.min() < 0 or rows.max() >= count:
                raise InputError(
                    f"{kind} must have rows of {KINDS[kind]} whole numbers from 0 to {count - 1}."
                )
            system.indices[kind] = rows.astype(np.intp).reshape(-1, KINDS[kind])
        return system

    def statements(self) -> dict[str, Any]:
        """The statements by kind and in names, as the constructor takes them.

        The keys "utilities" and "gambles" are there only if there are any.
        """
        named = np.array(self.consequences, dtype=object)
        numeric = {"utilities": dict(self.utilities), "gambles": list(self.gambles)}
        return {
            kind: [
                tuple(row) if len(row) == 2 else (tuple(row[:2]), tuple(row[2:]))
                for row in named[rows]
            ]
            for kind, rows in self.indices.items()
        } | {kind: stated for kind, stated in numeric.items() if stated}

    @cached_property
    def ends(self) -> tuple[int, int] | None:
        """The positions of a worst and of a best consequence, if there are both and they differ."""
        count, group = csgraph.connected_components(self._graph, connection="strong")
        above, below = (group[side] for side in self._graph.nonzero())
        # Among groups of equals, the only one with nothing above it is above all the others.
        tops, bottoms = (
            np.flatnonzero(np.bincount(side[above != below], minlength=count) == 0)
            for side in (below, above)
        )
        if count == 1 or len(tops) > 1 or len(bottoms) > 1:
            return None
        return int((group == bottoms[0]).argmax()), int((group == tops[0]).argmax())

    @cached_property
    def polytope(self) -> UtilityPolytope:
        """Its utilities: within [0, 1] and any ranges. With no range, 0 and 1 at any ``ends``."""
        lower, upper = self.limits()
        if self.ends is not None and not self.utilities:
            upper[self.ends[0]], lower[self.ends[1]] = 0.0, 1.0
        # Ranges are rows as well as limits, so that a conflict can name them.
        rows = self._rows("better", "stronger")
        strict = rows.shape[0]
        return UtilityPolytope(
            self.consequences,
            inequalities=sparse.vstack([rows, self._bound_rows()]) if self._bounds else rows,
            at_least=np.append(np.zeros(strict), [bound.floor for bound in self._bounds]),
            strict=np.arange(strict + len(self._bounds)) < strict,
            equalities=self._rows("same", "equally_strong"),
            lower=lower,
            upper=upper,
            describe=self.sentence,
        )

    def limits(self) -> Floats:
        """A row of the stated ranges' lower ends, and one of the upper: 0 and 1 by default."""
        return np.array([self.utilities.get(name, (0.0, 1.0)) for name in self.consequences]).T

    def statement(self, row: int) -> tuple[str, int]:
        """The kind of the statement behind a row of the polytope, and its place in that kind."""
        counts = [(kind, len(rows)) for kind, rows in self.indices.items()]
        for kind, count in (*counts[:2], ("bound", len(self._bounds)), *counts[2:]):
            if row < count:
                return kind, row
            row -= count
        raise IndexError("the polytope has no such row")

    def sentence(self, row: int) -> str:
        """The statement behind a row of the polytope, in words."""
        kind, at = self.statement(row)
        if kind == "bound":
            return self._bounds[at].sentence
        return _SENTENCES[kind].format(*(self.consequences[i] for i in self.indices[kind][at]))

    def unranked_steps(self) -> list[Pair]:
        """Steps (a, b) whose strength is compared, though a is not said to be as good as b."""
        steps = np.vstack([self.indices["stronger"], self.indices["equally_strong"]])
        steps = np.unique(steps.reshape(-1, 2), axis=0)
        starts, start = np.unique(steps[:, 0], return_inverse=True)
        distance = csgraph.dijkstra(self._graph, indices=starts, unweighted=True)
        unranked = steps[np.isinf(distance[start, steps[:, 1]])]
        return [(self.consequences[a], self.consequences[b]) for a, b in unranked]

    def __repr__(self) -> str:
        counts = "".join(f", {len(rows):,} {kind}" for kind, rows in self.indices.items())
        return f"<PreferenceSystem: {len(self.consequences):,} consequences{counts}>"

    @cached_property
    def _graph(self) -> sparse.csr_array:
        same, count = self.indices["same"], len(self.consequences)
        above, below = np.vstack([self.indices["better"], same, same[:, ::-1]]).astype(np.int32).T
        return sparse.csr_array((np.ones(len(above)), (above, below)), shape=(count, count))

    def _bound_rows(self) -> sparse.csr_array:
        rows = sparse.dok_array((len(self._bounds), len(self.consequences)))
        for row, bound in enumerate(self._bounds):
            for name, weight in bound.weights.items():
                rows[row, self.consequences.index(name)] = weight
        return sparse.csr_array(rows)

    def _rows(self, *kinds: str) -> sparse.csr_array:
        parts = [self.indices[kind] for kind in kinds]
        signs = [np.tile([1.0, -1.0, -1.0, 1.0][: own.shape[1]], len(own)) for own in parts]
        widths = np.concatenate([np.full(len(own), own.shape[1]) for own in parts])
        entries = np.concatenate(signs), np.concatenate(parts, axis=None), np.r_[0, widths.cumsum()]
        return sparse.csr_array(entries, shape=(len(widths), len(self.consequences)))


Preferences = PreferenceSystem | UtilityPolytope


def polytope_of(preferences: Preferences) -> UtilityPolytope:
    if not isinstance(preferences, Preferences):
        raise InputError("preferences must be a PreferenceSystem or a UtilityPolytope.")
    return preferences.polytope if isinstance(preferences, PreferenceSystem) else preferences


def flattened(statements: Any, kind: str) -> list[tuple[str, ...]]:
    """Each statement of one kind as its 2 or 4 names."""
    shape = _SHAPES[KINDS[kind]]
    if not names.is_list(statements) and not isinstance(statements, set | frozenset):
        raise InputError(f"{kind} must be a list of statements such as {shape}.")
    rows = []
    for number, statement in enumerate(statements, 1):
        pairs = [statement] if KINDS[kind] == 2 or not names.is_list(statement) else statement
        parts = [list(pair) if names.is_list(pair) else [] for pair in pairs]
        row = [name for pair in parts for name in pair]
        if list(map(len, parts)) != [2] * (KINDS[kind] // 2) or any(map(names.is_list, row)):
            raise InputError(
                f"Statement {number} of {kind} must look like {shape}, not {statement!r:.80}."
            )
        rows.append(tuple(map(str, row)))
    return rows
