"""The CVXPY programs that define expectations, the largest δ, dominance, regret and margins.

CVXPY is slow to load, so solvers import this module only when they solve one of them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from idtprob.core import names
from idtprob.core.arguments import one_of
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.preferences import Preferences, UtilityPolytope, polytope_of
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers.choice.dominance.consistency import checked_delta, largest_delta
from idtprob.solvers.choice.dominance.credal_sets import extreme_points
from idtprob.solvers.choice.ranking.problem import signed_counts

if TYPE_CHECKING:
    from idtprob.core.results_table import ResultsTable


def dominance_programs(
    problem: DecisionProblem, a: str, b: str, *, delta: float = 0.0
) -> list[cp.Problem]:
    """For each of ``extreme_points(problem.beliefs)``, the least E u(a) − E u(b) over utilities.

    Act ``a`` (A, M, δ)-dominates act ``b`` exactly when no optimum is negative (Jansen, Schollmeyer
    and Augustin 2018). The variable, named "utility", runs over ``problem.utilities.consequences``.
    """
    first, second = (names.position(name, problem.names, "act") for name in (a, b))
    delta = checked_delta(delta, largest_delta(problem.preferences or problem.utilities))
    gain = problem.payoffs[first] - problem.payoffs[second]
    vertices = extreme_points(problem.beliefs)
    return [utility_program(problem.utilities, vertex @ gain, delta) for vertex in vertices]


def regret_programs(problem: DecisionProblem, act: str, *, delta: float = 0.0) -> list[cp.Problem]:
    """For each act b and each of ``extreme_points(problem.beliefs)``, the most E u(b) − E u(act).

    The greatest optimum is the greatest regret of ``act`` (Savage 1951), and the minimax-regret
    choice is the act for which that is least. The variable is that of ``dominance_programs``.
    """
    return [
        cp.Problem(cp.Maximize(-program.objective.expr), program.constraints)
        for rival in problem.names
        for program in dominance_programs(problem, act, rival, delta=delta)
    ]


def expectation_program(beliefs: CredalSet, values: Any) -> cp.Problem:
    """The lower expectation of a number per state. Its variable is named "probability"."""
    f = names.numbers_per_name(values, beliefs.states, "values", "state")
    p = cp.Variable(len(f), name="probability")
    constraints = [cp.sum(p) == 1, p >= beliefs.lower, p <= beliefs.upper]
    for sign, end in ((1, beliefs.low), (-1, beliefs.high)):
        if (given := np.isfinite(end)).any():
            constraints.append(sign * beliefs.functions[given] @ p >= sign * end[given])
    return cp.Problem(cp.Minimize(f @ p), constraints)


def largest_delta_program(preferences: Preferences) -> cp.Problem:
    """The largest δ by which some utility satisfies every strict statement."""
    utilities = polytope_of(preferences)
    if not utilities.strict.any():
        raise InputError("The preferences have no strict statement, so delta has no limit.")
    u, delta = cp.Variable(len(utilities.lower), name="utility"), cp.Variable(name="delta")
    return cp.Problem(cp.Maximize(delta), _utility_constraints(utilities, u, delta))


def margin_program(
    table: ResultsTable, a: str, b: str, *, delta: float = 0.0, scope: str = "pair"
) -> cp.Problem:
    """The linear program whose optimum is the margin of ``a`` over ``b``, as in ``rank``.

    Its one variable, "utility", follows the consequences of ``models.results_system`` for the pair
    or, if ``scope`` is "all", for every item. It is infeasible if δ is too large.
    """
    scope = one_of("scope", scope, ("pair", "all"))
    pair = [table.position(a), table.position(b)]
    vectors = Vectors.of(table, pair if scope == "pair" else range(len(table.items)))
    gained, lost = vectors.index if scope == "pair" else (vectors.index[at] for at in pair)
    weights = signed_counts(gained[None], lost[None], len(vectors.points))[0]
    return utility_program(vectors.system().polytope, weights / len(gained), delta)


def utility_program(utilities: UtilityPolytope, weights: Floats, delta: float) -> cp.Problem:
    """The least ``weights @ u`` over the polytope."""
    u = cp.Variable(len(weights), name="utility")
    return cp.Problem(cp.Minimize(weights @ u), _utility_constraints(utilities, u, delta))


def _utility_constraints(utilities: UtilityPolytope, u: cp.Variable, delta: Any) -> list[Any]:
    constraints = [u >= utilities.lower, u <= utilities.upper]
    if len(utilities.at_least):
        floor = utilities.at_least + delta * utilities.strict.astype(float)
        constraints.append(utilities.inequalities @ u >= floor)
    if len(utilities.equal_to):
        constraints.append(utilities.equalities @ u == utilities.equal_to)
    return constraints
