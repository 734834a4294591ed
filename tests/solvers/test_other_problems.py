"""Risk estimation, the search and the near-optimal bounds go through the registry."""

import numpy as np
import pytest

from idtprob import DecisionLog, NoSolverError, SolverFailure, fit
from idtprob.core.workers import Workers
from idtprob.inference.searching.family import linear, subsets
from idtprob.inference.searching.registered import SearchProblem
from idtprob.models import GaussianClasses, Optimal
from idtprob.solvers import cost_matrix_bounds, near_optimal_costs, registry
from idtprob.solvers.inference.risk import estimate
from idtprob.solvers.inference.risk.additive import AdditiveRisk

METHODS = ["risk-estimation", "induced-risk", "class-search", "near-optimal", "cost-matrix"]
METHODS += ["noisy-cost-matrix", "regret"]
SEEN = Optimal(0.3).simulate(GaussianClasses([0.5] * 7), 200)
LOG = DecisionLog(SEEN.decision, outcome=SEEN.outcome, features=SEEN.features)


def test_they_are_listed_last():
    assert list(dict.fromkeys(solver.method for solver in registry.solvers()))[-7:] == METHODS


@pytest.mark.parametrize("method", METHODS)
def test_each_says_what_it_needs(method):
    with pytest.raises(NoSolverError, match=": it needs "):
        registry.solve(LOG, method)


@pytest.mark.parametrize(
    ("family", "solver"),
    [
        (lambda: subsets(LOG, 3, None, 0), "every-class"),  # 64 subsets
        (lambda: subsets(LOG, 4, None, 0), "screened-subsets"),
        (lambda: subsets(LOG, 4, GaussianClasses([0.5] * 7), 0), "every-class"),
        (lambda: linear(LOG, None, 0), "sampled-scores"),
    ],
)
def test_one_solver_suits_each_family(family, solver):
    problem = SearchProblem(family(), 0.95, Workers())
    assert [found.name for found in registry.applicable(problem, "class-search")] == [solver]


def test_a_users_risk_model_takes_over_where_the_default_fails(monkeypatch):
    def fail(*arguments):
        raise SolverFailure("It did not converge.")

    monkeypatch.setattr(registry, "_solvers", dict(registry._load()))
    monkeypatch.setattr(estimate, "AdditiveRisk", fail)

    @registry.register("first-column", method="risk-estimation", automatic=True)
    def first_column(problem):
        found = AdditiveRisk(problem.columns[:1], problem.outcome, problem.weight, problem.seed)
        found.description = "the first column"
        return found

    assert "the first column" in fit(Optimal(), LOG, "minimax").assumption


@pytest.mark.parametrize(
    ("decision", "risk", "level", "codes"),
    [
        ([0, 1], [0, 1], 0.9, ("near-optimal-at-any-cost",)),
        ([1, 1], [0.4, 0.6], None, ("near-optimal-one-sided", "no-sampling-error")),
        ([1, 0], [0.2, 0.8], None, ("not-near-optimal", "no-sampling-error")),
    ],
)
def test_codes_of_near_optimal_costs(decision, risk, level, codes):
    found = near_optimal_costs(DecisionLog(decision, risk), 0.01, level=level)
    assert found.warning_codes[-len(codes) :] == codes


@pytest.mark.parametrize(
    ("decision", "risk", "code"),
    [
        ([1, 0], [0.2, 0.8], "no-cost-matrix"),
        ([0, 1], [0.0, 1.0], "no-cost-narrowed"),
        ([1, 1], [0.4, 0.6], "action-never-taken"),
    ],
)
def test_codes_of_cost_matrix_bounds(decision, risk, code):
    found = cost_matrix_bounds(decision, np.column_stack([np.subtract(1, risk), risk]))
    assert [warning.code for warning in found.warnings] == [code]
