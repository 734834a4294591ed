"""Hypotheses written in plain Pyro, against posteriors worked out on a grid in NumPy."""

import random

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy import special, stats
from scipy.special import expit

from idtprob import DecisionLog, ModelError, NoSolverError, fit, predict
from idtprob.models import Belief, BetaRisk, Boltzmann, Costs, DecisionMaker, Lapse, OneCost
from idtprob.solvers import FitProblem

ROWS = 150
TRIAL = np.arange(ROWS)
CASES = BetaRisk().sample(ROWS).assign(trial=TRIAL, ward=np.where(TRIAL % 3, "day", "night"))
LOG = Boltzmann(0.3, beta=12).simulate(CASES)
RISK, NIGHT = LOG.risk, TRIAL % 3 == 0
C = (np.arange(1000)[:, None, None] + 0.5) / 1000
SHARE = (np.arange(60)[:, None] + 0.5) / 60  # equally likely values of a second parameter
GAP = RISK - C


def rule(choose, **parts):
    return type("Own", (DecisionMaker,), {"choose": staticmethod(choose)})(**parts)


def costs(cost):
    return type("OwnCosts", (Costs,), {"cost": staticmethod(cost)})()


def belief(believe):
    return type("OwnBelief", (Belief,), {"believe": staticmethod(believe)})()


def uniform(name="u"):
    return pyro.sample(name, dist.Uniform(0.0, 1.0))


def coin(name, chance, cases=None):
    if cases is None:
        return pyro.sample(name, dist.Bernoulli(chance))
    with cases.plate():
        return pyro.sample(name, dist.Bernoulli(chance))


def assert_posterior(model, chance, log=LOG, log_prior=0.0):
    """``chance`` is of a yes, indexed by cost, second parameter and row."""
    with np.errstate(divide="ignore"):
        rows = np.log(np.where(log.decision, chance, 1 - chance))
    joint = (rows * (1 if log.weight is None else log.weight)).sum(-1) + log_prior
    mass = special.softmax(special.logsumexp(joint, axis=1))
    mean = mass @ C.ravel()
    sd = np.sqrt(mass @ (C.ravel() - mean) ** 2)
    draws = fit(model, log).posterior.draws["c"]
    assert draws.mean() == pytest.approx(mean, abs=0.05 * sd + 0.0005)
    assert draws.std() == pytest.approx(sd, rel=0.05)


class Bare(DecisionMaker):
    def __init__(self):
        self.prior = dist.Uniform(torch.tensor(5.0).float(), torch.tensor(25.0).float())

    def choose(self, risk, cost, cases):
        return torch.sigmoid(pyro.sample("beta", self.prior) * (risk - cost))


def tiring(risk, cost, cases):
    return torch.sigmoid(20 * (1 - uniform() * cases["trial"] / ROWS) * (risk - cost))


def branching(risk, cost, cases):
    if coin("sharp", 0.5):
        return torch.sigmoid(18 * (risk - cost))
    return torch.sigmoid(8 * (risk - cost))


def own_plate(risk, cost, cases):
    share = uniform()
    with pyro.plate("data", len(risk)):
        attends = pyro.sample("attends", dist.Bernoulli(share))
    return torch.where(attends > 0, torch.sigmoid(15 * (risk - cost)), 0.5)


def switches(risk, cost, cases):
    sharp = pyro.sample("sharp", dist.Bernoulli(0.5).expand([2]).to_event(1))
    return torch.sigmoid((8 + 10 * sharp[..., cases["ward"]]) * (risk - cost))


def sticky(risk, cost, cases):
    previous = 2.0 * cases.decision.roll(1) - 1
    return dist.Bernoulli(logits=12 * (risk - cost) + uniform() * previous)


def softmax(risk, cost, cases):
    losses = torch.stack([risk * (1 - cost), (1 - risk) * cost], -1)
    return dist.Categorical(logits=-12 * losses)


def rarely_smooth(risk, cost, cases):
    stepped = torch.where(risk >= cost, 0.8, 0.2)
    return torch.where(coin("smooth", 0.001) > 0, torch.sigmoid(12 * (risk - cost)), stepped)


def smooth_on_rare_rows(risk, cost, cases):
    stepped = torch.where(risk >= cost, 0.6, 0.4)
    return torch.where(cases["trial"] % 5 == 1, torch.sigmoid(12 * (risk - cost)), stepped)


def cost_with_evidence(cases):
    c = uniform("c")
    pyro.sample("stated", dist.Normal(c, 0.03), obs=torch.tensor(0.2))
    return c


SHARP = 8 + 10 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[:, NIGHT * 1]
STEP = np.where(GAP >= 0, 0.8, 0.2)
HYPOTHESES = {
    "float32 prior, no super": (Bare(), lambda: expit((5 + 20 * SHARE) * GAP)),
    "numeric column": (rule(tiring), lambda: expit(20 * (1 - SHARE * TRIAL / ROWS) * GAP)),
    "if on a sampled value": (rule(branching), lambda: expit([[8], [18]] * GAP)),
    "discrete per row": (rule(own_plate), lambda: SHARE * expit(15 * GAP) + (1 - SHARE) / 2),
    "discrete vector by text column": (rule(switches), lambda: expit(SHARP * GAP)),
    "previous decision": (
        rule(sticky),
        lambda: expit(12 * GAP + SHARE * (2 * np.roll(LOG.decision, 1) - 1)),
    ),
    "categorical choice": (rule(softmax), lambda: expit(12 * GAP)),
    "smooth on rows that a sample misses": (
        rule(smooth_on_rare_rows),
        lambda: np.where(TRIAL % 5 == 1, expit(12 * GAP), np.where(GAP >= 0, 0.6, 0.4)),
    ),
    "belief from the previous risk": (
        Boltzmann(beta=12, belief=belief(lambda x: x.risk.lerp(x.risk.roll(1), uniform() / 2))),
        lambda: expit(12 * (GAP + SHARE / 2 * (np.roll(RISK, 1) - RISK))),
    ),
    "cost as a ratio": (
        Boltzmann(beta=12, costs=costs(lambda x: pyro.deterministic("c", 1 - uniform()))),
        lambda: expit(12 * GAP),
    ),
}


@pytest.mark.parametrize("name", HYPOTHESES)
def test_a_users_hypothesis_gets_its_true_posterior(name):
    model, chance = HYPOTHESES[name]
    assert_posterior(model, chance())


def test_a_rare_smooth_branch_is_not_summed_as_a_step():
    chance = np.concatenate([STEP, expit(12 * GAP)], axis=1)
    assert_posterior(rule(rarely_smooth), chance, log_prior=np.log([0.999, 0.001]))


def test_a_cost_with_other_evidence_on_it_is_not_summed_as_a_step():
    model = Lapse(rate=0.2, costs=costs(cost_with_evidence))
    assert FitProblem(model, LOG, RISK, None).structure.stepped is None


def test_a_stepped_cost_that_each_row_draws_anew_is_not_summed_at_one_break():
    def moody(cases):
        return torch.sigmoid(uniform("c").logit() + coin("strict", 0.5, cases))

    strict = np.where(RISK - expit(special.logit(C) + 1) >= 0, 0.8, 0.2)
    assert_posterior(Lapse(rate=0.2, costs=costs(moody)), (STEP + strict) / 2)


def test_an_observed_column_in_any_plate_counts_once_per_decision():
    def timed(risk, cost, cases):
        with pyro.plate("data", len(risk)):
            pyro.sample("time", dist.Normal(cost, 1.0), obs=cases["time"])
        return torch.sigmoid(2 * (risk - cost))

    log = DecisionLog([0, 1, 1], [0.2, 0.4, 0.7], weight=[50, 30, 20], columns={"time": [0.2] * 3})
    prior = 100 * stats.norm(C[:, 0]).logpdf(0.2)
    assert_posterior(rule(timed), expit(2 * (log.risk - C)), log, prior)


def test_a_vector_as_long_as_the_sample_of_rows_is_not_taken_for_one_per_row():
    def choose(risk, cost, cases):
        with pyro.plate("items", 61):
            beta = pyro.sample("beta", dist.LogNormal(2.0, 0.3))
        return torch.sigmoid(beta[..., cases["trial"].long() % 61] * (risk - cost))

    assert FitProblem(rule(choose), LOG, RISK, None).structure.size == 62


def test_a_discrete_latent_that_links_rows_is_refused():
    def choose(risk, cost, cases):
        distracted = coin("distracted", 0.2, cases)
        return torch.where(distracted + distracted.roll(1) > 0, 0.5, torch.sigmoid(risk - cost))

    with pytest.raises(NoSolverError, match="'distracted' affects other rows"):
        fit(rule(choose), LOG)


def test_new_cases_have_no_previous_decisions():
    with pytest.raises(ValueError, match="as a column"):
        predict(fit(rule(sticky), LOG), [0.3])


def rare_site(risk, cost, cases):
    return torch.sigmoid((uniform("extra") if coin("rare", 0.001) else 5) * (risk - cost))


def sized_by_rows(risk, cost, cases):
    beta = pyro.sample("beta", dist.LogNormal(2.0, 1.0).expand([len(cases["ward"].unique())]))
    return torch.sigmoid(beta.mean() * (risk - cost))


def unused_cost(cases):
    uniform("c")
    return uniform("k")


def chance(function):
    return rule(lambda risk, cost, cases: function(torch.sigmoid(9 * (risk - cost)), cases))


REFUSED = {
    r"Own.choose returned 1\.\d+ at c = .*'decision'.*sigmoid": chance(lambda p, x: 1.1 + p / 2),
    r"Own.choose returned [23].*'decision'": chance(lambda p, x: p + 2 * (x["trial"] == 1)),
    "Own.choose returned nan": chance(lambda p, x: (-p).log()),
    r"shape \(61, 1\).*'decision'.*row by row": chance(lambda p, x: p[:, None]),
    r"shape \(\).*'decision'": chance(lambda p, x: p.mean()),
    r"shape \(61, 61\).*Remove the extra": chance(lambda p, x: p[:, None] * p),
    "returned ndarray.*torch tensor": chance(lambda p, x: p.numpy()),
    "Normal.*'decision' do not sum to 1.*Bernoulli": chance(lambda p, x: dist.Normal(p, 1.0)),
    "'decision' changes.*pyro.sample": chance(lambda p, x: p * random.random()),
    "very decision.*earlier rows": chance(lambda p, x: (p + x.decision) / 2),
    "'c' is defined twice": chance(lambda p, x: p * uniform("c")),
    "ZeroDivisionError": chance(lambda p, x: p * (1 / 0)),
    "ignores its cost.*'c'": rule(lambda risk, cost, cases: risk),
    "'extra' exists on some runs only": rule(rare_site),
    r"'beta' changes with the rows.*cases\.levels": rule(sized_by_rows),
    "OwnBelief.believe returned": Boltzmann(belief=belief(lambda x: 100 * x.risk)),
    "OwnCosts.cost returned": Boltzmann(costs=costs(lambda x: 1 + uniform("c"))),
    r"no scalar site 'c'.*pyro\.sample\('c'": Boltzmann(costs=costs(lambda x: uniform("cost"))),
    "does not depend on the site 'c'": Boltzmann(costs=costs(unused_cost)),
    "fixes the site 'c'.*prior": Boltzmann(costs=OneCost(0.3)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_invalid_model_is_refused_with_the_site_and_the_fix(message):
    with pytest.raises(ModelError, match=message):
        fit(REFUSED[message], LOG)
