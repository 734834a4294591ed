"""Regrets and switch points, against a walk over the vertices of both sets."""

import numpy as np
import pytest

from idtprob import decide
from idtprob.models import CredalSet, DecisionProblem, PreferenceSystem
from idtprob.solvers import largest_delta, registry, regret_programs
from idtprob.solvers.choice.dominance import credal_sets, regret


def drawn(draw, seed):
    """Numbers, polytopes, statements or ranges under any kind of beliefs; for half, with δ > 0."""
    source = draw(seed)
    problem = source.problem()
    if seed % 3 == 0 and not problem.numeric:
        problem = DecisionProblem(problem.acts, problem.beliefs, source.ranged(4))
    return problem, seed % 2 * (largest_delta(problem.utilities) or 0) / 2


def walked(brute, problem, delta):
    corners = brute.probabilities(problem.beliefs), brute.utilities(problem.utilities, delta)
    values = np.einsum("asc,ps,uc->apu", problem.payoffs, *corners)
    return (values.max(axis=0) - values).max(axis=(1, 2))


def test_regrets_and_the_choice_equal_a_walk_over_the_vertices(brute, draw):
    for seed in range(60):
        problem, delta = drawn(draw, seed)
        found, expected = decide(problem, delta=delta), walked(brute, problem, delta)
        assert list(found.regret.values()) == pytest.approx(expected, abs=1e-8), seed
        least = np.array(problem.names)[expected < expected.min() + 1e-8]
        assert found.choice["minimax_regret"] == tuple(least), seed


@pytest.mark.parametrize("seed", [1, 3])
def test_the_cvxpy_programs_define_it(brute, draw, seed):
    problem, delta = drawn(draw, seed)
    expected = walked(brute, problem, delta)
    solved = registry.solve(regret.RegretProblem(problem, delta), "regret", "regret-cvxpy")
    assert solved.solution.greatest == pytest.approx(expected, abs=1e-7)
    programs = regret_programs(problem, problem.names[expected.argmax()], delta=delta)
    assert max(each.solve(solver="HIGHS") for each in programs) == pytest.approx(expected.max())


def test_past_a_limit_a_regret_is_undetermined_and_never_wrong(draw, monkeypatch):
    problems = [draw(seed).problem(states=5) for seed in range(12)]
    exact = [decide(problem) for problem in problems]
    monkeypatch.setattr(credal_sets, "MOST_VERTICES", 1)
    unknown = 0
    for problem, full in zip(problems, exact, strict=True):
        found = registry.solve(regret.RegretProblem(problem), "regret").solution
        known = ~np.isnan(found.greatest)
        assert found.greatest[known] == pytest.approx(np.array([*full.regret.values()])[known])
        assert tuple(np.array(problem.names)[found.least]) in ((), full.choice["minimax_regret"])
        unknown += (~known).sum()
    assert unknown


BET = {"safe": ["tea", "tea"], "risky": ["cake", "water"]}


def bet(tea, wet):
    beliefs = CredalSet(["dry", "wet"], lower={"wet": wet[0]}, upper={"wet": wet[1]})
    known = PreferenceSystem(utilities={"cake": 1, "tea": tea, "water": 0})
    return DecisionProblem(BET, beliefs, known)


def test_the_rest_of_the_answer_survives_the_limit_on_work(monkeypatch):
    monkeypatch.setattr(regret, "MOST_WORK", -100)
    found = decide(bet((0.4, 0.8), (0.3, 0.5)))
    assert found.to_dict()["regret"] == {"safe": None, "risky": None}
    assert (found.choice["maximal"], found.choice["minimax_regret"]) == (("safe", "risky"), ())
    assert found.warning_codes == ("regret-undetermined",)
    assert "least regret" not in str(found)
    assert found.to_frame()["minimax_regret"].isna().all()


def test_switch_points_by_hand():
    found = decide(bet((0.5, 0.8), (0.3, 0.5)))
    assert found.regret == pytest.approx({"safe": 0.2, "risky": 0.3})
    # At the centre tea is worth 0.65, and the bet 0.6.
    assert [(at.name, at.side, round(at.value, 9), at.after) for at in found.switch_points] == [
        ("tea", "below", 0.6, "risky"),
        ("wet", "below", 0.35, "risky"),
    ]
    # Here the centre is 0.72 against 0.6, and the ends are 0.64 against 0.66.
    (joint,) = decide(bet((0.64, 0.8), (0.34, 0.46))).switch_points
    assert (joint.name, joint.alone) == ("tea", False)
    assert joint.value == pytest.approx(0.72 - 0.08 * 0.12 / 0.14)


def test_a_switch_point_is_allowed_and_is_where_the_lead_changes(draw):
    checked = 0
    for seed in range(40):
        problem, delta = drawn(draw, seed)
        found = decide(problem, delta=delta)
        assert bool(found.switch_points) != bool(found.choice["dominant"]), seed
        for at in found.switch_points:
            if at.alone and at.kind == "utility" and not len(problem.utilities.equal_to):
                central = found.to_dict()["central"]
                utility = central["utility"] | {at.name: at.value}
                assert problem.utilities.contains(utility, delta)
                assert problem.beliefs.contains(central["probability"])
                values = problem.payoffs @ [*utility.values()] @ [*central["probability"].values()]
                tied = [values[problem.names.index(act)] for act in (at.before, at.after)]
                assert tied == pytest.approx([values.max()] * 2)
                checked += 1
    assert checked > 10


def test_a_beaten_act_can_be_best_at_the_end_of_a_range():
    known = PreferenceSystem(utilities={"a": (0.5, 0.8), "b": 0.5})
    found = decide({"X": ["a"], "Y": ["b"]}, CredalSet.precise([1]), known)
    assert (found.choice["maximal"], found.choice["e_admissible"]) == (("X",), ("X", "Y"))
