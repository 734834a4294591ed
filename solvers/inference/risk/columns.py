"""Reads each feature column as numbers or as category codes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import times
from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.labels import positions

# A column with more labels is likelier to be an identifier than a feature.
MAX_LEVELS = 500
# With more levels than this, a column needs two cases a level on average.
FEW_LEVELS = 20

_NUMBER_KINDS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal"}


@dataclass(frozen=True)
class Numeric:
    """Dates count in seconds from ``origin``."""

    name: str
    values: Floats
    holds: str = "numbers"
    origin: pd.Timestamp | None = None

    def take(self, rows: Integers) -> Numeric:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Categorical:
    name: str
    values: Integers
    levels: list[str]

    def take(self, rows: Integers) -> Categorical:
        return Categorical(self.name, self.values[rows], self.levels)


Column = Numeric | Categorical


def read_columns(features: pd.DataFrame, cases: float) -> list[Column]:
    """The columns of a table whose rows stand for ``cases`` cases in all."""
    return [_read(str(name), series, cases) for name, series in features.items()]


def read_like(fitted: Sequence[Column], features: pd.DataFrame) -> list[Column]:
    """The same columns of other cases, in the units and codes of the ``fitted`` ones."""
    features = features.rename(columns=str)
    found = [checked.complete_column(features, own.name, "the risk needs") for own in fitted]
    return list(map(_read_like, fitted, found))


def _read_like(fitted: Column, series: pd.Series) -> Column:
    if isinstance(fitted, Categorical):
        codes = positions(series, fitted.levels)
        unseen = "{value} does not occur in the log that was fitted, so its risk is unknown."
        checked.reject(series, codes < 0, unseen)
        return replace(fitted, values=codes)
    plain = series.astype(object).infer_objects()
    if fitted.holds in ("dates", "durations") and times.holds_times(plain):
        plain = times.read(plain)[0]
    column = _read_quantity(fitted.name, plain, fitted.origin)
    if column is None and fitted.holds == "numbers":
        return replace(fitted, values=checked.numbers(series))
    if column is None or column.holds != fitted.holds:
        raise InputError(
            f"Feature {fitted.name!r} held {fitted.holds} in the log that was fitted, but holds "
            f"{'text' if column is None else column.holds} here. Convert it."
        )
    return column


def _read(name: str, series: pd.Series, cases: float) -> Column:
    _refuse_rows(name, series.isna().to_numpy(), "a missing")
    return _read_quantity(name, series) or _read_categories(name, series, cases)


def _read_quantity(
    name: str, series: pd.Series, origin: pd.Timestamp | None = None
) -> Numeric | None:
    kind = pd.api.types.infer_dtype(series)
    if kind in _NUMBER_KINDS:
        values = series.to_numpy(dtype=float)
        _refuse_rows(name, np.isinf(values), "an infinite")
        return Numeric(name, values)
    if kind == "period":
        periods = pd.PeriodIndex(series)
        return Numeric(name, periods.asi8.astype(float), f"periods of {periods.freqstr}")
    if not times.is_quantity(series):
        return None
    found = times.read(series)[0]
    if found.dtype.kind == "m":
        return Numeric(name, found.dt.total_seconds().to_numpy(), "durations")
    origin = found.min() if origin is None else origin
    return Numeric(name, (found - origin).dt.total_seconds().to_numpy(), "dates", origin)


def _read_categories(name: str, series: pd.Series, cases: float) -> Categorical:
    codes, levels = pd.factorize(series)
    limit = int(min(MAX_LEVELS, max(FEW_LEVELS, cases // 2)))
    if len(levels) > limit:
        raise InputError(
            f"Feature {name!r} has {len(levels):,} different labels in {cases:,.0f} cases, too "
            f"many to learn a risk for each (the limit here is {limit}). Leave it out if it is an "
            "identifier, convert it if it holds numbers or dates, or merge its rare labels."
        )
    # Sorted, so that the codes do not depend on the order of the rows.
    labels, recode = np.unique([str(level) for level in levels], return_inverse=True)
    return Categorical(name, recode[codes], labels.tolist())


def _refuse_rows(name: str, bad: np.ndarray, what: str) -> None:
    if bad.any():
        raise InputError(
            f"Feature {name!r} has {what} value at position {int(bad.argmax())}. "
            "Replace the value or drop the row."
        )
