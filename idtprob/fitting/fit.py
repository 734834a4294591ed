"""The verb ``fit``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from idtprob.core.errors import InputError, ModelError
from idtprob.core.estimate import Estimate
from idtprob.core.log import DecisionLog
from idtprob.core.solutions import Interval, Posterior, Refutation
from idtprob.fitting import checks, summary
from idtprob.fitting.dependence import deflated_weights, one_per_case
from idtprob.fitting.fitted import Fitted
from idtprob.fitting.identification import equal_tailed
from idtprob.fitting.propagation import RiskDoubt, propagate
from idtprob.fitting.risks import Risks
from idtprob.models.deciders.isolation import checked_device, checked_seed, isolated
from idtprob.models.deciders.maker import DecisionMaker
from idtprob.solvers.catalogue import registry
from idtprob.solvers.problem import FitProblem


def fit(
    model: DecisionMaker,
    log: DecisionLog,
    method: str = "bayes",
    *,
    level: float = 0.95,
    seed: int = 0,
    solver: str | Sequence[str] | None = None,
    risk_model: Any = None,
    draws: int = 4000,
    device: str = "cpu",
) -> Estimate:
    """Infer the cost c of a false alarm, a miss costing 1 − c, from a log of decisions.

    A decider who minimises expected loss says yes when the risk reaches c (Laidlaw and Russell
    2021, Lemma 4.1), so c shows in where the decisions switch. Where the log does not show that,
    the estimate says so: read its ``status`` and ``warnings``.

    Args:
        model: How the decider is assumed to decide.
        log: The decisions.
        method: "bayes" trusts the model's shape and priors, and gives the posterior median and an
            equal-tailed interval. "minimax" takes from the model only that the decider never errs,
            or errs at most half the time, and gives an interval that holds for all such deciders.
        level: The interval's probability or coverage.
        seed: Fixes the result. Your own random generators are left as they were.
        solver: A solver's name, or several to try in turn, instead of the automatic choice.
        risk_model: A scikit-learn classifier to estimate the risk with, instead of the default.
        draws: How many posterior draws to keep.
        device: The torch device on which the model is evaluated.

    Raises:
        InputError: An argument cannot be used.
        ModelError: The model is not a valid decision maker.
        NoSolverError: No solver of the method applies; it lists each with its reason.
        SolverFailure: Every solver that applies failed its diagnostic.
    """
    settings = Settings(level, seed, solver, draws, device)
    check_arguments(model, log)
    return fit_risks(model, Risks.of(log, risk_model, seed), method, settings)


@dataclass(frozen=True)
class Settings:
    """The arguments of ``fit`` that say how to compute, checked."""

    level: float = 0.95
    seed: int = 0
    solver: str | Sequence[str] | None = None
    draws: int = 4000
    device: str = "cpu"

    def __post_init__(self) -> None:
        if not isinstance(self.level, Real) or not 0 < self.level < 1:
            raise InputError(
                f"The level must lie between 0 and 1, as 0.95 does, not {self.level!r}."
            )
        if not isinstance(self.draws, Integral) or not 100 <= self.draws <= 1_000_000:
            raise InputError(
                f"draws must be a whole number from 100 to 1,000,000, not {self.draws!r}."
            )
        checked_seed(self.seed)
        checked_device(self.device)


def check_arguments(model: Any, log: Any) -> None:
    if isinstance(model, type) and issubclass(model, DecisionMaker):
        raise ModelError(f"Pass an instance of the model: {model.__name__}(), with parentheses.")
    if not isinstance(model, DecisionMaker):
        raise ModelError(
            f"The model must be a DecisionMaker, such as Boltzmann(), not {type(model).__name__}. "
            "To fit your own, subclass idtprob.models.DecisionMaker and define choose."
        )
    if not isinstance(log, DecisionLog):
        raise InputError(
            f"The log must be a DecisionLog, not {type(log).__name__}. "
            "Make one from a table with DecisionLog.from_frame."
        )


def pose(model: DecisionMaker, risks: Risks, method: str) -> FitProblem:
    """The problem as this method's solvers see it: rows of one case count for less."""
    log = risks.log
    weight = (
        one_per_case(log) if method == "minimax" else deflated_weights(log, risks.design_effect)
    )
    return FitProblem(model, log, risks.values, weight)


def fit_risks(model: DecisionMaker, risks: Risks, method: str, settings: Settings) -> Estimate:
    """``fit``, with the risk at hand so that several fits can share it."""
    log = risks.log
    effect = 1.0 if method == "minimax" else risks.design_effect
    # Each tail of the interval needs a few draws beyond it.
    draws = min(max(settings.draws, round(5 / (1 - settings.level))), 1_000_000)
    problem = pose(model, risks, method).but(level=settings.level, draws=draws, seed=settings.seed)
    with isolated(settings.seed, settings.device):
        if not problem.structure.cost_is_free:
            raise ModelError(
                "The model fixes the site 'c', so there is nothing to estimate. Give c a prior, or "
                "leave it out; a number is for simulating."
            )
        fields = _solved_fields(problem, risks, method, settings.solver)
    if effect > 1:
        fields["diagnostics"]["design_effect"] = effect
    if risks.estimated:
        fields["assumption"] += f" The risk is estimated by {risks.fit.description}."
    warnings = [*log.notes, *filter(None, [fields["reason"]]), *fields.pop("warnings")]
    warnings += [*model.caveats(), *checks.outcome_warnings(log, risks.values)]
    return Estimate(
        model=model.name,
        method=method,
        level=float(settings.level),
        seed=int(settings.seed),
        approximate=risks.estimated or effect > 1,
        warnings=tuple(warnings),
        **fields,
    )


def _solved_fields(
    problem: FitProblem, risks: Risks, method: str, names: str | Sequence[str] | None
) -> dict[str, Any]:
    solved = registry.solve(problem, method, names)
    face_value = solution = solved.solution
    _check_solution(solution, solved.solver.name)
    doubt = RiskDoubt()
    if risks.estimated:
        solution, doubt = propagate(problem, risks, solved, names)

    diagnostics = dict(solution.diagnostics)
    if solved.failures:
        diagnostics["handed_over"] = solved.failures
    if isinstance(solution, Posterior):
        fields = summary.posterior_fields(Fitted(problem, risks, solution, face_value), doubt)
        ends = equal_tailed(face_value.draws["c"], problem.level)[::2]
    else:
        fields = summary.interval_fields(problem, solution, doubt)
        ends = (face_value.low, face_value.high)
    if risks.estimated and not isinstance(face_value, Refutation):
        diagnostics["face_value_interval"] = list(ends)
    structure = problem.structure
    if structure.stepped is not None and structure.never_errs and not structure.per_decider:
        fields |= summary.consistent_fields(problem)
    return fields | {"solver": solved.solver.name, "diagnostics": diagnostics}


def _check_solution(solution: Any, solver: str) -> None:
    if not isinstance(solution, Posterior | Interval | Refutation):
        raise ModelError(
            f"The solver {solver!r} returned {type(solution).__name__}. Return a Posterior, an "
            "Interval or a Refutation from idtprob.solvers."
        )
    if isinstance(solution, Posterior):
        c = solution.draws.get("c")
        if c is None or c.ndim != 1 or not len(c) or not ((c >= 0) & (c <= 1)).all():
            raise ModelError(
                f"The solver {solver!r} must return a flat array of draws between 0 and 1 for the "
                "site 'c'."
            )
