"""A choice of action after seeing data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from idtprob.core import names
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError

MOST_ENTRIES = 5_000_000  # the tables are checked cell by cell, which then takes seconds
_TYPED_ROUNDING = 1e-5  # thirds typed to six places


class StatisticalProblem:
    """A finite sampling model and a loss (Wald 1950).

    A rule gives a chance to each action after each observation. Its risk in a state is its
    expected loss there. Each table is a list of rows, a dict of rows or a DataFrame; a row is a
    list or a dict.

    Args:
        sampling: A row per state: the probability of each observation in that state.
        loss: A row per action: its loss in each state.
        states, observations, actions: Their names. By default the tables' own labels, or else
            s1, s2, ... for states, 0, 1, ... for observations and a1, a2, ... for actions.
    """

    def __init__(
        self,
        sampling: Any,
        loss: Any,
        *,
        states: Sequence[Any] | None = None,
        observations: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        self.states, chances = _rows(sampling, states, "sampling", "state", "s")
        self.actions, losses = _rows(loss, actions, "loss", "action", "a")
        if observations is None:
            labelled = (key for row in chances if isinstance(row, dict) for key in row)
            observations = list(dict.fromkeys(labelled)) or range(len(chances[0]))
        self.observations = names.distinct_names(observations, "observations")
        size = len(self.states) * len(self.observations) * len(self.actions)
        if size > MOST_ENTRIES:
            raise InputError(
                f"States × observations × actions is {size:,}, past the limit of "
                f"{MOST_ENTRIES:,}. Use a sufficient statistic, or a coarser grid."
            )
        self.sampling = _chances(chances, self.states, self.observations, "sampling", "observation")
        self.loss: Floats = np.array(
            [
                names.numbers_per_name(row, self.states, f"The loss of {name!r}", "state")
                for name, row in zip(self.actions, losses, strict=True)
            ]
        )

    def risk(self, rule: Any) -> Floats:
        """The expected loss in each state of a rule: a row per observation, a chance per action."""
        _, rows = _rows(rule, self.observations, "rule", "observation", "")
        chances = _chances(rows, self.observations, self.actions, "rule", "action")
        return (self.sampling @ chances * self.loss.T).sum(axis=1)

    def __repr__(self) -> str:
        return (
            f"<StatisticalProblem: {len(self.states):,} states, {len(self.observations):,} "
            f"observations, {len(self.actions):,} actions>"
        )


def _rows(
    table: Any, given: Sequence[Any] | None, what: str, kind: str, prefix: str
) -> tuple[tuple[str, ...], list[Any]]:
    """The names of a table's rows, and the rows in that order, each a list or a dict."""
    if not isinstance(table, list | tuple | dict):
        from idtprob.core.frames import with_row_labels  # loads pandas

        table = with_row_labels(table)
    if hasattr(table, "iterrows"):
        # Labels that only count from 0 name nothing, so those axes go by position.
        by_row, by_column = (list(axis) != list(range(len(axis))) for axis in table.axes)
        cells = [dict(row) if by_column else list(row) for _, row in table.iterrows()]
        labels = names.distinct_names(table.index, f"rows of {what}")
        table = dict(zip(labels, cells, strict=True)) if by_row else cells
    if (named := names.by_name(table)) is None and not names.is_list(table):
        raise InputError(f"{what} must be a table with a row per {kind}.")
    table = list(table) if named is None else named
    if given is None:
        given = list(named or (f"{prefix}{at + 1}" for at in range(len(table))))
    labels = names.distinct_names(given, f"{kind}s")
    rows = names.per_name(table, labels, what, kind)
    for label, row in zip(labels, rows, strict=True):
        if names.by_name(row) is None and not names.is_list(row):
            raise InputError(f"Row {label!r} of {what} must be a list of numbers, or a dict.")
    return labels, [names.by_name(row) or list(row) for row in rows]


def _chances(
    rows: list[Any], labels: Sequence[str], columns: Sequence[str], what: str, kind: str
) -> Floats:
    table = []
    for label, row in zip(labels, rows, strict=True):
        where = f"Row {label!r} of {what}"
        chances = names.numbers_per_name(row, columns, where, kind, 0.0)
        if chances.min() < 0 or abs(chances.sum() - 1) > _TYPED_ROUNDING:
            raise InputError(
                f"{where} must hold probabilities that sum to 1, but they sum to "
                f"{chances.sum():.6g} and the least is {chances.min():.6g}. Correct the row, or "
                "transpose the table."
            )
        table.append(chances / chances.sum())
    return np.array(table)
