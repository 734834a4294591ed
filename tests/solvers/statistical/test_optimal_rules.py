from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import idtprob
from idtprob import InputError, NoSolverError, optimal_rule
from idtprob.models import CredalSet, StatisticalProblem
from idtprob.solvers import extreme_points, rule_program, solve_checked

TEST = StatisticalProblem(
    {"ill": {"positive": 0.9, "negative": 0.1}, "well": {"positive": 0.2, "negative": 0.8}},
    {"treat": {"ill": 0, "well": 1}, "wait": {"ill": 4, "well": 0}},
)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    return StatisticalProblem(rng.dirichlet(np.ones(4), 3), rng.integers(-3, 6, (3, 3))), rng


def pure_risks(problem):
    """Of every rule that does not randomise, by a plain sum."""
    rules = product(range(len(problem.actions)), repeat=len(problem.observations))
    return np.array(
        [sum(problem.sampling[:, z] * problem.loss[a] for z, a in enumerate(r)) for r in rules]
    )


def game_value(payoff):
    """Of the best mixture of rows against the worst column."""
    rows, columns = payoff.shape
    return optimize.linprog(
        np.append(np.zeros(rows), 1),
        np.column_stack([payoff.T, -np.ones(columns)]),
        np.zeros(columns),
        [np.append(np.ones(rows), 0)],
        [1],
        [(0, None)] * rows + [(None, None)],
    ).fun


def test_the_minimax_test_randomises_to_equalise_the_risks():
    # Treating a share g of negatives: 0.4 (1 - g) = 0.2 + 0.8 g. Indifference: 0.4 p = 0.8 (1 - p).
    found = optimal_rule(TEST)
    assert (found.criterion, found.randomised, found.solver) == ("minimax", True, "rule-cvxpy")
    assert found.chances == pytest.approx(np.array([[1, 0], [1 / 6, 5 / 6]]))
    assert found.risk == pytest.approx({"ill": 1 / 3, "well": 1 / 3})
    assert found.least_favourable_prior == pytest.approx({"ill": 2 / 3, "well": 1 / 3})


def test_the_minimax_estimate_of_a_proportion_is_hodges_and_lehmanns():
    n, chances, guesses = 4, np.linspace(0, 1, 21), np.linspace(0, 1, 13)
    sampling = stats.binom.pmf(np.arange(n + 1), n, chances[:, None])
    found = optimal_rule(StatisticalProblem(sampling, (guesses[:, None] - chances) ** 2))
    assert found.value == pytest.approx(1 / (4 * (1 + n**0.5) ** 2))
    assert found.chances @ guesses == pytest.approx((np.arange(n + 1) + n**0.5 / 2) / (n + n**0.5))
    assert not found.randomised


def test_a_nearly_singular_sampling_model_is_solved():
    grid = np.linspace(0, 1, 41)
    sampling = stats.binom.pmf(np.arange(11), 10, grid[:, None])
    found = optimal_rule(StatisticalProblem(sampling, (grid[:, None] - grid) ** 2))
    # Rounding a guess at random to this grid adds at most a quarter of its squared step.
    assert found.value == pytest.approx(1 / (4 * (1 + 10**0.5) ** 2), abs=0.025**2 / 4)
    assert found.gap < 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_bayes_rules_agree_with_brute_force(seed):
    problem, rng = random_problem(seed)
    prior = rng.dirichlet(np.ones(3))
    least = (pure_risks(problem) @ prior).min()
    fast, plain = (optimal_rule(problem, prior, solver=each) for each in (None, "rule-cvxpy"))
    assert (fast.criterion, fast.solver, plain.randomised) == ("bayes", "posterior-loss", False)
    assert [fast.value, plain.value] == pytest.approx([least, least])


@pytest.mark.parametrize("seed", range(6))
def test_minimax_rules_agree_with_the_game_over_all_pure_rules(seed):
    problem, rng = random_problem(seed)
    states, risks = problem.states, pure_risks(problem)
    for priors in (
        CredalSet(states),
        CredalSet.contamination(rng.dirichlet(np.ones(3)), 0.4),
        CredalSet.ordering(states),
        CredalSet(states, [([0, 1, 5], 1, 2)], upper=[0.6, 1, 1]),
    ):
        found = optimal_rule(problem, priors)
        prior = np.array(list(found.least_favourable_prior.values()))
        assert found.value == pytest.approx(game_value(risks @ extreme_points(priors).T), abs=1e-7)
        assert priors.contains(prior)
        assert (risks @ prior).min() == pytest.approx(found.value, abs=1e-7)
        assert game_value(risks - problem.risk(found.chances)) > -1e-7


@pytest.mark.parametrize("prior", [None, [1, 0]])
@pytest.mark.parametrize("order", [1, -1])
def test_ties_go_to_an_admissible_rule(prior, order):
    problem = StatisticalProblem([[1], [1]], [[5, 4], [5, 1], [5, 3]][::order])
    assert optimal_rule(problem, prior).risk == {"s1": 5, "s2": 1}


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e6), (0, 3)])
def test_the_units_of_the_loss_do_not_matter(scale, shift):
    found = optimal_rule(StatisticalProblem(TEST.sampling, scale * TEST.loss + shift))
    assert found.value - shift == pytest.approx(scale / 3, rel=1e-6)


def test_labels_count_and_not_their_order():
    sampling = pd.DataFrame(TEST.sampling, TEST.states, TEST.observations)
    loss = pd.DataFrame(TEST.loss, TEST.actions, TEST.states).iloc[:, ::-1]
    priors = CredalSet(["well", "ill"], [({"ill": 1}, 0.1, 0.3)])
    found = optimal_rule(StatisticalProblem(sampling, loss), priors)
    assert found.least_favourable_prior == pytest.approx({"ill": 0.3, "well": 0.7})
    assert found.value == pytest.approx(0.3 * 0.4 + 0.7 * 0.2)
    assert found.to_frame().idxmax(axis=1).to_dict() == {"positive": "treat", "negative": "wait"}


def test_a_constraint_turns_the_program_into_neyman_and_pearsons():
    program = rule_program(TEST, {"ill": 1, "well": 0})
    size = TEST.sampling[1] @ program.var_dict["rule"][:, 0]
    limited = cp.Problem(program.objective, [*program.constraints, size <= 0.05])
    assert solve_checked(limited) == pytest.approx(4 * (1 - 0.9 * 0.05 / 0.2))


def test_names_stay_text_in_a_notebook():
    page = optimal_rule(StatisticalProblem([[1]], {"<b>": [0]}), [1])._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_the_registry_says_why_a_solver_does_not_apply():
    with pytest.raises(NoSolverError, match="prior is not known exactly"):
        optimal_rule(TEST, solver="posterior-loss")
    with pytest.raises(NoSolverError, match="past the limit of 250,000"):
        optimal_rule(StatisticalProblem(np.eye(70), np.eye(70)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: StatisticalProblem([[0.9, 0.2], [0.1, 0.8]], [[0, 1]]), "sum to 1.1.*transpose"),
        (lambda: StatisticalProblem([[1], [1]], [[0, 1, 2]]), "one per state: 2"),
        (lambda: StatisticalProblem([[1]], [[np.nan]]), "finite"),
        (lambda: StatisticalProblem([0.5, 0.5], [[0, 1]]), "list of numbers"),
        (lambda: StatisticalProblem([], [[0]]), "at least one"),
        (lambda: StatisticalProblem(np.eye(200), np.eye(200)), "past the limit"),
        (lambda: optimal_rule(TEST, {"il": 0.5, "well": 0.5}), "Did you mean 'ill'"),
        (lambda: optimal_rule(TEST, CredalSet.precise([0.5, 0.5])), "states=problem.states"),
        (lambda: optimal_rule(TEST, CredalSet(TEST.states, [([1, 1], 2, 3)])), "empty"),
        (lambda: idtprob.optimal_rule([[1]]), "must be a StatisticalProblem"),
    ],
)
def test_bad_input_is_explained(make, message):
    with pytest.raises(InputError, match=message):
        make()
