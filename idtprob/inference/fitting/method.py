"""A method: how a fit is prepared, solved and summarised. The registry holds them by name."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module, util

from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError, ModelError, SolverFailure
from idtprob.core.estimate import Estimate
from idtprob.core.notices import Notice, codes_of
from idtprob.core.solutions import Interval, Posterior, Refutation
from idtprob.inference.fitting import checks, summary
from idtprob.inference.fitting.dependence import deflated_weights, few_clusters
from idtprob.inference.fitting.estimands import declared_confounding
from idtprob.inference.fitting.memory import LEARNING_IS_A_BELIEF, sequence_notes
from idtprob.inference.fitting.outcomes import learned_risk, warnings_at_any_threshold
from idtprob.inference.fitting.propagation import Propagated, propagated
from idtprob.inference.fitting.task import Task, with_consistent_costs
from idtprob.models.inference.deciders.cases import column_names
from idtprob.solvers.catalogue import fits_logs, registry
from idtprob.solvers.inference.problem import FitProblem

_BUILT_IN = "idtprob.inference.fitting.methods"
_NAMED_IN_A_WARNING = 5


class Method:
    """The steps of a fit. As it stands, it serves any solver that takes the risks as known.

    A subclass registers itself under its ``name``. A built-in one is the module of that name in
    ``methods``, which is imported when it is first asked for.

    Attributes:
        pools: Whether deciders with a cost each are fitted together, or one by one.
        uses_risks: Whether the risk must be known or estimated.
        uses_prior: Whether the answer depends on the model's priors and shape of noise.
        worst_case: Whether an interval must hold under every plausible risk.
        fragile: Why two intervals that do not overlap still show no difference, if so.
    """

    name = ""
    pools = True
    uses_risks = True
    uses_prior = False
    worst_case = False
    fragile: Notice | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            registry._methods[cls.name] = cls()

    def obstacle(self, task: Task) -> Notice | None:
        """Why these rows can give no answer by this method, if that is plain beforehand."""
        return task.risks.unknown

    def design_effect(self, task: Task) -> float:
        """How many times too much the rows would count if they were taken as independent."""
        risks, modelled = task.risks, task.modelled
        return risks.design_effect_beyond(modelled) if modelled else risks.design_effect

    def weight(self, task: Task) -> Floats | None:
        """How many independent decisions each row counts for."""
        return deflated_weights(task.log, self.design_effect(task))

    def prepare(self, task: Task) -> FitProblem:
        """The problem as this method's solvers see it."""
        return task.problem(self.weight(task))

    def hopeless(self, task: Task, problem: FitProblem) -> bool:
        """Whether a solver has failed for a reason in the log, on which all others would too."""
        return False

    def solve(self, task: Task, problem: FitProblem) -> Propagated | SolverFailure:
        """Solvers fail on a ridge of equally good fits. If its cause is known, so is the answer."""
        if not problem.traits.cost_is_free:
            raise ModelError(
                "The model fixes the site 'c', so there is nothing to estimate. Give c a prior, or "
                "leave it out; a number is for simulating."
            )
        names = task.settings.solver

        def hopeless() -> bool:
            return names is None and self.hopeless(task, problem)

        try:
            solved = registry.solve(problem, task.method, names, hopeless=hopeless)
            _check_solution(solved.solution, solved.solver.name)
            return propagated(task, problem, solved, self.worst_case, hopeless)
        except SolverFailure as failure:
            if self.hopeless(task, problem) or declared_confounding(problem.model):
                return failure
            raise

    def summarise(
        self, task: Task, problem: FitProblem, answer: Propagated | SolverFailure
    ) -> Estimate:
        """As much of the answer as the log supports."""
        if isinstance(answer, SolverFailure):
            estimate = summary.of_failure(task, problem, answer, self.hopeless(task, problem))
        else:
            estimate = summary.of_answer(task, problem, answer)
            alone = not problem.traits.per_decider or len(problem.cases.deciders) == 1
            if problem.traits.exact_threshold and alone:
                estimate = with_consistent_costs(estimate, task.log, problem.risk)
        effect, risks = self.design_effect(task), task.risks
        if effect > 1:
            diagnostics = {**estimate.diagnostics, "design_effect": effect}
            estimate = replace(estimate, diagnostics=diagnostics, approximate=True)
        if risks.assumption:
            assumption = f"{estimate.assumption} {risks.assumption}"
            estimate = replace(estimate, assumption=assumption, approximate=True)
        return summary.with_deciders(estimate, problem)

    def check(self, task: Task, estimate: Estimate) -> list[Notice]:
        """What the log and the model say against the assumptions."""
        traits = task.model.traits
        outcomes = warnings_at_any_threshold(task.risks, traits.knows_more, learned_risk(estimate))
        return [
            *few_clusters(task.log, self.design_effect(task)),
            *checks.model_warnings(task.model.given, traits),
            *task.risks.notes,
            *_about_memory(task, outcomes),
            *outcomes,
            *_other_influences(task),
            *_deciders_without_estimates(estimate),
        ]


def method_named(name: str) -> Method:
    """The registered method. Solvers under a name that has none get the plain steps."""
    if isinstance(name, str) and name.isidentifier() and util.find_spec(f"{_BUILT_IN}.{name}"):
        import_module(f"{_BUILT_IN}.{name}")
    if not (isinstance(name, str) and fits_logs(name) and registry.solvers(name)):
        known = dict.fromkeys(filter(fits_logs, (solver.method for solver in registry.solvers())))
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(known)}.")
    return registry._methods.get(name) or Method()


def _check_solution(solution: object, solver: str) -> None:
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


def _about_memory(task: Task, outcomes: list[Notice]) -> list[Notice]:
    traits = task.model.traits
    if traits.history.has_state:
        foresees = traits.believes_risk and "private-information" in codes_of(outcomes)
        return [*sequence_notes(task.log), *[LEARNING_IS_A_BELIEF] * foresees]
    # A cost that follows a column may explain what would otherwise look like a memory.
    return task.risks.memory if traits.constant_cost and not traits.history.remembers else []


def _other_influences(task: Task) -> list[Notice]:
    """Only those that the model does not allow for already."""
    risks, traits, warnings = task.risks, task.model.traits, []
    cause = risks.other_influence if traits.one_cost and not traits.history.remembers else None
    if cause is not None and cause.column not in column_names(traits.columns):
        warnings.append(cause.warning)
    if traits.believes_risk and risks.ignored.names:
        free = () if traits.constant_cost else column_names(traits.columns)
        if not free or risks.ignores_besides(free):
            warnings.append(risks.ignored.warning())
    return warnings


def _deciders_without_estimates(estimate: Estimate) -> list[Notice]:
    warnings, deciders = [], estimate.deciders
    for status in dict.fromkeys(own.status for own in deciders if own.status != "ok"):
        alike = [own for own in deciders if own.status == status]
        listed = [repr(own.decider) for own in alike[:_NAMED_IN_A_WARNING]]
        more = ", ..." if len(alike) > len(listed) else ""
        text = (
            f"The {estimate.method} status is '{status}' for {len(alike):,} of {len(deciders):,} "
            f"deciders ({', '.join(listed)}{more}). For {listed[0]}: {alike[0].reason}"
        )
        warnings.append(Notice("deciders-unanswered", text))
    return warnings
