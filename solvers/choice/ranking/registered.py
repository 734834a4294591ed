"""The solvers of the method "ranking"."""

from __future__ import annotations

import numpy as np

from idtprob.core.registry import SolverList
from idtprob.solvers.checked import solve_checked
from idtprob.solvers.choice.dominance.linear import PRECISE
from idtprob.solvers.choice.ranking.bracketing import Bracketing
from idtprob.solvers.choice.ranking.central import program_for
from idtprob.solvers.choice.ranking.flat import on_a_segment
from idtprob.solvers.choice.ranking.problem import MarginProblem, Margins

SOLVERS = SolverList("ranking")


@SOLVERS.add("row-generation")
def solve_by_row_generation(problem: MarginProblem) -> Margins:
    """Programs on the rows that matter, and bounds that spare most resamples a solve."""
    if (found := on_a_segment(problem)) is not None:
        return found
    if problem.cuts:
        return Bracketing(problem).settled()
    program = program_for(problem)
    minima = [program.minimise(weights) for weights in problem.weights]
    values, utilities = (np.array(column) for column in zip(*minima, strict=True))
    return Margins(values, values, utilities, np.flatnonzero(program.usage), program.solves)


@SOLVERS.add("ranking-cvxpy", slow=True)
def solve_plain(problem: MarginProblem) -> Margins:
    """Every resample in full, by CVXPY on the cover relation."""
    from idtprob.solvers.choice.programs import utility_program

    values, utilities = [], []
    for weights in problem.weights:
        program = utility_program(problem.utilities, weights, problem.delta)
        values.append(solve_checked(program, tolerance=1e-9, **PRECISE))
        utilities.append(program.variables()[0].value)
    return Margins(np.array(values), np.array(values), np.array(utilities), solves=len(values))
