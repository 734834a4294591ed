"""The data object of a ranking: each item's result on each case and criterion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import names
from idtprob.core.arguments import one_of
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.criteria import Criterion, parse_criteria
from idtprob.core.errors import InputError
from idtprob.core.exchange import extreme_weighings, refuse_percentages
from idtprob.core.labels import NO_LABEL
from idtprob.core.names import folded, keywords_for
from idtprob.core.notices import Notice
from idtprob.core.results_layout import IF_WIDE, Layout, refuse_repeated_items, summaries

MOST_ITEMS = 500  # they make 124,750 pairs, each with linear programs of its own
MOST_CASES = 10_000  # more are likelier to be a column of row numbers than data sets

_DROP = "--drop-missing (drop_missing=True in Python)"
_OR_WORST = "If the run failed, --failed worst counts it as the worst on that case."


class _Entries(NamedTuple):
    """One criterion's cells as a long table has them. ``score`` is NaN where one is missing."""

    item: pd.Series
    case: pd.Series | None
    score: pd.Series


class ResultsTable:
    """How each item, such as a classifier, did on each case, such as a data set.

    Repeats of one result, such as folds, are averaged. On an ordinal criterion they give their
    median, and the worse of the two middle values if there are two.

    Args:
        frame: A DataFrame, or anything that makes one.
        item: The column that names what is ranked, or several that name it together.
        case: The column that names what the items were tried on. Without cases, each item is an
            independent sample of any size, such as one population's patients.
        criteria: Texts such as ``"accuracy:max"``, ``"stars:max:ordinal"`` or
            ``"speed:max:ordinal=slow<ok<fast"``. A criterion is metric, so that equal differences
            mean the same everywhere on its scale, unless it is marked ordinal.
        name_column: The column that names the criterion, if each row holds only one. Otherwise
            each criterion is a column.
        value_column: The column of results that goes with ``name_column``.
        drop_missing: Leave out missing values, and then every case on which some item has no
            result. Otherwise a missing result is an error.
        wide: "items" if each row is a case and each other column an item, or "cases" for the
            reverse. The cells then hold the one criterion.
        ignore: Columns of a wide table that are neither, such as an average.
        failed: "worst" gives a missing result the worst that any item has on that case.
        exchange: Rates such as ``"0.01 accuracy >= 60 duration"``: the first improvement is worth
            at least the second, wherever on their scales. ``<=`` and ``=`` work likewise.

    Attributes:
        items: Their names, sorted.
        cases: Their names, sorted. Independent samples have none.
        samples: For each item, its scores by case and criterion. Higher is better, so ``min``
            criteria are negated, and words are numbered from 0.
        notes: Sentences on how repeats and failures were counted.
        warnings: Sentences on what was left out, or looks wrong.
    """

    def __init__(
        self,
        frame: Any,
        *,
        item: str | Sequence[str] | None = None,
        case: str | None = None,
        criteria: str | Iterable[str],
        name_column: str | None = None,
        value_column: str | None = None,
        drop_missing: bool = False,
        wide: str | None = None,
        ignore: str | Sequence[str] = (),
        failed: str | None = None,
        exchange: str | Sequence[str] = (),
    ) -> None:
        self.criteria = parse_criteria(criteria)
        layout = Layout.of(self.criteria, **keywords_for(Layout.of, locals()))
        self.exchange = tuple(map(str, names.as_list(exchange)))
        self._weighings = extreme_weighings(self.exchange, self.criteria)
        self._drop, self._worst = drop_missing, bool(failed and one_of("failed", failed, ["worst"]))
        if self._worst and not layout.paired:
            raise InputError(
                "Independent samples share no cases to be worst on. Leave out --failed."
            )
        self._is_wide = bool(wide)
        self.notes: tuple[str, ...] = ()
        self.warnings: tuple[Notice, ...] = ()
        frame = _as_frame(frame)
        for name in layout.columns:
            try:
                checked.require_column(frame, name)
            except InputError as error:
                raise InputError(f"{error} {'' if wide else IF_WIDE}".strip()) from None
        entries = self._wide(frame, layout) if wide else self._long(frame, layout)
        self.items = _sorted_names([own.item for own in entries])
        self.cases = _sorted_names([own.case for own in entries]) if layout.paired else ()
        _check_size(len(self.items), len(self.cases))
        self._failures = np.zeros(len(self.items), dtype=np.intp)
        self.samples = self._paired(entries) if layout.paired else self._independent(entries)
        refuse_percentages(self.exchange, self.criteria, np.vstack(self.samples))
        for sample in self.samples:
            sample.flags.writeable = False

    @property
    def scores(self) -> Floats:
        """``samples`` as one array, by item, case and criterion."""
        if not self.cases:
            raise InputError("Independent samples share no cases. Read them from samples.")
        scores = np.stack(self.samples)
        scores.flags.writeable = False
        return scores

    def position(self, item: Any) -> int:
        """Where an item is in ``items``."""
        return names.position(checked.spelled(item), self.items, "item")

    def _weighed(self, scores: Floats) -> tuple[Floats, Booleans]:
        """Scores on the scales that exchange rates leave to compare, and which are ordinal."""
        ordinal = np.array([criterion.ordinal for criterion in self.criteria])
        return scores @ self._weighings.T, self._weighings @ ordinal > 0

    def __repr__(self) -> str:
        held = f"items on {len(self.cases):,} case{'s' if len(self.cases) > 1 else ''}"
        if not self.cases:
            held = f"samples of {names.in_words([f'{len(own):,}' for own in self.samples], 6)} rows"
        criteria = names.in_words([str(criterion) for criterion in self.criteria])
        rates = [f"Stated exchange rates: {'; '.join(self.exchange)}."] if self.exchange else []
        return " ".join([f"{len(self.items)} {held}, by {criteria}.", *rates, *self.notes])

    def _long(self, frame: pd.DataFrame, layout: Layout) -> list[_Entries]:
        frame, items = self._named_rows(frame, layout)
        entries = []
        for criterion in self.criteria:
            rows = _rows_of(criterion, frame, layout.name_column)
            scores = _scores(criterion, frame[layout.value_column or criterion.name].iloc[rows])
            cases = None if layout.case is None else frame[layout.case].iloc[rows]
            entries.append(_Entries(items.iloc[rows], cases, scores))
        return entries

    def _wide(self, frame: pd.DataFrame, layout: Layout) -> list[_Entries]:
        frame, items = self._named_rows(frame, layout)
        (criterion,), cells = self.criteria, layout.cells(frame)
        try:
            scores = [_scores(criterion, column) for _, column in cells.items()]
        except InputError as error:
            raise InputError(f"{error} If the column holds no results, add --ignore.") from None
        if len(frame) and not criterion.levels:
            named = items if layout.case is None else frame[layout.case]
            rows = list(map(checked.spelled, named)) if layout.paired else None
            self.warnings += (*summaries(list(cells), rows, np.column_stack(scores)),)
        score = pd.concat(scores).rename(criterion.name)
        across = pd.Series(cells.columns.repeat(len(frame)), score.index)
        if layout.wide == "cases":
            refuse_repeated_items(items)
            return [_Entries(pd.concat([items] * len(scores)), across, score)]
        if layout.case is not None:
            return [_Entries(across, pd.concat([frame[layout.case]] * len(scores)), score)]
        # The shorter of two samples side by side ends in empty cells.
        held = np.concatenate([own.bfill().notna() | own.isna().all() for own in scores])
        return [_Entries(across[held], None, score[held])]

    def _named_rows(self, frame: pd.DataFrame, layout: Layout) -> tuple[pd.DataFrame, pd.Series]:
        """The rows that have their names, and the item of each if a column names that."""
        items = layout.item_names(frame) if layout.item else pd.Series("all", frame.index)
        unnamed = np.zeros(len(frame), dtype=bool)
        for column in [items, *(frame[name] for name in layout.keys[len(layout.item) :])]:
            blank = checked.missing(column)
            if not self._drop:
                problem = f"the name is missing. Fill it in, or leave such rows out with {_DROP}."
                checked.reject(column, blank, problem)
            unnamed |= blank
        if unnamed.any():
            sentence = f"Rows left out for lack of a name: {unnamed.sum():,}."
            self.warnings += (Notice("unnamed-rows", sentence),)
        return frame[~unnamed], items[~unnamed]

    def _independent(self, entries: Sequence[_Entries]) -> tuple[Floats, ...]:
        scores = np.column_stack([own.score for own in entries])
        for own in () if self._drop else entries:
            problem = f"the value is missing. Fill it in, or leave such rows out with {_DROP}."
            checked.reject(own.score, own.score.isna().to_numpy(), problem)
        complete = ~np.isnan(scores).any(axis=1)
        if not complete.all():
            sentence = (
                f"Rows left out for a missing value: {(~complete).sum():,}, the first being row "
                f"{entries[0].score.index[complete.argmin()]}."
            )
            self.warnings += (Notice("missing-results", sentence),)
        item = _positions(entries[0].item, self.items)
        samples = [scores[complete & (item == at)] for at in range(len(self.items))]
        for name, sample in zip(self.items, samples, strict=True):
            if not 2 <= len(sample) <= MOST_CASES:
                raise InputError(
                    f"A sample needs 2 to {MOST_CASES:,} rows, but {name!r} has {len(sample):,}. "
                    "Check the spelling of the items' names, or leave that one out."
                )
        # Sorted, so that the order of the file's rows does not change the resamples.
        return tuple(sample[np.lexsort(sample.T)] for sample in samples)

    def _paired(self, entries: Sequence[_Entries]) -> tuple[Floats, ...]:
        combined = list(map(self._combined, self.criteria, entries))
        scores, repeats = (np.stack(part, axis=-1) for part in zip(*combined, strict=True))
        complete = self._complete_cases(np.isnan(scores))
        self.cases = tuple(name for name, kept in zip(self.cases, complete, strict=True) if kept)
        self._note_repeats(repeats[:, complete])
        return tuple(scores[:, complete])

    def _combined(self, criterion: Criterion, entries: _Entries) -> tuple[Floats, np.ndarray]:
        """One score for each item and case, or NaN, and the number of values behind it."""
        shape = len(self.items), len(self.cases)
        item, case = _positions(entries.item, self.items), _positions(entries.case, self.cases)
        cell, values = item * shape[1] + case, entries.score.to_numpy()
        absent = np.isnan(values)
        scores, repeats = _reduced(criterion, values[~absent], cell[~absent], shape)
        if self._worst:
            worst = np.fmin.reduce(scores, axis=0)
            scores, repeats = _reduced(
                criterion, np.where(absent, worst[case], values), cell, shape
            )
            by_item = np.bincount(item, absent, shape[0]).astype(np.intp) + (repeats == 0).sum(
                axis=1
            )
            self._failures += by_item
            if failures := by_item.sum():
                self.notes += (
                    f"Missing results of {criterion.name} that count as the worst on their case: "
                    f"{failures:,}.",
                )
            # A run that left no row is not an uneven number of repeats.
            repeats = np.where(repeats, repeats, repeats.max(axis=0))
            return np.where(np.isnan(scores), worst, scores), repeats
        if absent.any():
            first = absent.argmax()
            lack = f"item {self.items[item[first]]!r} has no result on case "
            lack += repr(self.cases[case[first]])
            if not self._drop:
                where = "" if self._is_wide else f", column {entries.score.name!r}"
                problem = f"{lack}. Fill it in, or leave it out with {_DROP}. {_OR_WORST}"
                raise InputError(f"Row {entries.score.index[first]}{where}: {problem}")
            sentence = (
                f"Missing values of {criterion.name} left out: {absent.sum():,}, the first in row "
                f"{entries.score.index[first]}, where {lack}."
            )
            self.warnings += (Notice("missing-results", sentence),)
        return scores, repeats

    def _complete_cases(self, lacking: np.ndarray) -> np.ndarray:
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
                f"names, and try every item on the same cases. {IF_WIDE}"
            )
        if not self._drop:
            # A misspelt case is lacking for the other items, and its right spelling for this one.
            own = np.array(self.cases)[~complete & ~lacking[item].all(axis=1)].tolist()
            close = names.nearest(self.cases[case], (x for x in own if x != self.cases[case]))
            hint = f" If {close!r} is the same case, spell them alike." if close else ""
            hint = hint if self._worst else f"{hint} {_OR_WORST}"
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


def _sorted_names(columns: Sequence[pd.Series | None]) -> tuple[str, ...]:
    return tuple(checked.identifiers(pd.concat(columns)).categories)


def _positions(column: pd.Series, known: Sequence[str]) -> np.ndarray:
    return checked.identifiers(column).set_categories(known).codes.astype(np.intp)


def _reduced(
    criterion: Criterion, values: Floats, cell: np.ndarray, shape: tuple[int, int]
) -> tuple[Floats, np.ndarray]:
    repeats = np.bincount(cell, minlength=shape[0] * shape[1])
    # Sorted values also make the sums independent of the order of the rows.
    order = np.lexsort((values, cell))
    if criterion.ordinal:
        middle = np.cumsum(repeats) - repeats + (repeats - 1) // 2
        scores = np.append(values[order], np.nan)[middle]
    else:
        scores = np.bincount(cell[order], values[order], len(repeats)) / np.maximum(repeats, 1)
    return np.where(repeats, scores, np.nan).reshape(shape), repeats.reshape(shape)


def _scores(criterion: Criterion, column: pd.Series) -> pd.Series:
    """The column as numbers of which the higher is the better, with NaN where it has none."""
    absent = checked.missing(column, NO_LABEL - set(map(folded, criterion.levels)))
    scores = np.full(len(column), np.nan)
    scores[~absent] = _known_scores(criterion, column[~absent])
    return pd.Series(scores, column.index, name=column.name)


def _known_scores(criterion: Criterion, column: pd.Series) -> Floats:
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
