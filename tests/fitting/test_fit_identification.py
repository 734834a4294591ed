"""Logs that support a bound, or nothing, must not yield an estimate."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from idtprob import DecisionLog, fit
from idtprob.models import Boltzmann, Optimal

RISK = np.random.default_rng(0).beta(2, 3, 1000)
NOISE = np.random.default_rng(1).logistic(size=1000)
DECISION = 15 * (RISK - 0.2) > NOISE

each_method = pytest.mark.parametrize("method", ["bayes", "minimax"])
each_model = pytest.mark.parametrize("model", [Boltzmann(), Optimal()], ids=repr)


def finding(estimate):
    return estimate.status, estimate.c, estimate.low, estimate.high


def shy_decider():
    """Noise on the log-odds and c = 0.2, far above every risk."""
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.01, 0.08, 5000)
    return logit(risk) + rng.normal(0, 0.8, 5000) > logit(0.2), risk


@each_model
@each_method
@pytest.mark.parametrize("doubt", [0, 1e-4])
def test_certain_cases_identify_nothing(model, method, doubt):
    log = DecisionLog(DECISION, np.where(DECISION, 1 - doubt, doubt))
    assert finding(fit(model, log, method)) == ("not identified", None, 0, 1)


@each_method
def test_a_feature_that_settles_the_outcome_identifies_nothing(method):
    log = DecisionLog(DECISION, outcome=DECISION, features=pd.DataFrame({"test": DECISION}))
    assert finding(fit(Optimal(), log, method)) == ("not identified", None, 0, 1)


def test_certain_cases_do_not_place_the_threshold_between_them():
    risk = np.append(RISK > 0.4, 0.6)
    log = DecisionLog(np.append(4 * (risk[:-1] - 0.3) > NOISE, True), risk)
    assert finding(fit(Boltzmann(), log)) == ("one-sided bound", None, 0, 0.6)


@each_method
@pytest.mark.parametrize(
    ("yes", "expected"),
    [
        (800, ("one-sided bound", None, 0, 0.3)),
        (500, ("not identified", None, 0, 1)),
        (200, ("one-sided bound", None, 0.3, 1)),
    ],
)
def test_a_constant_risk_shows_at_most_a_side(method, yes, expected):
    log = DecisionLog(np.arange(1000) < yes, np.full(1000, 0.3))
    assert finding(fit(Boltzmann(), log, method)) == expected


def test_a_long_log_at_a_constant_risk_shows_a_side():
    log = DecisionLog([1, 0], [0.3, 0.3], weight=[17_000, 3000])
    assert finding(fit(Boltzmann(), log, solver="quadrature")) == ("one-sided bound", None, 0, 0.3)


@pytest.mark.parametrize(("method", "solver"), [("bayes", "quadrature"), ("minimax", None)])
def test_a_constant_feature_bounds_the_cost_by_the_prevalence(method, solver):
    log = DecisionLog(DECISION, outcome=np.arange(1000) < 300, features=np.ones((1000, 1)))
    upper_limit = 0.3 + 1.96 * np.sqrt(0.3 * 0.7 / 1000)
    expected = ("one-sided bound", None, 0, pytest.approx(upper_limit, abs=0.005))
    assert finding(fit(Boltzmann(), log, method, solver=solver)) == expected


@each_model
@each_method
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_one_sided_decisions_give_a_bound(model, method, scale):
    risk = RISK * scale
    always, never = (fit(model, DecisionLog(np.full(1000, d), risk), method) for d in (1, 0))
    assert finding(always)[:3] == ("one-sided bound", None, 0)
    assert risk.min() <= always.high < 0.1
    assert (never.status, never.c, never.high) == ("one-sided bound", None, 1)
    assert np.quantile(risk, 0.95) < never.low <= risk.max()


@each_method
@pytest.mark.parametrize(
    ("decision", "risk"),
    [([1], [0.3]), ([0, 1], [0.3, 0.6]), ([0, 0, 1, 1, 1], [0.1, 0.2, 0.5, 0.6, 0.9])],
)
def test_a_few_noisy_decisions_identify_nothing(method, decision, risk):
    estimate = fit(Boltzmann(), DecisionLog(decision, risk), method)
    assert finding(estimate) == ("not identified", None, 0, 1)
    assert estimate.reason in estimate.warnings


@each_method
def test_coin_flips_identify_nothing(method):
    log = DecisionLog(np.arange(2000) % 2, RISK.repeat(2))
    assert finding(fit(Boltzmann(), log, method)) == ("not identified", None, 0, 1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("strays", [[], [0.9], [0.15], [0.3, 0.5, 0.7]])
def test_a_crossing_beyond_the_bulk_of_the_risks_is_not_extrapolated(strays, mirrored):
    decision, risk = shy_decider()
    edge, strays = risk.max(), np.array(strays)
    decision, risk = np.append(decision, strays > 0.2), np.append(risk, strays)
    log = DecisionLog(~decision, 1 - risk) if mirrored else DecisionLog(decision, risk)
    bound = (0, 1 - edge) if mirrored else (edge, 1)
    assert finding(fit(Boltzmann(), log)) == ("one-sided bound", None, *bound)


def test_a_posterior_piled_up_at_zero_is_a_bound():
    risk = np.linspace(0.001, 0.6, 600)
    yes = np.round(3 / (1 + np.exp(-3 * risk)) * 100)
    log = DecisionLog(np.repeat([1, 0], 600), np.tile(risk, 2), weight=np.append(yes, 300 - yes))
    estimate = fit(Boltzmann(), log)
    assert finding(estimate)[:3] == ("one-sided bound", None, 0)
    assert estimate.high < 0.02


def test_a_model_too_blunt_for_the_log_claims_no_false_bound():
    # With beta fixed at 10, the curve is flat across these risks, though the decisions switch.
    log = DecisionLog(DECISION, 0.5 + RISK / 1000)
    estimate = fit(Boltzmann(beta=10), log)
    assert estimate.c is None
    assert estimate.low <= 0.5002 <= estimate.high


@each_method
def test_optimal_on_an_inconsistent_log_names_the_conflict(method):
    decision = pd.Series([0, 1, 0, 1], index=["ann", "bo", "cy", "di"])
    estimate = fit(Optimal(), DecisionLog(decision, [0.1, 0.3, 0.6, 0.8]), method)
    assert finding(estimate) == ("assumption refuted", None, None, None)
    assert (estimate.consistent, estimate.witness) == ((), ("cy", "bo"))
    for words in ("row cy was decided no at risk 0.6", "row bo was decided yes", "noisy model"):
        assert words in estimate.reason


@each_method
def test_tied_risks_with_both_decisions_refute_optimal(method):
    assert fit(Optimal(), DecisionLog([0, 1], [0.3, 0.3]), method).status == "assumption refuted"


@each_method
def test_falling_decisions_prompt_a_question_about_labels(method):
    estimate = fit(Boltzmann(), DecisionLog(~DECISION, RISK), method)
    assert finding(estimate) == ("assumption refuted", None, None, None)
    assert any("labels coded the wrong way round?" in each for each in estimate.warnings)
