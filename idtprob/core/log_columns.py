"""Brings the columns that are given for a log onto one index, under names of their own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.errors import InputError
from idtprob.core.labels import respelled
from idtprob.core.notices import Notice
from idtprob.core.times import TimeScales

if TYPE_CHECKING:
    from idtprob.core.log import DecisionLog


def aligned(given: dict[str, Any]) -> dict[str, Any]:
    """Each part as a Series or DataFrame, all on one index."""
    readers = {"features": checked.as_frame, "columns": checked.as_frame, "group": _group_table}
    parts = {role: readers.get(role, checked.as_series)(own, role) for role, own in given.items()}
    for role, part in parts.items():
        if len(part) != len(parts["decision"]):
            raise InputError(
                f"There are {len(parts['decision']):,} decisions, but {role} has "
                f"{len(part):,} rows. Give one row per decision."
            )
    indexed = [role for role in given if isinstance(given[role], pd.Series | pd.DataFrame)]
    index = parts[indexed[0] if indexed else "decision"].index
    for role in indexed:
        if not parts[role].index.equals(index):
            raise InputError(
                f"{role} and {indexed[0]} have different indexes, so their rows may not match. "
                "Align them, or pass plain arrays to match rows by position."
            )
    split = {}
    for role, part in parts.items():
        part = part.set_axis(index)
        if role == "group":
            for at, (_, column) in enumerate(part.items()):
                split[f"group {at + 1}" if at else "group"] = column
        else:
            split[role] = part
    return _named_apart(split)


def _group_table(values: Any, role: str) -> pd.DataFrame:
    values = checked.as_pandas(values)
    several = getattr(values, "ndim", 1) == 2 and values.shape[1] != 1
    if not several and not isinstance(values, Mapping):
        return checked.as_series(values, role).to_frame()
    table = checked.as_frame(values, role)
    if not table.shape[1]:
        raise InputError("group has no columns. Give at least one.")
    return table


def group_names(group: Any) -> list[Any]:
    """The columns that ``from_frame`` is given for the group: none, one or several."""
    if not isinstance(group, list | tuple | pd.Index):
        return [] if group is None else [group]
    if not len(group):
        raise InputError("group names no column. Name at least one, or leave it out.")
    return list(group)


def group_roles(roles: Iterable[str]) -> list[str]:
    """The first of the group's columns has the role "group", the next "group 2" and so on."""
    return [role for role in roles if role.partition(" ")[0] == "group"]


def _named_apart(parts: dict[str, Any]) -> dict[str, Any]:
    """No part hides another. A Series such as ``frame.age > 60`` inherits its source's name."""
    taken = {
        name: table[name]
        for table in parts.values()
        if table.ndim == 2
        for name in table.columns.unique()
    }
    for role, part in parts.items():
        if part.ndim == 1:
            name = part.name
            while name in taken and (taken[name] is None or not part.equals(taken[name])):
                name = role if name == part.name != role else f"{name}_"
            parts[role], taken[name] = part.rename(name), None
    return parts


def groups(
    parts: Mapping[str, Any], notes: list[Notice]
) -> tuple[pd.Categorical | None, pd.DataFrame | None]:
    """Each row's group and, if several columns name it, each group's value in each of them."""
    each = {role: _spelled_alike(parts[role], notes) for role in group_roles(parts)}
    if len(each) < 2:
        return each.get("group"), None
    table = pd.DataFrame(each)
    codes = table.groupby(list(each), observed=True).ngroup().to_numpy()
    values = table.iloc[np.unique(codes, return_index=True)[1]]
    labels = [", ".join(map(_quoted, row)) for row in values.itertuples(index=False)]
    values = values.set_axis(pd.Index(labels, dtype=object))
    return pd.Categorical.from_codes(codes, values.index), values


def _spelled_alike(column: pd.Series, notes: list[Notice]) -> pd.Categorical:
    names = pd.Series(checked.identifiers(column).astype(object), name=column.name)
    return checked.identifiers(respelled(names, notes))


def _quoted(value: str) -> str:
    """As in CSV, so that no two combinations share a label."""
    return '"{}"'.format(value.replace('"', '""')) if {",", '"'} & set(value) else value


def of_each_row(values: pd.Series, group: Any) -> pd.Categorical:
    """One of the group's columns, from its value in each group."""
    return values.loc[group.categories].array.take(group.codes).remove_unused_categories()


def check_cases(log: DecisionLog) -> None:
    """Raise unless the rows of each case agree on all that describes the case."""
    if log.case is None:
        return
    table = log.to_frame()
    roles = ("risk", "outcome", *group_roles(log._names), "sampling_weight")
    shared = [log._names[role] for role in roles if role in log._names]
    if log.risk is None and log.features is not None:
        shared += list(log.features.columns)
    for name in shared:
        column = table[name]
        codes = pd.Series(pd.factorize(column)[0]).where(column.notna().to_numpy())
        first = codes.groupby(log.case.codes).transform("first")
        checked.reject(
            column,
            (codes.notna() & (codes != first)).to_numpy(),
            f"{{value}} differs from an earlier row with the same {log._names['case']!r}. "
            "The rows of one case must agree on it; correct the value or the case.",
        )


def time_scales(parts: Mapping[str, Any]) -> TimeScales:
    """The order comes last, since it is already read, and new rows are spelled as it was given."""
    order = parts["order"].to_frame() if "order" in parts else None
    return TimeScales(parts.get("features"), parts.get("columns"), order)


def checked_features(
    parts: Mapping[str, Any], times: TimeScales, notes: list[Notice]
) -> pd.DataFrame | None:
    if (features := parts.get("features")) is None:
        return None
    if not features.shape[1]:
        raise InputError("features has no columns. Give at least one.")
    features = times.typed(features, features.columns).infer_objects().copy()
    for name in features.select_dtypes("floating").columns:
        checked.numbers(features[name])
    for name in features.columns:
        features[name] = respelled(features[name], notes)
    return features
