"""Fits of ordered actions: wait, test or treat, and ratings."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logit, ndtr

import idtprob
from idtprob import DecisionLog, InputError, SolverFailure
from idtprob.models import (
    BetaRisk,
    CostFormula,
    Lapse,
    NoisyPerception,
    Optimal,
    PrivateSignal,
)

LEVELS, COSTS = ["wait", "test", "treat"], [0.2, 0.55]
PAIRS = [("wait", "test"), ("test", "treat")]


def simulated(model=None, rows=1500, seed=0):
    model = model or NoisyPerception(sigma=0.6)
    return model.simulate(BetaRisk(), rows, levels=LEVELS, parameters={"c": COSTS}, seed=seed)


def covers(estimate, costs=COSTS):
    return [own.low <= c <= own.high for own, c in zip(estimate.thresholds, costs, strict=True)]


@pytest.fixture(scope="module")
def log():
    return simulated()


@pytest.fixture(scope="module")
def estimate(log):
    return idtprob.fit(NoisyPerception(), log)


def test_the_posterior_matches_a_dense_grid_of_the_ordered_probit():
    log = simulated(rows=150)
    found = idtprob.fit(NoisyPerception(sigma=0.6), log)
    lower, upper = np.meshgrid(np.linspace(-2.6, -0.4, 161), np.linspace(-0.39, 1.2, 161))
    cuts = np.stack([0 * lower - np.inf, lower, upper, 0 * lower + np.inf])
    odds = logit(log.risk)[:, None, None]
    chance = ndtr((odds - cuts[log.action]) / 0.6) - ndtr((odds - cuts[log.action + 1]) / 0.6)
    gap = upper - lower
    # c is uniform, and the gap is log-normal around 4 / 3.
    prior = np.exp(-((np.log(gap * 3 / 4) / 1.25) ** 2) / 2) / gap / (1 + np.cosh(lower))
    mass = prior * np.exp(np.log(chance.clip(1e-300)).sum(axis=0))
    for own, grid in zip(found.thresholds, (lower, upper), strict=True):
        mean = np.average(grid, weights=mass)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=mass))
        draws = logit(own.posterior.draws["c"])
        assert abs(draws.mean() - mean) < 0.05 * sd
        assert draws.std() == pytest.approx(sd, rel=0.05)


def test_each_threshold_is_an_estimate_with_its_own_words(estimate):
    assert (estimate.status, estimate.c) == ("per threshold", None)
    assert [own.between for own in estimate.thresholds] == PAIRS
    assert [own.status for own in estimate.thresholds] == ["ok", "ok"]
    assert all(covers(estimate))
    assert "chooses between 'wait' and 'test' as if one miss weighs" in str(estimate)
    assert list(estimate.to_frame()["between"]) == ["wait | test", "test | treat"]
    json.dumps(estimate.to_dict(), allow_nan=False)


def test_minimax_shares_the_level_between_the_splits(log):
    found = idtprob.fit(NoisyPerception(), log, "minimax")
    for own, split in zip(found.thresholds, log.split(), strict=True):
        alone = idtprob.fit(NoisyPerception(), split, "minimax", level=0.975)
        assert (own.low, own.high, own.level) == (alone.low, alone.high, 0.95)


@pytest.mark.parametrize(
    ("truth", "model"),
    [
        (Optimal(), Optimal()),
        (Lapse(rate=0.1), Lapse()),
        (PrivateSignal(strength=1), PrivateSignal()),
    ],
)
def test_rules_without_a_smooth_joint_density_are_fitted_a_threshold_at_a_time(truth, model):
    found = idtprob.fit(model, simulated(truth), level=0.99)
    assert all(covers(found))
    assert all(own.status == "ok" and own.high - own.low < 0.15 for own in found.thresholds)
    assert "fitted_alone_because" in found.diagnostics


@pytest.mark.parametrize("method", ["bayes", "minimax"])
@pytest.mark.parametrize(
    ("taken", "open_ends"),
    [
        (["wait", "treat"], [(False, True), (True, False)]),
        (["wait", "test"], [(False, False), (False, True)]),
        (["test", "treat"], [(True, False), (False, False)]),
    ],
)
def test_an_action_that_was_never_taken_gives_bounds(method, taken, open_ends):
    plain = NoisyPerception(0.4, sigma=0.5).simulate(BetaRisk(), 600)
    log = DecisionLog(np.array(taken)[plain.decision * 1], plain.risk, levels=LEVELS)
    found = idtprob.fit(NoisyPerception(), log, method)
    assert [(own.low == 0, own.high == 1) for own in found.thresholds] == open_ends
    assert [own.c is None for own in found.thresholds] == list(map(any, open_ends))
    assert "action-never-taken" in found.warning_codes


def test_a_decider_who_knows_more_weakens_every_threshold():
    cases = BetaRisk().sample(4000, seed=3)
    log = PrivateSignal(strength=1.5).simulate(cases, levels=LEVELS, parameters={"c": [0.004, 0.5]})
    found = idtprob.fit(NoisyPerception(), log)
    assert all("private-information" in own.warning_codes for own in found.thresholds)
    assert all(own.c is None for own in found.thresholds)


def test_a_formula_moves_every_threshold():
    cases = BetaRisk().sample(2000, seed=1).assign(shift=["day", "night"] * 1000)
    model = NoisyPerception(sigma=0.5, costs=CostFormula("shift"))
    log = model.simulate(cases, levels=LEVELS, parameters={"c": COSTS, "c ~ shift[night]": 0.7})
    night = (cases["shift"] == "night").to_numpy()

    def deviance(values):
        cuts, odds = np.array([-np.inf, *values[:2], np.inf]), logit(log.risk) - values[2] * night
        lower, upper = (ndtr((odds - cuts[log.action + side]) / 0.5) for side in (0, 1))
        return -np.log(lower - upper).sum()

    *cuts, effect = minimize(deviance, [*logit(COSTS), 0.7], method="Nelder-Mead").x
    for own, cut in zip(idtprob.fit(model, log).thresholds, cuts, strict=True):
        assert own.effects[0].median == pytest.approx(effect, abs=0.005)
        assert logit([cost.c for cost in own.costs]) == pytest.approx(
            [cut, cut + effect], abs=0.005
        )


def test_an_audit_finds_the_one_threshold_that_differs():
    parts = [
        NoisyPerception(sigma=0.4).simulate(
            BetaRisk(), 2000, levels=LEVELS, parameters={"c": costs}, seed=seed
        )
        for seed, costs in enumerate([[0.2, 0.5], [0.2, 0.7]])
    ]
    action, risk = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("action", "risk")
    )
    log = DecisionLog(
        np.array(LEVELS)[action], risk, group=np.repeat(["a", "b"], 2000), levels=LEVELS
    )
    found = idtprob.audit(NoisyPerception(), log)
    verdicts = {pair.between: pair.verdict for pair in found.differences}
    assert verdicts == dict(zip(PAIRS, ["equivalent", "different"], strict=True))
    assert "Between 'test' (no) and 'treat' (yes)" in str(found)


def test_arviz_gets_every_threshold_and_replayed_actions(estimate, log):
    tree = idtprob.to_arviz(estimate)
    medians = tree["posterior"]["threshold"].median(["chain", "draw"]).to_series().to_dict()
    assert medians == pytest.approx({" | ".join(o.between): o.c for o in estimate.thresholds})
    replayed = tree["posterior_predictive"]["decision"].to_numpy().ravel()
    shares = np.bincount(replayed) / len(replayed)
    np.testing.assert_allclose(shares, np.bincount(log.action) / len(log), atol=0.01)


def test_the_conformance_check_covers_ordered_actions():
    figures = idtprob.check_decision_maker(NoisyPerception(sigma=0.5), levels=LEVELS, runs=20)
    assert figures["gap[test]_variance_left"] < 0.2


def test_a_time_limit_stops_a_fit_and_says_so(log):
    with pytest.raises(SolverFailure, match="time limit of 1e-06 s"):
        idtprob.fit(NoisyPerception(), log, solver="hmc", time_limit=1e-6)
    with pytest.raises(InputError, match="time limit"):
        idtprob.fit(NoisyPerception(), log, time_limit=0)


class TestReading:
    def test_levels_match_whatever_their_case_or_number_format(self):
        log = DecisionLog([" WAIT", "Treat", "test"], [0.1, 0.9, 0.5], levels=LEVELS)
        assert log.action.tolist() == [0, 2, 1]
        rated = DecisionLog([3.0, "1", 2], [0.9, 0.1, 0.5], levels=["1", "2", "3"])
        assert rated.action.tolist() == [2, 0, 1]

    def test_a_value_outside_the_levels_names_its_row(self):
        column = pd.Series(["wait", "admit"], index=[7, 8], name="action")
        with pytest.raises(InputError, match="Row 8, column 'action': 'admit' is not among"):
            DecisionLog(column, [0.1, 0.9], levels=LEVELS)

    def test_a_third_label_suggests_levels_for_decisions_only(self):
        with pytest.raises(InputError, match="--levels"):
            DecisionLog(LEVELS, [0.1, 0.5, 0.9])
        with pytest.raises(
            InputError,
            match=r"remove the row\. If that marks a missing value, add it to --missing\.$",
        ):
            DecisionLog([0, 1, 1], [0.1, 0.5, 0.9], outcome=[0, 1, 2])

    @pytest.mark.parametrize(
        ("levels", "message"),
        [("a,b", "as a list"), (["a"], "2 to 12"), (range(13), "2 to 12"), ([1, "1.0"], "twice")],
    )
    def test_bad_levels_are_refused(self, levels, message):
        with pytest.raises(InputError, match=message):
            DecisionLog(["a"], [0.5], levels=levels)

    def test_two_levels_are_a_yes_or_no_log(self):
        plain = Optimal(0.3).simulate(BetaRisk(), 200)
        named = DecisionLog(np.where(plain.decision, "b", "a"), plain.risk, levels=["a", "b"])
        found = idtprob.fit(Optimal(), named)
        assert (found.c, found.between) == (idtprob.fit(Optimal(), plain).c, ("a", "b"))

    def test_with_a_treatment_only_the_lowest_action_shows_the_risk(self):
        log = DecisionLog(LEVELS, [0.1, 0.5, 0.9], outcome=[0, 1, 1], levels=LEVELS, treatment=True)
        assert np.isnan(log.outcome).tolist() == [False, True, True]

    def test_outcomes_known_only_after_the_last_action_are_selective(self, log):
        outcome = np.where(log.action == 2, log.outcome, np.nan)
        features = pd.DataFrame({"x": log.risk})
        hidden = DecisionLog(log.action, outcome=outcome, features=features, levels=range(3))
        assert "selective-labels" in [note.code for note in hidden.notes]
        found = idtprob.fit(NoisyPerception(), hidden)
        assert {own.status for own in found.thresholds} == {"not identified"}

    def test_work_for_two_actions_says_how_to_split(self, log):
        for refused in (lambda: log.decision, lambda: idtprob.plan(log, precision=0.05)):
            with pytest.raises(InputError, match=r"log\.split\(\)"):
                refused()


def test_a_feature_that_one_threshold_ignores_withholds_the_other_too():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    odds = x @ [1.5, 1.0]
    outcome, noise = rng.logistic(size=3000) < odds, rng.normal(0, 0.4, 3000)
    action = np.where(odds + noise > 2.5, 2, 1.5 * x[:, 0] + noise > -1)
    log = DecisionLog(action, outcome=outcome, features=x, levels=range(3))
    lower, upper = idtprob.fit(NoisyPerception(), log, "minimax").thresholds
    assert (lower.c, lower.reason.code) == (upper.c, upper.reason.code) == (None, "ignored-feature")
    assert "another threshold" in upper.reason
