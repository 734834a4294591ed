"""Where a table of results keeps its items, cases and values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.arguments import one_of
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.criteria import Criterion
from idtprob.core.errors import InputError
from idtprob.core.names import as_list, folded, in_words
from idtprob.core.notices import Notice

IF_WIDE = (
    "If the table has a column for each item or for each case, add --wide items or --wide cases "
    "(wide= in Python)."
)
_IGNORE = "--ignore (ignore= in Python)"
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+")
_SUMMARY = re.compile(r"(?<![a-z])(average|avg|mean|median|total|overall|sum|rank|wins)(?![a-z])")
_BOOKKEEPING = re.compile(r"run|seed|fold|split|id|index|n|year")
_JOINT = " / "
_FEWEST_SUMMED = 3  # rows and other columns; with fewer, a column may match a mean by chance
_NEAR_AN_END = 6  # where tables keep their summaries; checking every row would be slow
_ROUNDED = 0.02  # of a summary's spread: published averages are rounded


@dataclass(frozen=True)
class Layout:
    """The arguments of ``ResultsTable`` that name columns. Without cases, items are samples."""

    item: tuple[str, ...]
    case: str | None
    criteria: tuple[Criterion, ...]
    name_column: str | None
    value_column: str | None
    wide: str | None
    ignore: tuple[str, ...]

    @classmethod
    def of(
        cls,
        criteria: tuple[Criterion, ...],
        *,
        item: Any,
        case: str | None,
        name_column: str | None,
        value_column: str | None,
        wide: str | None,
        ignore: Any,
    ) -> Layout:
        wide = wide and one_of("wide", wide, ("items", "cases"))
        items, ignored = tuple(as_list(item)), tuple(as_list(ignore))
        layout = cls(items, case, criteria, name_column, value_column, wide, ignored)
        for fault in layout._faults():
            raise InputError(fault)
        return layout

    @property
    def paired(self) -> bool:
        """Whether the items share their cases."""
        return self.case is not None or self.wide == "cases"

    @property
    def keys(self) -> list[str]:
        """The columns that hold names."""
        return [*self.item, *(own for own in (self.case, self.name_column) if own is not None)]

    @property
    def columns(self) -> list[str]:
        """All that the table must have."""
        if self.wide:
            return [*self.keys, *self.ignore]
        values = [self.value_column] if self.value_column else [own.name for own in self.criteria]
        return [*self.keys, *values]

    def _faults(self) -> Iterator[str]:
        if (self.name_column is None) != (self.value_column is None):
            yield "A long table needs both a name column and a value column. Give both."
        if self.wide and (self.name_column or len(self.criteria) > 1):
            yield "The cells of a wide table hold one criterion. Give one, and no name column."
        if self.ignore and not self.wide:
            yield "--ignore goes with --wide. In other tables, only the columns named are used."
        if self.wide == "items" and self.item:
            yield "With --wide items, the header names the items. Leave out --item."
        if self.wide == "cases" and self.case is not None:
            yield "With --wide cases, the header names the cases. Leave out --case."
        if self.wide != "items" and not self.item:
            yield "Name the column of items with --item or, if each has a column, add --wide items."
        if self.name_column and not self.paired:
            yield "Without cases, each row must hold every criterion. Leave out the name column."
        for at, name in enumerate(self.columns):
            if folded(name) in map(folded, self.columns[:at]):
                yield f"Column {name!r} is given two parts to play. Name another for one."

    def item_names(self, frame: pd.DataFrame) -> pd.Series:
        """Each row's item. Several columns are joined, and some of them may be empty."""
        if len(self.item) == 1:
            return frame[self.item[0]]
        parts = [
            frame[name].map(checked.spelled).astype(object).mask(checked.missing(frame[name]), "")
            for name in self.item
        ]
        rows = list(zip(*parts, strict=True))
        label = {row: _JOINT.join(filter(None, row)) for row in rows}
        first: dict[str, tuple] = {}
        for row, name in label.items():
            if first.setdefault(name, row) != row:
                raise InputError(f"Two different items would be called {name!r}. Rename one.")
        return pd.Series([label[row] for row in rows], frame.index, object, _JOINT.join(self.item))

    def cells(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns of a wide table that hold results, under their names as text."""
        cells = frame.loc[:, ~frame.columns.isin(self.columns)]
        cells = cells.set_axis([checked.spelled(name) for name in cells.columns], axis="columns")
        kind = "item" if self.wide == "items" else "case"
        for name in cells.columns[cells.columns.duplicated()]:
            raise InputError(f"The header has the {kind} {name!r} twice. Rename or delete one.")
        for name in filter(_UNNAMED.fullmatch, cells.columns):
            raise InputError(
                f"{name!r} has no name in the header, so it may hold row numbers. Name it, or "
                f"leave it out with {_IGNORE}."
            )
        if not cells.shape[1]:
            raise InputError("The wide table has no column left for results. Check the columns.")
        return cells


def refuse_repeated_items(items: pd.Series) -> None:
    """In a table with a row per item, a repeat is likelier another item than another run."""
    repeated = pd.Series(checked.identifiers(items).codes).duplicated().to_numpy()
    checked.reject(
        items,
        repeated,
        "the item {value} has a row already. Delete one or, if another column tells them apart, "
        "name that with a further --item.",
    )


def summaries(
    columns: Sequence[str], rows: Sequence[str] | None, values: Floats
) -> Iterator[Notice]:
    """Points out the parts of a wide table that do not look like one item's or case's results.

    ``rows`` is None if the columns are independent samples, which no summary runs across.
    """
    largest = np.abs(np.nan_to_num(values)).max(axis=0)
    # Shares and percentages are bounded, so a column beyond the bound measures something else.
    bounds = [bound for bound in (1, 100) if (largest <= bound).mean() > 0.5]
    apart = largest > min(bounds, default=np.inf)
    if found := list(_odd_ones(columns, values[: len(rows or ())], apart)):
        yield Notice(
            "summary-column",
            f"Some columns look like summaries or descriptions, but were ranked as results: "
            f"{in_words(found, 6)}. If so, leave each out with {_IGNORE}.",
        )
    if rows and (found := list(_odd_ones(rows, values.T[~apart], np.zeros(len(rows), bool)))):
        yield Notice(
            "summary-row",
            f"Some rows look like summaries, but were ranked as results: {in_words(found, 6)}. "
            "If so, delete them.",
        )


def _odd_ones(names: Sequence[str], values: Floats, apart: Booleans) -> Iterator[str]:
    complete = values[~np.isnan(values).any(axis=1)]
    for at, name in enumerate(names):
        summary = None
        if min(at, len(names) - 1 - at) < _NEAR_AN_END:
            summary = _summary_of(
                complete[:, at], complete[:, ~apart & (np.arange(len(names)) != at)]
            )
        if summary:
            yield f"{name!r} (the {summary} of the others)"
        elif _SUMMARY.search(folded(name)) or _BOOKKEEPING.fullmatch(folded(name)):
            yield f"{name!r} (by its name)"
        elif apart[at]:
            yield f"{name!r} (on another scale)"


def _summary_of(column: Floats, others: Floats) -> str | None:
    if min(others.shape) < _FEWEST_SUMMED:
        return None
    for name in ("mean", "sum", "median"):
        summary = getattr(np, name)(others, axis=1)
        # Items that do alike all lie near their mean, but none far nearer than the rest.
        near = min(_ROUNDED * column.std(), 0.1 * np.abs(others.T - summary).mean())
        if np.abs(column - summary).max() < near:
            return name
    return None
