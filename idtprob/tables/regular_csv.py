"""The fast path for delimited text whose rows are one line each and all of one length.

pandas is many times faster than ``csv`` but pads short rows in silence, so its result is kept only
if it accounts for every line break and separator in the text.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from idtprob.tables.cells import holds_numbers
from idtprob.tables.numbers import MISSING_SPELLINGS, decimal_marks_shown

BLOCK_CHARACTERS = 2**21
MAX_THREADS = 8

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ROUND_THOUSANDS = re.compile(r"\.000(?!\d)(?<!\b0\.000)")


def read_regular(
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

    def parse(as_numbers: set[int]) -> pd.DataFrame:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
            parts = pool.map(
                lambda block: _parse_block(block, separator, width, as_numbers),
                _blocks(content, skip_lines=position + 1),
            )
            return pd.concat(list(parts), ignore_index=True)

    try:
        body = parse(plain)
        certain = {at for at in plain if _beyond_doubt(body[at], samples[at], content)}
        if certain != plain:
            body = parse(certain)
    except (ValueError, OverflowError):
        return None
    body.index += position + 2
    return body


def _blocks(content: str, skip_lines: int) -> Iterator[str]:
    """Cut the text at line breaks, without its first lines and any empty ones at the end."""
    start, end = 0, len(content)
    for _ in range(skip_lines):
        start = content.index("\n", start) + 1
    while content.endswith("\n", start, end):
        end -= 1
    while start < end:
        cut = content.find("\n", start + BLOCK_CHARACTERS, end)
        cut = end if cut < 0 else cut
        yield content[start:cut]
        start = cut + 1


def _parse_block(block: str, separator: str, width: int, as_numbers: set[int]) -> pd.DataFrame:
    """Parse whole lines, and raise ValueError unless each is empty or has ``width`` cells."""
    # A first row with a word in it keeps a column as text, at a third of the cost of dtype=str.
    primer = separator.join("0" if at in as_numbers else "text" for at in range(width))
    data = f"{primer}\n{block}\n".encode()
    rows = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        header=None,
        keep_default_na=False,
        na_values={at: list(MISSING_SPELLINGS) for at in as_numbers},
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    characters = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(characters == ord("\n"))
    empty_lines = np.count_nonzero(np.diff(line_ends) == 1)
    separators = (len(rows) - empty_lines) * (width - 1)
    for at in set(range(width)) - as_numbers:
        if empty_lines:
            rows[at] = rows[at].fillna("")
        if '"' in block:
            quoted = rows[at][rows[at].str.contains(separator, regex=False)]
            separators += "".join(quoted.to_numpy()).count(separator)
        rows[at] = rows[at].str.strip()
    if len(line_ends) != len(rows) or np.count_nonzero(characters == ord(separator)) != separators:
        raise ValueError("the rows are not regular")
    return rows.iloc[1:]


def _all_plain_numbers(cells: set[str]) -> bool:
    present = cells - MISSING_SPELLINGS
    return bool(present) and all(map(_PLAIN_NUMBER.fullmatch, present))


def _beyond_doubt(parsed: pd.Series, sample: set[str], content: str) -> bool:
    """Whether pandas read numbers, and the point in none of them can be a thousands separator."""
    if not holds_numbers(parsed):
        return False
    if parsed.dtype.kind != "f" or "." in decimal_marks_shown(sample):
        return True
    values = np.abs(parsed.to_numpy())
    fractional = values[values > np.floor(values)]
    if fractional.size:
        return bool(fractional.min() < 1)
    # Whole numbers become floats next to an empty cell, but also next to one such as 2.000.
    return not _ROUND_THOUSANDS.search(content)
