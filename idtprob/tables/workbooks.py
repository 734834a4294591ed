"""Chooses the sheet of an Excel workbook, and reads it."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from idtprob.core.errors import InputError
from idtprob.core.names import folded, in_words
from idtprob.tables.cells import (
    HEADER_SEARCH_ROWS,
    Cells,
    guess_header,
    locate_columns,
    locate_identifiers,
    naming_sheet,
    quote,
)
from idtprob.tables.stored import as_text, stored_cells
from idtprob.tables.unpacking import BYTES_PER_CELL, check_expansion, reading

_Place = tuple[int, int]


def read_workbook(
    data: bytes, size: int, columns: Sequence[str], text: Sequence[str], name: str | None
) -> Cells:
    """Read the sheet of this name or, without a name, the one visible sheet with ``columns``."""
    with reading("an Excel workbook"):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_expansion(sum(part.file_size for part in parts), size)
        with _sheets(data, formulas=False) as sheets:
            title = _matching(sheets, columns) if name is None else _named(sheets, name)
            rows, valueless = _values(sheets[title], size)
        with naming_sheet(title):
            head = [list(map(as_text, row)) for row in rows[:HEADER_SEARCH_ROWS]]
            position = guess_header(head, columns).position
            header = head[position] if head else []
            named = {at: column for column, at in locate_columns(header, columns).items()}
            suspects = {(row, at) for row, at in valueless if row > position and at in named}
            if place := _first_formula(data, title, suspects):
                raise InputError(
                    f"Row {place[0] + 1}, column {quote(named[place[1]])}: the formula has no "
                    "saved value, as when a program wrote the file. Open the file in Excel or "
                    "LibreOffice and save it, which computes the values."
                )
            identifiers = locate_identifiers(header, columns, text)
            cells = stored_cells(header, rows[position + 1 :], position + 2, identifiers)
    return replace(cells, sheet=title)


@contextmanager
def _sheets(data: bytes, *, formulas: bool) -> Iterator[dict[str, Any]]:
    import openpyxl  # type: ignore[import-untyped]

    with warnings.catch_warnings():
        # It warns of styles and extensions that it would drop on saving, which we never do.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record a size that is too small
            yield {sheet.title: sheet for sheet in book.worksheets}


def _named(sheets: dict[str, Any], name: str) -> str:
    for title in sorted(sheets, key=lambda title: title != name):
        if folded(title) == folded(name):
            return title
    raise InputError(f"There is no sheet {quote(name)}. The sheets are {_listed(list(sheets))}.")


def _matching(sheets: dict[str, Any], columns: Sequence[str]) -> str:
    """If no sheet has the columns, the visible one that comes closest: its error says the most."""
    quality, complete = {}, []
    for title, sheet in sheets.items():
        rows = (list(map(as_text, row)) for row in sheet.values)
        head = list(islice(rows, HEADER_SEARCH_ROWS))
        quality[title], position = guess_header(head, columns)
        try:
            locate_columns(head[position] if head else [], columns)
        except InputError:
            continue
        if any(map(any, head[position + 1 :])) or any(map(any, rows)):
            complete.append(title)
    visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
    shown = [title for title in complete if title in visible]
    if len(shown) > 1:
        raise InputError(
            f"The sheets {_listed(shown)} each have these columns. Name one with --sheet (sheet= "
            "in Python), or copy all their rows into one sheet."
        )
    if complete and not shown:
        raise InputError(
            f"No visible sheet has rows in these columns, and a hidden one is read only by name. "
            f"To read {quote(complete[0])}, name it with --sheet (sheet= in Python)."
        )
    return max(shown or visible, key=quality.__getitem__)


def _listed(titles: list[str]) -> str:
    return in_words(list(map(quote, titles)))


def _values(sheet: Any, size: int) -> tuple[list[list[Any]], list[_Place]]:
    """The rows without their empty ends, and the cells that are written but hold no value."""
    from openpyxl.cell.read_only import EMPTY_CELL  # type: ignore[import-untyped]

    rows, valueless, count = [], [], 0
    for number, row in enumerate(sheet.rows):
        count += len(row) + 1  # gaps are filled in, though they take no room in the file
        check_expansion(count * BYTES_PER_CELL, size)
        values = [cell.value for cell in row]
        if None in values:
            # A formula that gave empty text was saved with the type of text.
            valueless += [
                (number, at)
                for at, cell in enumerate(row)
                if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
            ]
        while values and values[-1] is None:
            values.pop()
        rows.append(values)
    while rows and not rows[-1]:
        rows.pop()
    return rows, valueless


def _first_formula(data: bytes, title: str, places: set[_Place]) -> _Place | None:
    if not places:
        return None
    with _sheets(data, formulas=True) as sheets:
        for number, row in enumerate(islice(sheets[title].rows, max(places)[0] + 1)):
            for at, cell in enumerate(row):
                if cell.data_type == "f" and (number, at) in places:
                    return number, at
    return None
