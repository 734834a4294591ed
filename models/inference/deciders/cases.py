"""The rows of a log as tensors, in the form that a decision maker sees them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyro
import torch
from torch import Tensor

from idtprob.core import columns as checked
from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.labels import names_among, positions
from idtprob.core.log import DecisionLog
from idtprob.core.observations import YES_OR_NO
from idtprob.core.sequences import sequence_codes
from idtprob.core.times import TimeScale, TimeScales
from idtprob.models.inference.memory.in_sequence import FEEDBACK, InSequence

ROWS = "rows"
_GROUP, OUTCOME, _FACTOR = "(group)", "(outcome)", "(levels of) "
_NUMBERS = "(numbers of) "

T = TypeVar("T")


def reusable_plate(name: str, size: int) -> Any:
    """A plate that several parts of one model can each create: it leaves no site in the trace."""
    with pyro.poutine.block():
        return pyro.plate(name, size, dim=-1)


def column_names(read: Sequence[str]) -> list[str]:
    """The log's own names for what a model has ``read``."""
    return list(dict.fromkeys(name.removeprefix(_NUMBERS) for name in read))


def _uncopied(values: Floats) -> Tensor:
    return torch.as_tensor(np.require(values, np.float64, ["W", "C"]))


@dataclass(frozen=True)
class _Scale:
    """How a column was coded on the whole log, so that any part of it is coded alike."""

    levels: tuple[str, ...] = ()
    mean: float = 0.0
    sd: float = 1.0


class Factor(NamedTuple):
    """Each row's position among the levels of a grouping, and their names."""

    codes: Tensor
    levels: tuple[str, ...]


@dataclass(frozen=True)
class _Combinations:
    """The combinations of some columns' values that a log holds, with a name for each."""

    columns: tuple[str, ...]
    seen: pd.MultiIndex
    levels: tuple[str, ...]


class Cases(InSequence):
    """What a decision maker is shown: the risk of each row, and the log's other columns.

    ``cases["name"]`` is a float64 tensor for a numeric column. For a text column it holds integer
    positions in ``cases.levels("name")``. Dates and durations are as in ``numbers``, unless the log
    has at most 20 different ones, which count as text.
    """

    def __init__(
        self,
        risk: Floats,
        table: Callable[[], pd.DataFrame],
        *,
        decision: Any = None,
        weight: Floats | None = None,
        decider: pd.Categorical | None = None,
        group: pd.Categorical | None = None,
        outcome: Floats | None = None,
        like: Cases | None = None,
        actions: tuple[str, ...] = YES_OR_NO,
        sequence: Callable[[], Integers] | None = None,
    ) -> None:
        self.risk = _uncopied(risk)
        self._actions = actions
        self._action = None if decision is None else self._tensor(decision, self._action_type)
        self._action_read, self._walks = False, set()
        self._sequence = sequence or (lambda: sequence_codes(decider, None, len(risk)))
        self._role_columns: dict[str, str] = {}
        self._roles: dict[str, str] = {} if like is None else like._roles
        self.weight = None if weight is None else _uncopied(weight)
        self.decider = None if decider is None else self._tensor(decider.codes, torch.long)
        self.deciders: tuple[str, ...] = () if decider is None else tuple(decider.categories)
        self.groups: tuple[str, ...] = () if group is None else tuple(group.categories)
        # Held as codes and read like columns, so that only models that use them pay for them.
        self._coded = {_GROUP: None if group is None else group.codes, OUTCOME: outcome}
        self._table = cache(table)
        self._times: TimeScales | None = None
        self._root: Cases = self
        self._whole: Cases = self if like is None else like._whole
        self._population: Cases = self if like is None else like._population
        self._population_read = False
        self._owners: list[object] = []
        self._scales: dict[str, _Scale] = {}
        self._factors: dict[str, _Combinations] = {}
        self._new_levels: dict[str, tuple[str, ...]] = {}
        self._kept: dict[object, Any] = {}
        self._load: Callable[[str], Tensor] = self._read
        self._columns: dict[str, Tensor] = {}

    @classmethod
    def of(cls, log: DecisionLog, risk: Floats | None = None) -> Cases:
        """The cases of a log. ``risk`` is needed if the log has none."""
        risk = log.risk if risk is None else risk
        if risk is None:
            raise InputError(
                "This log's risk is not known, so a model cannot run on it directly. "
                "idtprob.fit estimates the risk first."
            )
        cases = cls(
            risk,
            log.to_frame,
            decision=log.action,
            weight=log._effective,
            decider=log.decider,
            group=log.group,
            outcome=log.outcome,
            actions=log.actions,
            sequence=lambda: log._sequences,
        )
        cases._graded, cases._has_every_decision = log._graded, log._has_every_decision
        cases._coded[FEEDBACK], cases._times = log._feedback, log._times
        roles = {role: log._names.get(role) for role in ("decision", "outcome")}
        cases._role_columns = {role: name for role, name in roles.items() if name is not None}
        cases._roles = {name: role for role, name in log._names.items()}
        return cases

    def __len__(self) -> int:
        return len(self.risk)

    def __getitem__(self, name: str) -> Tensor:
        if name == "risk":
            return self.risk
        if name not in self._columns:
            self._columns[name] = self._load(name)
        return self._columns[name]

    @property
    def decision(self) -> Tensor | None:
        """Whether each row was decided yes; None in a simulation. To remember, use ``carry``."""
        self._action_read = True
        return self._action

    @decision.setter
    def decision(self, yes: Tensor | None) -> None:
        self._action = yes

    @property
    def actions(self) -> tuple[str, ...]:
        """Those that were open, from the least to the most interventionist."""
        return self._actions

    @property
    def group(self) -> Tensor | None:
        """Each row's position in ``groups``, if the log has groups."""
        return None if self._coded[_GROUP] is None else self[_GROUP]

    @property
    def outcome(self) -> Tensor | None:
        """0, 1 or NaN where it is missing, if the log has outcomes. Read only earlier rows."""
        if self._coded[OUTCOME] is None:
            return None
        return torch.where(self[OUTCOME] == 2, torch.nan, self[OUTCOME].to(torch.float64))

    @property
    def population(self) -> Cases:
        """All the cases of the log that is fitted, for a decider who knows what to expect.

        It stays the same when the model is given only some rows, merged rows or new cases.
        """
        self._population_read = True
        return self._population

    def levels(self, name: str) -> tuple[str, ...]:
        """The distinct values of a text column, in the order of their codes."""
        return self._scale(name).levels

    def numbers(self, name: str) -> Tensor:
        """A column of numbers, dates or durations, however few different values it has.

        Dates count in days since the midnight before the log's first, on new cases too. Durations
        and times of day count in hours.
        """
        if name == "risk" or not (levels := self.levels(name)):
            return self[name]
        if self._time_scale(name) is None:
            raise InputError(
                f"Column {name!r} must hold numbers, dates or durations here, but holds categories "
                f"such as {levels[0]!r}."
            )
        return self[_NUMBERS + name]

    def standardised(self, name: str) -> Tensor:
        """A column less its mean, over its standard deviation, both taken on the whole log.

        Standardising by hand would give another scale on new cases.
        """
        scale = self._scale(name)
        if len(scale.levels) > 2:
            if self._time_scale(name) is None:
                raise InputError(
                    f"Column {name!r} holds categories such as {scale.levels[0]!r}, with more than "
                    "two values. A covariate must hold numbers, dates or durations, or just two "
                    "labels. Give each category an effect with --cost (CostFormula in Python)."
                )
            name = _NUMBERS + name
            scale = self._scale(name)
        return (self[name] - scale.mean) / scale.sd

    def factor(self, *columns: str) -> Factor:
        """The levels of a column, or the combinations of several, to size and index effects by.

        Numbers count as names here. New cases may add levels, which follow those of the log, and
        ``predict`` draws their effects from the prior. A missing name is one such level.
        """
        title = ":".join(columns)
        key, factors = _FACTOR + title, self._whole._factors
        if self._names_deciders(title):
            return Factor(self[key], self.deciders)
        if title not in factors:
            names = [checked.identifiers(self._whole._column(name)) for name in columns]
            seen = pd.MultiIndex.from_arrays(names).unique().sort_values().tolist()
            index = pd.MultiIndex.from_tuples(seen)
            factors[title] = _Combinations(columns, index, tuple(map(":".join, seen)))
        codes = self[key]
        return Factor(codes, factors[title].levels + self._new_levels.get(title, ()))

    def plate(self) -> Any:
        """The Pyro plate over rows, for a latent variable that each decision draws anew."""
        return reusable_plate(ROWS, len(self))

    def _computed(self, owner: object, compute: Callable[..., Floats]) -> Tensor:
        """A column that ``compute`` makes once from the table, risks and weights of all rows."""
        root, name = self._root, f"computed by {id(owner)}"
        if name not in root._columns:
            weight = None if root.weight is None else root.weight.cpu().numpy()
            values = compute(root._table(), root.risk.cpu().numpy(), weight)
            root._columns[name] = self._tensor(values, torch.float64)
            root._owners.append(owner)  # while it lives, no other object has its id
        return self[name]

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        """What ``compute`` gives, kept for every later run on these very cases."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def _names_deciders(self, column: str) -> bool:
        """The role's name stands for its column, unless the log has a column of that name."""
        if self.decider is None or column in self._roles:
            return self.decider is not None and self._roles[column] == "decider"
        return column == "decider" and not (self._roles and column in self._whole._table())

    def _derived(self, load: Callable[[str], Tensor] | None = None, **changes: Any) -> Cases:
        derived = copy.copy(self)
        vars(derived).update(changes, _columns={}, _action_read=False, _population_read=False)
        vars(derived).update(_action_recalled=False, _carries=False, _walks=set())
        derived._load, derived._kept = load or self.__getitem__, {}
        return derived

    def _take(self, positions: Tensor) -> Cases:
        fields = {name: getattr(self, name) for name in ("risk", "_action", "weight", "decider")}
        taken = {name: None if own is None else own[positions] for name, own in fields.items()}
        return self._derived(lambda name: self[name][positions], **taken)

    @property
    def _action_type(self) -> torch.dtype:
        return torch.bool if len(self._actions) == 2 else torch.long

    def _each_action(self) -> list[Tensor]:
        """For each action that is open, that action in every row."""
        dtype = self._action_type if self._action is None else self._action.dtype
        return [torch.full((len(self),), code, dtype=dtype) for code in range(len(self._actions))]

    def _roles_read(self) -> set[str]:
        """Which of "decision" and "outcome" a model has read, by that name or its column's."""
        read = {role for role, name in self._role_columns.items() if name in self._columns}
        flags = {"decision": self._action_read, "outcome": OUTCOME in self._columns}
        return read | {role for role, flag in flags.items() if flag}

    def _reads_group(self) -> bool:
        return _GROUP in self._columns

    def _altered(self, role: str, rows: Tensor) -> Cases:
        """The same cases with another decision or outcome in these rows."""
        count = len(self._actions) if role == "decision" else 2

        def other(codes: Tensor) -> Tensor:
            return torch.where(rows, (codes.long() + 1) % count, codes).to(codes.dtype)

        names = [self._role_columns.get(role), OUTCOME if role == "outcome" else None]
        altered = self._derived(lambda name: other(self[name]) if name in names else self[name])
        if role == "decision" and self._action is not None:
            altered._action = other(self._action)
        return altered

    def _groupings(self) -> dict[str, tuple[str, ...]]:
        """The levels of the deciders, the groups and each text column that a model has read."""
        levels = {name: scale.levels for name, scale in self._whole._scales.items()}
        levels |= {name: own.levels for name, own in self._whole._factors.items()}
        found = {"decider": self.deciders, "group": self.groups}
        found |= {name: own for name, own in levels.items() if not found.get(name)}
        return {name: own for name, own in found.items() if own}

    def _codes(self, grouping: str) -> Tensor:
        roles = {"decider": self.decider, "group": self.group if grouping == "group" else None}
        column = _FACTOR + grouping if grouping in self._whole._factors else grouping
        return self[column] if (codes := roles.get(grouping)) is None else codes

    def _with_new_level(self, grouping: str) -> Cases:
        """The same rows, as if the log had one more level that none of them has."""
        grown, levels = self._derived(_whole=copy.copy(self._whole)), self._groupings()[grouping]
        if grouping == "decider" and self.deciders:
            grown.deciders = (*levels, "")
        elif grouping == "group" and self.groups:
            grown.groups = (*levels, "")
        if (factor := self._whole._factors.get(grouping)) is not None:
            factors = {grouping: replace(factor, levels=(*factor.levels, ""))}
            grown._whole._factors = self._whole._factors | factors
        if (scale := self._whole._scales.get(grouping)) is not None and scale.levels:
            scales = self._whole._scales | {grouping: replace(scale, levels=(*scale.levels, ""))}
            grown._whole._scales = scales
        return grown

    def _tensor(self, values: Any, dtype: torch.dtype) -> Tensor:
        return torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=self.risk.device)

    def _column(self, name: str) -> pd.Series:
        return checked.complete_column(self._table(), name, "the model reads")

    def _read(self, name: str) -> Tensor:
        if (in_time := self._in_time(name)) is not None:
            return in_time
        if (coded := self._coded.get(name)) is not None:
            return self._tensor(np.nan_to_num(coded, nan=2), torch.long)
        if name.startswith(_FACTOR):
            return self._read_factor(name.removeprefix(_FACTOR))
        if not (levels := self._scale(name).levels):
            return self._tensor(self._numbers(name), torch.float64)
        codes = positions(column := self._column(name), levels)
        checked.reject(column, codes < 0, "{value} does not occur in the log that was fitted.")
        return self._tensor(codes, torch.long)

    def _read_factor(self, title: str) -> Tensor:
        if self.decider is not None and self._names_deciders(title):
            return self.decider
        factor, table = self._whole._factors[title], self._table()
        known = zip(factor.columns, factor.seen.levels, strict=True)
        rows = pd.MultiIndex.from_arrays([names_among(table, *own) for own in known])
        codes = factor.seen.get_indexer(rows)
        if (new := codes < 0).any():
            added, levels = rows[new].factorize()
            codes[new] = len(factor.seen) + added
            self._new_levels[title] = tuple(map(":".join, levels))
        return self._tensor(codes, torch.long)

    def _time_scales(self) -> TimeScales:
        whole = self._whole
        whole._times = whole._times or TimeScales(whole._table())
        return whole._times

    def _time_scale(self, name: str) -> TimeScale | None:
        """None unless the column holds dates or durations."""
        return self._time_scales().of(name)

    def _units(self, read: Sequence[str]) -> list[str]:
        """A sentence on each date or duration that a model has ``read`` as a number."""
        weight = None if self.weight is None else self.weight.cpu().numpy()
        are_many = self._time_scales().are_many
        numeric = [name for name in read if name.startswith(_NUMBERS) or are_many(name)]
        scales = {name: self._time_scale(name) for name in column_names(numeric)}
        return [own.described(self._column(name), weight) for name, own in scales.items() if own]

    def _numbers(self, name: str) -> Floats:
        column = self._column(name := name.removeprefix(_NUMBERS))
        scale = self._time_scale(name)
        return checked.numbers(column) if scale is None else scale.numbers(column)

    def _spelled(self, name: str, values: Sequence[float]) -> list[str]:
        """Values of ``cases[name]`` in the log, as the log writes them."""
        whole = self._whole
        if name != "risk" and (levels := self.levels(name)):
            return [levels[int(value)] for value in values]
        if self._time_scale(name) is None:
            return list(map(checked.spelled, values))
        written = dict(zip(whole._numbers(name).tolist(), whole._column(name), strict=True))
        return [checked.spelled(written[value]) for value in values]

    def _scale(self, name: str) -> _Scale:
        whole = self._whole
        if name not in whole._scales:
            numeric = name.startswith(_NUMBERS) or whole._is_quantity(name)
            names = None if numeric else checked.identifiers(whole._column(name))
            values = whole._numbers(name) if names is None else names.codes
            weight = None if whole.weight is None else whole.weight.cpu().numpy()
            mean = float(np.average(values, weights=weight))
            sd = float(np.sqrt(np.average((values - mean) ** 2, weights=weight)))
            levels = () if names is None else tuple(names.categories)
            whole._scales[name] = _Scale(levels, mean, sd if np.ptp(values) else 1.0)
        return whole._scales[name]

    def _is_quantity(self, name: str) -> bool:
        column = self._column(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            return False
        if pd.api.types.is_numeric_dtype(column) or self._time_scales().are_many(name):
            return True
        # One stray word must not turn a column of numbers into categories.
        return bool(pd.to_numeric(column.astype(object), errors="coerce").notna().mean() > 0.5)
