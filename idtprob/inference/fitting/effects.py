"""Adds a regression's effects, and the cost in each condition, to an estimate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit
from torch.distributions import biject_to

from idtprob.core.arrays import Floats
from idtprob.core.effects import ConditionCost, Effect
from idtprob.core.errors import ModelError
from idtprob.core.estimate import Estimate, Status
from idtprob.core.notices import Notice, distinct
from idtprob.inference.fitting.causes import missing_term
from idtprob.inference.fitting.estimands import (
    CostInCondition,
    conditions_of,
    misses_a_condition,
    rows_at,
)
from idtprob.inference.fitting.fitted import Fitted
from idtprob.inference.fitting.identification import Supported, bounded, equal_tailed, refuted
from idtprob.inference.fitting.ridges import MOSTLY, Ridges
from idtprob.inference.fitting.variation import Variation
from idtprob.models.inference.deciders.cases import column_names
from idtprob.models.inference.deciders.costs import Coefficient, Condition

# Weights on conditions that are rounding error, and the handicap that keeps weight off those with
# only a bound wherever the others suffice.
_NEGLIGIBLE = 1e-3
_NAMED_IN_A_WARNING = 5

_FROM_PRIOR = "The prior says more about it than this log does."
_NO_SWITCH = "No condition shows where the decisions switch."


def with_effects(estimate: Estimate) -> Estimate:
    """With whatever effects and conditions its costs offer, each as far as the log supports it."""
    fitted = estimate._fitted
    if fitted is None or not fitted.has_every_site:
        return estimate
    coefficients, conditions = _coefficients(fitted), conditions_of(fitted, fitted.posterior)
    if not (coefficients or conditions):
        return estimate
    estimate = _checked_along_effects(estimate, fitted)
    if void := _void(estimate, fitted, conditions):
        status: Status = "not identified" if estimate.low is not None else estimate.status
        low, high = (None, None) if estimate.low is None else (0.0, 1.0)
        return replace(
            estimate,
            effects=_with_units(
                (_withheld(own, void, status) for own in coefficients), coefficients
            ),
            costs=tuple(ConditionCost(own.at, None, low, high, status, void) for own in conditions),
        )
    ridges, sites = Ridges(fitted), {own.site for own in coefficients if own.moves == "c"}
    missed = misses_a_condition(fitted, conditions)
    found = [
        CostInCondition(own, missed, at_face_value.shift, ridges, sites).identified(fitted)
        for own, at_face_value in zip(
            conditions, conditions_of(fitted, fitted.face_value), strict=True
        )
    ]
    effects = _with_units(_effects(fitted, coefficients, conditions, found, ridges), coefficients)
    costs = tuple(
        ConditionCost(condition.at, own.c, own.low, own.high, own.status, own.reason or "")
        for condition, own in zip(
            conditions, (_as_weak_as(estimate, own) for own in found), strict=True
        )
    )
    warnings = _unanswered("effects", effects), _unanswered("conditions", costs)
    if estimate._before_checks is not None:  # the warning that weakened them all has said why
        warnings = warnings[0], []
    cautions = [
        caution.about(cost.label)
        for cost, own in zip(costs, found, strict=True)
        for caution in own.cautions
        if caution not in estimate.warnings
    ]
    warned = distinct(estimate.warnings, *warnings, cautions[:_NAMED_IN_A_WARNING])
    return replace(estimate, effects=effects, costs=costs, warnings=warned)


def _with_units(effects: Iterator[Effect], listed: Sequence[Coefficient]) -> tuple[Effect, ...]:
    return tuple(replace(one, unit=own.unit) for one, own in zip(effects, listed, strict=True))


def _checked_along_effects(estimate: Estimate, fitted: Fitted) -> Estimate:
    """The checks of a single cost look at all rows together, and miss what mimics an effect."""
    problem, traits = fitted.problem, fitted.problem.traits
    if estimate.low is None:
        return estimate
    if not traits.knows_more and (sign := Variation(problem, fitted.face_value).miscalibration()):
        deciders = tuple(refuted(sign).instead_of(own) for own in estimate.deciders)
        withheld = refuted(sign).instead_of(estimate)
        return replace(withheld, deciders=deciders, warnings=(*estimate.warnings, sign))
    if traits.one_cost:
        return estimate
    groupings = (axis.grouping or "" for axes in traits.axes.values() for axis in axes)
    read = {*column_names(traits.columns), *groupings}
    missing = missing_term(problem.log, problem.risk, fitted.rows.risk, read)
    return replace(estimate, warnings=(*estimate.warnings, *missing))


def _coefficients(fitted: Fitted) -> list[Coefficient]:
    """Less those for a site that this rule lacks, if one formula serves several rules."""
    problem, draws = fitted.problem, fitted.posterior.draws
    listed = problem.model.costs.coefficients(problem.cases)
    kept = [own for own in listed if own.moves == "c" or own.site in draws]
    for own in kept:
        if own.site not in draws or draws[own.site].ndim != 1:
            raise ModelError(
                f"The costs list {own.site!r} among their coefficients, but it is no site with one "
                "number. Record each number with pyro.sample or pyro.deterministic."
            )
    return kept


def _void(estimate: Estimate, fitted: Fitted, conditions: Sequence[Condition]) -> str:
    """Why no effect means anything, if so. One condition that hides c leaves the others be."""
    if estimate.low is None or "confounded" in estimate.warning_codes:
        return estimate.reason or "The cost is not identified."
    parts = [np.arange(len(fitted.problem.risk)), *(own.rows for own in conditions)]
    return "" if any(rows_at(fitted, own).rises for own in parts) else estimate.reason or _NO_SWITCH


def _as_weak_as(estimate: Estimate, cost: Supported) -> Supported:
    """A check that widened c's interval, as for a miscalibrated risk, widens a condition's too."""
    before = estimate._before_checks
    if before is None or cost.low is None or cost.high is None:
        return cost
    top = 1.0 if estimate.high is None else estimate.high
    # An end that reached 0 or 1 may have moved by any amount.
    low = cost.low + estimate.low - (before.low or 0) if estimate.low else 0
    high = cost.high + top - (before.high or 1) if top < 1 else 1
    reason = next((own for own in estimate.warnings if own == estimate.reason), cost.reason)
    return bounded(max(0, low), min(1, high), reason)


def _effects(
    fitted: Fitted,
    coefficients: Sequence[Coefficient],
    conditions: Sequence[Condition],
    found: Sequence[Supported],
    ridges: Ridges,
) -> Iterator[Effect]:
    draws, level = fitted.posterior.draws, fitted.problem.level
    centre = logit(draws["c"].clip(1e-12, 1 - 1e-12))
    odds = np.array([centre + own.shift for own in conditions]).reshape(-1, len(centre)).T
    weak = np.array([own.c is None for own in found], dtype=bool)
    handicap = np.where(weak, _NEGLIGIBLE, 1.0)
    inverse = handicap[:, None] * np.linalg.pinv(odds * handicap, 1e-10) if weak.any() else None
    own_sites = {*fitted.problem.traits.cost_sites, *(own.site for own in coefficients)}
    for own in coefficients:
        values = draws[own.site].astype(float)
        weights = None if inverse is None else inverse @ values
        # An effect that compares conditions is a weighted sum of their log-odds.
        compares = weights is not None and np.allclose(
            odds @ weights, values, 0, 1e-5 * values.std()
        )
        if weights is not None and compares and (abs(weights[weak]) > _NEGLIGIBLE).any():
            yield _bound(own, odds, weights, found, conditions, level)
        elif reason := _owed_elsewhere(own, fitted, ridges, own_sites):
            yield _withheld(own, reason)
        else:
            low, median, high = equal_tailed(values, level)
            yield Effect(own.term, own.level, median, low, high, own.moves, own.kind)


def _owed_elsewhere(own: Coefficient, fitted: Fitted, ridges: Ridges, sites: set[str]) -> str:
    """Why the posterior of an effect is not the log's doing, if it is not."""
    site = next((site for site in fitted.problem.traits.continuous if site.name == own.site), None)
    if own.kind == "sd" and site is not None:
        # Near 0 its logarithm is as vague as the prior's, however well the log bounds it.
        ends = [float(biject_to(site.support)(site.centre + k * site.spread)) for k in (-1, 1)]
        left = np.ptp(np.quantile(fitted.face_value.draws[own.site], [0.16, 0.84]))
        return _FROM_PRIOR if left**2 > MOSTLY * np.ptp(ends) ** 2 else ""
    found = ridges.dependence(ridges.of_site(own.site), sites)
    if found.rivals and own.moves == "c":
        return f"{' and '.join(map(repr, found.rivals))} can move the threshold just as it does."
    return _FROM_PRIOR if found.from_prior else ""


def _bound(
    own: Coefficient,
    odds: Floats,
    weights: Floats,
    found: Sequence[Supported],
    conditions: Sequence[Condition],
    level: float,
) -> Effect:
    """A comparison with a condition whose cost is only bounded reaches as far as that bound."""
    weak = [
        at for at, cost in enumerate(found) if cost.c is None and abs(weights[at]) > _NEGLIGIBLE
    ]
    ends = logit([(found[at].low or 0.0, found[at].high or 1.0) for at in weak])
    least, most = np.sort(ends * weights[weak, None]).sum(axis=0)
    low, _, high = equal_tailed(np.delete(odds, weak, 1) @ np.delete(weights, weak), level)
    low, high = low + least, high + most
    statuses: list[Status] = ["not identified", "one-sided bound", "two-sided bound"]
    where = ConditionCost(conditions[weak[0]].at, None, None, None).label
    return replace(
        _withheld(own, f"It rests on the cost at {where}, of which the log gives no estimate."),
        low=float(low) if np.isfinite(low) else None,
        high=float(high) if np.isfinite(high) else None,
        status=statuses[int(np.isfinite([low, high]).sum())],
    )


def _withheld(own: Coefficient, reason: str, status: Status = "not identified") -> Effect:
    return Effect(own.term, own.level, None, None, None, own.moves, own.kind, status, str(reason))


def _unanswered(kind: str, rows: Sequence[Effect | ConditionCost]) -> list[Notice]:
    weak = [own for own in rows if own.status != "ok"]
    if not weak:
        return []
    names = [repr(own.label) for own in weak[:_NAMED_IN_A_WARNING]]
    listed = ", ".join(names) + ", ..." * (len(weak) > len(names))
    text = (
        f"There is no estimate for {len(weak):,} of {len(rows):,} {kind} ({listed}). For "
        f"{names[0]}: {weak[0].reason} Add decisions that bear on it, or change the formula."
    )
    if kind == "effects":
        return [Notice("effects-unanswered", text)]
    return [Notice("conditions-unanswered", text)]
