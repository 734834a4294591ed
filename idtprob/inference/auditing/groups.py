"""A log split by group, each with a risk model of its own, so that it is calibrated within it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch

from idtprob.core.arrays import Integers
from idtprob.core.errors import InputError, ModelError
from idtprob.core.log import DecisionLog
from idtprob.core.log_columns import group_roles
from idtprob.core.names import in_words
from idtprob.core.notices import Notice
from idtprob.core.observations import only_action, rows_by
from idtprob.inference.auditing.pooling import TypicalDecider
from idtprob.inference.fitting.dependence import FEW_CLUSTERS
from idtprob.inference.fitting.risks import Risks, RiskStore, distinct_cases
from idtprob.inference.fitting.task import ProbedModel, Settings
from idtprob.models.inference.classes.base import HypothesisClass
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.models.inference.deciders.maker import DecisionMaker
from idtprob.solvers.probing.history import needs_other_rows

MOST_GROUPS = 30  # their 435 pairs already leave each a level that few logs can reach
# A smaller group's interval would be mostly the prior's. A risk model needs more cases again.
FEWEST_CASES = 20
FEWEST_CASES_TO_ESTIMATE = 50

_FEW_DECIDERS = Notice(
    "few-deciders",
    f"With fewer than {FEW_CLUSTERS} deciders, c describes this mix of them, and its interval says "
    "nothing of other deciders.",
)


@dataclass(frozen=True, kw_only=True)
class SetAside(Risks):
    """In place of the risks of a group about whose cost no method can say anything."""

    reason: Notice


def set_aside(log: DecisionLog, reason: Notice) -> SetAside:
    return SetAside(log, Risks.as_logged(log).values, reason=reason)


@dataclass
class Groups:
    """Each group's log and, once asked for, its risks or the reason why it has none."""

    log: DecisionLog
    risk_model: Any = None
    seed: int = 0
    logs: dict[str, DecisionLog] = field(init=False)
    _risks: dict[tuple[str, HypothesisClass | None], Risks] = field(
        default_factory=dict, init=False
    )

    def __post_init__(self) -> None:
        log = self.log
        if log.group is None:
            raise InputError("An audit needs each case's group: --group, or group= in the log.")
        names = list(log.group.categories)
        if not 2 <= len(names) <= MOST_GROUPS:
            columns = [repr(log._names[role]) for role in group_roles(log._names)]
            held = f"column {columns[0]} holds {len(names):,}"
            if columns[1:]:
                held = f"the combinations of columns {in_words(columns)} make {len(names):,}"
            raise InputError(f"An audit takes 2 to {MOST_GROUPS} groups, and {held}.")
        # One column's groups are sorted as text, which fixes the sign of each released difference.
        rows, listed = rows_by(log.group), sorted(names) if log._group_values is None else names
        self.logs = {name: _part(log, rows[name]) for name in listed}

    def probed(self, model: DecisionMaker, settings: Settings) -> dict[str, ProbedModel]:
        """The model on each group."""
        whole = ProbedModel.of(model, self.log, settings)
        if whole.traits.history.remembers:
            self._check_unbroken(whole, settings)
        if whole.traits.per_decider:
            typical = model.using(costs=TypicalDecider(whole.traits))
            whole = ProbedModel.of(typical, self.log, settings)
        return {name: whole.on(log, settings) for name, log in self.logs.items()}

    def risks(self, name: str, restriction: HypothesisClass | None) -> Risks:
        if (name, restriction) not in self._risks:
            self._risks[name, restriction] = self._estimated(self.logs[name], restriction)
        return self._risks[name, restriction]

    def rates(self) -> pd.DataFrame:
        """How often each group gets a yes, and how often the outcome after a yes is 1."""
        rows = {}
        for name, log in self.logs.items():
            weight, yes = log._evidence, log.decision
            outcome = np.full(len(log), np.nan) if log.outcome is None else log.outcome
            known = weight @ (yes & ~np.isnan(outcome))
            rows[name] = {
                "decisions": log.total,
                "selection_rate": weight @ yes / weight.sum(),
                "hit_rate": weight @ (yes & (outcome == 1)) / known if known else np.nan,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("group")

    def _check_unbroken(self, whole: ProbedModel, settings: Settings) -> None:
        with isolated(settings.seed, settings.device):
            every = rows_by(self.log.group).values()
            parts = (torch.as_tensor(rows) for rows in every if len(rows) >= FEWEST_CASES)
            if any(needs_other_rows(whole.traits.model, whole.read[1], rows) for rows in parts):
                raise ModelError(
                    f"The model {whole.name} reads earlier rows of other groups, and an audit fits "
                    "each group alone. Add what it reads to the log as a column, and read that."
                )

    def _estimated(self, log: DecisionLog, restriction: HypothesisClass | None) -> Risks:
        rows, _, weight = distinct_cases(log)
        cases = len(rows) if weight is None else int(weight.sum())
        fewest = FEWEST_CASES if log.risk is not None else FEWEST_CASES_TO_ESTIMATE
        if cases < fewest:
            text = f"Its {cases} cases are too few to say anything; at least {fewest} are needed."
            return set_aside(log, Notice("small-group", text))
        if made := only_action(log.action, log.actions):
            text = f"All {log.total:,} decisions are {made}, so none shows a threshold."
            return set_aside(log, Notice("one-decision", text))
        try:
            return RiskStore(log, self.risk_model, self.seed).of(restriction)
        except InputError as error:
            # A fault of the whole log is the user's to mend; one of this group spoils no other.
            RiskStore(self.log, self.risk_model, self.seed).of(restriction)
            return set_aside(log, Notice("risk-unknown", str(error)))


def _part(log: DecisionLog, rows: Integers) -> DecisionLog:
    part = log.take(rows)
    part._notes = []
    if part.cluster is None and part.decider is not None:
        if len(part.decider.categories) >= FEW_CLUSTERS:
            part.cluster = part.decider
        else:
            part._notes = [_FEW_DECIDERS]
    return part
