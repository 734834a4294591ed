"""How much the decisions on one case count for, since they need not be independent."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.log import DecisionLog


class Curve(NamedTuple):
    """A logistic curve's decision rate at each row, and each row's pull on where it crosses ½."""

    chance: Floats
    influence: Floats


def threshold_curve(risk: Floats, decision: Booleans, weight: Floats | None) -> Curve:
    """A rough curve through the decisions, which serves whatever model is being fitted."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    weight = np.ones(len(risk)) if weight is None else weight
    if decision.all() or not decision.any() or not np.ptp(risk):
        rate = np.average(decision, weights=weight)
        return Curve(np.full(len(risk), np.clip(rate, 0.01, 0.99)), decision - rate)
    standard = (risk - risk.mean()) / risk.std()
    curve = LogisticRegression(C=100 / weight.mean()).fit(standard[:, None], decision, weight)
    chance = curve.predict_proba(standard[:, None])[:, 1]
    design = np.column_stack([np.ones(len(risk)), standard])
    information = design.T * (weight * chance * (1 - chance)) @ design
    # Proportional to the gradient of the crossing point, -intercept / slope.
    gradient = np.array([curve.coef_[0, 0], -curve.intercept_[0]])
    return Curve(chance, (decision - chance) * (design @ np.linalg.pinv(information) @ gradient))


def design_effect(log: DecisionLog, risk: Floats) -> float:
    """How many times the variance of the threshold grows when rows are taken case by case."""
    if log.case is None:
        return 1.0
    weight = np.ones(len(log)) if log.weight is None else log.weight
    influence = threshold_curve(risk, log.decision, log.weight).influence
    by_row = weight @ influence**2
    if not by_row:
        return float(weight.sum() / len(log.case.categories))
    return max(1.0, float((np.bincount(log.case.codes, weight * influence) ** 2).sum() / by_row))


def deflated_weights(log: DecisionLog, effect: float) -> Floats | None:
    """Weights under which a likelihood has the variance that the design effect calls for."""
    if effect == 1:
        return log.weight
    return (np.ones(len(log)) if log.weight is None else log.weight) / effect


def one_per_case(log: DecisionLog) -> Floats | None:
    """Weights that sum to 1 in each case. Minimax coverage then survives any dependence in it."""
    if log.case is None:
        return log.weight
    weight = np.ones(len(log)) if log.weight is None else log.weight
    return weight / np.bincount(log.case.codes, weight)[log.case.codes]
