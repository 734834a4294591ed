"""What a reader of a search must know: what it left out, and what speaks against its winner."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from idtprob.core import times
from idtprob.core.arrays import Floats, Integers
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice
from idtprob.inference.fitting import checks
from idtprob.inference.fitting.dependence import cluster_effect, deflated_weights, one_per_case
from idtprob.inference.fitting.identification import Rows
from idtprob.inference.fitting.risks import Risks
from idtprob.inference.searching.scan import Scan, weighed_rows
from idtprob.solvers.inference.search.linear import SEPARATED, Separator
from idtprob.solvers.inference.search.rules import best_rule
from idtprob.solvers.inference.smoothness.diagnostic import Smoothness, md_smoothness

# Only classes that come near the log can be confused with the best, and each costs a sort.
_NEAREST_RIVALS = 64
# Bands of risk are narrow, so that a feature which only goes with the risk does not seem used.
_BANDS = 40
_GROUPS = 4
# The false alarm rate over all features. It is strict, since bands never remove all of the risk.
_UNLIKELY = 1e-4
# In standard errors: more than the best of many useless classes reaches by chance.
_PLAIN_TREND = 4.0

NO_UNCERTAINTY = Notice(
    "features-settle-outcome",
    "These features all but settle the outcome, and decisions made without uncertainty reveal no "
    "trade-off (Laidlaw and Russell 2021, Corollary 4.12).",
)
# Of the rarer outcome: about what an estimated boundary misplaces when the true one is perfect.
_STRAYS = 0.01

# The share of all cases, on either side of the cut, that the fit of a bend looks at.
_WINDOW = 0.4
# So few distinct risks are rates of their own, which nothing has smoothed.
_FEW_LEVELS = 20


def scope(scan: Scan) -> tuple[bool, str]:
    """Whether the identified set is only an inner approximation, and a sentence that says so."""
    family, reasons = scan.family, [scan.family.partial] if scan.family.partial else []
    if family.kind == "subsets" and len(scan.candidates) < len(family):
        reasons.append(
            f"Of {len(family):,} subsets, the {len(scan.candidates)} that did best on rough risks "
            "were fitted."
        )
    if not reasons:
        return False, f"All {len(family):,} classes of the family were fitted."
    return True, " ".join([*reasons, "The identified set and the hull are inner approximations."])


def smoothness(scan: Scan) -> Smoothness:
    """Of the best class at its best threshold, among the classes that come nearest to the log.

    If the best class is not consistent but two others are, and cannot be told apart, of those.
    """
    best, consistent = scan.candidates[0], scan.consistent
    nearest = sorted(scan.candidates, key=lambda fit: fit.rule.violations)[:_NEAREST_RIVALS]
    ends = [pick(consistent, key=lambda fit: fit.low) for pick in (min, max)] if consistent else []
    induced = {fit.name: scan.values(fit) for fit in [best, *ends, *nearest]}
    found = [
        md_smoothness(induced, fit.name, fit.rule.c, scan.family.log.weight)
        for fit in ([best] if best.consistent else [best, *consistent[:1]])
    ]
    return next((result for result in found if result.alpha is None), found[0])


def inclusion(scan: Scan) -> dict[str, float]:
    family = scan.family
    if family.kind == "linear":
        return {}
    listed = family.log.features if family.kind == "subsets" else None
    found = dict.fromkeys([] if listed is None else listed.columns, 0.0)
    for candidate in scan.candidates:
        for name in candidate.columns:
            found[name] = min(1.0, found.get(name, 0.0) + candidate.probability)
    return found | {name: found[twin] for name, twin in family.duplicates.items()}


def backwards(scan: Scan) -> Notice | None:
    """A warning if decisions plainly fall with the most telling risk, and follow no other.

    A class that sees nothing then wins by default, and its bound on c would mean nothing.
    """
    log = scan.family.log
    weight = deflated_weights(log, scan.effect)
    best = Rows(scan.values(scan.candidates[0]), log.decision, weight)
    if best.trend > _PLAIN_TREND or scan.consistent:
        return None
    widest = Rows(max(map(scan.values, scan.candidates), key=np.var), log.decision, weight)
    return checks.label_coding(widest, log)[0] if widest.trend < -_PLAIN_TREND else None


def missing_class_warnings(scan: Scan) -> Iterator[Notice]:
    """Signs that the decider's class is not among those searched, or not among those fitted."""
    best, log = scan.candidates[0], scan.family.log
    if scan.cut_short:
        yield Notice(
            "search-cut-short",
            f"Classes were still not being rejected when the limit of {len(scan.candidates)} fits "
            "was reached, so the hull may be too narrow. Lower --max-features, or name fewer "
            "features.",
        )
    if not best.plausible:
        yield Notice(
            "best-class-implausible",
            f"Even the best class, {best.name}, fits only if its estimated risk is moved further "
            "than its sampling error allows. The decider may weigh these features otherwise than "
            "the outcomes do, and then none of these classes is theirs: try --search linear.",
        )
    if omitted := _omitted_features(scan):
        yield Notice(
            "omitted-features",
            f"At equal risk under the best class, {best.name}, decisions still depend on "
            f"{', '.join(omitted)}. The decider's class may be missing from the family, and c "
            "biased: raise --max-features if it is set, or try --search linear.",
        )
    for kind, names in (("deciders", log.decider), ("groups", log.group)):
        if names is not None and len(names.categories) > 1:
            sentence = f"The search takes all {kind} to share one class and one cost."
            yield Notice("one-class", sentence)


def _omitted_features(scan: Scan) -> list[str]:
    """Features outside the best class that predict decisions within narrow bands of its risk."""
    best, log, rows = scan.candidates[0], scan.family.log, weighed_rows(scan.family)
    if (features := log.features) is None or (scan.family.kind != "subsets" and not best.columns):
        return []
    adjusted = None if best.evidence is None else best.evidence.adjusted
    risk = scan.values(best)[rows] if adjusted is None else adjusted
    decision, weight = log.decision[rows], log._counts[rows] / scan.effect
    seen = {*best.columns, *scan.family.duplicates}
    others = [name for name in features if name not in seen]
    # Across the threshold decisions jump, and any feature that goes with the risk would seem used.
    above = risk >= best_rule(risk, decision, weight).c
    band = 2 * _groups(pd.Series(risk), _BANDS) + above

    def p_value(name: str) -> float:
        return _independence(_groups(features[name], _GROUPS)[rows], band, decision, weight)

    return [name for name in others if p_value(name) < _UNLIKELY / len(others)]


def _groups(column: pd.Series, count: int) -> Integers:
    """Codes of the values if they are few or are labels, and otherwise of their quantiles."""
    column = times.as_numbers(column)
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > count:
        return pd.factorize(np.ceil(column.rank(pct=True) * count))[0]
    return np.minimum(pd.factorize(column)[0], _BANDS)


def _independence(group: Integers, band: Integers, decision: np.ndarray, weight: Floats) -> float:
    """The p-value of Cochran, Mantel and Haenszel's test that groups in a band decide alike."""
    counts, yeses = np.zeros((2, band.max() + 1, group.max() + 1))
    np.add.at(counts, (band, group), weight)
    np.add.at(yeses, (band, group), weight * decision)
    total = counts.sum(axis=1).clip(1e-300)
    rate = yeses.sum(axis=1) / total
    surplus, spread = yeses.sum(axis=0) - rate @ counts, rate * (1 - rate)
    covariance = np.diag(spread @ counts) - (counts.T * (spread / total)) @ counts
    sizes, axes = np.linalg.eigh(covariance)
    # The normal approximation needs a few expected decisions of each kind.
    kept = sizes > 5
    statistic = ((surplus @ axes)[kept] ** 2 / sizes[kept]).sum()
    return float(chdtrc(kept.sum(), statistic)) if kept.any() else 1.0


def settles_outcome(risks: Risks, columns: tuple[str, ...]) -> bool:
    """Whether these features may leave no doubt, where a smooth risk invents close calls."""
    log = risks.log
    truth = log.outcome if log.risk is None else log.risk
    if not risks.estimated or truth is None or not np.isin(truth, [0, 1]).all():
        return False
    outcome = truth > 0
    rarer = min(log._counts[outcome].sum(), log._counts[~outcome].sum())
    if not rarer or not columns:
        return False
    if (outcome == log.decision).all():
        return True
    strays = best_rule(risks.values, outcome, log.weight).violations
    if strays <= _STRAYS * rarer:
        return True
    # In a short log the estimated boundary misplaces more, so look for a perfect flat one.
    seen = log.to_frame()[list(columns)].apply(times.as_numbers)
    numeric = seen.select_dtypes(["number", "bool"]).to_numpy(dtype=float)
    if not numeric.size or strays > 10 * _STRAYS * rarer:
        return False
    standard = (numeric - numeric.mean(axis=0)) / numeric.std(axis=0).clip(1e-300)
    return Separator(standard, outcome).margin > SEPARATED


def limits_if_bent(
    log: DecisionLog, risk: Floats, cut: float, level: float
) -> tuple[float, float] | None:
    """Limits for c that hold if a class's risk bends at the decider's cut.

    Classes that see different features yet decide alike are a sign that the cases fall into
    separate kinds at the cut. The risk may well bend there, as it does in Lemma D.3, and a smooth
    risk model rounds the bend off by more than its stated error. So two lines that meet at the cut
    are fitted to the outcome along the rank of the risk, with a triangular kernel and a sandwich
    variance. None if the cut lacks a spread of risks on both sides.
    """
    truth = log.outcome if log.risk is None else log.risk
    assert truth is not None
    weight = np.ones(len(log)) if (by_case := one_per_case(log)) is None else by_case
    levels, level_of_row = np.unique(risk, return_inverse=True)
    if len(levels) <= _FEW_LEVELS:
        return None
    share = np.bincount(level_of_row, weight) / weight.sum()
    away = (np.cumsum(share) - share / 2 - share[levels < cut].sum())[level_of_row]
    near = (1 - np.abs(away) / _WINDOW).clip(0)
    design = np.column_stack([np.ones(len(log)), away.clip(None, 0), away.clip(0)])
    information = design.T * (weight * near) @ design
    if np.linalg.matrix_rank(information) < 3:
        return None
    response = np.linalg.solve(information, design.T * near)
    fitted = response @ (weight * truth)
    influence = response[0] * (truth - design @ fitted)
    variance = weight @ influence**2 * cluster_effect(log, influence, weight)
    reach = ndtri((1 + level) / 2) * np.sqrt(variance)
    low, high = np.clip([fitted[0] - reach, fitted[0] + reach], 0, 1)
    return float(low), float(high)
