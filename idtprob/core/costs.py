"""Conversions between the cost c and cost matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from idtprob.core.arguments import between, float_array
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.core.frames import with_row_labels


def cost_from_matrix(matrix: Any) -> float:
    """The cost c of a false alarm that ranks decision rules as this cost matrix does.

    ``matrix[decision][outcome]`` is the loss of that decision under that outcome. A miss then
    costs 1 − c. Each wrong decision must cost more than the right one (Laidlaw and Russell 2021,
    Lemma 3.1).
    """
    losses = float_array("A cost matrix, indexed [decision][outcome],", with_row_labels(matrix))
    if losses.shape != (2, 2):
        raise InputError("A cost matrix is 2 × 2 finite numbers, indexed [decision][outcome].")
    false_alarm, miss = losses[1, 0] - losses[0, 0], losses[0, 1] - losses[1, 1]
    if false_alarm <= 0 or miss <= 0:
        raise InputError(
            "A wrong decision must cost more than the right one under both outcomes. Index the "
            "matrix [decision][outcome], and negate it if it holds utilities."
        )
    return float(false_alarm / (false_alarm + miss))


def cost_matrix(c: float) -> Floats:
    """The cost matrix, indexed [decision][outcome], with c per false alarm and 1 − c per miss.

    Any positive multiple, plus any constant per outcome, gives the same decisions (Laidlaw and
    Russell 2021, Lemma 3.1).
    """
    c = between("The cost c", float(c), 0, 1, 0.2)
    return np.array([[0.0, 1.0 - c], [c, 0.0]])
