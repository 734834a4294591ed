"""Reads a column of two labels as yes and no, or one of ordered actions as their positions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core.arrays import Booleans, Integers
from idtprob.core.columns import identifiers, missing, reject, spelled
from idtprob.core.errors import InputError
from idtprob.core.names import as_read
from idtprob.core.notices import Notice

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_INITIALS = (frozenset({"t", "true", "f", "false"}), frozenset({"y", "yes", "n", "no"}))
NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,3})?")
_IDLE_ZEROS = re.compile(r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d)[ Tt]00:00:00$")

MOST_LEVELS = 12  # a scale from 0 to 10 fits; each further threshold is a parameter and a fit


def checked_levels(levels: Any) -> tuple[str, ...]:
    """The names of ordered actions, as text."""
    if not pd.api.types.is_list_like(levels, allow_sets=False) or isinstance(levels, Mapping):
        raise InputError(
            f"Give the levels as a list, from the least action up, not {levels!r:.40}."
        )
    names = tuple(spelled(level).strip() for level in levels)
    if not 2 <= len(names) <= MOST_LEVELS:
        raise InputError(
            f"Give 2 to {MOST_LEVELS} levels, not {len(names):,}. Join the neighbouring values of "
            "a finer scale."
        )
    keys = [_level_key(name) for name in names]
    for at, name in enumerate(names):
        if keys[at] in keys[:at] or keys[at] in NO_LABEL:
            fault = "stands for a missing value" if keys[at] in NO_LABEL else "is given twice"
            raise InputError(f"The level {name!r} {fault}. Each action needs a name of its own.")
    return names


def read_levels(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Each cell's position among the levels, whatever its letter case or number format."""
    codes, distinct = pd.factorize(column)
    action = pd.Index(map(_level_key, levels)).get_indexer(list(map(_level_key, distinct)))[codes]
    reject(
        column,
        action < 0,
        f"{{value}} is not among the levels ({', '.join(levels)}). Add it to --levels (levels= in "
        "Python), or correct or remove the row.",
    )
    return action > 0 if len(levels) == 2 else action.astype(np.int8)


def _level_key(label: Any) -> str:
    return _WORDS.get(_spelling(label), _spelling(label))


def read_labels(
    columns: Sequence[pd.Series], positive: Any, decision: str | None = None
) -> tuple[list[Booleans], list[Notice]]:
    """Which cells of each column mean 1, and notes on any reading that the user should confirm.

    ``positive`` is a label, several labels, or a mapping from column name to label. A column that
    holds none of them must use 0/1, true/false or yes/no. ``decision`` names the one that could
    have held ordered actions instead.
    """
    coded = [_Coded(column, column.name == decision) for column in columns]
    if isinstance(positive, Mapping):
        for name in positive.keys() - {column.name for column in columns}:
            raise InputError(f"A positive label is given for {name!r}, which holds no labels.")
        given = [_listed(positive.get(column.name)) for column in columns]
    else:
        given = [_listed(positive)] * len(columns)

    notes: list[Notice] = []
    named: dict[_Coded, set[str]] = {reader: set() for reader in coded}
    for label in dict.fromkeys(label for labels in given for label in labels):
        readers = [reader for reader, labels in zip(coded, given, strict=True) if label in labels]
        # "no", meant for a column of yes and no, must not also turn round one of 0 and 1.
        holders = [reader for reader in readers if _spelling(label) in reader.spellings]
        holders = holders or [reader for reader in readers if reader.key(label) in reader.keys]
        for reader in holders:
            named[reader].add(reader.key(label))
        if len(holders) > 1 and all(reader.key(label) == "0" for reader in holders):
            both = " and ".join(repr(reader.column.name) for reader in holders)
            notes.append(
                Notice(
                    "label-ambiguous",
                    f"{label!r} was read as 1 (yes) in both {both}. If it is meant for one, "
                    "name that: --positive COLUMN=LABEL, or a dict in Python.",
                )
            )
        if holders or any(len(reader.keys) == 1 for reader in readers):
            continue
        held = "; ".join(
            f"column {reader.column.name!r} holds {reader.shown}" for reader in readers
        )
        raise InputError(f"The positive label {label!r} never occurs: {held}. Name one of those.")
    pairs = zip(coded, given, strict=True)
    return [reader.read(named[reader], bool(labels), notes) for reader, labels in pairs], notes


def respelled(column: pd.Series, notes: list[Notice]) -> pd.Series:
    """A text column in which each label has its commonest spelling. Categoricals are kept."""
    if isinstance(column.dtype, pd.CategoricalDtype) or not pd.api.types.is_string_dtype(column):
        return column
    commonest: dict[str, str] = {}
    spelling = {
        label: commonest.setdefault(_folded(label).removesuffix("."), label)
        for label in column.value_counts().index
    }
    stray = next((label for label in spelling if spelling[label] != label), None)
    if stray is None:
        return column
    sentence = (
        f"In column {column.name!r}, labels that differ only in spelling were taken as one, such "
        f"as {stray!r} and {spelling[stray]!r}. If they mean different things, rename one."
    )
    notes.append(Notice("spellings-merged", sentence))
    return column.map(spelling)


def positions(column: pd.Series, levels: Sequence[str], *, exact_case: bool = False) -> Integers:
    """Where each cell is among the categories of a fit, and -1 if it is not.

    A value that is not there as it stands finds the one category that means the same: 1, 1.0, "1"
    and True are alike. So are spellings that ``respelled`` merges, unless ``exact_case`` is set.
    """
    exact: dict[str, int] = {}
    alike: dict[str | Decimal, set[int]] = {}
    for at, level in enumerate(levels):
        exact[level] = at
        for key in _category_keys(level, exact_case, by_value=True):
            alike.setdefault(key, set()).add(at)

    def position(value: Any) -> int:
        if (at := exact.get(value if value in exact else spelled(value))) is not None:
            return at
        # As text, "1.10" and "01" may be other names than "1.1" and "1".
        keys = _category_keys(spelled(value), exact_case, by_value=not isinstance(value, str))
        found = next((alike[key] for key in keys if key in alike), set())
        return min(found) if len(found) == 1 else -1

    codes, distinct = pd.factorize(column)
    return np.array([*map(position, distinct), -1], dtype=np.intp)[codes]


def names_among(table: pd.DataFrame, column: str, known: Sequence[str]) -> np.ndarray:
    """Each row's name, as ``known`` has it if it does. A row without one gets the empty name."""
    names = np.full(len(table), "", dtype=object)
    if column in table.columns:
        given = ~missing(table[column])
        at = positions(table[column][given], known, exact_case=True)
        own = np.asarray(identifiers(table[column][given]), dtype=object)
        names[given] = np.where(at < 0, own, np.array([*known, ""], dtype=object)[at])
    return names


def _category_keys(name: str, exact_case: bool, by_value: bool) -> list[str | Decimal]:
    text = as_read(name) if exact_case else _folded(name).removesuffix(".")
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    text = _IDLE_ZEROS.sub(lambda found: found[1] or found[2], text)
    return [text, Decimal(text)] if by_value and _NUMBER.fullmatch(text) else [text]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _listed(positive: Any) -> list[Any]:
    if positive is None:
        return []
    return list(positive) if pd.api.types.is_list_like(positive) else [positive]


def _spelling(label: Any) -> str:
    """A label without its letter case, spacing or number format."""
    text = _folded(str(label))
    with suppress(ValueError):
        text = f"{float(text) + 0.0:.15g}"  # adding 0 drops the sign of -0
    return text


class _Coded:
    """A column with at most two distinct labels."""

    def __init__(self, column: pd.Series, may_be_ordered: bool) -> None:
        self.column = column
        if column.dtype == bool:  # saves hashing every row of a very long log
            self.codes, distinct = column.to_numpy().view(np.int8), [False, True]
        else:
            self.codes, distinct = pd.factorize(column)
        self.spellings = {_spelling(label) for label in distinct}
        # F is "false" beside T, but beside N it may be "fraud".
        self._initials = any(self.spellings - {"0", "1"} <= family for family in _INITIALS)
        self.key_of_code = np.array([self.key(label) for label in distinct], dtype=object)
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
                f"beside {self.shown}. The column must hold just two; correct or remove the row. "
                "If that marks a missing value, add it to --missing."
            )
            if may_be_ordered:
                beside += (
                    " If the labels are ordered actions or ratings, list them from the least up "
                    "with --levels (levels= in Python)."
                )
            reject(column, third, "{value} is a third label " + beside)

    def key(self, label: Any) -> str:
        """One name for labels that mean the same: 1, 1.0, "TRUE" and " Yes" are all "1"."""
        text = _spelling(label)
        if self._initials:
            text = next((word for word in _WORDS if word[0] == text), text)
        return _WORDS.get(text, text)

    def read(self, named: set[str], any_given: bool, notes: list[Notice]) -> Booleans:
        name = self.column.name
        if len(named) == 2:
            raise InputError(
                f"Both labels of column {name!r} ({self.shown}) are named as positive. "
                "Say which belongs to which column: --positive COLUMN=LABEL, or a dict in Python."
            )
        if not named and set(self.keys) <= {"0", "1"}:
            named = {"1"}
        elif not named and any_given and len(self.keys) == 1:
            sentence = f"Column {name!r} holds only {self.shown}, which was read as 0 (no)."
            notes.append(Notice("one-label", sentence))
        elif not named:
            raise InputError(
                f"Column {name!r} holds {self.shown}, so it is not clear which means 1 (yes). "
                "Name it with --positive LABEL, or positive= in Python."
            )
        return np.array([key in named for key in self.key_of_code], dtype=bool)[self.codes]


def label_codes(column: pd.Series) -> np.ndarray:
    """A code for each cell, shared by labels that are spelled alike."""
    codes, distinct = pd.factorize(column)
    return pd.factorize(np.array([_spelling(label) for label in distinct], dtype=object))[0][codes]
