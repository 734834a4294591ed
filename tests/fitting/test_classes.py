"""Fitting a decider of a known class, on simulated logs and on one real one."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from idtprob import DecisionLog, InputError, fit
from idtprob.cli import app
from idtprob.models import (
    Boltzmann,
    FeatureSubset,
    GaussianClasses,
    Lapse,
    LinearScore,
    NoisyPerception,
    Optimal,
    RuleList,
    ScoreThreshold,
)


def at_least(cut, rows):
    return rows.s >= cut


def cuts(*values):
    return RuleList({str(cut): partial(at_least, cut) for cut in values})


SCORE = ScoreThreshold("s")
BY_SCORE = Optimal(belief=SCORE)


def simulated(n, seed=0, *, discrete=True, risk=lambda s: s / 11, chance=lambda s: s >= 5):
    rng = np.random.default_rng(seed)
    s = rng.integers(1, 11, n) if discrete else rng.uniform(0.5, 10.5, n)
    return pd.DataFrame({"s": s, "y": rng.random(n) < risk(s), "d": rng.random(n) < chance(s)})


def log_of(table, features=("s",), **roles):
    return DecisionLog.from_frame(table, decision="d", outcome="y", features=[*features], **roles)


def ends(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize(
    "belief", [partial(FeatureSubset, ["x0", "x2"]), partial(LinearScore, {"x0": 1, "x1": 3})]
)
def test_a_known_population_gives_c_and_the_true_risk_does_not(belief):
    population = GaussianClasses([1.0, 0.5, 1.5], prevalence=0.3)
    belief = belief(population=population)
    log = Optimal(0.2, belief=belief).simulate(population, 3000)
    found = fit(Optimal(belief=belief), log, "minimax")
    assert found.low < 0.2 <= found.high < found.low + 0.005
    assert not found.approximate
    assert fit(Optimal(), log, "minimax").status == "assumption refuted"


@pytest.mark.parametrize(
    "rule",
    [partial(Boltzmann, beta=20), partial(Lapse, rate=0.1), partial(NoisyPerception, sigma=0.5)],
)
def test_any_choice_rule_acts_on_the_induced_posterior(rule):
    population = GaussianClasses([1.0, 2.0])
    belief = FeatureSubset(["x0"], population=population)
    log = rule(0.3, belief=belief).simulate(population, 2000)
    found = fit(rule(belief=belief), log, level=0.999)
    assert found.low < 0.3 < found.high < found.low + 0.06


def test_known_risks_without_a_population_come_with_a_warning():
    table = simulated(300).assign(q=lambda rows: rows.s / 11)
    found = fit(BY_SCORE, DecisionLog.from_frame(table, decision="d", risk="q"), "minimax")
    assert ends(found) == pytest.approx((4 / 11, 5 / 11))
    assert any("rows stand for all cases" in each for each in found.warnings)


@pytest.mark.parametrize(
    ("model", "method", "options", "c", "runs", "width"),
    [
        (BY_SCORE, "minimax", {}, 4.01 / 11, 12, 0.3),
        (Optimal(belief=cuts(0, 4, 5, 6, 11)), "minimax", {}, 4.99 / 11, 20, 0.3),
        (BY_SCORE, "minimax", {"discrete": False}, 5 / 11, 12, 0.12),
        (Lapse(belief=SCORE), "minimax", {"chance": lambda s: 0.1 + 0.8 * (s >= 5)}, 0.37, 5, 0.3),
    ],
)
def test_c_is_covered_once_sampling_error_counts(model, method, options, c, runs, width):
    found = [fit(model, log_of(simulated(1000, seed, **options)), method) for seed in range(runs)]
    assert sum(each.low <= c <= each.high for each in found) >= stats.binom.ppf(0.005, runs, 0.95)
    assert np.median([each.high - each.low for each in found]) < width
    assert all(each.approximate for each in found)


@pytest.mark.parametrize("discrete", [True, False])
def test_a_boltzmann_decider_on_a_labelled_sample(discrete):
    table = simulated(2000, discrete=discrete, chance=lambda s: stats.logistic.cdf(1.5 * (s - 4.4)))
    found = fit(Boltzmann(belief=SCORE), log_of(table), level=0.99)
    low, high = found.diagnostics["face_value_interval"]
    assert found.low < 0.4 < found.high
    assert 1.5 * (high - low) < found.high - found.low < 0.12


@pytest.mark.parametrize("belief", [SCORE, cuts(0, 2, 3, 4, 5)])
def test_levels_out_of_order_by_chance_do_not_refute_but_a_clear_dip_does(belief):
    def counted(scale):
        ones = scale * np.array([10, 45, 40, 90])
        rows = pd.DataFrame({"s": [1, 2, 3, 4] * 2, "y": [1] * 4 + [0] * 4})
        table = rows.assign(d=rows.s >= 3, n=[*ones, *(100 * scale - ones)])
        return fit(Optimal(belief=belief), log_of(table, weight="n"), "minimax")

    few = counted(1)
    assert few.low < 0.40 < 0.45 < few.high
    assert counted(100).status == "assumption refuted"


@pytest.mark.parametrize("belief", [SCORE, cuts(0, 3, 5, 8, 11)])
def test_weights_and_repeated_cases_add_no_false_precision(belief):
    model, table = Optimal(belief=belief), simulated(600)
    plain = ends(fit(model, log_of(table), "minimax"))
    counted = table.value_counts().rename("n").reset_index()
    assert ends(fit(model, log_of(counted, weight="n"), "minimax")) == pytest.approx(plain)
    repeated = pd.concat([table.assign(id=table.index)] * 9, ignore_index=True)
    assert ends(fit(model, log_of(repeated, case="id"), "minimax")) == pytest.approx(plain)
    assert np.ptp(ends(fit(model, log_of(repeated), "minimax"))) < np.ptp(plain)


def test_duplicate_and_constant_features_leave_c_where_it_was():
    table = simulated(1500, discrete=False, chance=lambda s: 0.1 + 0.8 * (s >= 5))
    log = log_of(table.assign(copy=table.s, same=1), ["s", "copy", "same"])
    plain = fit(Lapse(belief=SCORE), log, "minimax")
    for belief in (LinearScore({"s": 2, "copy": 1, "same": 5}), FeatureSubset(log.features)):
        assert ends(fit(Lapse(belief=belief), log, "minimax")) == pytest.approx(
            ends(plain), abs=0.02
        )
    for belief in (ScoreThreshold("same"), FeatureSubset(["same"]), FeatureSubset([])):
        assert fit(Lapse(belief=belief), log, "minimax").c is None


@pytest.mark.parametrize("discrete", [True, False])
def test_a_reversed_or_uninformative_score_gives_no_c(discrete):
    with pytest.raises(InputError, match="negate the score"):
        fit(BY_SCORE, log_of(simulated(2000, discrete=discrete, risk=lambda s: 1 - s / 11)))
    flat = log_of(simulated(2000, discrete=discrete, risk=lambda s: 0.3))
    for belief in (SCORE, cuts(0, 3, 5, 8, 11)):
        with pytest.raises(InputError, match="c is not identified"):
            fit(Optimal(belief=belief), flat)


def test_a_u_shaped_risk_without_a_trend_still_gives_c():
    table = simulated(3000, risk=lambda s: 0.1 + 0.04 * (s - 5.5) ** 2, chance=lambda s: s >= 9)
    found = fit(BY_SCORE, log_of(table), "minimax")
    assert found.consistent[0] == pytest.approx((0.35, 0.59), abs=0.06)


@pytest.mark.parametrize("discrete", [True, False])
@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_a_score_that_settles_the_outcome_identifies_nothing(discrete, method):
    log = log_of(simulated(2000, discrete=discrete, risk=lambda s: s >= 5))
    assert fit(BY_SCORE, log, method).status == "not identified"


def test_a_choice_between_two_rules_bounds_c_on_one_side():
    found = fit(Optimal(belief=cuts(5, 8)), log_of(simulated(1000)), "minimax")
    assert (found.status, found.low) == ("one-sided bound", 0)
    assert 6 / 11 < found.high < 0.66


@pytest.mark.parametrize(("belief", "discrete"), [(SCORE, False), (cuts(0, 3, 5, 11), True)])
def test_an_estimate_survives_pickling(belief, discrete):
    found = fit(Optimal(belief=belief), log_of(simulated(300, discrete=discrete)))
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_score_flag_on_compas(real_data):
    file = real_data / "compas.csv"
    flags = (
        "--decision flagged --outcome two_year_recid --score decile_score --model optimal --json"
    )
    result = CliRunner().invoke(app, ["fit", str(file), *flags.split()], catch_exceptions=False)
    rows = json.loads(result.stdout)["estimates"]
    rates = pd.read_csv(file).groupby("decile_score").two_year_recid.mean()
    assert (rates[4], rates[5]) == pytest.approx((0.4369, 0.4811), abs=5e-5)
    assert len(rows) == 2
    for row in rows:
        assert row["consistent"] == [pytest.approx([rates[4], rates[5]])]
        assert 0.38 < row["low"] < rates[4] - 0.01
        assert rates[5] + 0.01 < row["high"] < 0.54
