"""Reads dates, times of day and durations, from text or from their own types."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError

# Up to this many, as the waves of a survey, can each have an effect, and so count as categories.
FEW_TIMES = 20

_DAY, _HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
_EPOCH = pd.Timestamp("1970-01-01")
_YEAR_LAST = r"^\d{1,2}[./-]\d{1,2}[./-]\d{2}"
_MONTHS = "january february march april may june july august september october november december"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]}|t)?" for name in _MONTHS.split())
_WORDED = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?(?=.*\d\d)(?:[\d\W]+(?:st|nd|rd|th)?\W*)?"
    rf"(?:{_MONTH})\W*(?:\d{{4}}|\d+\D+\d|(?<=-)\d\d$)"
)
_DATE = rf"(?i)\d{{4}}[./-](?:0?[1-9]|1[0-2])(?:[./-]\d|$)|\d{{8}}T|{_YEAR_LAST}|{_WORDED}"
_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_AMOUNT = r"\d{1,9}(?:\.\d+)?"
# pandas reads P1M as a minute, PT1.5H wrongly, and Python's "-1 day, 23:00:00" as -47 hours.
_SPANS = (
    r"(?i)^(?=.)(?:(?P<whole_days>[-+]?\d{1,6}) days?,? ?)?(?:(?P<sign>[-+])?(?P<hours>\d{1,7}):"
    r"(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]?\d(?:\.\d+)?))? ?(?P<half>[AP]M)?)?$",
    rf"^(?P<sign>-)?P(?=.*\d)(?:(?P<weeks>{_AMOUNT})W)?(?:(?P<days>{_AMOUNT})D)?(?:T(?:(?P<hours>"
    rf"{_AMOUNT})H)?(?:(?P<minutes>{_AMOUNT})M)?(?:(?P<seconds>{_AMOUNT})S)?)?$",
)
_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_TYPED = {"datetime64": "M", "datetime": "M", "date": "M", "timedelta64": "m", "timedelta": "m"}
_OR_NAMES = "If these are names, declare them with --categorical (the type category in Python)."
_UNREADABLE = (
    "{value} is neither a number nor a date written like the others. Correct it. " + _OR_NAMES
)


def readings(column: pd.Series, spelling: str | None = None) -> dict[str, pd.Series]:
    """The column as dates in UTC or as durations, under each spelling that fits every cell.

    The ``spelling`` of earlier rows is preferred, and ISO 8601 may then stand beside it.
    """
    if kind := _typed(column):
        if kind == "m":
            return {"": pd.to_timedelta(column)}
        return {"": pd.to_datetime(column, utc=True).dt.tz_localize(None)}
    code, distinct = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(distinct.astype(object)).astype(str).str.strip()
    found = {
        name: own.iloc[code].set_axis(column.index).rename(column.name)
        for name, own in _from_text(text, spelling).items()
    }
    best = min(found.values(), key=lambda own: own.isna().sum())
    checked.reject(column, best.isna().to_numpy(), _UNREADABLE)
    found = {name: own for name, own in found.items() if own.notna().all()}
    return {spelling: found[spelling]} if spelling is not None and spelling in found else found


def ambiguous(column: pd.Series) -> InputError:
    return InputError(
        f"Column {column.name!r}: dates such as {column.iloc[0]!r} can be read day first or month "
        "first, or with the year first, which gives different results. Write them as in 2024-03-31."
        f" {_OR_NAMES}"
    )


def holds_times(column: pd.Series) -> bool:
    """Whether most values look like dates or durations. A category's never do."""
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if _typed(column):
        return True
    sample = column.iloc[:: len(column) // 200 + 1].dropna().astype(str).str.strip().astype(object)
    return bool(len(sample)) and (sample.str.match(_DATE) | _spans(sample).notna()).mean() > 0.5


def is_quantity(column: pd.Series) -> bool:
    """Whether these are times, and either of a type for them or too many to be categories."""
    return holds_times(column) and (bool(_typed(column)) or column.nunique() > FEW_TIMES)


def read(column: pd.Series, spelling: str | None = None) -> tuple[pd.Series, str]:
    """The column's only reading, and its spelling."""
    (name, first), *others = readings(column, spelling).items()
    if not all(first.equals(own) for _, own in others):
        raise ambiguous(column)
    # Dates such as 01/01 read alike both ways, and say nothing of later ones.
    return first, "" if others else name


def as_numbers(column: pd.Series) -> pd.Series:
    """Times that are a quantity as numbers, and any other column as it is."""
    return _counted(column) if is_quantity(column) else column


def linear(column: pd.Series) -> Floats:
    """What a linear score weighs: numbers, or times however few they are."""
    return checked.numbers(_counted(column) if holds_times(column) else column)


def _counted(column: pd.Series) -> pd.Series:
    """Dates in days since 1970, and durations in hours."""
    times = read(column)[0]
    return (times - _EPOCH) / _DAY if times.dtype.kind == "M" else times / _HOUR


@dataclass(frozen=True)
class TimeScale:
    """How a log's column becomes numbers: dates in days since ``origin``, the rest in hours."""

    origin: pd.Timestamp | None
    spelling: str = ""
    zoned: bool = False
    has_clock: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> TimeScale:
        times, spelling = read(column)
        if times.dtype.kind == "m":
            return cls(None)
        zoned = bool(column.iloc[:1].astype(str).str.contains(_ZONE).any())
        has_clock = bool((times != times.dt.normalize()).any())
        return cls(times.min().normalize(), spelling, zoned, has_clock)

    @property
    def unit(self) -> str:
        return "hour" if self.origin is None else "day"

    def times(self, column: pd.Series) -> pd.Series:
        """Any rows, read as the log's were."""
        times = None if pd.api.types.is_numeric_dtype(column) else read(column, self.spelling)[0]
        if times is None or (times.dtype.kind == "m") != (self.origin is None):
            held = "durations or times of day" if self.origin is None else "dates"
            problem = f"the log that was fitted held {held}, which {{value}} is not. Convert it."
            checked.reject(column, np.ones(len(column), dtype=bool), problem)
        return times

    def numbers(self, column: pd.Series) -> Floats:
        times = self.times(column)
        return (times / _HOUR if self.origin is None else (times - self.origin) / _DAY).to_numpy()

    def shown(self, number: float) -> str:
        if self.origin is None:
            minutes, seconds = divmod(round(abs(number) * 3600, 3), 60)
            clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
            return "-" * int(number < 0) + clock.removesuffix(".000")
        when = (self.origin + number * _DAY).round("min" if self.has_clock else "D")
        return f"{when:%Y-%m-%d}" + f" {when:%H:%M}" * self.has_clock + " UTC" * self.zoned

    def described(self, column: pd.Series, weight: Floats | None) -> str:
        """The sentence that gives a slope along this column its meaning."""
        values = self.numbers(column)
        mean = float(np.average(values, weights=weight))
        sd = float(np.sqrt(np.average((values - mean) ** 2, weights=weight)))
        since = "" if self.origin is None else f" since {self.shown(0)}"
        return (
            f"Column {column.name!r} counts in {self.unit}s{since}; its mean is "
            f"{self.shown(mean)}, and its standard deviation {float(f'{sd:.3g}'):g} {self.unit}s."
        )


class TimeScales:
    """Those of a whole log's columns, found when first needed, so that all its parts share them."""

    def __init__(self, *tables: pd.DataFrame | None) -> None:
        self._tables = [own for own in tables if own is not None]
        self._found: dict[str, TimeScale | None] = {}
        self._many: dict[str, bool] = {}

    def of(self, name: str) -> TimeScale | None:
        """None unless the column holds dates or durations."""
        if name not in self._found:
            column = self._column(name)
            self._found[name] = TimeScale.of(column) if holds_times(column) else None
        return self._found[name]

    def are_many(self, name: str) -> bool:
        """Whether the column holds too many dates or durations for them to be categories."""
        if name not in self._many:
            column = self._column(name)
            self._many[name] = holds_times(column) and column.nunique() > FEW_TIMES
        return self._many[name]

    def typed(self, table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
        """The table, with text turned to times in those of these columns where the log has many."""
        table = table.copy(deep=False)
        for name in names:
            text = name in table and self.are_many(name) and not _typed(self._column(name))
            if text and (scale := self.of(name)) is not None:
                table[name] = scale.times(checked.complete_column(table, name, "the risk needs"))
        return table

    def _column(self, name: str) -> pd.Series:
        column = next((own[name] for own in self._tables if name in own), pd.Series(dtype=float))
        return column[~checked.missing(column)]


def _typed(column: pd.Series) -> str | None:
    """As in NumPy: M for a type that holds dates, and m for one that holds durations."""
    if column.dtype.kind in "Mm":
        return column.dtype.kind
    return _TYPED.get(pd.api.types.infer_dtype(column)) if column.dtype == object else None


def _from_text(text: pd.Series, spelling: str | None) -> dict[str, pd.Series]:
    """Each reading that is worth trying, with NaT where it fails."""
    if _spans(text.iloc[:: len(text) // 200 + 1]).notna().mean() > 0.5:
        return {"": _spans(text)}
    if text.str.match(_YEAR_LAST).any():
        days = list(map("/".join, itertools.product(["%d/%m", "%m/%d"], ["%Y", "%y"])))
        days += ["%y/%m/%d"] if _may_start_with_the_year(text) else []
        text = text.str.replace(r"^(\d\d?)[.-](\d+)[.-]", r"\1/\2/", regex=True)
        iso = [] if spelling is None else ["ISO8601"]
        return {
            day: _parsed(text, [day, *(f"{day} {clock}" for clock in _CLOCKS), *iso])
            for day in days
        }
    found = [_parsed(text, ["ISO8601"])]
    # pandas would also take a bare word such as "may", and supply this year.
    if found[0].hasnans and text.str.contains(r"\d\D+\d|\d{4}").all():
        found.append(_parsed(text, ["mixed"]))
    return {"": min(found, key=lambda own: own.isna().sum())}


def _may_start_with_the_year(text: pd.Series) -> bool:
    """With hyphens it often does. Otherwise it is suspected only if the last number varies more."""
    parts = text.str.extract(r"^(\d\d)([./-])\d\d[./-](\d\d)\b")
    first, mark, last = (parts[at] for at in range(3))
    return not first.hasnans and ((mark == "-").all() or first.nunique() < last.nunique())


def _parsed(text: pd.Series, formats: list[str]) -> pd.Series:
    times = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]", text.name)
    text = text.mask(text.isin(["now", "today"]))  # pandas reads these under any format
    for own in formats:
        left = times.isna().to_numpy()
        found = pd.to_datetime(text[left], format=own, errors="coerce", utc=True)
        times.iloc[left] = found.dt.as_unit("us").array
    return times.dt.tz_localize(None)


def _spans(text: pd.Series) -> pd.Series:
    """Durations, and times of day as those since midnight."""
    seconds = np.full(len(text), np.nan)
    for pattern in _SPANS:
        left = np.isnan(seconds)
        parts = text[left].astype(object).str.extract(pattern)
        matched = parts.notna().any(axis=1).to_numpy()
        amount = parts.reindex(columns=["whole_days", *_SECONDS]).astype(float).fillna(0)
        if "half" in parts:
            late = parts["half"].isin(["PM", "Pm", "pM", "pm"])
            amount["hours"] = amount["hours"].where(parts["half"].isna(), amount["hours"] % 12)
            amount["hours"] += 12 * late
        total = amount[list(_SECONDS)].to_numpy() @ list(_SECONDS.values())
        total = np.where(parts["sign"] == "-", -total, total) + 86_400 * amount["whole_days"]
        seconds[left] = np.where(matched & (abs(total) < 1e12), total, np.nan)
    return pd.Series((seconds * 1e6).round().astype("timedelta64[us]"), text.index)
