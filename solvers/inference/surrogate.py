"""The program that a minimiser of a surrogate loss solves."""

from __future__ import annotations

import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from idtprob.core import columns as checked
from idtprob.core import times
from idtprob.core.arguments import checked_weights
from idtprob.core.costs import cost_matrix
from idtprob.core.errors import InputError

_LOSSES = {
    "hinge": lambda score: cp.pos(1 + score),
    "squared": lambda score: cp.square(1 + score),
    "logistic": cp.logistic,
}


def surrogate_program(
    risk: Any, c: float, loss: str = "logistic", *, weight: Any = None, features: Any = None
) -> cp.Problem:
    """Minimise the expected surrogate loss over each case's score; a score from 0 up decides 1.

    The variable ``"score"`` has one entry per case. Without ``features`` it is free, and its sign
    is the optimal decision (Laidlaw and Russell 2021, Lemma F.1). With them it is linear, in the
    variables ``"weights"`` and ``"intercept"``. That class is restricted, so the rule may be
    optimal in it for another cost than ``c`` (Table 1), and a warning says so.
    """
    if loss not in _LOSSES:
        raise InputError(f"There is no loss {loss!r}. Choose from: {', '.join(_LOSSES)}.")
    (_, miss), (false_alarm, _) = cost_matrix(c)
    chance = checked.probabilities(checked.as_series(risk, "risk"))
    share = checked_weights(weight, len(chance))
    score = cp.Variable(len(chance), name="score")
    constraints = []
    if features is not None:
        table = checked.as_frame(features, "features")
        if len(table) != len(chance):
            raise InputError("Give one row of features for each risk.")
        design = np.column_stack([times.linear(table[name]) for name in table.columns])
        weights = cp.Variable(design.shape[1], name="weights")
        constraints.append(score == design @ weights + cp.Variable(name="intercept"))
        warnings.warn(
            "Over linear scores, a surrogate loss need not pick the rule that is best for c, so a "
            "cost inferred from its decisions can be biased (Laidlaw and Russell 2021, Table 1).",
            stacklevel=2,
        )
    share = share / share.mean()
    expected = (share * (1 - chance) * false_alarm) @ _LOSSES[loss](score)
    expected += (share * chance * miss) @ _LOSSES[loss](-score)
    return cp.Problem(cp.Minimize(expected), constraints)
