"""Split CSV and TSV text into cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from idtprob.core.errors import InputError
from idtprob.tables.cells import Cells
from idtprob.tables.header import HEADER_SEARCH_ROWS, guess_header, locate_columns, quote
from idtprob.tables.numbers import SAMPLE_ROWS
from idtprob.tables.regular_csv import read_regular

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 2**20

_DECLARED_SEPARATOR = re.compile(r'"?sep=([,;\t|])"?[,;\t| ]*\n', re.IGNORECASE)
_ENCODING_REMEDY = (
    "Save it as CSV UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
)


def read_delimited(
    data: bytes, columns: Sequence[str], text: Sequence[str], encoding: str
) -> Cells:
    """Find the separator and header that yield ``columns``, and read the rows below."""
    content = _decode(data, encoding)
    separator, head, position = _find_layout(content, columns)
    requested = locate_columns(head[position] if head else [], columns)
    identifiers = {requested[name] for name in text}
    expects_point = separator == ","
    body = read_regular(content, separator, head, position, identifiers)
    if body is not None:
        return Cells(head[position], body, expects_point)
    rows = list(_split_rows(content, separator))
    _check_row_lengths(rows, position, separator)
    return Cells.from_rows(rows, position, expects_point=expects_point)


def _decode(data: bytes, encoding: str) -> str:
    try:
        content = data.decode(encoding)
    except LookupError:
        raise InputError(
            f"There is no text encoding {quote(encoding)}. Give --encoding a name such as cp1252."
        ) from None
    except UnicodeError as error:
        row = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Row {row} is not {encoding} text. {_ENCODING_REMEDY}") from None
    if "\0" in content:
        row = content.count("\n", 0, content.index("\0")) + 1
        raise InputError(
            f"Row {row} has a NUL character, so the file is damaged or is not {encoding} text. "
            + _ENCODING_REMEDY
        )
    content = content.removeprefix("\ufeff")
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    return content


def _find_layout(content: str, columns: Sequence[str]) -> tuple[str, list[list[str]], int]:
    """Give the separator, the first rows as it splits them, and the header's place among them."""
    start = content[:SAMPLE_CHARACTERS]
    if not start.strip(SEPARATORS + " \n"):
        return SEPARATORS[0], [], 0
    declared = _DECLARED_SEPARATOR.match(start)
    if declared:
        start = start[declared.end() - 1 :]  # its line break stays, to keep the rows' numbers
    layouts = []
    for separator in declared[1] if declared else SEPARATORS:
        reader = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
        head: list[list[str]] = []
        try:
            head.extend(islice(reader, HEADER_SEARCH_ROWS + SAMPLE_ROWS))
        except csv.Error:
            head.append([])  # reading the whole file reports it, if this is the right separator
        layouts.append((guess_header(head, columns), separator, head))
    guess, separator, head = max(layouts, key=lambda layout: layout[0].quality)
    return separator, head, guess.position


def _split_rows(content: str, separator: str) -> Iterator[list[str]]:
    # An empty line is read as an empty row unless a quotation mark is still open.
    lines = [*io.StringIO(content.rstrip("\n") + "\n"), "\n"]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = first_line = 0
    try:
        for number, row in enumerate(reader, 1):
            if reader.line_num > first_line + 1:
                spanned = lines[first_line : reader.line_num]
                swallowed_rows = all(line.count(separator) == len(row) - 1 > 0 for line in spanned)
                if swallowed_rows or reader.line_num == len(lines):
                    raise _open_quote(number)
            first_line = reader.line_num
            yield row
    except csv.Error:
        raise InputError(
            f"Row {number + 1} has a cell of over {csv.field_size_limit():,} characters. "
            'Look for a quotation mark (") that is never closed, or shorten the cell.'
        ) from None


def _open_quote(row: int) -> InputError:
    return InputError(
        f'Row {row} opens a quotation mark (") and does not close it, so the rows below would '
        "become part of one cell. Close or remove it."
    )


def _check_row_lengths(rows: list[list[str]], position: int, separator: str) -> None:
    """Refuse rows whose cells may have slipped into other columns."""
    header = rows[position]
    named = max(at for at, name in enumerate(header, 1) if name.strip())
    filled = {
        number: row
        for number, row in enumerate(rows[position + 1 :], position + 2)
        if "".join(row).strip()
    }
    lengths = Counter(map(len, filled.values()))
    # An empty cell too many is a trailing separator, unless only some rows have one and it could
    # be the last column's own empty cell, pushed along by a stray separator.
    could_be_pushed = len(lengths) > 1 and any(
        len(row) >= named and not row[named - 1].strip() for row in filled.values()
    )
    usual = max(lengths, key=lambda length: (lengths[length], -length), default=0)
    for number, row in filled.items():
        if len(row) < named:
            raise InputError(
                f"Row {number}, which starts {quote(row[0])}, has {len(row)} of the header's "
                f"{named} cells and stops before column {quote(header[len(row)].strip())}. "
                "Add the missing cells, or delete the row if it is a note or a total."
            )
        if len(row) > len(header) and "".join(row[named:]).strip():
            surplus = True
        else:
            surplus = could_be_pushed and len(row) > max(usual, len(header))
        if surplus:
            raise InputError(
                f"Row {number} has {len(row)} cells but the header has {named}. Put quotation "
                f"marks around any cell that contains {quote(separator)}, or remove the extra ones."
            )
