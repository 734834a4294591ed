"""The small example in Jansen's slides, "Decision Making under Complex Information" (2022)."""

from itertools import combinations, pairwise

import pytest

import idtprob
from idtprob.models import CredalSet, PreferenceSystem
from idtprob.solvers import largest_delta, largest_delta_program, solve_checked

ACTS = {"X1": ["a8", "a5", "a2", "a3"], "X2": ["a7", "a6", "a4", "a1"]}
CONSEQUENCES = [f"a{at}" for at in range(1, 9)]
UNIFORM = CredalSet.precise([0.25] * 4)
LABELS = {("a8", "a7"): 2, ("a6", "a5"): 1, ("a3", "a1"): 3, ("a4", "a2"): 2}


def after(answers):
    stronger = [(a, b) for a in answers for b in answers if LABELS[a] > LABELS[b]]
    return PreferenceSystem(CONSEQUENCES, better=answers, stronger=stronger)


def full_chain():
    written = "31", "52", "74", "21", "64", "42", "86", "87", "53", "75", "65", "43"
    steps = [(f"a{a}", f"a{b}") for a, b in written]
    links = list(pairwise(steps))
    return PreferenceSystem(
        CONSEQUENCES, better=steps, stronger=links[:3] + links[6:], equally_strong=links[3:6]
    )


@pytest.mark.parametrize("solver", [None, "dominance-cvxpy"])
def test_after_four_answers_the_first_act_dominates(solver):
    found = idtprob.decide(ACTS, UNIFORM, after(list(LABELS)), solver=solver)
    assert found.dominates == (("X1", "X2"),)
    for criterion in ("dominant", "maximal", "e_admissible"):
        assert found.choice[criterion] == ("X1",)
    assert "may be vacuous" in found.warnings[0]
    assert found.choice["interval_dominance"] == ("X1", "X2")


@pytest.mark.parametrize("answers", list(combinations(LABELS, 3)))
def test_after_any_three_it_does_not(answers):
    system = after(answers)
    found = idtprob.decide(ACTS, UNIFORM, system)
    assert found.dominates == found.choice["dominant"] == ()
    u = found.counterexample("X1", "X2").utility
    assert system.polytope.contains(u)
    assert sum(map(u.get, ACTS["X1"])) < sum(map(u.get, ACTS["X2"]))


def test_the_largest_delta_of_the_full_chain():
    assert largest_delta(full_chain()) == pytest.approx(1 / 28, abs=1e-12)
    assert solve_checked(largest_delta_program(full_chain())) == pytest.approx(1 / 28)


@pytest.mark.parametrize("delta", [0, 0.01, 1 / 28, 0.03571428571])
def test_the_early_choice_stays_under_the_full_chain(delta):
    found = idtprob.decide(ACTS, UNIFORM, full_chain(), delta=delta)
    assert (found.choice["dominant"], found.warnings) == (("X1",), ())


def test_a_delta_too_large_reports_the_largest():
    with pytest.raises(idtprob.InputError, match=r"largest consistent delta is 0\.03571428571"):
        idtprob.decide(ACTS, UNIFORM, full_chain(), delta=0.0358)
