"""The log of observed decisions."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core import log_columns, sampling, sequences
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.labels import NO_LABEL, checked_levels, read_labels, read_levels
from idtprob.core.missing import dropped_note, incomplete_rows, unlabelled_decision
from idtprob.core.notices import Notice
from idtprob.core.observations import YES_OR_NO, Observations

_COUNTS = (
    "A weight is the whole number of decisions that a row stands for. Give survey weights with "
    "--sampling-weight (sampling_weight= in Python)."
)


class DecisionLog(Observations):
    """Decisions, each with its risk P(outcome = 1) or the means to estimate that risk.

    Every argument holds one value per row: a list, array, Series or tensor.

    Args:
        decision: What was decided. Any two labels, or any of ``levels``.
        risk: The probability that the outcome is 1, given what the decider saw.
        outcome: What was true, whatever was decided. Leave it blank where it was never learned.
        features: A table of what the decider saw. Without ``risk``, the risk is estimated from
            these and the outcome.
        weight: How many decisions each row stands for.
        sampling_weight: How many people each sampled row represents; any positive number.
        prevalence: If rows were sampled by outcome, the share of 1s in their population.
        treatment: Whether a yes may change the outcome. The risk is then that without a yes, and
            outcomes after a yes count as unknown.
        case: Rows with the same value are one case, judged several times.
        decider: Who made each decision.
        group: The group of each case, for an audit. With a table of several columns, the groups
            are the combinations that occur.
        cluster: Rows with the same value depend on each other, as those of one site do.
        columns: A table of further columns that a model may read.
        positive: The label that means 1, several such labels, or a dict from column name to label.
            0/1, true/false and yes/no need none.
        drop_missing: Leave out rows with a missing value instead of raising. ``dropped`` counts
            them.
        levels: The decision's ordered values, from the least to the most interventionist, as in
            wait, test, treat. With ``treatment``, all but the first may change the outcome.
        sequence: Rows with the same value follow each other, for a decider with a memory. Each
            decider's rows are one sequence, or are divided by this.
        order: Numbers or dates that order each sequence. The log's rows are then sorted by
            sequence and order, and ``rows`` keeps their names. By default they are in order.

    Raises:
        InputError: Naming the row and column. Rows go by a Series' or DataFrame's index, and
            otherwise count from 0.
    """

    risk: Floats | None
    outcome: Floats | None
    features: pd.DataFrame | None
    weight: Floats | None
    sampling_weight: Floats | None
    levels: tuple[str, ...] | None = None
    _graded: Floats | None = None  # in a split: where each action lay on the whole scale
    _feedback: Floats | None = None  # with a treatment: the outcomes as the decider saw them
    _order_spellings: tuple[str, ...] = ()
    _group_values: pd.DataFrame | None = None  # with several columns: what each group has in them

    def __init__(
        self,
        decision: Any,
        risk: Any = None,
        *,
        outcome: Any = None,
        features: Any = None,
        weight: Any = None,
        case: Any = None,
        decider: Any = None,
        group: Any = None,
        cluster: Any = None,
        columns: Any = None,
        positive: Any = None,
        drop_missing: bool = False,
        sampling_weight: Any = None,
        prevalence: float | None = None,
        treatment: bool = False,
        levels: Sequence[Any] | None = None,
        sequence: Any = None,
        order: Any = None,
    ) -> None:
        self.levels = None if levels is None else checked_levels(levels)
        if risk is None and outcome is None:
            raise InputError(
                "Decisions alone reveal no cost. Give each case's risk (--risk), or the outcome "
                "and the features to estimate it from (--outcome and --features)."
            )
        given = {
            "decision": decision,
            "risk": risk,
            "outcome": outcome,
            "weight": weight,
            "sampling_weight": sampling_weight,
            "case": case,
            "decider": decider,
            "group": group,
            "cluster": cluster,
            "sequence": sequence,
            "order": order,
            "features": features,
            "columns": columns,
        }
        sampling.check_design(given, prevalence, treatment)
        parts = log_columns.aligned(
            {role: values for role, values in given.items() if values is not None}
        )
        incomplete = incomplete_rows(parts, drop_missing, treatment)
        self.dropped = int(incomplete.sum())
        self._notes = [dropped_note(parts["decision"].index, incomplete)] if self.dropped else []
        if self.dropped:
            parts = {role: part[~incomplete] for role, part in parts.items()}
        if order is not None and not incomplete.all():
            parts, self._order_spellings = sequences.in_order(parts)
            self.order = parts["order"].to_numpy()

        self.rows = parts["decision"].index
        self._names = {role: part.name for role, part in parts.items() if part.ndim == 1}
        self._read_labels(parts["decision"], parts.get("outcome"), positive)
        self.risk = checked.probabilities(parts["risk"]) if "risk" in parts else None
        self.weight = checked.counts(parts["weight"], _COUNTS) if "weight" in parts else None
        self.sampling_weight = None
        if "sampling_weight" in parts:
            self.sampling_weight = sampling.sampling_weights(parts["sampling_weight"])
        self.case, self.decider, self.cluster, self.sequence = (
            checked.identifiers(parts[role]) if role in parts else None
            for role in ("case", "decider", "cluster", "sequence")
        )
        self.group, self._group_values = log_columns.groups(parts, self._notes)
        self._columns: pd.DataFrame | None = parts.get("columns")
        self._times = log_columns.time_scales(parts)
        self.features = log_columns.checked_features(parts, self._times, self._notes)
        if self.weight is not None and not self.weight.all():
            vars(self).update(vars(self.take(np.flatnonzero(self.weight))))
        if not len(self):
            left = f" after leaving out {self.dropped:,} incomplete rows" if self.dropped else ""
            raise InputError(f"The log holds no decisions{left}.")
        log_columns.check_cases(self)
        self._allow_for(prevalence, treatment)
        if (sequence is not None or order is not None) and not self._has_every_decision:
            raise InputError(sequences.NOT_EVERY_ROW)
        if self.outcome is not None and (made := self.selective) and not treatment:
            sentence = (
                f"Outcomes are missing after a {made} ({np.isnan(self.outcome).sum():,} rows), so "
                "the labels are selective. No row was dropped or filled in."
            )
            self._notes.append(Notice("selective-labels", sentence))

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        decision: str,
        risk: str | None = None,
        outcome: str | None = None,
        features: Sequence[str] | None = None,
        weight: str | None = None,
        case: str | None = None,
        decider: str | None = None,
        group: str | Sequence[str] | None = None,
        cluster: str | None = None,
        positive: Any = None,
        drop_missing: bool = False,
        sampling_weight: str | None = None,
        prevalence: float | None = None,
        treatment: bool = False,
        levels: Sequence[Any] | None = None,
        sequence: str | None = None,
        order: str | None = None,
    ) -> DecisionLog:
        """A log from the named columns of a table. Models can read the other columns too."""
        frame = checked.as_pandas(frame)
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"from_frame needs a DataFrame, not {type(frame).__name__}.")
        roles = {"decision": decision, "risk": risk, "outcome": outcome, "weight": weight}
        roles |= {"case": case, "decider": decider, "cluster": cluster}
        roles |= {"sampling_weight": sampling_weight, "sequence": sequence, "order": order}
        named = {role: name for role, name in roles.items() if name is not None}
        features = [features] if isinstance(features, str) else features
        seen = [] if features is None else list(dict.fromkeys(features))
        groups = log_columns.group_names(group)
        for name in [*named.values(), *groups, *seen]:
            checked.require_column(frame, name)
        sampling.check_design(roles, prevalence, treatment)
        for role in ("decision", "outcome"):
            if roles[role] in seen:
                raise InputError(
                    f"Column {roles[role]!r} is the {role}, so it cannot be a feature. "
                    "Features are what the decider saw beforehand."
                )
        for role in ("decision", "weight", "sampling_weight"):
            if role in named and [*named.values(), *groups].count(named[role]) > 1:
                raise InputError(
                    f"Column {named[role]!r} is named for the {role.replace('_', ' ')} and for "
                    "another role."
                )
        return cls(
            **{role: frame[name] for role, name in named.items()},
            group=frame[list(dict.fromkeys(groups))] if groups else None,
            features=frame[seen] if seen else None,
            columns=frame.loc[:, ~frame.columns.duplicated(keep=False)],
            positive=positive,
            drop_missing=drop_missing,
            prevalence=prevalence,
            treatment=treatment,
            levels=levels,
        )

    def __repr__(self) -> str:
        risk = "known" if self.risk is not None else "to be estimated"
        return f"<DecisionLog: {self.total:,} decisions in {len(self):,} rows, risk {risk}>"

    @property
    def decision(self) -> Booleans:
        """Whether each row was decided yes. Among ordered actions, see ``action`` and ``split``."""
        require_two_actions(self, "This")
        return self.action

    @decision.setter
    def decision(self, yes: Booleans) -> None:
        self.action = yes

    def split(self) -> list[DecisionLog]:
        """A yes/no log for each threshold, lowest first: yes is any action beyond it.

        The ``levels`` of each are the two neighbouring actions. A yes/no log is its own split.
        """
        if not self._ordered:
            return [self]
        parts, graded = [copy.copy(self) for _ in self.actions[1:]], self._share
        for at, part in enumerate(parts):
            part.actions, part.levels = YES_OR_NO, self.actions[at : at + 2]
            part.action, part._graded = self.action > at, graded
        return parts

    @property
    def _ordered(self) -> bool:
        return len(self.actions) > 2

    @property
    def _share(self) -> Floats:
        """Each row's action on a scale from 0 to 1."""
        return self.action / (len(self.actions) - 1) if self._graded is None else self._graded

    @property
    def _has_every_decision(self) -> bool:
        """Whether each has a row of its own, as a sequence needs."""
        return self.sampling_weight is None and (self.weight is None or self.weight.max() == 1)

    @property
    def _central(self) -> DecisionLog:
        """The most even split, which shows best how decisions follow the risk."""
        if not self._ordered:
            return self
        return min(self.split(), key=lambda own: abs(self._counts @ (own.action - 0.5)))

    @property
    def total(self) -> int:
        """The number of decisions, counting weights."""
        return len(self) if self.weight is None else int(self.weight.sum())

    @property
    def _counts(self) -> Floats:
        """``weight``, or 1 for each row if there is none."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def _worth(self) -> Floats | None:
        """How many independent decisions each single one is worth, if rows were sampled."""
        if self.sampling_weight is None:
            return None
        return sampling.effective(self.sampling_weight, self._counts)

    @property
    def _effective(self) -> Floats | None:
        """How many independent decisions each row is worth: its count times that. None is 1."""
        return self.weight if (worth := self._worth) is None else self._counts * worth

    @property
    def _evidence(self) -> Floats:
        """``_effective``, or 1 for each row if there is none."""
        return np.ones(len(self)) if (effective := self._effective) is None else effective

    @property
    def notes(self) -> tuple[Notice, ...]:
        """What a reader of any result should know about how the log was read."""
        return tuple(self._notes)

    @property
    def selective(self) -> str | None:
        """The decision, "yes" or "no", after which outcomes are missing; None if neither."""
        if self.outcome is None:
            return None
        made = unlabelled_decision(self.action, np.isnan(self.outcome))
        return None if made is None else self.actions[int(made)]

    def to_frame(self) -> pd.DataFrame:
        """Every column of the log, with outcomes as 0 and 1, and actions by their position."""
        table: dict[str, Any] = {}
        for part in (self._columns, self.features):
            if part is not None:
                table |= {name: part[name].array for name in part.columns}
        for role, name in self._names.items():
            if role == "decision":
                table[name] = self.action.astype(np.int8)
            elif self._group_values is not None and role in self._group_values:
                table[name] = log_columns.of_each_row(self._group_values[role], self.group)
            elif role != "sequence" or name not in table:  # a model may read it as a number
                table[name] = getattr(self, role)
        return pd.DataFrame(table, index=self.rows, copy=False)

    def take(self, positions: Integers) -> DecisionLog:
        """The log of the rows at these positions."""
        part = super().take(positions)
        for name in ("risk", "outcome", "weight", "sampling_weight", "_graded", "_feedback"):
            if (values := getattr(self, name)) is not None:
                setattr(part, name, values[positions])
        for name in ("features", "_columns"):
            if (table := getattr(self, name)) is not None:
                setattr(part, name, table.iloc[positions])
        return part

    def _read_labels(self, decision: pd.Series, outcome: pd.Series | None, positive: Any) -> None:
        known = None if outcome is None else ~checked.missing(outcome, NO_LABEL)
        labelled = [decision] if outcome is None else [decision, outcome[known]]
        if isinstance(positive, Mapping):
            positive = {self._names.get(key, key): label for key, label in positive.items()}
        if self.levels is None:
            (self.action, *outcomes), notes = read_labels(labelled, positive, decision.name)
        else:
            own = positive.get(decision.name) if isinstance(positive, Mapping) else None
            if own or (outcome is None and isinstance(positive, str | list) and positive):
                raise InputError("The levels order the decisions, so they take no positive label.")
            self.action = read_levels(decision, self.levels)
            self.actions = self.levels if len(self.levels) > 2 else YES_OR_NO
            outcomes, notes = read_labels(labelled[1:], positive)
        self._notes += notes
        self.outcome = None
        if outcomes:
            self.outcome = np.full(len(decision), np.nan)
            self.outcome[known] = outcomes[0]

    def _allow_for(self, prevalence: float | None, treatment: bool) -> None:
        self.prevalence, self.treatment = prevalence and float(prevalence), bool(treatment)
        self._oversampling = 1.0  # how many times as likely a 1 was to be sampled as a 0
        if prevalence is not None and self.outcome is not None:
            cases = self._counts
            if self.case is not None:
                cases = 1 / np.bincount(self.case.codes)[self.case.codes]
            outcome = pd.Series(self.outcome, self.rows, name=self._names["outcome"])
            weights = sampling.weights_by_outcome(outcome, cases, prevalence)
            self.sampling_weight = weights[self.outcome.astype(np.intp)]
            self._oversampling = weights[0] / weights[1]
        if treatment:
            treated = self.action > 0
            if self.case is not None:  # one yes may have changed the outcome of the whole case
                treated = np.bincount(self.case.codes, treated)[self.case.codes] > 0
            self._feedback, self.outcome = self.outcome, sampling.untreated(self.outcome, treated)


def check_log(log: Any) -> None:
    if not isinstance(log, DecisionLog):
        raise InputError(
            f"The log must be a DecisionLog, not {type(log).__name__}. "
            "Make one from a table with DecisionLog.from_frame."
        )


def require_two_actions(log: DecisionLog, task: str) -> None:
    if log._ordered:
        raise InputError(
            f"{task} needs yes/no decisions, and the log has {len(log.actions)} ordered actions. "
            "Take one threshold at a time; log.split() gives a yes/no log for each."
        )


def require_representative(log: DecisionLog, task: str) -> None:
    """For work that takes yes/no rows as they stand, and so would ignore how they came about."""
    require_two_actions(log, task)
    for name, flag in sampling.FLAGS.items():
        if getattr(log, name) is not None and getattr(log, name) is not False:
            raise InputError(
                f"{task} cannot allow for {flag} ({name}= in Python). Fit, compare and audits can."
            )
