"""The rules to compare, and what each decides on the rows of a log."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idtprob.choice.advising.undecided import has_decisions
from idtprob.core import columns as checked
from idtprob.core import names
from idtprob.core.arrays import Booleans
from idtprob.core.errors import InputError
from idtprob.core.labels import NO_LABEL, label_codes, read_labels
from idtprob.core.log import DecisionLog, check_log, require_representative
from idtprob.core.precision import settled_cut

OWN = "own decisions"
ALIKE = {"yes for all": True, "no for all": False}
"""The rules that need no evidence, which every other must beat."""
MOST_RULES = 30  # a row's decisions are packed into one integer, and each rule widens every limit


@dataclass(frozen=True)
class StatedRates:
    """Error rates from elsewhere, with the numbers of cases behind them if those are known."""

    miss: float
    false_alarm: float
    positives: float = np.inf
    negatives: float = np.inf


Rule = Booleans | float | StatedRates
"""A decision per row, a threshold on the risk, or stated error rates."""


def candidates(
    log: DecisionLog | None, rules: Any, thresholds: Any, stated: Any, positive: Any
) -> dict[str, Rule]:
    """By name, with the own decisions first and ``ALIKE`` last. The arguments are ``advise``'s."""
    if log is not None:
        check_log(log)
        require_representative(log, "Advice")
    given = _by_name(rules)
    cuts = [settled_cut(names.finite(cut, "A threshold")) for cut in names.as_list(thresholds)]
    if log is None and (given or cuts):
        raise InputError("Rules that are columns or thresholds need a log. Give one.")
    if not isinstance(stated, Mapping | None):
        raise InputError('stated must be a dict such as {"kit": (sensitivity, specificity)}.')
    if (count := len(given) + len(cuts) + len(stated or {})) > MOST_RULES:
        raise InputError(f"There are {count:,} rules, past the limit of {MOST_RULES}. Drop some.")
    found: list[tuple[str, Rule]] = []
    if log is not None:
        found += [(OWN, log.decision)] if has_decisions(log) else []
        found += _columns(log, given, positive)
        found += [(f"risk >= {cut:.10g}", _threshold(log, cut)) for cut in cuts]
    found += [(str(name), _stated(str(name), rates)) for name, rates in (stated or {}).items()]
    if log is None and not found:
        raise InputError(
            "There is nothing to compare. Give a log, or a rule's sensitivity and specificity "
            "(--stated, or stated= in Python)."
        )
    taken = {name for name, _ in found}
    for name, yes in ALIKE.items():
        if name not in taken:
            rates = StatedRates(float(not yes), float(yes))
            found.append((name, rates if log is None else np.full(len(log), yes)))
    names.distinct_names([name for name, _ in found], "rules")
    return dict(found)


def _by_name(rules: Any) -> list[tuple[str, Any]]:
    if isinstance(rules, Mapping | pd.DataFrame):
        return [(str(name), values) for name, values in rules.items()]
    if isinstance(table := checked.as_pandas(rules), pd.DataFrame):
        import pyarrow as pa

        # The index that the conversion made up must not be matched against the log's.
        return [(str(name), pa.array(values)) for name, values in table.items()]
    if not all(isinstance(rule, str) for rule in names.as_list(rules)):
        raise InputError(
            "rules must list columns of the log, or map each rule's name to its decisions. "
            "Give thresholds on the risk as thresholds=."
        )
    return [(name, name) for name in names.as_list(rules)]


def _columns(
    log: DecisionLog, given: list[tuple[str, Any]], positive: Any
) -> Iterator[tuple[str, Booleans]]:
    if not isinstance(positive, Mapping | None):
        raise InputError("positive must be a dict from a rule's name to its label for yes.")
    for name in (positive or {}).keys() - {name for name, _ in given}:
        raise names.unknown(str(name), [name for name, _ in given], "rule", "positive")
    table = log.to_frame() if given else None
    for name, values in given:
        if isinstance(values, str):
            checked.require_column(table, values)
            for role in ("decision", "outcome"):
                if values == log._names.get(role):
                    raise InputError(f"Column {values!r} is the {role}, so it cannot be a rule.")
            column = table[values]  # type: ignore[index]
        else:
            column = _aligned(log, name, values)
        yield name, _decisions(log, column, (positive or {}).get(name))


def _aligned(log: DecisionLog, name: str, values: Any) -> pd.Series:
    if hasattr(values, "to_pandas") and log.order is not None:
        raise InputError(
            f"The log's rows were sorted by their order, and the rule {name!r} has no index to "
            "match them by. Put it in the log's table, and give its column's name."
        )
    column = checked.as_series(values, name).rename(name)
    if isinstance(values, pd.Series) and not column.index.equals(log.rows):
        if not (column.index.is_unique and log.rows.isin(column.index).all()):
            raise InputError(
                f"The rule {name!r} and the log have different indexes, so their rows may not "
                "match. Align them, or pass a plain array to match rows by position."
            )
        column = column.loc[log.rows]
    if len(column) != len(log):
        raise InputError(
            f"The log has {len(log):,} rows, but the rule {name!r} has {len(column):,}. Give one "
            "decision per row."
        )
    return column.set_axis(log.rows)


def _decisions(log: DecisionLog, column: pd.Series, positive: Any) -> Booleans:
    checked.reject(
        column,
        checked.missing(column, NO_LABEL),
        "a rule must decide every case, and this value is missing. Fill it in or leave out the "
        "row (--drop-missing).",
    )
    typed = None if log._columns is None else log._columns.get(log._names["decision"])
    if positive is None and typed is not None and has_decisions(log):
        # A rule written in the decision's own labels means by them what the decision does.
        first = [*np.flatnonzero(log.decision)[:1], *np.flatnonzero(~log.decision)[:1]]
        codes = label_codes(pd.concat([typed.iloc[first].astype(object), column.astype(object)]))
        if codes.max() < len(first):
            return log.decision[first][codes[len(first) :]]
    try:
        return read_labels([column], positive)[0][0]
    except InputError:
        if positive is not None or label_codes(column).max() > 1:
            raise
        raise InputError(
            f"It is not clear which label of the rule {column.name!r} means yes. Name it with "
            f"--positive {column.name}=LABEL, or positive={{{column.name!r}: LABEL}} in Python."
        ) from None


def _threshold(log: DecisionLog, cut: float) -> float:
    if not 0 <= cut <= 1:
        raise InputError(f"A threshold is a risk between 0 and 1, not {cut:g}.")
    if log.risk is None and (log.features is None or log.selective):
        raise InputError(
            "A threshold needs each case's risk. Give it (--risk), or the features and every "
            "outcome to estimate it from; or give the rule's decisions as a column (--rule)."
        )
    return cut


def _stated(name: str, rates: Any) -> StatedRates:
    numbers = [
        names.finite(rate, f"Each figure of the rule {name!r}") for rate in names.as_list(rates)
    ]
    shares, counts = numbers[:2], numbers[2:]
    if (
        len(numbers) not in (2, 4)
        or not all(0 <= share <= 1 for share in shares)
        or not all(count >= 1 and count.is_integer() for count in counts)
    ):
        raise InputError(
            f"The rule {name!r} needs a sensitivity and a specificity between 0 and 1, and "
            "optionally the numbers of positive and of negative cases on which they were measured."
        )
    return StatedRates(1 - shares[0], 1 - shares[1], *counts)
