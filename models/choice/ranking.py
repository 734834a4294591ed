"""The preference system on the vectors of results of some items, from its cover relations."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.models.choice.preferences import PreferenceSystem

if TYPE_CHECKING:
    from idtprob.core.results_table import ResultsTable

TOLERANCE = 1e-10  # far above rounding, as in 0.3 − 0.2 against 0.2 − 0.1
"""Values and differences are equal within this share of their criterion's range."""

MOST_VECTORS = 1_000  # they make up to half a million steps, which R₂ compares in pairs
_ROUNDING = 16 * np.finfo(float).eps

_BITS_HELD = 2**29
_SAMPLED = 64
_SURELY_FEW = 20_000  # rows
MOST_COVERS = 10_000_000  # about 4 GB in each worker


@dataclass(frozen=True, eq=False)
class Vectors:
    """The distinct vectors of results of some items, with the worst first and the best last.

    It is small enough to send to a worker, and determines the preference system. Once that has
    been built, its statements travel along.

    Attributes:
        points: A row per vector. Ordinal criteria are ranks, and metric ones that exchange rates
            join are replaced by their extreme weighings.
        index: For each item, the row of ``points`` that it has on each case.
    """

    points: Floats
    index: tuple[Integers, ...]
    ordinal: Booleans
    tolerance: Floats

    @classmethod
    def of(cls, table: ResultsTable, items: Sequence[int]) -> Vectors:
        samples = [table.samples[at] for at in items]
        flat = np.vstack(samples)
        flat, ordinal = table._weighed(np.vstack([flat, flat.min(axis=0), flat.max(axis=0)]))
        tolerance = np.where(ordinal, 0.0, tolerances(flat))
        merged = np.empty_like(flat)
        for at, column in enumerate(flat.T):
            cluster, least = clusters(column, tolerance[at])
            merged[:, at] = cluster if ordinal[at] else least[cluster]
        points, _, index = _distinct(merged)
        if len(points) > MOST_VECTORS + 2:
            remedy = "Use fewer cases, or round the metric criteria."
            if len(items) > 2:
                remedy = "Use --scope pair (scope='pair' in Python), or fewer items or cases."
            raise InputError(
                f"One preference system holds at most {MOST_VECTORS:,} distinct vectors of "
                f"results, and {len(items)} items on {max(map(len, samples)):,} cases have "
                f"more. {remedy}"
            )
        *own, _ = np.split(index, np.cumsum([len(sample) for sample in samples]))
        return cls(points, tuple(own), ordinal, tolerance)

    def __hash__(self) -> int:
        return hash(self.points.tobytes())

    def __eq__(self, other: object) -> bool:
        """Whether both make the same preference system, whoever has which vector."""
        parts = ("points", "ordinal", "tolerance")
        return isinstance(other, Vectors) and all(
            np.array_equal(getattr(self, part), getattr(other, part)) for part in parts
        )

    def at_least(self) -> Booleans:
        """R₁ in full: whether one vector is at least as good as another on every criterion."""
        order = np.ones((len(self.points),) * 2, dtype=bool)
        for column in self.points.T:
            order &= column[:, None] >= column
        return order

    def linear(self) -> Floats:
        """The mean of the criteria, each scaled to [0, 1], which is a utility at δ = 0."""
        varying = self.points[:, self.points[-1] > self.points[0]]
        return ((varying - varying[0]) / (varying[-1] - varying[0])).mean(axis=1)

    def system(self, names: Sequence[str] | None = None) -> PreferenceSystem:
        """Only the cover relations of R₁ and R₂, from which the rest follows at any δ."""
        names = names or [str(at) for at in range(len(self.points))]
        return PreferenceSystem.from_indices(names, **self._statements)

    def within(self, size: float) -> Vectors:
        """The same vectors, still with their statements if those take at most this many bytes."""
        held = sum(rows.nbytes for rows in vars(self).get("_statements", {}).values())
        return self if held <= size else replace(self)

    @cached_property
    def _statements(self) -> dict[str, Any]:
        upper, lower = np.nonzero(np.tril(self.at_least(), -1))
        keys, first, kind = _distinct(self._sizes(upper, lower))
        steps = np.column_stack([upper, lower]).astype(np.int16)
        stronger = steps[first][covers(keys)].reshape(-1, 4)
        # Two steps that share an end only compare their other ends, as R₁ does already.
        stronger = stronger[(stronger[:, :2] != stronger[:, 2:]).all(axis=1)]
        alike = np.hstack([steps, steps[first[kind]]])
        return {
            "better": covers(self.points),
            "stronger": self._once(stronger),
            "equally_strong": self._once(alike[alike[:, 0] != alike[:, 2]]),
        }

    def _sizes(self, upper: Integers, lower: Integers) -> Integers:
        """Numbers that are all at least as large for one step as for another just when R₂ says so.

        That takes a difference at least as large on each metric criterion, and on each ordinal
        one a step that starts no higher and ends no lower.
        """
        sizes = []
        for column, ordinal, within in zip(
            self.points.T, self.ordinal, self.tolerance, strict=True
        ):
            if ordinal:
                sizes += [column[upper], -column[lower]]
            else:
                sizes.append(clusters(column[upper] - column[lower], within)[0])
        return np.column_stack(sizes).astype(np.intp)

    def _once(self, rows: np.ndarray) -> np.ndarray:
        """Rows (q, p, r, s) without repeats: each only compares u(q) + u(s) with u(p) + u(r)."""
        count, (q, p, r, s) = len(self.points), rows.T.astype(np.int64)
        plus, minus = (np.maximum(x, y) * count + np.minimum(x, y) for x, y in ((q, s), (p, r)))
        return rows[np.unique(plus * count**2 + minus, return_index=True)[1]]


def results_system(
    table: ResultsTable, items: Iterable[str] | None = None
) -> tuple[PreferenceSystem, dict[str, list[str]]]:
    """The preference system of a table of results, and each item as an act on its cases.

    A vector of results is better than another if it is at least as good on every criterion (R₁).
    One improvement is stronger than another if it is at least as large on every metric criterion,
    and spans the other's levels on every ordinal one (R₂). The worst and best value of each
    criterion make a bottom and a top. The source is Jansen's slides, *Decision Making under Complex
    Information*, whose R₂ leaves out the ordinal criteria. The table's exchange rates widen both.

    Args:
        items: Those to include. By default, all.

    Returns:
        The system, and for each item its consequence on each case. A consequence is named after
        the first item and case that have it, unless it is only the "bottom" or the "top".
    """
    chosen = [table.position(item) for item in (table.items if items is None else items)]
    if not chosen:
        raise InputError("Name at least one item.")
    vectors = Vectors.of(table, chosen)
    names = ["bottom", *["top"] * (len(vectors.points) - 1)]
    acts = list(zip(chosen, vectors.index, strict=True))
    for at, own in reversed(acts):
        for case, point in reversed(
            list(zip(table.cases or range(1, len(own) + 1), own, strict=True))
        ):
            names[point] = f"{table.items[at]!r} on {case!r}"
    return vectors.system(names), {table.items[at]: [names[i] for i in own] for at, own in acts}


def tolerances(values: Floats) -> Floats:
    """For each column, how close two numbers must be to count as equal."""
    return np.maximum(TOLERANCE * np.ptp(values, axis=0), _ROUNDING * np.abs(values).max(axis=0))


def clusters(values: Floats, tolerance: float) -> tuple[Integers, Floats]:
    """The rank of each value once neighbours within the tolerance are merged, and their least."""
    distinct, at = np.unique(values, return_inverse=True)
    starts = np.diff(distinct, prepend=-np.inf) > tolerance
    return (np.cumsum(starts) - 1)[at], distinct[starts]


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, Integers, Integers]:
    """``np.unique`` of rows with its index and inverse, several times as fast."""
    order = np.lexsort(rows.T[::-1])
    ordered, new = rows[order], np.ones(len(rows), dtype=bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    inverse = np.empty(len(rows), np.intp)
    inverse[order] = np.cumsum(new) - 1
    return ordered[new], order[new], inverse


def covers(keys: Integers | Floats) -> Integers:
    """The pairs (i, j) in which row i is at least row j everywhere, with no row in between.

    ``keys`` must be distinct and sorted lexicographically. The last row below i is then covered by
    i, and so is the last of those that remain once everything below that row is struck out. Sets of
    rows are Python integers, whose bitwise operations run at the speed of C. They span one block of
    rows at a time, from the last block to the first, which bounds the memory: the
    order itself is never held.
    """
    count = len(keys)
    if (keys[1:] >= keys[:-1]).all():  # a chain, as with one metric criterion
        return np.column_stack([np.arange(1, count), np.arange(count - 1)])
    if count > _SURELY_FEW and _estimated_covers(keys) > MOST_COVERS:
        raise InputError(
            f"These results imply more than the limit of about {MOST_COVERS:,} constraints in one "
            "preference system. Use fewer cases or criteria, or round the metric criteria."
        )
    found = [array("i") for _ in range(count)]
    width = max(1, _BITS_HELD // max(count, 1))
    for stop in range(count, 0, -width):
        start = max(0, stop - width)
        below = _sets_below(keys[start:], stop - start)
        everything = (1 << (stop - start)) - 1
        spared = [everything ^ rows for rows in below]
        for row, rest in enumerate(below):
            if row < stop - start:
                rest ^= 1 << row
            own = found[start + row]
            for covered in own:
                if not rest:
                    break
                rest &= spared[covered - start]
            while rest:
                last = rest.bit_length() - 1
                own.append(start + last)
                rest &= spared[last]
    lower = np.frombuffer(b"".join(found), dtype=np.intc)
    return np.column_stack([np.repeat(np.arange(count), [len(own) for own in found]), lower])


def _estimated_covers(keys: Integers | Floats) -> float:
    """From a sample of rows, so that a refusal does not have to wait for the work."""
    columns, found = np.ascontiguousarray(keys.T), 0
    for row in ((np.arange(_SAMPLED) + 0.5) / _SAMPLED * len(keys)).astype(int):
        below = (columns[:, :row] <= columns[:, row, None]).all(axis=0)
        rest = columns[:, :row].compress(below, axis=1)
        while rest.size:
            rest = rest.compress((rest > rest[:, -1:]).any(axis=0), axis=1)
            found += 1
    return found / _SAMPLED * len(keys)


def _sets_below(keys: Integers | Floats, width: int) -> list[int]:
    """For each row, those of the first ``width`` rows that it is at least as large as."""
    sets = [(2 << row) - 1 for row in range(width)]
    sets += [sets[-1]] * (len(keys) - width)
    for column in keys.T[1:]:
        order = np.argsort(column[:width], kind="stable")
        smallest = [0]
        for row in order.tolist():
            smallest.append(smallest[-1] | 1 << row)
        reached = np.searchsorted(column[order], column, side="right").tolist()
        for row, number in enumerate(reached):
            sets[row] &= smallest[number]
    return sets
