"""Minimum disagreement and MD-smoothness as linear programs, which define the fast paths."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas
from idtprob.solvers.checked import solve_checked
from idtprob.solvers.inference.smoothness.disagreement import (
    RESOLUTION,
    Levels,
    OwnRules,
    checked_posterior,
    checked_rule,
)

_MOST_VARIABLES = 2_000_000


def disagreement_program(decision: Any, induced: Any, weight: Any = None) -> cp.Problem:
    """The LP whose value is ``minimum_disagreement`` (Laidlaw and Russell 2021, Definition 4.8).

    Its variable ``choice`` mixes the class's optimal rules, from the most lenient to the
    strictest. Disagreement is linear in it, so a single rule attains the minimum.
    """
    made, rival, share = checked_rule(decision, induced, weight)
    return _nearest_program(_disagreements(made[None], rival, share)[0])


def smoothness_program(
    induced: Mapping[str, Floats],
    own: str,
    c: float,
    weight: Floats | None = None,
    *,
    resolution: float = RESOLUTION,
) -> cp.Problem:
    """The LP whose value is the alpha of ``md_smoothness``; infeasible if there is none.

    It minimises the variable ``alpha`` such that, for each rule h_c' of the class ``own`` and each
    other class H, some mixture of H's optimal rules disagrees with h_c' by at most
    (1 + alpha abs(c' − c)) MD(h_c, H) (Laidlaw and Russell 2021, Definition 4.9). Each MD(h_c, H)
    is a constant, solved for here. There is a variable for every pair of rules, so this suits
    posteriors of up to a few hundred distinct values.
    """
    induced = as_pandas(induced)
    rules = OwnRules.of(induced, own, c, weight, resolution)
    alpha = cp.Variable(nonneg=True, name="alpha")
    constraints, size = [], 0
    for name in (name for name in induced if name != own):
        rival = Levels.of(checked_posterior(name, induced[name], rules.kept))
        size += len(rules.distance) * len(rival.cuts)
        if size > _MOST_VARIABLES:
            raise InputError(
                f"The program would have over {_MOST_VARIABLES:,} variables. Round the posteriors, "
                "or use md_smoothness, which gives the same alpha."
            )
        made = rules.accepting > np.arange(len(rules.distance))[:, None]
        apart = _disagreements(made, rival, rules.share)
        least = solve_checked(_nearest_program(apart[rules.at]))
        choice = cp.Variable(apart.shape, nonneg=True, name=f"choice[{name}]")
        constraints += [
            cp.sum(choice, axis=1) == 1,
            cp.sum(cp.multiply(apart, choice), axis=1) <= (1 + alpha * rules.distance) * least,
        ]
    return cp.Problem(cp.Minimize(alpha), constraints)


def _nearest_program(apart: Floats) -> cp.Problem:
    choice = cp.Variable(len(apart), nonneg=True, name="choice")
    return cp.Problem(cp.Minimize(apart @ choice), [cp.sum(choice) == 1])


def _disagreements(made: Booleans, rival: Levels, share: Floats) -> Floats:
    """P(h ≠ h̃) for each rule h, a row of ``made``, and each optimal rule h̃ of the rival."""
    table = np.empty((len(made), len(rival.cuts)))
    share = share[rival.order]
    for position, decision in enumerate(made):
        yes = decision[rival.order]
        yes_below = np.append(0, np.cumsum(share * yes))
        no_above = np.append(np.cumsum((share * ~yes)[::-1])[::-1], 0)
        table[position] = (yes_below + no_above)[rival.cuts]
    return table
