"""Simulates a log of decisions from a decision maker."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyro
import torch
from pyro.distributions.torch_distribution import ExpandedDistribution

from idtprob.core import columns as checked
from idtprob.core.arguments import checked_seed
from idtprob.core.errors import InputError
from idtprob.core.labels import checked_levels
from idtprob.core.log import DecisionLog
from idtprob.core.observations import YES_OR_NO
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.models.inference.deciders.ordered import OrderedChoice, as_sites
from idtprob.models.inference.deciders.parts import float64
from idtprob.models.inference.populations import Population

_ROLES = ("risk", "outcome", "decider", "case", "group", "cluster", "sequence", "order")


def simulate(
    model: Callable[..., torch.Tensor],
    source: Any,
    n: int | None,
    parameters: Mapping[str, Any],
    seed: int,
    levels: Sequence[Any] | None = None,
) -> DecisionLog:
    """See ``DecisionMaker.simulate``."""
    table = _table_of_cases(source, n, checked_seed(seed))
    levels = source.levels if levels is None and isinstance(source, DecisionLog) else levels
    actions = YES_OR_NO if levels is None else checked_levels(levels)
    roles = {role: table[role] for role in _ROLES if role in table}
    given = DecisionLog(
        np.zeros(len(table), dtype=bool), **{role: own.to_numpy() for role, own in roles.items()}
    )
    assert given.risk is not None
    if given.order is not None:
        table = table.iloc[given.rows]
        roles = {role: table[role] for role in roles}
    with isolated(seed):
        cases = Cases(
            given.risk,
            lambda: table,
            decider=given.decider,
            group=given.group,
            outcome=given.outcome,
            actions=actions,
            sequence=lambda: given._sequences,
        )
        values = {name: float64(value) for name, value in parameters.items()}
        if levels is not None and "c" in values and values["c"].ndim:
            values |= as_sites(values["c"], actions)
        if values:
            values = _as_sampled(pyro.poutine.trace(model).get_trace(cases), values)
        trace = pyro.poutine.trace(pyro.condition(model, values)).get_trace(cases)
    choice, taken = (trace.nodes["decision"][key] for key in ("fn", "value"))
    for probability in _chances(choice):
        checked.reject(
            pd.Series(probability.numpy(), index=table.index, name="decision"),
            ~((probability >= 0) & (probability <= 1)).numpy(),
            "the model gives {value} as its probability. It must lie between 0 and 1.",
        )
    others = table.drop(columns=[*_ROLES, "decision"], errors="ignore")
    features = source.features if isinstance(source, DecisionLog) else others
    return DecisionLog(
        taken.numpy() > 0 if levels is None else np.array(actions)[taken.long().numpy()],
        **roles,
        features=None if features is None or features.empty else others[features.columns],
        columns=others,
        levels=levels,
    )


def _chances(choice: Any) -> list[torch.Tensor]:
    """Of a yes or, among ordered actions, of passing each threshold and of each action between."""
    if isinstance(choice, ExpandedDistribution):
        choice = choice.base_dist
    if not isinstance(choice, OrderedChoice):
        return [choice.mean]
    beyond = choice.chances_beyond
    return [*beyond, *(-beyond.diff(dim=0)).round(decimals=9)]


def _table_of_cases(source: Any, n: int | None, seed: int) -> pd.DataFrame:
    if isinstance(source, Population) != (n is not None):
        raise InputError("Give a population with the number of cases n, or the cases without n.")
    if isinstance(source, Population) and n is not None:
        return source.sample(n, seed=seed)
    if isinstance(source, DecisionLog):
        roles = {role: getattr(source, role) for role in _ROLES}
        table = source.to_frame()
        kept = [source._names.get(role) for role in ("sequence", "order")]  # a model may read them
        kept += [] if source.features is None else list(source.features)
        table = table.drop(columns=[name for name in source._names.values() if name not in kept])
        source_weight = source.weight
        source = table.assign(**{role: own for role, own in roles.items() if own is not None})
        if source_weight is not None:
            source = source.iloc[np.repeat(np.arange(len(source)), source_weight.astype(int))]
    source = checked.as_pandas(source)
    if not isinstance(source, pd.DataFrame):
        return checked.as_series(source, "risk").rename("risk").to_frame()
    if "risk" not in source:
        raise checked.unknown_column("risk", source.columns)
    return source


def _as_sampled(trace: Any, values: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The given values, checked, in the shapes and types that their sites sample."""
    sites = {name: site for name, site in trace.iter_stochastic_nodes() if name != "decision"}
    cast = {}
    for name, value in values.items():
        if name not in sites:
            raise InputError(f"The model samples no site {name!r}. It has: {', '.join(sites)}.")
        prior, sampled = sites[name]["fn"], sites[name]["value"]
        if value.ndim and value.shape != sampled.shape:
            raise InputError(
                f"{name} needs shape {tuple(sampled.shape)}, not {tuple(value.shape)}."
            )
        cast[name] = value.expand(sampled.shape)
        if not prior.support.check(cast[name]).all():
            raise InputError(f"{name} = {value.tolist()} lies outside the support of its prior.")
        if not sampled.is_floating_point():
            cast[name] = cast[name].to(sampled.dtype)
    return cast
