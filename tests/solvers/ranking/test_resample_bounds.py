"""Every short cut of the tuned path against plain CVXPY."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from idtprob import ResultsTable, SolverFailure
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers.choice.ranking.matching import matching_bounds
from idtprob.solvers.choice.ranking.persistent import PersistentProgram
from idtprob.solvers.choice.ranking.problem import (
    MarginProblem,
    largest_delta_problem,
    signed_counts,
)
from idtprob.solvers.choice.ranking.registered import solve_by_row_generation, solve_plain
from idtprob.solvers.choice.ranking.shared_dual import SharedDual

CASES = 13


@pytest.fixture(scope="module", params=[0.0, 0.5, 1.0])
def solved(request):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2 * CASES, 3)), columns=["x", "y", "z"])
    frame = frame.round({"x": 1, "z": 0}).assign(item=[*"ab"] * CASES, case=frame.index // 2)
    criteria = ["x:max", "y:max", "z:max:ordinal"]
    vectors = Vectors.of(ResultsTable(frame, item="item", case="case", criteria=criteria), [0, 1])
    polytope = vectors.system().polytope
    largest = -solve_plain(largest_delta_problem(polytope)).low[0]
    dealt = np.concatenate(vectors.index)[rng.random((60, 2 * CASES)).argsort(axis=1)]
    weights = signed_counts(dealt[:, :CASES], dealt[:, CASES:], len(vectors.points))
    problem = MarginProblem(polytope, weights, request.param * largest, order=vectors.at_least())
    return problem, solve_plain(problem).low


def test_row_generation_finds_each_minimum(solved):
    problem, exact = solved
    found = solve_by_row_generation(problem)
    assert found.high == pytest.approx(exact, abs=1e-7)
    assert all(problem.utilities.contains(each, problem.delta) for each in found.witnesses)


@pytest.mark.parametrize("ranks", [[3], [30], [57], [10, 50]])
@pytest.mark.parametrize("nudge", [-1e-8, 1e-8])
def test_brackets_hold_each_minimum_and_settle_each_cut(solved, ranks, nudge):
    problem, exact = solved
    cuts = np.sort(exact)[ranks] + nudge
    found = solve_by_row_generation(replace(problem, cuts=tuple(cuts)))
    assert ((found.low <= exact + 1e-9) & (exact - 1e-9 <= found.high)).all()
    for cut in cuts:
        assert ((found.low > cut) == (exact > cut)).all()
        assert ((found.high > cut) == (exact > cut)).all()


def test_giving_up_needs_enough_minima_below_the_cut(solved):
    problem, exact = solved
    cut = np.sort(exact)[40] + 1e-8
    whole, early = (
        solve_by_row_generation(replace(problem, cuts=(cut,), give_up=x)) for x in (60, 3)
    )
    assert 3 < (early.high <= cut).sum() <= (whole.high <= cut).sum() == (exact <= cut).sum()
    assert early.solves < whole.solves


def test_lower_bounds_hold_and_the_shared_dual_comes_close(solved):
    problem, exact = solved
    assert (matching_bounds(problem.weights, problem.order) <= exact + 1e-9).all()
    program = PersistentProgram(problem)
    vertices = np.array([program.minimise(each).utility for each in problem.weights[:20]])
    dual, (first, rest) = SharedDual(program, vertices), np.split(np.arange(60), [24])
    learnt = dual.learn(problem.weights[first], exact[first])
    bounds = np.append(learnt, dual.bounds(problem.weights[rest], exact[rest]))
    assert (bounds <= exact + 1e-9).all()
    assert np.median(exact - bounds) < exact.std() / 2


def test_matching_counts_the_losses_that_no_gain_covers():
    chain = np.tril(np.ones((3, 3), bool))
    weights = np.array([[-1.0, -1, 2], [2, -1, -1], [0, 0, 0], [-1, 2, -1], [1, -1, 0]])
    assert matching_bounds(weights, chain).tolist() == [0, -2, 0, -1, -1]


def test_an_empty_polytope_is_a_failure_and_not_a_number(solved):
    with pytest.raises(SolverFailure, match="no optimum"):
        solve_by_row_generation(replace(solved[0], delta=0.9))
