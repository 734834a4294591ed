"""Puts a log's rows in the order of deciding, by numbers or dates, within each sequence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import times
from idtprob.core.arrays import Integers
from idtprob.core.errors import InputError

NOT_EVERY_ROW = (
    "A sequence needs every decision, each in a row of its own, so it cannot go with counts as "
    "weights or with sampled rows. Give the full log, without --weight, --sampling-weight or "
    "--prevalence."
)
_OWNERS = ("decider", "sequence")
_KINDS = {"M": "dates", "m": "durations or times of day"}


def sequence_codes(decider: pd.Categorical | None, named: pd.Categorical | None, rows: int) -> Any:
    """Each row's sequence, counted from 0. A memory is one decider's, so none spans two."""
    codes = np.zeros(rows, dtype=np.intp)
    for levels in (own for own in (decider, named) if own is not None):
        codes = codes * len(levels.categories) + levels.codes
    return codes if decider is None or named is None else np.unique(codes, return_inverse=True)[1]


def in_order(parts: Mapping[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A log's columns sorted by sequence and then by order, and the spellings that fit that."""
    column = parts["order"]
    roles = (checked.identifiers(parts[own]) if own in parts else None for own in _OWNERS)
    sequence = sequence_codes(next(roles), next(roles), len(column))
    readings = _readings(column)
    first, *others = (np.lexsort((own.to_numpy(), sequence)) for own in readings.values())
    if any(not np.array_equal(first, other) for other in others):
        raise times.ambiguous(column)
    read = next(iter(readings.values()))
    refuse_ties(column, read.to_numpy(), sequence, first)
    return {role: own.iloc[first] for role, own in {**parts, "order": read}.items()}, (*readings,)


def read_like(column: pd.Series, earlier: np.ndarray, spellings: Sequence[str]) -> np.ndarray:
    """Further values of an order, on the scale of the ``earlier`` ones that had these spellings."""
    readings = _readings(column)
    fitting = [readings[name] for name in spellings if name in readings]
    # If the log fitted several, it was read by the first, which is safe only for like dates.
    if spellings[1:] and len(fitting) < len(spellings):
        raise times.ambiguous(column)
    values, *others = (own.to_numpy() for own in fitting or readings.values())
    if not fitting and any(not np.array_equal(values, own) for own in others):
        raise times.ambiguous(column)
    held, given = (_KINDS.get(own.dtype.kind, "numbers") for own in (earlier, values))
    if given != held:
        raise InputError(f"Column {column.name!r} must hold {held}, as the log's does.")
    return values


def _readings(column: pd.Series) -> dict[str, pd.Series]:
    """The column as numbers or times, by each spelling that fits every cell."""
    if not times.holds_times(column):
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if numbers.notna().mean() > 0.5:
            checked.numbers(column)
            return {"": numbers}  # not as floats, which would round a count of nanoseconds
    return times.readings(column)


def refuse_ties(column: pd.Series, read: np.ndarray, sequence: Integers, order: Integers) -> None:
    values = read[order]
    tied = (values[1:] == values[:-1]) & (np.diff(sequence[order]) == 0)
    if tied.any():
        first, second = order[tied.argmax() :][:2]
        raise InputError(
            f"Rows {column.index[first]} and {column.index[second]}, column {column.name!r}: both "
            f"have {column.iloc[first]} in one sequence, so their order is unknown. Name the "
            "sequences with --sequence or --decider, or give a finer order."
        )
