"""Fits a log by every method that applies, as ``idtprob fit`` does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from idtprob.core.errors import NoSolverError, SolverFailure
from idtprob.core.estimate import Estimate
from idtprob.fitting import checks
from idtprob.fitting.deciders import rows_by_decider
from idtprob.fitting.risks import Risks
from idtprob.fitting.solving import Settings, fit_risks
from idtprob.models.deciders.maker import DecisionMaker
from idtprob.models.deciders.rules import Boltzmann, Optimal
from idtprob.solvers.catalogue import registry
from idtprob.solvers.minimax.consistent import consistent_interval


@dataclass(frozen=True)
class Survey:
    """Estimates grouped by model, and every warning that they raise singly or together."""

    by_model: list[list[Estimate]]
    warnings: list[str]


def default_models(risks: Risks) -> list[DecisionMaker]:
    """Boltzmann, and Optimal too if one threshold explains every row of each decider."""
    log = risks.log
    parts: list[Any] = [slice(None)] if log.decider is None else list(rows_by_decider(log).values())
    explained = not any(
        consistent_interval(risks.values[rows], log.decision[rows]).empty for rows in parts
    )
    return [Boltzmann(), Optimal()] if explained else [Boltzmann()]


def survey(
    models: Sequence[DecisionMaker], risks: Risks, method: str | None, settings: Settings
) -> Survey:
    """Each model by ``method``, or by all that apply. A failed fit becomes a row that says so."""
    methods = [method] if method else ["bayes", "minimax"]
    if not method and isinstance(settings.solver, str):
        methods = [registry.named(settings.solver).method]
    by_model = []
    warnings: list[str] = []
    for model in models:
        estimates: dict[str, Estimate] = {}
        refusals = []
        for each in methods:
            try:
                estimates[each] = fit_or_failure(model, risks, each, settings)
                warnings += estimates[each].warnings
            except NoSolverError as refusal:
                refusals.append(f"For the model {model.name}: {refusal}")
        if not estimates:
            raise NoSolverError("\n".join(refusals))
        warnings += [" ".join(refusal.split()) for refusal in refusals]
        if len(estimates) == 2:
            bayes, minimax = estimates["bayes"], estimates["minimax"]
            for pair in [(bayes, minimax), *zip(bayes.deciders, minimax.deciders, strict=False)]:
                warnings += checks.disagreement(*pair)
        by_model.append(list(estimates.values()))
    return Survey(by_model, warnings)


def fit_or_failure(model: DecisionMaker, risks: Risks, method: str, settings: Settings) -> Estimate:
    try:
        return fit_risks(model, risks, method, settings)
    except SolverFailure as failure:
        reason = f"The {model.name} model has no {method} answer. {failure}"
        return Estimate(
            c=None,
            low=None,
            high=None,
            status="not converged",
            reason=reason,
            model=model.name,
            method=method,
            level=settings.level,
            seed=settings.seed,
            diagnostics=failure.diagnostics,
            warnings=(*risks.log.notes, reason),
        )
