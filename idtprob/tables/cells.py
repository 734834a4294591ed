"""The form that every file format is read into before its cells are interpreted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd


@dataclass(frozen=True)
class Cells:
    """A header and the rows below it.

    ``body`` has a column per header cell, labelled by position, and is indexed by row number. A
    column either holds numbers about which there is no doubt, or strings without surrounding
    spaces, where an empty cell is ``""``. ``expects_point`` says that the format itself suggests
    that the decimal mark is a point.
    """

    header: Sequence[str]
    body: pd.DataFrame
    expects_point: bool

    @classmethod
    def from_rows(
        cls, rows: Sequence[Sequence[str]], header_position: int, *, expects_point: bool
    ) -> Cells:
        """Take the rows of a whole file, padding short ones with empty cells."""
        columns = zip_longest(*rows[header_position:], fillvalue="")
        grid = pd.DataFrame(
            {at: pd.Series(column, dtype=str).str.strip() for at, column in enumerate(columns)}
        )
        grid.index += header_position + 1
        return cls(grid.iloc[0].tolist(), grid.iloc[1:], expects_point)


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is integer or floating point."""
    return column.dtype.kind in "iuf"


def is_blank(column: pd.Series) -> pd.Series:
    """Mark the empty cells in a column of ``Cells.body``."""
    return column.isna() if holds_numbers(column) else column == ""
