"""The data object of a ranking: each item's result on each case and criterion."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import names
from idtprob.core.arrays import Floats
from idtprob.core.criteria import Criterion, parse_criteria
from idtprob.core.errors import InputError
from idtprob.core.labels import NO_LABEL
from idtprob.core.names import folded
from idtprob.core.notices import Notice

MOST_ITEMS = 100  # they make 4,950 pairs, each with linear programs of its own
MOST_CASES = 10_000  # more are likelier to be a column of row numbers than data sets

_DROP = "--drop-missing (drop_missing=True in Python)"


class ResultsTable:
    """How each item, such as a classifier, did on each case, such as a data set.

    Repeats of one result, such as folds, are averaged. On an ordinal criterion they give their
    median, and the worse of the two middle values if there are two.

    Args:
        frame: A DataFrame, or anything that makes one.
        item: The column that names what is ranked.
        case: The column that names what the items were tried on.
        criteria: Texts such as ``"accuracy:max"``, ``"stars:max:ordinal"`` or
            ``"speed:max:ordinal=slow<ok<fast"``. A criterion is metric, so that equal differences
            mean the same everywhere on its scale, unless it is marked ordinal.
        name_column: In a long table, the column that names the criterion. In a wide table each
            criterion is a column.
        value_column: In a long table, the column of results.
        drop_missing: Leave out missing values, and then every case on which some item has no
            result. Otherwise a missing result is an error.

    Attributes:
        items: Their names, sorted.
        cases: Their names, sorted.
        scores: By item, case and criterion. Higher is better, so ``min`` criteria are negated, and
            words are numbered.
        notes: Sentences on how repeats were combined.
        warnings: Sentences on what was left out, or looks wrong.
    """

    def __init__(
        self,
        frame: Any,
        *,
        item: str,
        case: str,
        criteria: str | Iterable[str],
        name_column: str | None = None,
        value_column: str | None = None,
        drop_missing: bool = False,
    ) -> None:
        self.criteria = parse_criteria(criteria)
        self.notes: tuple[str, ...] = ()
        self.warnings: tuple[Notice, ...] = ()
        frame = _as_frame(frame)
        for name in named_columns(item, case, self.criteria, name_column, value_column):
            checked.require_column(frame, name)
        frame = self._named_rows(frame, [item, case, *filter(None, [name_column])], drop_missing)
        parts = [_rows_of(criterion, frame, name_column) for criterion in self.criteria]
        used = frame.iloc[np.unique(np.concatenate(parts))]
        self.items, self.cases = (
            tuple(checked.identifiers(used[name]).categories) for name in (item, case)
        )
        _check_size(len(self.items), len(self.cases))
        labels = [checked.identifiers(frame[name]) for name in (item, case)]
        cell = labels[0].set_categories(self.items).codes.astype(np.intp) * len(self.cases)
        cell += labels[1].set_categories(self.cases).codes
        combined = [
            self._combined(
                criterion, frame[value_column or criterion.name].iloc[at], cell[at], drop_missing
            )
            for criterion, at in zip(self.criteria, parts, strict=True)
        ]
        scores, repeats = (np.stack(part, axis=-1) for part in zip(*combined, strict=True))
        complete = self._complete_cases(repeats == 0, drop_missing)
        self.cases = tuple(name for name, kept in zip(self.cases, complete, strict=True) if kept)
        self.scores: Floats = scores[:, complete]
        self.scores.flags.writeable = False
        self._note_repeats(repeats[:, complete])

    def position(self, item: Any) -> int:
        """Where an item is in ``items``."""
        return names.position(checked.spelled(item), self.items, "item")

    def __repr__(self) -> str:
        cases = f"{len(self.cases):,} cases" if len(self.cases) > 1 else "1 case"
        criteria = names.in_words([str(criterion) for criterion in self.criteria])
        return " ".join([f"{len(self.items)} items on {cases}, by {criteria}.", *self.notes])

    def _named_rows(self, frame: pd.DataFrame, keys: list[str], drop: bool) -> pd.DataFrame:
        unnamed = np.zeros(len(frame), dtype=bool)
        for name in keys:
            blank = checked.missing(frame[name])
            if not drop:
                problem = f"the name is missing. Fill it in, or leave such rows out with {_DROP}."
                checked.reject(frame[name], blank, problem)
            unnamed |= blank
        if unnamed.any():
            sentence = f"Rows left out for lack of a name: {unnamed.sum():,}."
            self.warnings += (Notice("unnamed-rows", sentence),)
        return frame[~unnamed]

    def _combined(
        self, criterion: Criterion, column: pd.Series, cell: np.ndarray, drop: bool
    ) -> tuple[Floats, np.ndarray]:
        """One score for each item and case, and the number of values behind it."""
        absent = checked.missing(column, NO_LABEL - set(map(folded, criterion.levels)))
        if absent.any():
            item, case = divmod(int(cell[absent.argmax()]), len(self.cases))
            lack = f"item {self.items[item]!r} has no result on case {self.cases[case]!r}"
            if not drop:
                checked.reject(column, absent, f"{lack}. Fill it in, or leave it out with {_DROP}.")
            sentence = (
                f"Missing values of {criterion.name} left out: {absent.sum():,}, the first in row "
                f"{column.index[absent.argmax()]}, where {lack}."
            )
            self.warnings += (Notice("missing-results", sentence),)
        values, cell = _scores(criterion, column[~absent]), cell[~absent]
        shape = len(self.items), len(self.cases)
        repeats = np.bincount(cell, minlength=shape[0] * shape[1])
        # Sorted values also make the sums independent of the order of the rows.
        order = np.lexsort((values, cell))
        if criterion.ordinal:
            middle = np.cumsum(repeats) - repeats + (repeats - 1) // 2
            scores = np.append(values[order], np.nan)[middle]
        else:
            scores = np.bincount(cell[order], values[order], len(repeats)) / np.maximum(repeats, 1)
        return scores.reshape(shape), repeats.reshape(shape)

    def _complete_cases(self, lacking: np.ndarray, drop: bool) -> np.ndarray:
        complete = lacking.sum(axis=(0, 2)) == 0
        if complete.all():
            return complete
        item = int(lacking.sum(axis=(1, 2)).argmax())
        case, criterion = np.argwhere(lacking[item])[0]
        lack = (
            f"Item {self.items[item]!r} has no result for {self.criteria[criterion].name!r} on "
            f"case {self.cases[case]!r}"
        )
        if not complete.any():
            raise InputError(
                f"{lack}, and no case has results for every item. Check the spelling of the "
                "names, and try every item on the same cases."
            )
        if not drop:
            # A misspelt case is lacking for the other items, and its right spelling for this one.
            own = np.array(self.cases)[~complete & ~lacking[item].all(axis=1)].tolist()
            close = names.nearest(self.cases[case], (x for x in own if x != self.cases[case]))
            hint = f" If {close!r} is the same case, spell them alike." if close else ""
            raise InputError(f"{lack}. Add it, or leave such cases out with {_DROP}.{hint}")
        dropped = [repr(name) for name, kept in zip(self.cases, complete, strict=True) if not kept]
        sentence = (
            f"Left out {len(dropped):,} of {len(complete):,} cases for every item, since some "
            f"results are missing: {names.in_words(dropped, 5)}. If results go missing where an "
            "item does badly, the ranking flatters it."
        )
        self.warnings += (Notice("incomplete-cases", sentence),)
        return complete

    def _note_repeats(self, repeats: np.ndarray) -> None:
        for ordinal, done in ((False, "averaged"), (True, "reduced to their lower median")):
            kind = [
                at for at, criterion in enumerate(self.criteria) if criterion.ordinal == ordinal
            ]
            if (most := repeats[..., kind].max(initial=0)) > 1:
                what = "ordinal results" if ordinal else "results"
                self.notes += (f"Repeated {what}, up to {most:,} per item and case, were {done}.",)
        if (uneven := np.argwhere(repeats.min(axis=0) < repeats.max(axis=0))).size:
            case, criterion = uneven[0]
            counts = repeats[:, case, criterion]
            sentence = (
                f"Items have different numbers of repeats: on case {self.cases[case]!r}, "
                f"{self.items[counts.argmin()]!r} has {counts.min():,} and "
                f"{self.items[counts.argmax()]!r} has {counts.max():,}. Check for lost or "
                "duplicated rows."
            )
            self.warnings += (Notice("uneven-repeats", sentence),)


def named_columns(
    item: str,
    case: str,
    criteria: Iterable[Criterion],
    name_column: str | None,
    value_column: str | None,
) -> list[str]:
    """The columns that a table must have, each of which may play only one part."""
    if (name_column is None) != (value_column is None):
        raise InputError("A long table needs both a name column and a value column. Give both.")
    long = [name for name in (name_column, value_column) if name is not None]
    listed = [item, case, *(long or [criterion.name for criterion in criteria])]
    for at, name in enumerate(listed):
        if folded(name) in map(folded, listed[:at]):
            raise InputError(f"Column {name!r} is given two parts to play. Name another for one.")
    return listed


def _as_frame(given: Any) -> pd.DataFrame:
    try:
        return checked.as_pandas(pd.DataFrame(checked.as_pandas(given)))
    except (TypeError, ValueError):
        raise InputError(
            f"The results must be a DataFrame, not {type(given).__name__}. To read a file, use "
            "idtprob.tables.read_results."
        ) from None


def _check_size(items: int, cases: int) -> None:
    if not 2 <= items <= MOST_ITEMS or cases > MOST_CASES:
        raise InputError(
            f"A ranking needs 2 to {MOST_ITEMS} items on at most {MOST_CASES:,} cases, but the "
            f"table has {items:,} on {cases:,}. Check the item and case columns."
        )


def _rows_of(criterion: Criterion, frame: pd.DataFrame, name_column: str | None) -> np.ndarray:
    if name_column is None or frame.empty:
        return np.arange(len(frame))
    codes, known = pd.factorize(frame[name_column])
    matches = [at for at, name in enumerate(known) if folded(name) == folded(criterion.name)]
    if not matches:
        raise names.unknown(criterion.name, map(str, known), "criterion", f"column {name_column!r}")
    return np.flatnonzero(np.isin(codes, matches))


def _scores(criterion: Criterion, column: pd.Series) -> Floats:
    if criterion.levels:
        spelled = checked.identifiers(column)
        rank = {folded(level): at for at, level in enumerate(criterion.levels)}
        values = np.array([rank.get(folded(word), np.nan) for word in spelled.categories], float)
        values = values[spelled.codes]
        problem = f"is not a level of {criterion.name!r} ({' < '.join(criterion.levels)})"
        checked.reject(column, np.isnan(values), f"{{value}} {problem}. Correct it, or list it.")
    else:
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if len(column) and pd.to_numeric(column, errors="coerce").isna().all():
            checked.reject(column.iloc[:1], np.array([True]), _words_need_levels(criterion))
        if str(column.dtype).lower() == "float32":
            column = column.astype(str)  # widened in binary, 0.3 − 0.2 would not be 0.2 − 0.1
        values = checked.numbers(column)
        checked.reject(column, np.abs(values) > names.LARGEST_NUMBER, "{value} is beyond ±1e100.")
    return values if criterion.maximise else 0.0 - values


def _words_need_levels(criterion: Criterion) -> str:
    """The problem with a criterion that has no numbers, for ``columns.reject``."""
    return (
        "{value} is not a number. If the results are words, list them in rising order, as in "
        f"'{criterion.name}:max:ordinal=slow<ok<fast'."
    )
