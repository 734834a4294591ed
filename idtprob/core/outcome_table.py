"""Reads a table that gives each row's probability of each of several outcomes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError

_SUM_TOLERANCE = 0.02  # lets probabilities be rounded to two decimals


def outcome_table(probabilities: Any) -> pd.DataFrame:
    try:
        table = checked.as_pandas(pd.DataFrame(checked.as_pandas(probabilities)))
    except (TypeError, ValueError):
        table = pd.DataFrame()
    if table.shape[1] < 2 or table.columns.has_duplicates:
        raise InputError(
            "probabilities must be a table with one column for each outcome, and at least two. "
            "For a risk q, give the columns 1 - q and q."
        )
    return table


def rescaled(table: pd.DataFrame) -> Floats:
    """Its values, checked, with each row summing to exactly 1."""
    values = np.column_stack([checked.probabilities(table[name]) for name in table.columns])
    total = values.sum(axis=1)
    checked.reject(
        pd.Series(total.round(6), index=table.index, name="probabilities"),
        np.abs(total - 1) > _SUM_TOLERANCE,
        "they sum to {value}, not 1. Give a column for every outcome.",
    )
    return values / total[:, None]
