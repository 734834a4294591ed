"""Makes cells of values that each have their own type, as those of Excel and JSON do."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd

from idtprob.tables.cells import STORED, Cells, check_padding


def stored_cells(
    header: Sequence[str], rows: Sequence[Sequence[Any]], first: int, identifiers: Collection[int]
) -> Cells:
    """The rows below a header, from row number ``first``. Columns in ``identifiers`` stay text."""
    check_padding([header, *rows])
    columns = list(zip_longest(header, *rows))
    body = pd.DataFrame({at: _column(own[1:], at in identifiers) for at, own in enumerate(columns)})
    body.index += first
    return Cells([own[0] or "" for own in columns], body, expects_point=True, typed=True)


def _column(values: Sequence[Any], identifier: bool) -> pd.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and not identifier:
        return pd.Series(values, dtype="float64")
    cells = [
        STORED + as_text(value) if isinstance(value, float) else as_text(value) for value in values
    ]
    return pd.Series(cells, dtype=str)


def as_text(value: object) -> str:
    """Write a value as a CSV export would."""
    if value is None:
        return ""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()
