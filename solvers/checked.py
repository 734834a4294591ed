"""Solve a CVXPY problem, and trust the answer only after checking it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from idtprob.core.errors import SolverFailure

if TYPE_CHECKING:
    import cvxpy as cp


def solve_checked(
    problem: cp.Problem, *, solver: str = "HIGHS", tolerance: float = 1e-6, **options: Any
) -> float:
    """Solve ``problem`` and return its optimal value. The variables then hold the solution.

    Args:
        problem: Any CVXPY problem.
        solver: The name of an installed CVXPY back end.
        tolerance: How far the solution may break a constraint or miss a whole number.
        options: Passed on to ``problem.solve``.

    Raises:
        SolverFailure: The back end failed, did not reach a proven optimum, or returned a point
            that breaks a constraint.
    """
    from cvxpy import OPTIMAL, SolverError  # slow to load, and the caller has paid for it by now

    if solver.upper() == "HIGHS" and problem.is_mixed_integer():
        # By default HiGHS stops within 0.01% of the optimum, which is whole rows of a long log.
        options.setdefault("mip_rel_gap", 0.0)
    try:
        problem.solve(solver=solver, **options)
    except SolverError as error:
        raise SolverFailure(f"{solver} failed: {error}", {"solver": solver}) from error

    diagnostics = {"solver": solver, "status": problem.status}
    if problem.status != OPTIMAL:
        raise SolverFailure(f"{solver} found no optimum: status {problem.status}", diagnostics)
    residual = _largest_residual(problem)
    if not residual <= tolerance:
        raise SolverFailure(
            f"{solver} returned a point that breaks a constraint by {residual:.2g}, "
            f"more than the tolerance of {tolerance:.2g}",
            {**diagnostics, "residual": residual},
        )
    return float(problem.value)


def _largest_residual(problem: cp.Problem) -> float:
    residuals = [constraint.violation() for constraint in problem.constraints]
    # Attributes such as boolean or nonneg are constraints too, but are not listed as such.
    residuals += [np.abs(v.value - v.project(v.value)) for v in problem.variables()]
    return float(np.max([np.max(residual, initial=0.0) for residual in residuals], initial=0.0))
