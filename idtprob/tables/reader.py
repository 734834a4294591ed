"""Turn a file into a DataFrame: name, check and type its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from idtprob.core.errors import InputError
from idtprob.core.names import as_list, folded
from idtprob.tables.cells import (
    STORED,
    Cells,
    Numerals,
    column_names,
    holds_numbers,
    is_blank,
    locate_columns,
    name_columns,
    naming_sheet,
    quote,
)
from idtprob.tables.formats import read_cells
from idtprob.tables.numbers import (
    SAMPLE_ROWS,
    Reading,
    decimal_marks_shown,
    narrow,
    parse_number,
    plainly_text,
    read_numbers,
)
from idtprob.tables.stored import as_text
from idtprob.tables.stray_rows import refuse_notes, refuse_repeated_header, refuse_totals


class NotANumber(InputError):
    """A column that was asked for has a cell that cannot be read as one."""


def read_table(
    path: str | Path,
    *,
    columns: Sequence[str],
    numeric: Sequence[str] = (),
    text: Sequence[str] = (),
    encoding: str = "utf-8",
    categorical: Sequence[str] = (),
    sheet: str | None = None,
    missing: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table as people save them: CSV, Excel, Parquet, Feather, Stata, SPSS or JSON Lines.

    Args:
        path: The file, or "-" for CSV on standard input. The ending of its name tells its format,
            and whether it is compressed.
        columns: The columns that must exist. They are matched ignoring letter case and stray
            spaces, returned under these spellings, and used to find the header and separator.
        numeric: Those of ``columns`` that must be numbers.
        text: Those of ``columns`` that are identifiers, and so stay text: "007" is not "7".
        encoding: The encoding of a text file.
        categorical: Those of ``columns`` whose values are categories, even if they are numbers.
        sheet: The sheet of a workbook. By default, the one visible sheet that has the columns.
        missing: Further spellings of a missing value, such as "?" or "-999", in any column.

    Returns:
        Every column of the file, indexed by the row number that a spreadsheet shows. A column is
        numeric if all its cells are numbers or missing, and text otherwise. Empty cells are NaN,
        and so are NA and its like among numbers. ``attrs["sheet"]`` names a workbook's sheet.

    Raises:
        InputError: The file is unreadable, damaged or ambiguous. The message gives the row, column
            and remedy, and leaves it to the caller to name the file.
    """
    columns = [*columns, *numeric, *text, *categorical]
    cells = read_cells(Path(path), columns, [*text, *categorical], encoding, sheet)
    with naming_sheet(cells.sheet):
        numeric, text, categorical = (
            column_names(own, cells.header) for own in (numeric, text, categorical)
        )
        for name in set(numeric) & set(categorical):
            raise InputError(f"Column {quote(name)} must hold numbers, so it is not categorical.")
        table = _typed(cells, columns, numeric, [*text, *categorical], as_list(missing))
    for name in set(categorical) - set(text):
        table[name] = _categories(table[name])
    if cells.sheet is not None:
        table.attrs["sheet"] = cells.sheet
    return table


def _typed(
    cells: Cells,
    columns: Sequence[str],
    numeric: Sequence[str],
    text: Sequence[str],
    missing: Sequence[object],
) -> pd.DataFrame:
    requested = locate_columns(cells.header, columns)
    body, blank = _drop_empty(cells)
    positions = {n: at for n, at in name_columns(cells.header, requested).items() if at in body}
    names = {at: name for name, at in positions.items()}
    refuse_repeated_header(body, cells.header)
    if missing:
        emptied = {at: _emptied(body[at], missing, cells.labels.get(at, {})) for at in body}
        body = pd.DataFrame(emptied)
    for at in (at for at in cells.labels if at in body and names[at] not in numeric):
        body = body.copy(deep=False)
        body[at] = _labelled(body[at], cells.labels[at], names[at] in text)

    mark = _decimal_mark(body, cells)
    readings = {
        name: Reading(body[at]) if holds_numbers(body[at]) else read_numbers(body[at], mark)
        for name, at in positions.items()
        if name in numeric or (name not in text and not plainly_text(body[at]))
    }
    # Before complaining of a cell, see whether its whole row is the trouble.
    numbers = {positions[name]: r.values for name, r in readings.items() if r.meant_as_numbers}
    refuse_totals(body, numbers, names)
    refuse_notes(body, blank, names)

    table = {}
    for name, at in positions.items():
        reading = readings.get(name)
        if reading is not None and (reading.meant_as_numbers or name in numeric):
            if reading.problem is None:
                table[name] = narrow(reading.values)
                continue
            if name in requested:
                row, complaint = reading.problem
                raise NotANumber(f"Row {row}, column {quote(name)}: {complaint}")
        words = body[at]
        if cells.typed and not any(own == name and isinstance(own, Numerals) for own in text):
            words = words.str.removeprefix(STORED)
        table[name] = words.mask(is_blank(words))
    return pd.DataFrame(table, copy=False).rename_axis("row")


def _emptied(
    column: pd.Series, missing: Sequence[object], labels: Mapping[float, str]
) -> pd.Series:
    """The column without these values or labels, whatever their letter case or number format."""
    words = {folded(word) for word in missing}
    numbers = {parse_number(word, ".") for word in words} - {None}
    numbers |= {code for code, label in labels.items() if folded(label) in words}
    if holds_numbers(column):
        return column.mask(column.isin(numbers))
    found = [
        cell
        for cell in column.unique()
        if folded(cell) in words or (numbers and numbers & {parse_number(cell, m) for m in ".,"})
    ]
    return column.mask(column.isin(found), "")


def _labelled(codes: pd.Series, labels: Mapping[float, str], identifier: bool) -> pd.Series:
    """A scale with labels for only some of its values, such as its ends, stays a scale."""
    if not (identifier or codes.dropna().isin(list(labels)).all()):
        return codes
    words = {code: labels.get(code, as_text(code)).strip() for code in codes.dropna().unique()}
    return codes.map(words).astype(object).where(codes.notna(), "").astype(str)


def _categories(column: pd.Series) -> pd.Series:
    """Whole numbers are codes however they are written. Anything else is kept as it was typed."""
    reading = read_numbers(column.fillna(""), None)
    codes = narrow(reading.values.dropna())
    if reading.problem is None and codes.dtype.kind == "i":
        return codes.astype("category").reindex(column.index)
    return column.astype("category")


def _drop_empty(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the body without empty rows or empty unnamed columns, and a mask of its empty cells."""
    blank = pd.DataFrame({at: is_blank(column) for at, column in cells.body.items()})
    rows = ~blank.to_numpy(dtype=bool).all(axis=1)
    if not rows.any():
        raise InputError("The table has a header but no rows. Add the data below the header.")
    kept = [at for at, name in enumerate(cells.header) if name.strip() or not blank[at].all()]
    if rows.all():
        return cells.body[kept], blank[kept]
    return cells.body.loc[rows, kept], blank.loc[rows, kept]


def _decimal_mark(body: pd.DataFrame, cells: Cells) -> str | None:
    """The decimal mark that the file's first rows agree on, if there is one."""
    shown: set[str] = set()
    for _, column in body.head(SAMPLE_ROWS).items():
        if not holds_numbers(column):
            shown |= decimal_marks_shown(column.unique())
        elif not cells.typed and (column % 1 > 0).any():
            shown.add(".")
    if not shown and cells.expects_point:
        return "."
    return shown.pop() if len(shown) == 1 else None
