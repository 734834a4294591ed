"""The method "bounds": what outcomes say about the cost of a decider who may know more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError, SolverFailure
from idtprob.core.estimate import Estimate
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice
from idtprob.core.solutions import Interval, Refutation
from idtprob.inference.fitting.checks import bands
from idtprob.inference.fitting.dependence import cluster_effect, one_per_case
from idtprob.inference.fitting.identification import Supported, bounded, refuted
from idtprob.inference.fitting.method import Method
from idtprob.inference.fitting.outcomes import treatment_signs
from idtprob.inference.fitting.propagation import Propagated, RiskUncertainty
from idtprob.inference.fitting.task import Task
from idtprob.solvers.catalogue import registry
from idtprob.solvers.inference.bounds.registered import BoundsProblem
from idtprob.solvers.inference.problem import FitProblem

# More cells give sharper limits in principle, but each then has fewer outcomes and less of the
# level. With 200 decisions, a cell's rates are known to about 0.1.
_BANDS = 10
_DECISIONS_PER_BAND = 200
_FEW_VALUES = 20  # a numeric column with more is cut into bands
_LIKELY_LAPSES = 0.05  # a common rate of slips among attentive people


class Bounds(Method):
    """It needs no risk, so it serves where none can be estimated."""

    name = "bounds"
    pools = False
    uses_risks = False
    fragile = Notice(
        "bounds-fragile", "The bounds do not overlap, but a few lapses alone can cause that."
    )

    def obstacle(self, task: Task) -> Notice | None:
        if task.log.outcome is None or np.isnan(task.log.outcome).all():
            return Notice("no-outcomes", "None of this decider's outcomes is known.")
        return None

    def prepare(self, task: Task) -> BoundsProblem:
        settings, restriction = task.settings, task.model.restriction
        seen = settings.cells or (restriction.columns if restriction else ())
        cell, defined_by = _cells(task.log, seen, settings.seed)
        weight, effect = _weights(task.log, cell)
        return BoundsProblem(
            **vars(task.problem(weight)),
            cell=cell,
            lapse=settings.lapse,
            defined_by=defined_by,
            design_effect=effect,
        )

    def solve(self, task: Task, problem: FitProblem) -> Propagated:
        solved = registry.solve(problem, self.name, task.settings.solver)
        found, solver = solved.solution, solved.solver.name
        return Propagated(found, found, solver, dict(found.diagnostics), RiskUncertainty())

    def summarise(
        self, task: Task, problem: FitProblem, answer: Propagated | SolverFailure
    ) -> Estimate:
        assert isinstance(problem, BoundsProblem)
        assert isinstance(answer, Propagated)
        found = answer.solution
        assert isinstance(found, Interval | Refutation)
        if treated := treatment_signs(task.log, problem.cell):
            supported = refuted(treated[0])
        elif isinstance(found, Refutation):
            supported = refuted(Notice("bounds-cross", found.reason))
        elif found.low > 0 and found.high < 1:
            supported = Supported(None, found.low, found.high, "two-sided bound")
        else:
            text = "The known outcomes do not bound c on both sides."
            supported = bounded(found.low, found.high, Notice("few-outcomes", text))
        return replace(
            task.estimate(supported._replace(cautions=_with_lapses(supported, answer.diagnostics))),
            assumption=f"The decider {found.assumption}: {problem.defined_by}.",
            approximate=problem.design_effect > 1 or task.log.sampling_weight is not None,
            _premise=found.assumption,
            solver=answer.solver,
            diagnostics=answer.diagnostics,
        )

    def check(self, task: Task, estimate: Estimate) -> list[Notice]:
        """The other checks are of the risk. Each decider's fragility is summed up in one."""
        text = f"{estimate.reason} Bounds can be wrong for a decider who errs; see --lapse."
        return [Notice("bounds-fragile", text)] if estimate.deciders else []


def _cells(log: DecisionLog, seen: Sequence[str], seed: int) -> tuple[Integers, str]:
    count = int(np.clip(log.total // _DECISIONS_PER_BAND, 1, _BANDS))
    if seen:
        return _named_cells(log, seen, count), ", ".join(seen)
    if log.risk is not None:
        summary, defined_by = log.risk, "bands of the risk"
    elif count > 1 and log.features is not None and 0 < log.decision.sum() < len(log):
        from idtprob.solvers.inference.risk.estimate import estimate_risk

        # Cells fitted to the outcomes would be chosen for their luck, so fit them to the decisions.
        summary = estimate_risk(log.features, log.decision, log.weight, seed=seed).risk
        defined_by = f"bands of a summary of {', '.join(log.features.columns)}"
    else:
        return np.zeros(len(log), dtype=np.intp), "nothing, as all cases form one cell"
    return _band_codes(summary, count, log.weight), defined_by


def _named_cells(log: DecisionLog, seen: Sequence[str], count: int) -> Integers:
    table, codes = log.to_frame(), {}
    for name in seen:
        if name in (log._names["decision"], log._names.get("outcome")):
            raise InputError(f"Cells hold what the decider saw beforehand, which {name!r} is not.")
        column = checked.complete_column(table, name, "the cells need")
        if log._times.are_many(name) and (scale := log._times.of(name)) is not None:
            column = pd.Series(scale.numbers(column))
        codes[name] = pd.factorize(column)[0]
        if pd.api.types.is_numeric_dtype(column) and codes[name].max() >= _FEW_VALUES:
            codes[name] = _band_codes(
                checked.numbers(column), max(2, round(count ** (1 / len(seen)))), log.weight
            )
    return pd.DataFrame(codes).groupby(list(codes)).ngroup().to_numpy()


def _band_codes(values: Floats, count: int, weight: Floats | None) -> Integers:
    if count == 1:
        return np.zeros(len(values), dtype=np.intp)
    return np.unique(bands(values, count, weight), return_inverse=True)[1]


def _weights(log: DecisionLog, cell: Integers) -> tuple[Floats, float]:
    """A case has one outcome however often it was judged, and clusters may share their luck."""
    assert log.outcome is not None
    weight = one_per_case(log)
    weight = np.ones(len(log)) if weight is None else weight
    part, outcome = 2 * cell + log.decision, np.nan_to_num(log.outcome)
    rate = np.bincount(part, weight * outcome) / np.maximum(np.bincount(part, weight), 1e-300)
    effect = cluster_effect(log, outcome - rate[part], weight, part)
    return weight / effect, effect


def _with_lapses(supported: Supported, diagnostics: Mapping[str, Any]) -> tuple[Notice, ...]:
    widened = [
        row for row in diagnostics.get("by_lapse_rate", []) if row["lapse"] == _LIKELY_LAPSES
    ]
    if supported.low is None or supported.status == "not identified" or not widened:
        return ()
    low, high = widened[0]["low"], widened[0]["high"]
    if low is None or (low >= supported.low and high <= supported.high):
        return ()
    text = (
        "Bounds that do not cross can still be wrong if the decider errs. With up to "
        f"{_LIKELY_LAPSES:.0%} of decisions reversed at random, they widen to {low:.3g} to "
        f"{high:.3g}."
    )
    return (Notice("bounds-fragile", text),)
