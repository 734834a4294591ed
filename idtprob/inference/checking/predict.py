"""The verb ``predict``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch

from idtprob.core import columns as checked
from idtprob.core.arguments import checked_seed
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.core.estimate import Estimate
from idtprob.core.labels import names_among
from idtprob.inference.checking.continuing import continued
from idtprob.inference.checking.filtering import forecast
from idtprob.inference.checking.predictive import Predictor, fitted_behind, require_whole_memory
from idtprob.inference.fitting.fitted import Fitted
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.models.inference.deciders.maker import NO_DECISIONS_YET

_DRAWS = 1000
_ROWS_AT_ONCE = 10_000


def predict(estimate: Estimate, cases: Any, *, seed: int = 0) -> pd.DataFrame:
    """The chance that the fitted decider says yes to each new case.

    Args:
        estimate: A Bayesian estimate.
        cases: Risks, or a DataFrame with the log's own column names: the risk or, if that was
            estimated, the features; and any column that the model reads. With a cost per decider,
            a row without a decider from the log gets a new one from the population. So does
            a row with a new level of a formula's grouping, or with none. A new level of a fixed
            term is an error. For a model with a memory, rows continue the sequence that they name,
            or start a new one; with the order's column, they take their place among the log's
            rows. Decisions and outcomes among them count for later rows. A missing outcome is no
            feedback, and a missing decision is simulated, which widens the later intervals.
        seed: Fixes the draws for new deciders and levels.

    Returns:
        A row per case: its ``risk``, the posterior mean ``probability``, and the equal-tailed
        interval ``low`` to ``high`` at the estimate's level. An estimated risk is taken at face
        value. With ordered actions, each case has a row for each ``action``.
    """
    fitted = fitted_behind(estimate)
    problem = fitted.problem
    if not isinstance(table := checked.as_pandas(cases), pd.DataFrame):
        table = checked.as_series(table, "risk").rename("risk").to_frame()
    if not len(table):
        raise InputError("There are no cases to predict.")
    risk = _risk_of(fitted, table)
    if problem.traits.history.decisions:
        raise InputError(NO_DECISIONS_YET)
    require_whole_memory(problem)
    actions, seed = problem.cases._actions, checked_seed(seed)
    if len(actions) == 2:
        return _chances(fitted, table, risk, 1, estimate.level, seed)
    each = [_chances(fitted, table, risk, at, estimate.level, seed) for at in range(len(actions))]
    joined = pd.concat(each, keys=actions, names=["action"]).reset_index("action")
    return joined.iloc[np.arange(len(joined)).reshape(len(actions), -1).T.ravel()]


def _chances(
    fitted: Fitted, table: pd.DataFrame, risk: Floats, action: int, level: float, seed: int
) -> pd.DataFrame:
    """Of one action. The same seed gives each action the same new levels."""
    problem, tail = fitted.problem, (1 - level) / 2
    with isolated(seed, problem.device):
        each = _carrying_on if problem.traits.history.remembers else _afresh
        parts = [
            [chance.mean(axis=0), *np.quantile(chance, [tail, 1 - tail], axis=0)]
            for chance in each(fitted, table, risk, action)
        ]
    probability, low, high = np.hstack(parts)
    columns = {"risk": risk, "probability": probability, "low": low, "high": high}
    return pd.DataFrame(columns, index=table.index)


def _afresh(fitted: Fitted, table: pd.DataFrame, risk: Floats, action: int) -> Iterator[Floats]:
    """The chances at each draw, some rows at a time."""
    problem = fitted.problem
    predictor = Predictor.of(problem.traits, fitted.face_value.draws, _DRAWS)
    deciders, actions = _deciders(fitted, table), problem.cases._actions
    new = Cases(risk, table.copy, decider=deciders, like=problem.cases, actions=actions)
    step = _ROWS_AT_ONCE if problem.traits.independent_rows else len(table)
    for rows in torch.arange(len(table)).split(step):
        some = new._take(rows)
        batches = predictor._in_batches(some, some._each_action()[action], decision_only=True)
        yield np.exp(np.concatenate(list(batches))).clip(0, 1)


def _carrying_on(fitted: Fitted, table: pd.DataFrame, risk: Floats, action: int) -> list[Floats]:
    """The chances at each draw, after the rows that came before."""
    traits, draws = fitted.problem.traits, fitted.face_value.draws
    joined = continued(fitted.problem, table, risk, _deciders(fitted, table))
    cases, history = joined.cases, traits.history
    imagines = history.recalls_decisions and not joined.is_complete
    if history.walks[1:] or (history.walks and imagines):
        raise InputError(
            "A forecast can filter only one random walk, and beside a memory of decisions it needs "
            "every earlier one. Give the decisions, or predict one row of each sequence at a time."
        )
    if history.walks:
        return [forecast(fitted, joined, action)]
    if imagines:
        replays = Predictor.of(traits, draws, _DRAWS // 2).replays(cases, joined.decided)
        return [np.array([chances[action, joined.new] for _, chances in replays])]
    predictor = Predictor.of(traits, draws, _DRAWS)
    batches = predictor._in_batches(cases, cases._each_action()[action], decision_only=True)
    return [np.exp(np.concatenate([own[:, joined.new] for own in batches])).clip(0, 1)]


def _risk_of(fitted: Fitted, table: pd.DataFrame) -> Floats:
    """The risk on which the decider acts: for a hypothesis class, the one that it induces."""
    log, risks = fitted.problem.log, fitted.risks
    belief = risks.belief
    if log.features is not None and (risks.fit is not None or belief is not None):
        table = log._times.typed(table, log.features.columns)
    name = next((own for own in (log._names.get("risk"), "risk") if own in table.columns), None)
    if risks.fit is not None:
        complete = log.features is not None and set(log.features) <= set(table.columns)
        if complete or name is None or belief is not None:
            return risks.fit.predict(table)
    if belief is not None and belief.population is not None:
        return belief.induced_in(belief.population, table)
    if name is None:
        raise checked.unknown_column(log._names["risk"], table.columns)
    risk = checked.probabilities(table[name])
    if belief is None:
        return risk
    # The log's rows stay the population: the new ones join them without weight.
    assert log.risk is not None
    belief.seen(table)
    both = pd.concat([log.to_frame(), table], ignore_index=True)
    induced = belief.induced(both, np.append(log.risk, risk), np.append(log._counts, 0 * risk))
    return induced[len(log) :]


def _deciders(fitted: Fitted, table: pd.DataFrame) -> pd.Categorical | None:
    """The log's deciders first, in their order, and then new ones."""
    log = fitted.problem.log
    if log.decider is None:
        return None
    known = log.decider.categories
    names = names_among(table, log._names["decider"], known)
    return pd.Categorical(
        names, categories=known.append(pd.Index(names).unique().difference(known))
    )
