"""Joins new cases to the sequences of a log, so that a decider's state carries on into them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import sequences
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.labels import NO_LABEL, names_among, read_labels, read_levels
from idtprob.core.log import DecisionLog
from idtprob.models.inference.deciders.cases import Cases
from idtprob.solvers.inference.problem import FitProblem


class Continued(NamedTuple):
    """The earlier rows and the new ones, where each of these lies, and whose decision is known."""

    cases: Cases
    new: Integers
    decided: Booleans

    @property
    def is_complete(self) -> bool:
        """Whether every row that another one follows has its decision."""
        followed = pd.Series(self.cases.sequence.cpu().numpy()).duplicated(keep="last")
        return bool(self.decided[followed.to_numpy()].all())


def continued(
    problem: FitProblem, table: pd.DataFrame, risk: Floats, deciders: pd.Categorical | None
) -> Continued:
    """New rows follow the log's rows of their sequence or, given their order, lie among them."""
    log, sequence = problem.log, _sequences(problem.log, table, deciders)
    past = np.flatnonzero(np.isin(log._sequences, sequence))
    order = np.arange(len(past) + len(table))
    if log.order is not None and (name := log._names["order"]) in table.columns:
        column = checked.complete_column(table, name, "the order needs")
        when = sequences.read_like(column, log.order, log._order_spellings)
        sequences.refuse_ties(column, when, sequence, np.lexsort((when, sequence)))
        keys = np.append(log._sequences[past], sequence), np.append(log.order[past], when)
        replaced = pd.MultiIndex.from_arrays(keys).duplicated(keep="last")
        order = np.lexsort(keys[::-1])
        order = order[~replaced[order]]

    def joined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old[past], new])[order]

    action, outcome = (_labels(log, table, role) for role in ("decision", "outcome"))
    if deciders is not None and log.decider is not None:
        deciders = pd.Categorical.from_codes(
            joined(log.decider.codes, deciders.codes), deciders.categories
        )
    told = log.outcome if log._feedback is None else log._feedback
    cases = Cases(
        joined(problem.risk, risk),
        lambda: pd.concat([log.to_frame().iloc[past], table]).iloc[order],
        decision=joined(log.action, np.nan_to_num(action)),
        decider=deciders,
        outcome=None if told is None else joined(told, outcome),
        like=problem.cases,
        actions=log.actions,
        sequence=lambda: joined(log._sequences, sequence),
    )
    decided = joined(np.ones(len(log), dtype=bool), ~np.isnan(action))
    return Continued(cases, np.argsort(order)[-len(table) :], decided)


def _sequences(log: DecisionLog, table: pd.DataFrame, deciders: pd.Categorical | None) -> Integers:
    """The log's own numbers, and higher ones for sequences that it lacks."""
    old, new = [np.zeros(len(log))], [np.zeros(len(table))]
    if log.decider is not None and deciders is not None:
        old, new = [log.decider.codes], [deciders.codes]
    if log.sequence is not None:
        same = log.decider is not None and np.array_equal(log.sequence, log.decider)
        column = log._names["decider" if same else "sequence"]
        old.append(np.asarray(log.sequence))
        new.append(names_among(table, column, log.sequence.categories))
    known = pd.Series(log._sequences, pd.MultiIndex.from_arrays(old)).drop_duplicates()
    rows = pd.MultiIndex.from_arrays(new)
    found = known.index.get_indexer(rows)
    return np.where(found < 0, len(known) + rows.factorize()[0], known.to_numpy()[found])


def _labels(log: DecisionLog, table: pd.DataFrame, role: str) -> Floats:
    """The new rows' actions or outcomes, coded as the log's are, and NaN where they are unknown."""
    codes = np.full(len(table), np.nan)
    if (name := log._names.get(role)) not in table.columns:
        return codes
    known = ~checked.missing(table[name], NO_LABEL)
    if not known.any():
        return codes
    if role == "decision" and log.levels is not None:
        codes[known] = read_levels(table[name][known], log.levels)
        return codes
    column, positive = table[name][known], None
    if log._columns is not None and name in log._columns:
        # The log's labels go along, since new rows may hold only the one that means 0.
        ones = log._columns[name][(log.action if role == "decision" else log.outcome) == 1]
        column, positive = pd.concat([column, ones.iloc[:1]]), ones.iloc[:1].tolist()
    codes[known] = read_labels([column], positive or None)[0][0][: known.sum()]
    return codes
