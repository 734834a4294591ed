"""The cells into which every file format is read, and the search for their header and columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

from idtprob.core.errors import InputError
from idtprob.core.listing import split_names
from idtprob.core.names import did_you_mean, folded, in_words
from idtprob.tables.unpacking import BYTES_PER_CELL, check_expansion

HEADER_SEARCH_ROWS = 100
MAX_LISTED_COLUMNS = 30
STORED = "\ufdd0"
"""Goes before a number that was stored among text, and so has no decimal mark."""


class ColumnList(str):
    """Names with commas between them, as a flag takes. Only the header can tell them apart."""


class Numerals(str):
    """The name of a text column whose numbers are read later, and so keep the mark ``STORED``."""


class OtherColumns(str):
    """Stands for every named column of the header, ``apart_from`` some."""

    apart_from: Sequence[str]

    def __new__(cls, apart_from: Sequence[str]) -> OtherColumns:
        others = super().__new__(cls)
        others.apart_from = apart_from
        return others


class UnknownColumn(InputError):
    """The header lacks a column that was asked for."""


@dataclass(frozen=True)
class Cells:
    """A header and the rows below it.

    ``body`` has a column per header cell, labelled by position, and is indexed by row number. A
    column either holds numbers about which there is no doubt, or strings without surrounding
    spaces, where an empty cell is ``""``. ``expects_point`` says that the format itself suggests
    that the decimal mark is a point, and ``typed`` that its numbers were not written with any.
    ``labels`` has the value labels of columns of codes.
    """

    header: Sequence[str]
    body: pd.DataFrame
    expects_point: bool
    typed: bool = False
    labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)
    sheet: str | None = None

    @classmethod
    def from_rows(
        cls, rows: Sequence[Sequence[str]], header_position: int, *, expects_point: bool
    ) -> Cells:
        """Take the rows of a whole file, padding short ones with empty cells."""
        check_padding(rows[header_position:])
        columns = zip_longest(*rows[header_position:], fillvalue="")
        grid = pd.DataFrame(
            {at: pd.Series(column, dtype=str).str.strip() for at, column in enumerate(columns)}
        )
        grid.index += header_position + 1
        return cls(grid.iloc[0].tolist(), grid.iloc[1:], expects_point)


def check_padding(rows: Sequence[Sequence[object]]) -> None:
    """One far-flung cell makes every row as wide as its own, which may not fit in memory."""
    lengths = list(map(len, rows))
    check_expansion((max(lengths) * len(rows) - sum(lengths)) * BYTES_PER_CELL)


@contextmanager
def naming_sheet(title: str | None) -> Iterator[None]:
    """Errors say which sheet they are about, if there is one."""
    try:
        yield
    except InputError as error:
        if title is None:
            raise
        raise type(error)(f"Sheet {quote(title)}: {error}") from error.__cause__


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is integer or floating point."""
    return column.dtype.kind in "iuf"


def is_blank(column: pd.Series) -> pd.Series:
    """Mark the empty cells in a column of ``Cells.body``."""
    return column.isna() if holds_numbers(column) else column == ""


class HeaderGuess(NamedTuple):
    """The row most like the header. Of two guesses, the greater ``quality`` is the better."""

    quality: tuple[int, int]
    position: int


def quote(cell: str) -> str:
    """Show a cell in a message: shortened, and with control characters escaped."""
    cell = cell.removeprefix(STORED)
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def guess_header(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> HeaderGuess:
    """Pick the first row that names most of ``columns``; if none names any, the first widest."""
    columns = [name for name in columns if not isinstance(name, OtherColumns)]
    best = HeaderGuess((0, 0), 0)
    for position, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = [folded(cell) for cell in row if cell.strip()]
        offered = map(folded, _header_names(row) if names else ())
        matches = len(set(map(folded, column_names(columns, row))).intersection(offered))
        # Width only tells a header from a one-cell title, which may be a column's name too.
        width = len(names) + (len(names) > 1 and not row[0].strip())  # a saved index has no name
        quality = (matches, min(len(names), 2) if matches else width)
        if quality > best.quality:
            best = HeaderGuess(quality, position)
    return best


def column_names(columns: Iterable[str], header: Sequence[str]) -> list[str]:
    """The requested names, with each ``ColumnList`` and ``OtherColumns`` replaced by its own."""
    found = []
    for entry in columns:
        if isinstance(entry, OtherColumns):
            taken = {"", *map(folded, entry.apart_from)}
            found += [cell.strip() for cell in header if folded(cell) not in taken]
        else:
            found += split_names([entry], header) if isinstance(entry, ColumnList) else [entry]
    return found


def locate_identifiers(
    header: Sequence[str], columns: Sequence[str], text: Sequence[str]
) -> set[int]:
    """The positions of the ``text`` columns, once all ``columns`` are known to be there."""
    requested = locate_columns(header, columns)
    return {requested[name] for name in column_names(text, header)}


def locate_columns(header: Sequence[str], columns: Sequence[str]) -> dict[str, int]:
    """Give the position in ``header`` of each requested name."""
    names = _header_names(header)
    if not "".join(header).strip():
        raise InputError(
            f"The file is empty, or its first {HEADER_SEARCH_ROWS} rows are. "
            "It needs a header row with the data below it."
        )
    positions = {}
    for wanted in column_names(columns, header):
        found = [at for at, name in enumerate(names) if name == wanted.strip()]
        found = found or [at for at, name in enumerate(names) if folded(name) == folded(wanted)]
        if not found or not wanted.strip():
            raise UnknownColumn(
                _describe_missing(
                    wanted, [own for at, own in enumerate(names) if header[at].strip() or not at]
                )
            )
        if len(found) > 1:
            places = " and ".join(f"column {at + 1} ({quote(names[at])})" for at in found[:2])
            raise InputError(
                f"The header has {quote(wanted)} more than once: {places}. Rename or delete one."
            )
        positions[wanted] = found[0]
    return positions


def name_columns(header: Sequence[str], requested: dict[str, int]) -> dict[str, int]:
    """Give every column a distinct name, in the file's order, requested ones as they were typed."""
    positions = dict(requested)
    for at, name in enumerate(_header_names(header)):
        if at in requested.values():
            continue
        while name in positions:
            name += f" (column {at + 1})"
        positions[name] = at
    return dict(sorted(positions.items(), key=lambda item: item[1]))


def _header_names(header: Sequence[str]) -> list[str]:
    """A column without a name, such as a saved index, goes by its place."""
    return [cell.strip() or f"column {at}" for at, cell in enumerate(header, 1)]


def _describe_missing(wanted: str, names: list[str]) -> str:
    listed = in_words(list(map(quote, names)), MAX_LISTED_COLUMNS)
    other = " Use one of these, or add a header row if the file has none."
    remedy = did_you_mean(wanted, names) or other
    return f"There is no column {quote(wanted)}. The columns are {listed}.{remedy}"
