"""Warnings about a log and a fit: signs that an assumption does not hold."""

from __future__ import annotations

import numpy as np
from scipy import special

from idtprob.core.arrays import Floats, Integers
from idtprob.core.binning import bin_edges, bin_of, ordered_sample
from idtprob.core.estimate import Estimate
from idtprob.core.log import DecisionLog
from idtprob.fitting.dependence import one_per_case
from idtprob.fitting.identification import Evidence

_BANDS = 16
_ALARM = 0.005  # a p-value; several checks run on every fit
_WIDE_GAP = 0.1


def bands(risk: Floats, count: int = _BANDS) -> Integers:
    """The band of similar risks to which each row belongs."""
    return bin_of(risk, bin_edges(ordered_sample(risk), count))


def label_coding(evidence: Evidence, log: DecisionLog) -> list[str]:
    if evidence.trend > -1.65:
        return []
    return [
        "Decisions fall as the risk rises. Are the labels coded the wrong way round? In column "
        f"{log._names['decision']!r}, 1 must be the decision that is right when the outcome is 1; "
        "choose that label with --positive COLUMN=LABEL (positive= in Python)."
    ]


def misfit(name: str, evidence: Evidence, chance: Floats, parameters: int) -> list[str]:
    """Compares the decision rate in bands of risk with the fitted one."""
    found = _worst_band(evidence.risk, evidence.decision, chance, evidence.weight, parameters)
    if found is None:
        return []
    where, observed, expected = found
    return [
        f"The {name} model fits badly: at risks {where}, {observed:.1%} of decisions are yes, and "
        f"it expects {expected:.1%}. Its Bayesian interval is probably too narrow or misplaced; "
        "trust the minimax interval more, or try another model."
    ]


def empty_stretch(evidence: Evidence, c: float) -> list[str]:
    """A threshold in a wide stretch without cases is placed there by the model, not by the data."""
    if (
        not evidence.lowest < c < evidence.highest
        or (abs(evidence.risk - c) < _WIDE_GAP / 10).any()
    ):
        return []
    below, above = evidence.risk[evidence.risk < c].max(), evidence.risk[evidence.risk >= c].min()
    if above - below < _WIDE_GAP:
        return []
    return [
        f"No case has a risk between {below:.3g} and {above:.3g}. Where c lies between them comes "
        "from the model's shape and its prior, not from any decision made there."
    ]


def outcome_warnings(log: DecisionLog, risk: Floats) -> list[str]:
    """What the outcomes say against the risk, if they are all known."""
    if log.outcome is None or np.isnan(log.outcome).any():
        return []
    warnings = []
    found = None if log.risk is None else _worst_band(risk, log.outcome, risk, one_per_case(log), 0)
    if found is not None:
        warnings.append(
            f"The risk is not calibrated: at risks {found[0]}, {found[1]:.1%} of outcomes are 1, "
            f"not {found[2]:.1%}. c is then a threshold on this column and no trade-off of costs. "
            "Give the column as a feature instead, and it will be recalibrated."
        )
    if (excess := _foresight(log, risk)) is not None:
        warnings.append(
            "Among cases of equal risk, the outcome is 1 more often after a yes, "
            f"by {excess:.1%} of "
            "cases. The decider knows something that the risk leaves out, or the decision changes "
            "the outcome. Every estimate here is then biased; add the missing features if you can."
        )
    return warnings


def disagreement(bayes: Estimate, minimax: Estimate) -> list[str]:
    """Whether the answer that assumes a shape for the noise survives without that assumption."""
    if bayes.c is None or minimax.low is None or minimax.high is None:
        return []
    if minimax.low <= bayes.c <= minimax.high:
        return []
    whose = "" if bayes.decider is None else f" for decider {bayes.decider!r}"
    return [
        f"The two answers{whose} disagree: the Bayesian {bayes.model} estimate, "
        f"{bayes.formatted()[0]}, lies outside the minimax interval, {minimax.formatted()[1]}. "
        "The minimax interval assumes less, so prefer it."
    ]


def _worst_band(
    risk: Floats, happened: np.ndarray, chance: Floats, weight: Floats | None, parameters: int
) -> tuple[str, float, float] | None:
    """The band that deviates most, if a G-test over all bands rejects ``chance``."""
    band = bands(risk)
    total = np.bincount(band, weight)
    used = np.flatnonzero(total)
    observed, expected = (
        (np.bincount(band, each if weight is None else each * weight)[used] / total[used]).clip(
            0, 1
        )
        for each in (happened, chance)
    )
    deviance = special.rel_entr(observed, expected) + special.rel_entr(1 - observed, 1 - expected)
    deviance *= 2 * total[used]
    if special.chdtrc(max(len(used) - parameters, 1), deviance.sum()) > _ALARM:
        return None
    worst = deviance.argmax()
    inside = risk[band == used[worst]]
    where = (
        f"from {inside.min():.3g} to {inside.max():.3g}"
        if np.ptp(inside)
        else f"of {inside[0]:.3g}"
    )
    return where, observed[worst], expected[worst]


def _foresight(log: DecisionLog, risk: Floats) -> float | None:
    """How much likelier the outcome is after a yes at equal risk, if clearly likelier."""
    assert log.outcome is not None
    band = bands(risk, int(np.clip(len(risk) ** 0.5 / 2, 2, 64)))
    weight = np.ones(len(log)) if log.weight is None else log.weight
    total = np.maximum(np.bincount(band, weight), 1)
    surprise, unusual = (
        each - (np.bincount(band, each * weight) / total)[band]
        for each in (log.outcome - risk, log.decision)
    )
    product = weight * surprise * unusual
    if log.case is None:
        variance = product @ (surprise * unusual)
    else:
        variance = (np.bincount(log.case.codes, product) ** 2).sum()
    if variance <= 0 or special.ndtr(-product.sum() / np.sqrt(variance)) > _ALARM / 2:
        return None
    return float(product.sum() / (weight @ unusual**2))
