"""Turns what users pass as a column into a checked array, naming the row and column at fault."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas as as_pandas
from idtprob.core.names import as_read, did_you_mean
from idtprob.core.precision import settled


def as_series(values: Any, role: str) -> pd.Series:
    """One column, named after its role unless it has a name of its own."""
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        return values if isinstance(values.name, str) else values.rename(role)
    if isinstance(values, str):
        raise InputError(
            f"{role} must hold one value per row, not the text {values!r}. "
            "To name columns of a table, use DecisionLog.from_frame."
        )
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    listed = pd.api.types.is_list_like(values) and not isinstance(values, Mapping | Set)
    if not listed or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{role} must be one-dimensional, with one value per row.")
    column = pd.Series(values if hasattr(values, "dtype") else list(values), name=role, copy=False)
    if column.dtype == object:
        column = column.map(lambda cell: as_pandas(cell) if hasattr(cell, "detach") else cell)
        if column.map(pd.api.types.is_list_like).any():
            raise InputError(f"{role} must be one-dimensional, with one value per row.")
        column = column.map(lambda cell: cell.item() if hasattr(cell, "item") else cell)
    return as_pandas(column)


def as_frame(values: Any, role: str) -> pd.DataFrame:
    """Several columns with distinct text names; unnamed ones become x0, x1 and so on."""
    values = as_pandas(values)
    try:
        frame = as_pandas(pd.DataFrame(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"{role} must be a table with one row per decision: {error}") from None
    names = [f"x{name}" if isinstance(name, int) else str(name) for name in frame.columns]
    frame = frame.set_axis(names, axis="columns")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Column {repeated!r} appears twice in {role}. Keep one, or rename it.")
    return frame


def unknown_column(name: str, known: Iterable[Any]) -> InputError:
    """The error for a column that does not exist, with the nearest name."""
    names = [str(label) for label in known]
    hint = did_you_mean(str(name), names)
    return InputError(f"There is no column {name!r}.{hint} The columns are: {', '.join(names)}.")


def require_column(frame: pd.DataFrame, name: Any) -> None:
    """Raise unless ``name`` is the name of exactly one column."""
    if not pd.api.types.is_hashable(name):
        raise InputError(f"Give the name of a column, not a {type(name).__name__} of values.")
    if name not in frame.columns:
        raise unknown_column(name, frame.columns)
    if frame[name].ndim > 1:
        raise InputError(f"Column {name!r} appears twice in the table. Keep one, or rename it.")


def complete_column(frame: pd.DataFrame, name: str, needed_by: str) -> pd.Series:
    """The column of this name, which must have a value in every row."""
    require_column(frame, name)
    reject(frame[name], missing(frame[name]), f"the value is missing, and {needed_by} it.")
    return frame[name]


def reject(column: pd.Series, bad: Booleans, problem: str) -> None:
    """Raise for the first bad cell, if any. ``{value}`` in ``problem`` stands for its content."""
    if not bad.any():
        return
    first, others = int(bad.argmax()), int(bad.sum()) - 1
    value = column.iloc[first]
    shown = repr(value) if isinstance(value, str) else str(value)
    more = f" {others:,} more like it follow." if others > 1 else " One more follows." * others
    where = f"Row {column.index[first]}, column {column.name!r}"
    raise InputError(f"{where}: {problem.replace('{value}', shown)}{more}")


def missing(column: pd.Series, spellings: Collection[str] = ("",)) -> Booleans:
    """Which cells are empty, or hold one of ``spellings`` in any letter case and spacing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.isna().to_numpy()
    codes, distinct = pd.factorize(column)
    blank = [isinstance(value, str) and value.strip().lower() in spellings for value in distinct]
    return np.array([*blank, True])[codes]


def numbers(column: pd.Series) -> Floats:
    """A column of finite numbers."""
    if pd.api.types.is_complex_dtype(column):
        reject(column, np.ones(len(column), dtype=bool), "{value} is not a real number.")
    if not pd.api.types.is_numeric_dtype(column):
        parsed = pd.to_numeric(column.astype(object), errors="coerce")
        reject(column, parsed.isna().to_numpy(), "{value} is not a number. Correct it.")
        column = parsed
    values = column.to_numpy(dtype=np.float64, copy=True, na_value=np.nan)
    reject(column, ~np.isfinite(values), "{value} is not a finite number. Correct it.")
    return values


def probabilities(column: pd.Series) -> Floats:
    """A column of numbers in [0, 1], in which those that differ only by rounding are equal."""
    values = settled(numbers(column))
    reject(
        column,
        (values < 0) | (values > 1),
        "{value} is not a probability between 0 and 1. Divide percentages by 100; "
        "if this is a score, give it as a feature, with the outcome.",
    )
    return values


def counts(column: pd.Series, remedy: str) -> Floats:
    """A column of whole numbers that are at least zero."""
    values = numbers(column)
    wrong = (values < 0) | (values != np.round(values)) | (values > 2**53)
    reject(column, wrong, f"{{value}} is not a count. {remedy}")
    return values


def identifiers(column: pd.Series) -> pd.Categorical:
    """Names of cases or people, as text, in their natural order."""
    codes, distinct = pd.factorize(column)
    names = pd.Index([spelled(value) for value in distinct], dtype=object)
    ordered = names.unique().sort_values()
    as_numbers = pd.to_numeric(ordered, errors="coerce")
    if not as_numbers.isna().any():
        ordered = ordered[np.argsort(as_numbers, kind="stable")]
    return pd.Categorical.from_codes(ordered.get_indexer(names)[codes], categories=ordered)


def spelled(value: Any) -> str:
    """A name as text, the same however its accents and spaces are encoded."""
    # One missing cell makes pandas hold whole numbers as floats.
    whole = isinstance(value, float) and value.is_integer()
    return as_read(str(int(value) if whole else value))
