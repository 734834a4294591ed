"""The one conversion by which the tables and columns of any library come in."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core.precision import decimals

_EXACT = 2**53  # floats hold every whole number up to this


def as_pandas(values: Any) -> Any:
    """The tables and columns of Arrow, Polars and the like as pandas', and tensors as arrays.

    Floats of under 64 bits become the decimals that a CSV export would show. Anything else is
    returned as it is, and nothing is changed in place.
    """
    if not isinstance(values, pd.DataFrame | pd.Series | np.ndarray):
        values = _converted(values)
    if isinstance(values, np.ndarray):
        return decimals(values) if _is_narrow(values.dtype) else values
    if isinstance(values, pd.Series):
        return _plain(values)
    if isinstance(values, pd.DataFrame):
        given = values
        for at, (_, column) in enumerate(given.items()):
            if (plain := _plain(column)) is not column:
                values = given.copy(deep=False) if values is given else values
                values.isetitem(at, plain.array)
    return values


def with_row_labels(values: Any, width: int | None = None) -> Any:
    """As ``as_pandas``, but a first column of text names the rows of a table that has no index.

    If the table's own cells may be text, ``width`` says how many columns they take.
    """
    table = as_pandas(values)
    if (
        isinstance(table, pd.DataFrame)
        and table.shape[1] > 1
        and width in (None, table.shape[1] - 1)
        and table.index.equals(pd.RangeIndex(len(table)))
        and all(isinstance(cell, str) for cell in table.iloc[:, 0])
    ):
        return table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0].astype(object)))
    return table


def _converted(values: Any) -> Any:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        return (values.float() if "bfloat" in str(values.dtype) else values).numpy()
    if type(values).__module__.startswith("pyarrow") and hasattr(values, "to_pandas"):
        return _from_arrow(values)
    if not any(hasattr(values, own) for own in ("to_pandas", "collect", "__arrow_c_stream__")):
        return values
    import narwhals as nw
    import pyarrow as pa

    known = nw.from_native(values, allow_series=True, pass_through=True)
    known = known.collect() if isinstance(known, nw.LazyFrame) else known
    if isinstance(known, nw.Series):
        return _from_arrow(known.to_arrow()).rename(known.name or None)
    if isinstance(known, nw.DataFrame):
        return _from_arrow(known.to_arrow())
    if hasattr(values, "to_pandas"):
        return values.to_pandas()
    return _from_arrow(pa.table(values)) if hasattr(values, "__arrow_c_stream__") else values


def _from_arrow(values: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, pa.Table | pa.RecordBatch):
        values = pa.table(values)
        for at, field in enumerate(values.schema):
            if pa.types.is_nested(
                field.type
            ):  # no use takes lists, and pandas cannot hold them all
                text = [None if cell is None else str(cell) for cell in values[at].to_pylist()]
                values = values.set_column(at, field.name, pa.array(text, pa.large_string()))
    # As floats, long identifiers beside a missing one would merge.
    return values.to_pandas(integer_object_nulls=True)


def _is_narrow(dtype: Any) -> bool:
    return dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8


def _plain(column: pd.Series) -> pd.Series:
    """The column itself, unless its type needs converting."""
    dtype = column.dtype
    if _is_narrow(dtype):
        values = decimals(column.to_numpy(f"f{dtype.itemsize}", na_value=np.nan))
        return pd.Series(values, column.index, name=column.name, copy=False)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "biufU":
        import pyarrow as pa

        return _plain(_from_arrow(pa.array(column)).set_axis(column.index).rename(column.name))
    if isinstance(dtype, pd.CategoricalDtype) and _is_narrow(dtype.categories.dtype):
        return column.cat.rename_categories(decimals(dtype.categories.to_numpy()))
    if pd.api.types.is_object_dtype(dtype):
        first = next((cell for cell in column.array if cell is not None), None)
        numeric = isinstance(first, Decimal | int) and pd.api.types.infer_dtype(column)
        if numeric == "decimal" or (numeric == "integer" and column.hasnans):
            floats = column.astype("Float64").astype(np.float64)
            return column if (floats.abs() >= _EXACT).any() else floats
    return column
