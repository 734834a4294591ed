"""The verb ``predict``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from idtprob.checking.predictive import Predictor, fitted_behind
from idtprob.core import columns as checked
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.core.estimate import Estimate
from idtprob.fitting.fitted import Fitted
from idtprob.models.deciders.cases import Cases
from idtprob.models.deciders.isolation import checked_seed, isolated

_DRAWS = 1000
_ROWS_AT_ONCE = 10_000


def predict(estimate: Estimate, cases: Any, *, seed: int = 0) -> pd.DataFrame:
    """The chance that the fitted decider says yes to each new case.

    Args:
        estimate: A Bayesian estimate.
        cases: Risks, or a DataFrame with the log's own column names: the risk or, if that was
            estimated, the features; and any column that the model reads. With a cost per decider,
            a row without a decider from the log gets a new one from the population.
        seed: Fixes the draws for new deciders.

    Returns:
        A row per case: its ``risk``, the posterior mean ``probability``, and the equal-tailed
        interval ``low`` to ``high`` at the estimate's level. An estimated risk is taken at face
        value.
    """
    fitted = fitted_behind(estimate)
    problem = fitted.problem
    table = (
        cases
        if isinstance(cases, pd.DataFrame)
        else checked.as_series(cases, "risk").rename("risk").to_frame()
    )
    if not len(table):
        raise InputError("There are no cases to predict.")
    risk = _risk_of(fitted, table)
    tail = (1 - estimate.level) / 2
    parts = []
    with isolated(checked_seed(seed), problem.device):
        predictor = Predictor.of(problem.structure, fitted.face_value.draws, _DRAWS)
        per_row = {site.name for site in problem.structure.continuous if site.per_row}
        predictor = replace(
            predictor, draws={k: v for k, v in predictor.draws.items() if k not in per_row}
        )
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            some = table.iloc[rows]
            new = Cases(risk[rows], some.copy, decider=_deciders(fitted, some), like=problem.cases)
            chance = np.concatenate(list(predictor.chances(new)))
            parts.append([chance.mean(axis=0), *np.quantile(chance, [tail, 1 - tail], axis=0)])
    probability, low, high = np.hstack(parts)
    columns = {"risk": risk, "probability": probability, "low": low, "high": high}
    return pd.DataFrame(columns, index=table.index)


def _risk_of(fitted: Fitted, table: pd.DataFrame) -> Floats:
    log = fitted.problem.log
    if log.risk is None and log.features is not None and set(log.features) <= set(table.columns):
        return fitted.risks.fit.predict(table[list(log.features.columns)])
    name = next((each for each in (log._names.get("risk"), "risk") if each in table.columns), None)
    if name is None:
        wanted = (
            [log._names["risk"]] if log.features is None or log.risk is not None else log.features
        )
        raise checked.unknown_column(
            next(each for each in wanted if each not in table), table.columns
        )
    return checked.probabilities(table[name])


def _deciders(fitted: Fitted, table: pd.DataFrame) -> pd.Categorical | None:
    """The log's deciders first, in their order, and then new ones."""
    log = fitted.problem.log
    if log.decider is None:
        return None
    names = np.full(len(table), "", dtype=object)
    if (column := log._names["decider"]) in table.columns:
        given = ~checked.missing(table[column])
        names[given] = checked.identifiers(table[column][given])
    known = log.decider.categories
    return pd.Categorical(
        names, categories=known.append(pd.Index(names).unique().difference(known))
    )
