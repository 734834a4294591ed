import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy import stats
from scipy.special import expit, logit

from idtprob import DecisionLog, ModelError, fit
from idtprob.models import AsymmetricLapse, BetaRisk, Boltzmann, Lapse, NoisyPerception, Optimal

RISK = np.array([0, 0.01, 0.2, 0.3, 0.31, 0.6, 0.99, 1])
ABOVE = RISK >= 0.3


def log_probability(model, decision, risk=RISK):
    log = DecisionLog(np.full(len(risk), decision), risk)
    site = pyro.poutine.trace(model).get_trace(log).nodes["decision"]
    return site["fn"].log_prob(site["value"]).numpy()


@pytest.mark.parametrize(
    ("model", "chance"),
    [
        (Optimal(0.3), 1.0 * ABOVE),
        (Boltzmann(0.3, beta=7), expit(7 * (RISK - 0.3))),
        (Lapse(0.3, rate=0.1), np.where(ABOVE, 0.9, 0.1)),
        (AsymmetricLapse(0.3, rate_below=0.2, rate_above=0.05), np.where(ABOVE, 0.95, 0.2)),
        (NoisyPerception(0.3, sigma=0.8), stats.norm(logit(0.3), 0.8).cdf(logit(RISK))),
    ],
    ids=repr,
)
def test_each_rule_has_its_closed_form(model, chance):
    assert np.exp(log_probability(model, 1)) == pytest.approx(chance, abs=1e-12)
    assert np.exp(log_probability(model, 0)) == pytest.approx(1 - chance, abs=1e-12)


def test_smooth_rules_stay_accurate_far_from_the_threshold():
    risk = np.array([0.001, 0.1])
    perceived = log_probability(NoisyPerception(0.5, sigma=0.05), 1, risk)
    assert perceived == pytest.approx(stats.norm.logcdf(logit(risk) / 0.05))
    assert log_probability(Boltzmann(0.5, beta=5000), 1, risk) == pytest.approx(5000 * (risk - 0.5))


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (Lapse(), {"rate": 0.1}),
        (AsymmetricLapse(), {"rate_below": 0.25, "rate_above": 0.03}),
        (NoisyPerception(), {"sigma": 0.6}),
    ],
    ids=repr,
)
def test_parameters_are_recovered(model, truth):
    truth = {"c": 0.3, **truth}
    estimate = fit(model, model.simulate(BetaRisk(), 1500, parameters=truth), level=0.999)
    for name, value in truth.items():
        found = estimate.parameters[name]
        assert found.low < value < found.high < found.low + 0.25


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lapse(rate=dist.Beta(1.0, 9.0)), r"rate .* such as Uniform\(0, 0.5\)"),
        (lambda: AsymmetricLapse(rate_above=0.6), "rate_above must lie between 0 and 0.5"),
        (lambda: NoisyPerception(sigma=dist.Normal(1.0, 1.0)), "sigma .* such as LogNormal"),
        (lambda: Boltzmann(beta=np.inf), "beta must be finite"),
        (lambda: Boltzmann(beta=np.nan), "beta must lie between"),
        (lambda: Boltzmann(beta=dist.Exponential(torch.ones(2))), "single number"),
    ],
)
def test_an_unusable_prior_is_named_with_a_fix(make, message):
    with pytest.raises(ModelError, match=message):
        make()
