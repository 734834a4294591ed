"""Reads a file as a table of results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from idtprob.core.criteria import Criterion, parse_criteria
from idtprob.core.errors import InputError
from idtprob.core.names import as_list, folded, keywords_for
from idtprob.core.results_layout import IF_WIDE, Layout
from idtprob.core.results_table import ResultsTable
from idtprob.tables.cells import STORED, Numerals, OtherColumns, UnknownColumn, quote
from idtprob.tables.numbers import decimal_marks_shown, read_numbers
from idtprob.tables.reader import NotANumber, read_table


def read_results(
    path: str | Path,
    *,
    item: str | Sequence[str] | None = None,
    case: str | None = None,
    criteria: str | Iterable[str],
    name_column: str | None = None,
    value_column: str | None = None,
    drop_missing: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: str | Sequence[str] = (),
    wide: str | None = None,
    ignore: str | Sequence[str] = (),
    failed: str | None = None,
    exchange: str | Sequence[str] = (),
) -> ResultsTable:
    """A ``ResultsTable``, with the same arguments, from any file that ``read_table`` reads."""
    read = partial(read_table, path, encoding=encoding, sheet=sheet, missing=missing)
    return results_from(read, keywords_for(ResultsTable, locals()))


def results_from(read: Callable[..., pd.DataFrame], arguments: dict[str, Any]) -> ResultsTable:
    """The ``ResultsTable`` with these arguments, where ``read`` is ``read_table`` for one file."""
    arguments["criteria"] = as_list(arguments["criteria"])  # an iterator is read only once
    parsed = parse_criteria(arguments["criteria"])
    layout = Layout.of(parsed, **keywords_for(Layout.of, arguments))
    text, numeric = [*layout.keys, *layout.ignore], []
    for criterion in parsed:
        values = OtherColumns(layout.columns) if layout.wide else criterion.name
        if criterion.levels or layout.value_column:
            text.append(Numerals(layout.value_column) if layout.value_column else values)
        elif layout.wide or not criterion.ordinal:
            numeric.append(values)
    try:
        frame = read(columns=layout.columns, numeric=numeric, text=text)
    except InputError as error:
        if isinstance(error, UnknownColumn) and not layout.wide:
            raise InputError(f"{error} {IF_WIDE}") from None
        if isinstance(error, NotANumber) and layout.wide:
            raise InputError(f"{error} If the column holds no results, add --ignore.") from None
        raise
    if layout.value_column:
        names, cells = frame[layout.name_column], frame[layout.value_column]
        frame[layout.value_column] = _values(names, cells, parsed)
    return ResultsTable(frame, **arguments)


def _values(names: pd.Series, cells: pd.Series, criteria: Iterable[Criterion]) -> pd.Series:
    """One column holds every criterion, so words, percentages and numbers are read apart."""
    cells = cells.fillna("").astype(str)
    marks = decimal_marks_shown(cells.unique())
    mark = marks.pop() if len(marks) == 1 else None
    values, names = cells.str.removeprefix(STORED).astype(object), names.map(folded)
    for criterion in criteria:
        own = (names == folded(criterion.name)).to_numpy()
        if criterion.levels or not own.any():
            continue
        reading = read_numbers(cells[own], mark)
        if reading.problem is None:
            values[own] = reading.values
        elif reading.values.notna().any():  # all words get the advice to list levels instead
            row, complaint = reading.problem
            raise InputError(f"Row {row}, column {quote(str(cells.name))}: {complaint}")
    return values
