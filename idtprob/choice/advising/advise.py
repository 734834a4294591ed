"""``idtprob.advise``."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from idtprob.choice.advising import gains
from idtprob.choice.advising.candidates import ALIKE, OWN, StatedRates, candidates
from idtprob.choice.advising.costs import CostRange, Range, ToFit, cost_range, unit_interval
from idtprob.choice.advising.result import Advice, Assessment, Reversal
from idtprob.choice.advising.sample import RuleSample, sample_of
from idtprob.choice.advising.undecided import cases_of, has_decisions
from idtprob.choice.deciding.decide import decide
from idtprob.choice.deciding.result import Choice
from idtprob.core import names
from idtprob.core.arguments import checked_level, checked_seed
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice, distinct
from idtprob.inference.fitting.dependence import FEW_CLUSTERS
from idtprob.inference.fitting.outcomes import foretells
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.preferences import UtilityPolytope

Corner = tuple[float, float | None]

# Pairs with "yes for all" or "no for all" get this much further chance of error, as a share of
# 1 − level, so that they do not widen the limits of the rules that were asked about.
_FOR_ALIKE = 0.1


def advise(
    log: Any = None,
    rules: Any = None,
    *,
    thresholds: Any = None,
    stated: Mapping[str, Any] | None = None,
    cost: Any = None,
    prevalence: Any = None,
    positive: Any = None,
    level: float = 0.95,
    seed: int = 0,
    **columns: Any,
) -> Advice:
    """Which rule should a decider prefer, under every cost and prevalence left open?

    An interval for c is a set of utilities and a range of prevalences is a credal set, so rules can
    be compared by dominance (Jansen, Schollmeyer and Augustin 2018). They are scored on the log's
    outcomes, or on its risks if it has none. It assumes that a rule keeps its sensitivity and
    specificity where it is used, and that deciding does not change the outcome. "Yes for all"
    and "no for all" always compete.

    Args:
        log: A ``DecisionLog``, whose decisions compete as "own decisions"; or a table of cases
            without decisions, with ``columns``. Stated rules alone need neither.
        rules: Columns of the log that hold other rules' decisions; or a dict from each rule's name
            to its decision on every row.
        thresholds: Rules that say yes from these risks up. An estimated risk is held out.
        stated: A dict from a rule's name to ``(sensitivity, specificity)``, or to ``(sensitivity,
            specificity, positives, negatives)`` with the sizes of the study that measured them.
        cost: c or ``(low, high)``; an ``Estimate`` or several, whose intervals are spanned; or the
            path of a saved ``idtprob fit --json``. By default the log is fitted as that command
            does. Without decisions, or where c is refuted or not identified, every c from 0 to 1
            is allowed.
        prevalence: The share of positive cases where the rule will be used, or ``(low, high)``.
            By default, that of the cases from which the log was drawn.
        positive: The label that means yes, by rule. 0/1, true/false, yes/no and the labels of the
            decision's column need none. For a table, it may be the outcome's label, or name that
            column too.
        level: The joint confidence of the limits for sampling error, and that of a fitted c.
        seed: Fixes the fit of c, and the folds of an estimated risk.
        columns: For a table, what ``DecisionLog.from_frame`` takes, as in ``outcome="ill"``.

    Raises:
        InputError: An argument cannot be used, or the log cannot show what was asked.
    """
    level, seed = checked_level(level), checked_seed(seed, math.inf)
    costs = cost_range(cost)
    if columns or not isinstance(log, DecisionLog | None):
        log, positive = cases_of(log, columns, positive)
    sample = sample_of(log, candidates(log, rules, thresholds, stated, positive), seed)
    shares = _prevalence_range(prevalence, sample)
    if isinstance(costs, ToFit):
        costs = costs.fitted(log, level, seed)
    return _advice(log, sample, costs, shares, level, seed)


def _prevalence_range(given: Any, sample: RuleSample) -> Range | None:
    """The stated range, if the sample can be reweighted to it; or None for the log's own."""
    if given is None:
        if sample.evidence == "stated":
            raise InputError("Without a log, give the prevalence or a range for it (--prevalence).")
        return None
    shares = unit_interval(given, "The prevalence")
    if sample.evidence == "some outcomes":
        raise InputError(
            "Some outcomes are missing, so the log does not show error rates that could be carried "
            "to another prevalence. Leave out the prevalence, to get bounds for cases like the "
            "log's."
        )
    if np.isnan(sample.rates).any():
        raise InputError(
            "The log's cases all have the same outcome, so it shows only one kind of error. Leave "
            "out the prevalence, or add cases with the other outcome."
        )
    return shares


def _advice(
    log: DecisionLog | None,
    sample: RuleSample,
    costs: CostRange,
    prevalence: Range | None,
    level: float,
    seed: int,
) -> Advice:
    rules, cost = list(sample.rules), (costs.low, costs.high)
    corners: list[Corner] = list(product(cost, prevalence or [None]))
    by_corner = np.array([gains.least_gains(sample, *corner) for corner in corners])
    least = by_corner.min(axis=0)
    limit = _limits(sample, corners, level)
    choice = _choice(sample, cost, prevalence, seed)
    if choice is None:
        dominates = least >= 0
    else:
        dominates = np.array([[a == b or (a, b) in choice.dominates for b in rules] for a in rules])
    regret, established = 0.0 - least.min(axis=1), (limit > 0) & dominates
    alone = np.eye(len(rules), dtype=bool)

    def named(mask: Booleans) -> tuple[str, ...]:
        return tuple(rules[at] for at in np.flatnonzero(mask))

    def places(mask: Booleans) -> list[list[int]]:
        """Those of the rules that were asked about come first."""
        found = np.argwhere(mask & ~alone).tolist()
        return sorted(found, key=lambda pair: any(rules[at] in ALIKE for at in pair))

    def pairs(mask: Booleans) -> tuple[tuple[str, str], ...]:
        return tuple((rules[a], rules[b]) for a, b in places(mask))

    worst = by_corner.argmin(axis=0)
    assessed = _assessments(sample, corners, least, limit, dominates)
    return Advice(
        rules={rule.name: rule for rule in assessed},
        best=next(iter(named((established | alone).all(axis=1))), None),
        dominant=named(dominates.all(axis=1)),
        least_regret=named(regret <= regret.min() * (1 + 1e-9)),  # rounding breaks no tie
        dominates=pairs(dominates),
        established=pairs(established),
        reversals=tuple(
            Reversal(rules[a], rules[b], *corners[int(worst[a, b])], float(-least[a, b]))
            for a, b in places(~dominates)
        ),
        cost=cost,
        cost_source=costs.source,
        prevalence=prevalence or sample.prevalence,
        prevalence_stated=prevalence is not None,
        evidence=sample.evidence,
        level=level,
        seed=seed,
        choice=choice,
        warnings=distinct(costs.warnings, _warnings(log, sample, costs, prevalence)),
        _sample=sample,
    )


def _limits(sample: RuleSample, corners: list[Corner], level: float) -> Floats:
    """One for each ordered pair. A limit on a least gain need only hold at the worst corner."""
    asked = np.array([name not in ALIKE for name in sample.rules])
    others, limit = ~np.eye(len(asked), dtype=bool), np.zeros((len(asked),) * 2)
    main = others & np.outer(asked, asked)
    for pairs, share in ((main, 1.0), (others & ~main, _FOR_ALIKE if main.any() else 1.0)):
        if pairs.any():
            tail = share * (1 - level) / pairs.sum()
            found = [gains.lower_limits(sample, *corner, tail) for corner in corners]
            limit[pairs] = np.min(found, axis=0)[pairs]
    return limit


def _choice(sample: RuleSample, cost: Range, prevalence: Range | None, seed: int) -> Choice | None:
    """The rules as acts. None where the log does not show the error rates that make them lotteries.

    Utility is loss, negated. The interval for c is then a segment of utilities, the prevalences are
    a credal set on the outcome, and a rule is a lottery in each state.
    """
    if np.isnan(rates := sample.rates).any():
        return None
    utilities = UtilityPolytope(
        ["right", "false alarm", "miss"],
        equalities=[[0, 1, 1]],
        equal_to=-1,
        lower=[0, -cost[1], -1],
        upper=[0, -cost[0], 0],
    )
    low, high = prevalence or sample.prevalence
    beliefs = CredalSet.intervals([low, 1 - high], [high, 1 - low], states=["positive", "negative"])
    acts = {
        name: [{"miss": miss, "right": 1 - miss}, {"false alarm": alarm, "right": 1 - alarm}]
        for name, miss, alarm in zip(sample.rules, *rates, strict=True)
    }
    return decide(acts, beliefs, utilities, seed=seed)


def _assessments(
    sample: RuleSample, corners: list[Corner], least: Floats, limit: Floats, dominates: Booleans
) -> Iterator[Assessment]:
    low, high = np.array([gains.losses(sample, *corner) for corner in corners]).transpose(1, 0, 2)
    misses, alarms = sample.rates
    for at, name in enumerate(sample.rules):
        gain = limits = share_saved = verdict = None
        if OWN in sample.rules and sample.evidence != "stated" and at:
            gain = float(least[at, 0]), float(0.0 - least[0, at])
            limits = float(limit[at, 0]), float(0.0 - limit[0, at])
            verdict = _verdict(dominates[at, 0], dominates[0, at], *limits)
            if sample.known.all() and low[:, 0].all():
                saved = 1 - low[:, at] / low[:, 0]
                share_saved = float(saved.min()), float(saved.max())
        yield Assessment(
            name,
            None if np.isnan(misses[at]) else float(1 - misses[at]),
            None if np.isnan(alarms[at]) else float(1 - alarms[at]),
            (float(low[:, at].min()), float(high[:, at].max())),
            float(0.0 - least[at].min()),
            float(0.0 - limit[at].min()),
            gain,
            limits,
            share_saved,
            verdict,
        )


def _verdict(ahead: bool, behind: bool, low: float, high: float) -> str:
    if low > 0 or high < 0:
        return "better" if low > 0 else "worse"
    if ahead == behind:
        return "same in this log" if ahead else "depends"
    return "better in this log" if ahead else "worse in this log"


def _warnings(
    log: DecisionLog | None, sample: RuleSample, costs: CostRange, prevalence: Range | None
) -> Iterator[Notice]:
    stated = {name: rule for name, rule in sample.rules.items() if isinstance(rule, StatedRates)}
    exact = [name for name, rule in stated.items() if rule.positives == np.inf]
    if exact := [name for name in exact if name not in ALIKE]:
        yield Notice(
            "stated-rates-exact",
            f"The stated rates of {names.in_words(exact)} are taken as exact. Add the numbers of "
            "positive and negative cases on which they were measured, to allow for sampling error.",
        )
    if log is None:
        return
    for note in log.notes:
        if has_decisions(log) or note.code != "selective-labels":
            yield note
    if stated:
        yield Notice(
            "stated-rates-from-elsewhere",
            "Stated rates were not measured on this log. On harder or easier cases, the same rule "
            "has other rates.",
        )
    yield from _about_evidence(log, sample, costs)
    for kind, blocks in (("cases", log.case), ("clusters", log.cluster)):
        if blocks is not None and (count := len(blocks.categories)) < FEW_CLUSTERS:
            few = f"With so few {kind} ({count}), the limits for sampling error are wide and rough."
            yield Notice("few-clusters", few)
    logged = sample.prevalence[0]
    has_thresholds = any(isinstance(rule, float) for rule in sample.rules.values())
    if has_thresholds and prevalence and not prevalence[0] <= logged <= prevalence[1]:
        yield Notice(
            "prevalence-shift",
            f"The log's prevalence, {logged:.3g}, lies outside the range given. Thresholds apply "
            "to the log's risks, and no rule, nor the decider, is taken to adapt to the change.",
        )


def _about_evidence(log: DecisionLog, sample: RuleSample, costs: CostRange) -> Iterator[Notice]:
    if sample.evidence == "risk":
        yield Notice(
            "scored-on-risk",
            "The log has no outcomes, so rules are scored by the risk. That is fair only if the "
            "risk is calibrated and no one knows more than it: a threshold at c then wins by "
            "construction. A decider who knows more may really beat every rule here; add the "
            "outcomes (--outcome) to find out.",
        )
    elif sample.evidence == "some outcomes":
        yield Notice(
            "missing-outcomes",
            f"{sample.share[~sample.known].sum():.1%} of outcomes are missing. Each comparison "
            "allows them to be anything, so more cases of the same kind will not close its range. "
            "Only outcomes of the cases on which two rules differ would.",
        )
        if log.risk is not None:
            tip = "If no one knows more than the risk, leave out the outcomes to score rules by it."
            yield Notice("risk-unused", tip)
    elif log.risk is not None and has_decisions(log) and foretells(log, log.risk):
        yield Notice(
            "private-information",
            "The decisions foretell the outcomes beyond the risk, so the decider knows something "
            "that the risk lacks. Their own decisions get credit for it here; a better policy may "
            "be to add that knowledge to the risk.",
        )
        if costs.assumes_no_private_information:
            yield Notice(
                "cost-ignores-private-information",
                f"The interval for c ({costs.source}) does not allow for that knowledge and may be "
                "wrong. Fit with the method bounds or the model private-signal.",
            )
