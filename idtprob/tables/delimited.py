"""Split CSV and TSV text into cells.

Arrow is many times faster than ``csv``, so it is the fast path for text whose rows are one line
each and all of one length. Its result is kept only where the two must agree.
"""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from idtprob.core.errors import InputError
from idtprob.core.files import decoded
from idtprob.tables.cells import HEADER_SEARCH_ROWS, Cells, guess_header, locate_identifiers, quote
from idtprob.tables.numbers import (
    LARGEST_EXACT_INTEGER,
    MISSING_SPELLINGS,
    SAMPLE_ROWS,
    decimal_marks_shown,
)

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 2**20

_DECLARED_SEPARATOR = re.compile(r'"?sep=([,;\t|])"?[,;\t| ]*\n', re.IGNORECASE)
_ENCODING_REMEDY = (
    "Save it as CSV UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16. "
    "A file that is not text needs a name with its format's ending, such as .xlsx or .csv.gz."
)

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ROUND_THOUSANDS = re.compile(r"\.000(?!\d)(?<!\b0\.000)")
# Arrow takes a quotation mark after a space literally, and lets an unclosed one swallow lines.
_MISREAD_QUOTE = r'^ +"|\n'


def read_delimited(
    data: bytes, columns: Sequence[str], text: Sequence[str], encoding: str
) -> Cells:
    """Find the separator and header that yield ``columns``, and read the rows below."""
    content = as_lines(data, encoding)
    separator, head, position = _find_layout(content, columns)
    identifiers = locate_identifiers(head[position] if head else [], columns, text)
    expects_point = separator == ","
    body = _read_regular(content, separator, head, position, identifiers)
    if body is not None:
        return Cells(head[position], body, expects_point)
    rows = list(_split_rows(content, separator))
    _check_row_lengths(rows, position, separator)
    return Cells.from_rows(rows, position, expects_point=expects_point)


def as_lines(data: bytes, encoding: str) -> str:
    """The text, with every line ending as a line feed."""
    content = decoded(data, encoding, "Row", _ENCODING_REMEDY)
    if "\0" in content:
        row = content.count("\n", 0, content.index("\0")) + 1
        raise InputError(
            f"Row {row} has a NUL character, so the file is damaged or is not {encoding} text. "
            + _ENCODING_REMEDY
        )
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


def _read_regular(
    content: str, separator: str, head: list[list[str]], position: int, identifiers: set[int]
) -> pd.DataFrame | None:
    """Read the rows below the header as ``Cells.body``; None if the file is not regular.

    ``head`` holds the first rows, already split, with the header at ``position``. The columns
    whose positions are in ``identifiers`` stay text.
    """
    width = len(head[position])
    sample = [row for row in head[position + 1 :] if len(row) == width]
    if not sample or any("\n" in cell for row in head[: position + 1] for cell in row):
        return None
    samples = [{cell.strip() for cell in column} for column in zip(*sample, strict=True)]
    plain = {at for at in range(width) if _all_plain_numbers(samples[at])} - identifiers
    content += "\n" * (not content.endswith("\n"))
    parse = partial(_parsed, content.encode(), separator, position + 1, width)
    try:
        table = parse(plain, MISSING_SPELLINGS)
        gaps = {at for at in plain if table[at].null_count}
        if gaps and gaps >= plain - {0}:  # a row of nothing but NA must not pass for an empty one
            table = parse(plain, [""])
        certain = {at for at in plain if _beyond_doubt(table[at], samples[at], content)}
        if certain != plain:
            table = parse(certain, [""])
            certain = {at for at in certain if not pa.types.is_string(table[at].type)}
    except ValueError:
        return None

    quoted, columns = '"' in content, dict(enumerate(table.columns))
    for at in columns.keys() - certain:
        if quoted and pc.any(pc.match_substring_regex(columns[at], _MISREAD_QUOTE)).as_py():
            return None
        columns[at] = pc.utf8_trim_whitespace(columns[at])
    body = pd.DataFrame({at: column.to_pandas() for at, column in columns.items()}, copy=False)
    body.index += position + 2
    return body


def _parsed(
    data: bytes, separator: str, skip: int, width: int, as_numbers: set[int], missing: Iterable[str]
) -> pa.Table:
    """Raises ValueError unless each line after ``skip`` is empty or has ``width`` cells."""
    return pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(skip_rows=skip, column_names=[*map(str, range(width))]),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={str(at): pa.large_string() for at in set(range(width)) - as_numbers},
            null_values=list(missing),
            check_utf8=False,
        ),
    )


def _all_plain_numbers(cells: set[str]) -> bool:
    present = cells - MISSING_SPELLINGS
    return bool(present) and all(map(_PLAIN_NUMBER.fullmatch, present))


def _beyond_doubt(parsed: pa.ChunkedArray, sample: set[str], content: str) -> bool:
    """Whether Arrow read plain numbers, and the point in none can be a thousands separator."""
    if pa.types.is_integer(parsed.type):
        hexadecimal = any(x in content and f"0{x}" in content for x in "xX")
        ends = pc.min_max(parsed).as_py().values()
        return not hexadecimal and max(map(abs, ends)) < LARGEST_EXACT_INTEGER
    if not pa.types.is_floating(parsed.type):
        return False
    values = np.abs(parsed.drop_null().to_numpy())
    if not values.max() < LARGEST_EXACT_INTEGER:
        return False
    if "." in decimal_marks_shown(sample):
        return True
    fractional = values[values > np.floor(values)]
    if fractional.size:
        return bool(fractional.min() < 1)
    return not _ROUND_THOUSANDS.search(content)
