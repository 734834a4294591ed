"""Simulates a log of decisions from a decision maker."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyro
import torch

from idtprob.core import columns as checked
from idtprob.core.errors import InputError
from idtprob.core.log import DecisionLog
from idtprob.models.deciders.cases import Cases
from idtprob.models.deciders.isolation import checked_seed, isolated
from idtprob.models.deciders.priors import float64
from idtprob.models.populations.base import Population

_ROLES = ("risk", "outcome", "decider", "case")


def simulate(
    model: Callable[..., torch.Tensor],
    source: Any,
    n: int | None,
    parameters: Mapping[str, Any],
    seed: int,
) -> DecisionLog:
    """See ``DecisionMaker.simulate``."""
    table = _table_of_cases(source, n, checked_seed(seed))
    roles = {role: table[role] for role in _ROLES if role in table}
    decider = checked.identifiers(table["decider"]) if "decider" in table else None
    with isolated(seed):
        cases = Cases(checked.probabilities(table["risk"]), lambda: table, decider=decider)
        values = {name: float64(value) for name, value in parameters.items()}
        trace = pyro.poutine.trace(pyro.condition(model, values)).get_trace(cases)
    _check_parameters(trace, values)
    probability = trace.nodes["decision"]["fn"].mean
    checked.reject(
        pd.Series(probability.numpy(), index=table.index, name="decision"),
        ~((probability >= 0) & (probability <= 1)).numpy(),
        "the model gives {value} as its probability. It must lie between 0 and 1.",
    )
    others = table.drop(columns=[*_ROLES, "decision"], errors="ignore")
    features = source.features if isinstance(source, DecisionLog) else others
    return DecisionLog(
        trace.nodes["decision"]["value"].numpy() > 0,
        **roles,
        features=None if features is None or features.empty else others[features.columns],
        columns=others,
    )


def _table_of_cases(source: Any, n: int | None, seed: int) -> pd.DataFrame:
    if isinstance(source, Population) != (n is not None):
        raise InputError("Give a population with the number of cases n, or the cases without n.")
    if isinstance(source, Population) and n is not None:
        return source.sample(n, seed=seed)
    if isinstance(source, DecisionLog):
        roles = {role: getattr(source, role) for role in _ROLES}
        table = source.to_frame().drop(columns=list(source._names.values()))
        source_weight = source.weight
        source = table.assign(**{role: each for role, each in roles.items() if each is not None})
        if source_weight is not None:
            source = source.iloc[np.repeat(np.arange(len(source)), source_weight.astype(int))]
    if not isinstance(source, pd.DataFrame):
        return checked.as_series(source, "risk").rename("risk").to_frame()
    if "risk" not in source:
        raise checked.unknown_column("risk", source.columns)
    return source


def _check_parameters(trace: Any, values: Mapping[str, torch.Tensor]) -> None:
    sites = {
        name: site
        for name, site in trace.nodes.items()
        if site["type"] == "sample"
        and name != "decision"
        and not site["infer"].get("_deterministic")
        and not pyro.poutine.util.site_is_subsample(site)
    }
    for name, value in values.items():
        if name not in sites:
            raise InputError(f"The model samples no site {name!r}. It has: {', '.join(sites)}.")
        if not sites[name]["fn"].support.check(value).all():
            raise InputError(f"{name} = {value.tolist()} lies outside the support of its prior.")
