import numpy as np
import pytest
from scipy import special, stats

from idtprob import DecisionLog, InputError, fit
from idtprob.models import Boltzmann, PerDecider, PrivateSignal, ScoreThreshold
from idtprob.solvers import bounds_program, solve_checked

COST = 0.2


def simulate(rows, *, strength=2.0, lapse=0.0, selective=False, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.beta(2, 3, rows)
    outcome = rng.random(rows) < risk
    signal = rng.normal(np.where(outcome, 0.5, -0.5) * strength**2, strength)
    decision = (special.logit(risk) + signal >= special.logit(COST)) ^ (rng.random(rows) < lapse)
    known = np.where(decision | (not selective), outcome, np.nan)
    return DecisionLog(decision, risk, outcome=known)


@pytest.mark.parametrize("selective", [False, True])
def test_the_cost_is_recovered_and_bounded(selective):
    log = simulate(40_000, selective=selective)
    estimate, bounds = (fit(PrivateSignal(), log, method) for method in ("bayes", "bounds"))
    assert estimate.c == pytest.approx(COST, abs=0.015)
    assert bounds.c is None
    assert bounds.low <= COST <= bounds.high < 1
    assert (bounds.low == 0) == selective
    assert any("selective" in each for each in estimate.warnings) == selective


@pytest.mark.parametrize("strength", [0.0, 2.0])
def test_the_usual_estimate_warns_only_of_a_decider_who_knows_more(strength):
    warnings = fit(Boltzmann(), simulate(3000, strength=strength), "minimax").warnings
    assert any("knows something" in each for each in warnings) == bool(strength)


def test_selective_labels_give_no_risk_but_an_upper_bound():
    log = simulate(3000, selective=True)
    log = DecisionLog(log.decision, outcome=log.outcome, features={"x": special.logit(log.risk)})
    assert fit(Boltzmann(), log).status == "not identified"
    bounds = fit(PrivateSignal(), log, "bounds")
    assert (bounds.status, bounds.low) == ("one-sided bound", 0)
    assert COST < bounds.high < 0.7


@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_selective_labels_leave_a_score_not_identified(method):
    log = simulate(500, selective=True)
    log = DecisionLog(log.decision, outcome=log.outcome, features={"x": log.risk})
    assert fit(Boltzmann(belief=ScoreThreshold("x")), log, method).status == "not identified"


def test_each_decider_has_bounds_of_their_own():
    rng = np.random.default_rng(0)
    risk, who = rng.random(9000), np.arange(9000) % 3
    decision = risk >= np.array([0.2, 0.6, 1.0])[who]
    outcome = np.where(decision, rng.random(9000) < risk, np.nan)
    log = DecisionLog(decision, risk, outcome=outcome, decider=np.array(["a", "b", "c"])[who])
    found = fit(PrivateSignal(costs=PerDecider()), log, "bounds")
    lenient, strict, never = found.deciders
    assert 0.2 < lenient.high < 0.4
    assert 0.6 < strict.high < 0.8
    assert found.status == never.status == "not identified"


def test_lapses_break_the_bounds_unless_allowed_for():
    log = simulate(40_000, lapse=0.05)
    assert not (fit(PrivateSignal(), log, "bounds").low or 1) <= COST
    allowed = fit(PrivateSignal(), log, "bounds", lapse=0.05)
    assert allowed.low <= COST <= allowed.high


def test_one_cell_gives_clopper_and_pearsons_limits():
    log = DecisionLog([0, 0, 1, 1], outcome=[0, 1, 0, 1], weight=[90, 10, 40, 60])
    bounds = fit(PrivateSignal(), log, "bounds")
    assert bounds.low == pytest.approx(stats.binomtest(10, 100).proportion_ci().low)
    assert bounds.high == pytest.approx(stats.binomtest(60, 100).proportion_ci().high)


@pytest.mark.parametrize("lapse", [0.0, 0.02])
def test_the_bounds_equal_the_plain_program(lapse):
    given = simulate(4000)
    cell = (5 * given.risk).astype(int)
    log = DecisionLog(given.decision, outcome=given.outcome, columns={"band": cell})
    bounds = fit(PrivateSignal(), log, "bounds", cells=["band"], lapse=lapse)
    program = bounds_program(log, cell, lapse=lapse)
    solve_checked(program)
    ends = [program.var_dict[name].value for name in ("low", "high")]
    assert ends == pytest.approx([bounds.low, bounds.high], abs=1e-7)
    with pytest.raises(InputError, match="beforehand"):
        fit(PrivateSignal(), log, "bounds", cells=["outcome"])


def test_crossed_bounds_refute_the_assumption():
    log = DecisionLog([0, 0, 1, 1], outcome=[0, 1, 0, 1], weight=[40, 60, 90, 10])
    bounds = fit(PrivateSignal(), log, "bounds")
    assert (bounds.status, bounds.low, bounds.high) == ("assumption refuted", None, None)
