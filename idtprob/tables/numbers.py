"""Read a column of strings as numbers, whichever way they are written, without guessing."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from idtprob.tables.cells import STORED, holds_numbers, quote

MISSING_SPELLINGS = frozenset(
    spell(word)
    for word in ("", "NA", "N/A", "n.a.", "NaN", "null", "None", "#N/A", "<NA>")
    for spell in (str, str.lower, str.upper, str.title)
)
# With at least this share of numbers, the words in a column are slips rather than categories.
NEARLY_ALL = 0.8
# A scale of categories has no more values, so one word beside more numbers marks a missing one.
MOST_CODES = 12
LARGEST_EXACT_INTEGER = 2**53
SAMPLE_ROWS = 200

_GROUPING = " \u00a0\u202f\u2009'\u2019"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[-+−]?)(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)"
        rf"(?:[{mark}](?P<fraction>\d*))?"
        r"(?:(?P<exponent>[eE][-+]?\d+)|(?P<percent>[ \u00a0\u202f]?%))?",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)


class Reading(NamedTuple):
    """A column as numbers, NaN where a cell is not one, and why it cannot be used as it is.

    ``problem`` is None if it can. Otherwise it is the row at fault and a sentence about it, and
    ``meant_as_numbers`` tells a damaged column of numbers from a column of text.
    """

    values: pd.Series
    problem: tuple[int, str] | None = None
    meant_as_numbers: bool = True


def parse_number(cell: str, mark: str) -> float | None:
    """Read one cell with the given decimal mark; None if it is not a number written that way."""
    if cell.startswith(STORED):
        cell, mark = cell.removeprefix(STORED), "."
    match = _NUMBER[mark].fullmatch(cell)
    if match is None:
        return float(cell) if _INFINITY.fullmatch(cell) else None
    sign, whole, fraction, exponent, percent = match.groups("")
    if not whole.isdigit():
        whole = "".join(filter(str.isdigit, whole))
    # Shifting the exponent makes 12.3% the very same float as 0.123, which dividing does not.
    value = float(f"{whole}.{fraction}{'e-2' if percent else exponent}")
    return -value if sign in ("-", "−") else value


def decimal_marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in only one way, such as 0,25."""
    shown: set[str] = set()
    for cell in cells:
        marks = [mark for mark in _NUMBER if parse_number(cell, mark) is not None]
        if len(marks) == 1 and marks[0] in cell:
            shown.update(marks)
    return shown


def plainly_text(column: pd.Series) -> bool:
    """Whether a long column is mostly words, judged from a sample to spare reading every name."""
    if len(column) <= SAMPLE_ROWS or holds_numbers(column):
        return False
    # A strided slice of Arrow's strings would copy them all.
    sample = [column.iat[at] for at in range(0, len(column), len(column) // SAMPLE_ROWS)]
    words = [
        cell
        for cell in sample
        if cell not in MISSING_SPELLINGS and all(parse_number(cell, m) is None for m in _NUMBER)
    ]
    return len(words) > len(sample) / 2 and len(set(words)) > 1


def read_numbers(column: pd.Series, file_mark: str | None) -> Reading:
    """Read strings as numbers. ``file_mark`` is the decimal mark of the file, where it is known."""
    codes, distinct = pd.factorize(column)
    cells = distinct.to_numpy(dtype=object)
    missing = distinct.isin(MISSING_SPELLINGS)
    point, comma = (np.array([parse_number(c, mark) for c in cells], float) for mark in ".,")
    by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
    only_point, only_comma = by_point & ~by_comma, by_comma & ~by_point
    numbers = np.where(by_comma & (only_comma.any() | ~by_point), comma, point)

    def reading(at_fault: np.ndarray, complaint: str, meant_as_numbers: bool = True) -> Reading:
        first = np.argmax(at_fault[codes])
        problem = (column.index[first], f"{quote(cells[codes[first]])} {complaint}")
        return Reading(pd.Series(numbers[codes], index=column.index), problem, meant_as_numbers)

    words = ~(missing | by_point | by_comma)
    if words.any():
        word_count, number_count = words[codes].sum(), (by_point | by_comma)[codes].sum()
        nearly_all = number_count >= NEARLY_ALL * (word_count + number_count)
        lone_word = words.sum() == 1 and (by_point | by_comma).sum() > MOST_CODES
        word = cells[words][0]
        typed = shlex.quote(word) if word.isprintable() and len(word) <= 20 else "TEXT"
        remedy = f"Correct it or, if it marks a missing value, add --missing {typed}."
        if re.search(r"\d[.,]\d", word):
            remedy = "Leave only the number, without a ± part, a unit or markup."
        elif not number_count:
            remedy = "The column holds no numbers at all, so check that it is the right one."
        return reading(
            words,
            f"is not a number. {remedy}",
            nearly_all or lone_word or word_count == 1 < number_count,
        )
    if only_point.any() and only_comma.any():
        rare, usual = sorted((only_point, only_comma), key=lambda which: which[codes].sum())
        return reading(
            rare,
            f"and {quote(cells[usual][0])} use different decimal marks. Use one throughout.",
        )
    two_ways = by_point & by_comma & (point != comma)
    if two_ways.any() and not (only_point | only_comma).any():
        mark = "," if any("," in cell for cell in cells[two_ways]) else "."
        if mark != file_mark or _looks_grouped(cells[two_ways], cells[~two_ways & ~missing], mark):
            return reading(
                two_ways,
                "may be a decimal or a number with a thousands separator. Remove the thousands "
                "separators or, if it is a decimal, add a 0 to the end of this one.",
            )
        numbers = comma if mark == "," else point
    percent = np.array([cell.endswith("%") for cell in cells], bool)
    bare = ~percent & (np.abs(numbers) > 1)
    if percent.any() and bare.any():
        return reading(
            bare,
            f"has no % sign, unlike {quote(cells[percent][0])}. Write all as percentages or none.",
        )
    values = pd.Series(numbers[codes], index=column.index)
    return Reading(values, meant_as_numbers=not missing.all())


def _looks_grouped(doubtful: np.ndarray, whole: np.ndarray, mark: str) -> bool:
    """Decimals are either all padded (850.000, 1.200) or none is (850, 1.2); thousands mix."""
    both_marks = any(_OTHER_MARK[mark] in cell for cell in doubtful)
    return both_marks or (whole.size > 0 and any(cell.endswith("0") for cell in doubtful))


def narrow(values: pd.Series) -> pd.Series:
    """Use int64 if every value is whole and float64 if not, however the file spelled them."""
    if values.dtype == np.int64:
        return values
    floats = values.to_numpy(dtype=np.float64, na_value=np.nan)
    whole = ((np.abs(floats) <= LARGEST_EXACT_INTEGER) & (floats == np.trunc(floats))).all()
    return pd.Series(floats.astype(np.int64) if whole else floats, index=values.index)
