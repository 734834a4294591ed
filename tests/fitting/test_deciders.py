import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, log_expit, logit

from idtprob import DecisionLog, fit
from idtprob.models import Boltzmann, PerDecider

PEOPLE = 16
COSTS = expit(logit(0.3) + 0.6 * stats.norm.ppf((np.arange(PEOPLE) + 0.5) / PEOPLE))


@pytest.fixture(scope="module")
def pooled():
    """Simulated people with 200 decisions each, one with 6, and one who saw only high risks."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(PEOPLE + 2), [200] * PEOPLE + [6, 30])
    risk = np.where(who == PEOPLE + 1, 0.9 + 0.05 * rng.random(len(who)), rng.beta(2, 3, len(who)))
    decision = rng.random(len(who)) < expit(15 * (risk - np.append(COSTS, [0.3, 0.3])[who]))
    log = DecisionLog(decision, risk, decider=who)
    return fit(Boltzmann(costs=PerDecider(noise=False)), log, draws=1000)


def test_simulated_people_are_recovered(pooled):
    low, c, high = np.array([(each.low, each.c, each.high) for each in pooled.deciders[:PEOPLE]]).T
    assert [each.decider for each in pooled.deciders] == [str(n) for n in range(PEOPLE + 2)]
    assert ((low < COSTS) & (high > COSTS)).sum() >= PEOPLE - 3
    assert np.abs(c - COSTS).mean() < 0.02
    assert (high - low).max() < 0.1


def test_the_populations_mean_and_spread_are_recovered(pooled):
    truth = {"c": 0.3, "c_spread": 0.6, "c_mean": COSTS.mean(), "c_sd": COSTS.std(), "beta": 15}
    for name, value in truth.items():
        found = pooled.parameters[name]
        assert value / 2 < found.low < value < found.high < value * 2


def test_pooling_lends_no_threshold_outside_a_persons_own_cases(pooled):
    unseen = pooled.deciders[-1]
    assert (unseen.c, unseen.low, unseen.status) == (None, 0, "one-sided bound")
    assert unseen.high >= 0.9


def test_few_decisions_leave_a_wide_interval(pooled):
    few = pooled.deciders[PEOPLE]
    assert few.low < 0.3 < few.high
    assert few.high - few.low > 0.15


def most_likely_cost(rows):
    side, risk = 2 * rows.decision.to_numpy() - 1, rows.risk.to_numpy()
    best = optimize.minimize(lambda p: -log_expit(side * p[1] * (risk - p[0])).sum(), [0.5, 3])
    return best.x[0]


def test_eleven_peoples_costs_match_their_own_maximum_likelihood(real_data):
    table = pd.read_csv(real_data / "perception_a.csv")
    log = DecisionLog.from_frame(table, decision="decision", risk="risk", decider="subject")
    estimate = fit(Boltzmann(costs=PerDecider()), log)
    alone = {str(name): most_likely_cost(rows) for name, rows in table.groupby("subject")}
    assert {each.decider: each.c for each in estimate.deciders} == pytest.approx(alone, abs=0.015)
    assert all(each.low < alone[each.decider] < each.high for each in estimate.deciders)
    spread = estimate.parameters["c_sd"]
    assert 0.05 < spread.low < np.std(list(alone.values()), ddof=1) < spread.high
