"""Reads a column of two labels as yes and no."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core.arrays import Booleans
from idtprob.core.columns import reject
from idtprob.core.errors import InputError

_YES = frozenset({"1", "true", "t", "yes", "y"})
_NO = frozenset({"0", "false", "f", "no", "n"})
NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})


def read_labels(columns: Sequence[pd.Series], positive: Any) -> tuple[list[Booleans], list[str]]:
    """Which cells of each column mean 1, and notes on any reading that the user should confirm.

    ``positive`` is a label, several labels, or a mapping from column name to label. A column that
    holds none of them must use 0/1, true/false or yes/no.
    """
    coded = [_Coded(column) for column in columns]
    if isinstance(positive, Mapping):
        for name in positive.keys() - {column.name for column in columns}:
            raise InputError(f"A positive label is given for {name!r}, which holds no labels.")
        given = [_listed(positive.get(column.name)) for column in columns]
    else:
        given = [_listed(positive)] * len(columns)

    notes: list[str] = []
    for label in {label for labels in given for label in labels}:
        readers = [each for each, labels in zip(coded, given, strict=True) if label in labels]
        if any(_key(label) in each.keys or len(each.keys) == 1 for each in readers):
            continue
        held = "; ".join(f"column {each.column.name!r} holds {each.shown}" for each in readers)
        raise InputError(f"The positive label {label!r} never occurs: {held}. Name one of those.")
    return [each.read(labels, notes) for each, labels in zip(coded, given, strict=True)], notes


def _listed(positive: Any) -> list[Any]:
    if positive is None:
        return []
    return list(positive) if pd.api.types.is_list_like(positive) else [positive]


def _key(label: Any) -> str:
    """One spelling for labels that mean the same: 1, 1.0, "TRUE" and " Yes" are all "1"."""
    text = str(label).strip().casefold()
    with suppress(ValueError):
        text = f"{float(text):.15g}"
    return "1" if text in _YES else "0" if text in _NO or text == "-0" else text


class _Coded:
    """A column with at most two distinct labels."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        if column.dtype == bool:  # saves hashing every row of a very long log
            self.codes, distinct = column.to_numpy().view(np.int8), [False, True]
        else:
            self.codes, distinct = pd.factorize(column)
        self.key_of_code = np.array([_key(label) for label in distinct], dtype=object)
        spelling = dict(zip(self.key_of_code, distinct, strict=True))
        self.keys = list(spelling)
        if len(self.keys) > 2:
            frequency = pd.Series(np.bincount(self.codes)).groupby(self.key_of_code).sum()
            commonest = list(frequency.nlargest(2).index)
            self.keys = ["0", "1"] if {"0", "1"} <= set(self.keys) else commonest
        self.shown = " and ".join(repr(str(spelling[key])) for key in self.keys)
        if len(spelling) > 2:
            third = ~np.isin(self.key_of_code, self.keys)[self.codes]
            beside = (
                f"beside {self.shown}. The column must hold just two; correct or remove the row."
            )
            reject(column, third, "{value} is a third label " + beside)

    def read(self, positive: list[Any], notes: list[str]) -> Booleans:
        name = self.column.name
        named = {_key(label) for label in positive} & set(self.keys)
        if len(named) == 2:
            raise InputError(
                f"Both labels of column {name!r} ({self.shown}) are named as positive. "
                "Say which belongs to which column: --positive COLUMN=LABEL, or a dict in Python."
            )
        if not named and set(self.keys) <= {"0", "1"}:
            named = {"1"}
        elif not named and positive and len(self.keys) == 1:
            notes.append(f"Column {name!r} holds only {self.shown}, which was read as 0 (no).")
        elif not named:
            raise InputError(
                f"Column {name!r} holds {self.shown}, so it is not clear which means 1 (yes). "
                "Name it with --positive LABEL, or positive= in Python."
            )
        return np.array([key in named for key in self.key_of_code], dtype=bool)[self.codes]
