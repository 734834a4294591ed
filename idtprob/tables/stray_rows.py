"""Refuse rows that are not data: a second header, a note or a total.

They are not dropped, because a wrong guess would lose a decision without anyone knowing.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from idtprob.core.errors import InputError
from idtprob.core.names import folded
from idtprob.tables.cells import holds_numbers, quote
from idtprob.tables.numbers import MISSING_SPELLINGS, parse_number

_TOTAL_WORDS = ("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal")
_TOTAL_LABELS = frozenset(
    spell(word) + colon
    for word in (*_TOTAL_WORDS, "all", "overall")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_CLOSING_LABEL = re.compile(
    rf"({'|'.join(_TOTAL_WORDS)}|average|mean)\s*(:.*|\(.*)?", re.IGNORECASE
)


def refuse_repeated_header(body: pd.DataFrame, header: Sequence[str]) -> None:
    """Refuse a row that repeats the header, as files joined end to end have."""
    named = {at: name for at, name in enumerate(header) if name.strip()}
    if any(holds_numbers(body[at]) for at in named):
        return
    rows = body
    for at, name in named.items():
        # The header of a file joined on may still begin with that file's byte order mark.
        same = [cell for cell in rows[at].unique() if folded(cell.lstrip("\ufeff")) == folded(name)]
        rows = rows[rows[at].isin(same)]
    if len(rows):
        raise InputError(
            f"Row {rows.index[0]} repeats the header, as if two tables had been joined. Delete it."
        )


def refuse_notes(body: pd.DataFrame, blank: pd.DataFrame, names: Mapping[int, str]) -> None:
    """Refuse a row that holds nothing but a phrase, in the first column and unlike the others."""
    first = body.iloc[:, 0]
    if body.shape[1] == 1 or holds_numbers(first):
        return
    alone = blank.to_numpy()[:, 1:].all(axis=1)
    if not alone.any():
        return
    for row, cell in first[alone & ~first.isin({*first[~alone], *MISSING_SPELLINGS})].items():
        if " " in cell and parse_number(cell, ".") is None:
            raise InputError(
                f"Row {row} looks like a note, not data: it has only {quote(cell)}, in column "
                f"{quote(names[first.name])}. Delete the row, or move it above the header."
            )


def refuse_totals(
    body: pd.DataFrame, numbers: Mapping[int, pd.Series], names: Mapping[int, str]
) -> None:
    """Refuse a row that sums up others. ``numbers`` has the columns that read as numbers.

    "Total" can also be a category, such as a kind of operation, so the word alone is not enough
    unless it closes the table.
    """
    for at, column in body.items():
        if holds_numbers(column):
            continue
        closing = column.iloc[-1]
        if _CLOSING_LABEL.fullmatch(closing) and (column == closing).sum() == 1 < len(column):
            raise _totals_error(body.index[-1], f"column {quote(names[at])}: {quote(closing)}")
        labelled = np.flatnonzero(column.isin(_TOTAL_LABELS))
        if labelled.size and any(_sums_up(values, labelled) for values in numbers.values()):
            first = labelled[0]
            raise _totals_error(
                body.index[first], f"column {quote(names[at])}: {quote(column.iloc[first])}"
            )

    last = np.array([len(body) - 1])
    filled = [at for at in body if pd.notna(body[at].iloc[-1]) and body[at].iloc[-1] != ""]
    sums = [at in numbers and _sums_up(numbers[at], last) for at in filled]
    if body.shape[1] > 1 and sums and all(sums):
        raise _totals_error(body.index[-1], f"column {quote(names[filled[0]])} is the sum above it")


def _sums_up(column: pd.Series, candidates: np.ndarray) -> bool:
    """Whether each candidate is the sum of all ordinary rows, or of those since the last one."""
    values = column.to_numpy(float)
    ordinary = np.where(np.isfinite(values), values, 0.0)
    ordinary[candidates] = 0.0
    # With fewer terms a value that merely repeats another would count as a sum.
    if np.count_nonzero(ordinary) < 2 * max(len(candidates) - 1, 1):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        running = np.cumsum(ordinary)
        blocks = np.diff(running[candidates], prepend=0.0)
        claimed = values[candidates]
        return bool((np.isclose(claimed, blocks) | np.isclose(claimed, running[-1])).all())


def _totals_error(row: int, evidence: str) -> InputError:
    return InputError(
        f"Row {row} looks like a totals row ({evidence}) and would be counted as data. "
        "Delete it, along with any other totals."
    )
