"""Turns what solvers found into an estimate."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.core.estimate import Estimate, Summary
from idtprob.core.notices import Notice
from idtprob.core.solutions import Interval, Posterior, Refutation
from idtprob.inference.fitting import checks
from idtprob.inference.fitting.estimands import SharedCost, decider_costs, declared_confounding
from idtprob.inference.fitting.fitted import Fitted
from idtprob.inference.fitting.identification import (
    Rows,
    Supported,
    bounded,
    equal_tailed,
    refuted,
    supported_by_interval,
    without_trend,
)
from idtprob.inference.fitting.propagation import Propagated, risk_uncertainty
from idtprob.inference.fitting.task import Task
from idtprob.solvers.inference.problem import FitProblem
from idtprob.solvers.probing.execution import Run, batched
from idtprob.solvers.probing.levels import Axis
from idtprob.solvers.probing.summing import has_quantiles

_MOST_MEMBER_DRAWS = 1_000_000  # deciders times draws over which their population is summarised
_OUT_OF_ORDER = Notice(
    "out-of-order",
    "No threshold on the estimated risks explains every decision, but their errors could account "
    "for that. The interval allows for such errors; a noisy model such as boltzmann does too.",
)


def of_answer(task: Task, problem: FitProblem, answer: Propagated) -> Estimate:
    solution = answer.solution
    if isinstance(solution, Posterior):
        assert isinstance(answer.face_value, Posterior)
        fitted = Fitted(problem, task.risks, solution, answer.face_value, answer.uncertainty)
        estimate = _of_posterior(task, fitted)
    else:
        estimate = _of_interval(task, answer.uncertainty.rows(problem, problem.risk), solution)
    return replace(estimate, solver=answer.solver, diagnostics=answer.diagnostics)


def of_failure(task: Task, problem: FitProblem, failure: SolverFailure, flat: bool) -> Estimate:
    """What the log shows without a solver, if it is ``flat`` or the model confounds the cost."""
    if not flat and (confounded := declared_confounding(problem.model)):
        supported = bounded(0, 1, confounded)
    else:
        rows = risk_uncertainty(problem, task.risks).rows(problem, problem.risk)
        supported = _cautioned(without_trend(rows, rows.lowest, rows.highest), task, rows)
    assumption = task.model.assumption()
    return replace(task.estimate(supported), assumption=assumption, diagnostics=failure.diagnostics)


def with_deciders(estimate: Estimate, problem: FitProblem) -> Estimate:
    """With a row for each decider, if the posterior has their costs."""
    fitted = estimate._fitted
    if fitted is None or problem.traits.decider_costs not in fitted.posterior.draws:
        return estimate
    # What voids the population's cost voids everyone's.
    void = estimate.low is None or "confounded" in estimate.warning_codes
    bare, deciders = replace(estimate, parameters={}, posterior=None, _fitted=None), []
    for cost in decider_costs(problem):
        own = bare if void else cost.identified(fitted).applied_to(bare)
        deciders.append(replace(own, decider=cost.decider, warnings=()))
    return replace(estimate, deciders=tuple(deciders))


def _of_interval(task: Task, rows: Rows, solution: Interval | Refutation) -> Estimate:
    if isinstance(solution, Refutation):
        supported = refuted(Notice("no-cost-fits", solution.reason))
    else:
        supported = supported_by_interval(solution.c, solution.low, solution.high, rows)
    if "out_of_order_within_estimation_error" in solution.diagnostics:
        supported = supported._replace(cautions=(_OUT_OF_ORDER,))
    estimate = task.estimate(_cautioned(supported, task, rows))
    model, rule = task.model, solution.assumption
    return replace(estimate, assumption=model.assumption(rule), _premise=model.premise(rule))


def _of_posterior(task: Task, fitted: Fitted) -> Estimate:
    supported = _cautioned(SharedCost().identified(fitted), task, fitted.rows)
    answered = supported.low is not None and supported.status != "not identified"
    misfit = fitted.misfit if answered else []
    units = fitted.problem.cases._units(fitted.problem.traits.columns)
    return replace(
        task.estimate(supported._replace(cautions=(*supported.cautions, *misfit))),
        assumption=" ".join([task.model.assumption(), *units]),
        parameters=parameters(fitted),
        approximate="population_error" in fitted.posterior.diagnostics,
        posterior=fitted.posterior,
        _fitted=fitted,
        _premise=task.model.premise(),
    )


def _cautioned(supported: Supported, task: Task, rows: Rows) -> Supported:
    return supported._replace(cautions=(*checks.label_coding(rows, task.log), *supported.cautions))


def parameters(fitted: Fitted) -> dict[str, Summary]:
    """A summary of each scalar, of the population of costs, and of each entry of each vector."""
    draws, axes = fitted.posterior.draws, fitted.problem.traits.axes
    labelled = {name: values for name, values in draws.items() if values.ndim == 1}
    labelled |= _population(fitted)
    walks = fitted.problem.traits.history.walks  # they mean something only as a path
    for site in (site for site in axes if site in draws and site not in walks):
        labelled |= entries(site, draws[site], axes[site])
    return {name: summary(values, fitted.problem.level) for name, values in labelled.items()}


def entries(site: str, draws: Floats, axes: tuple[Axis, ...]) -> dict[str, Floats]:
    """The draws of each entry of a vector site, under names such as ``shift[north]``."""
    labels = itertools.product(*(axis.labels for axis in axes))
    columns = draws.reshape(len(draws), -1).T
    return {f"{site}[{', '.join(at)}]": own for at, own in zip(labels, columns, strict=True)}


def summary(values: Floats, level: float) -> Summary:
    low, median, high = equal_tailed(values.astype(float), level)
    return Summary(median, low, high)


def _population(fitted: Fitted) -> dict[str, Floats]:
    """The mean and standard deviation of c over the deciders' common prior, at each draw."""
    traits, draws = fitted.problem.traits, fitted.posterior.draws
    sites = (*traits.continuous, traits.stepped)
    site = next((site for site in sites if site and site.name == traits.decider_costs), None)
    if site is None or not site.conditional or not fitted.has_every_site or traits.latent_per_row:
        return {}
    if not has_quantiles(traits.probe.runs[0].priors[site.name]):
        return {}
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    shares = torch.as_tensor(ndtr(nodes).clip(1e-15, 1 - 1e-15))[:, None]
    mass = torch.as_tensor(weights / weights.sum())[:, None]
    few = fitted.problem.cases._take(torch.zeros(2, dtype=torch.long))

    def moments(values: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        def supply(name: str, prior: Any) -> Tensor:
            return values[name] if name in values else traits.row_assignments[0][name].expand(2)

        costs = Run(traits.model, few, supply).priors[site.name].icdf(shares)
        mean = (mass * costs).sum(0).mean()
        return mean, (mass * (costs - mean) ** 2).sum(0).mean().sqrt()

    every = -(-len(draws["c"]) * site.size // _MOST_MEMBER_DRAWS)
    latent = {name: torch.as_tensor(draws[name][::every]) for name in traits.latent}
    mean, sd = batched(moments, len(nodes) * site.size, latent)
    return {"c_mean": mean.cpu().numpy(), "c_sd": sd.cpu().numpy()}
