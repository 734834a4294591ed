import numpy as np
import pyro
import pyro.distributions as dist
import pytest

from idtprob import fit
from idtprob.models import BetaRisk, Boltzmann, Costs, DecisionMaker, ProbabilityWeighting

CASES = BetaRisk().sample(600).assign(ward=np.tile(["a", "b"], 300))
LOG = Boltzmann(0.3, beta=15).simulate(CASES)


class Biased(DecisionMaker):
    def __init__(self, bias, **parts):
        super().__init__(**parts)
        self.bias = bias

    def choose(self, risk, cost, cases):
        return dist.Bernoulli(logits=15 * (risk - cost) + self.bias(cases))


class Ratio(Costs):
    def cost(self, cases):
        return pyro.deterministic("c", 1 / (1 + pyro.sample("ratio", dist.LogNormal(0.0, 1.0))))


def scalar(cases):
    return pyro.sample("bias", dist.Normal(0.0, 1.0))


def by_ward(cases):
    return pyro.sample("bias", dist.Normal(0.0, 1.0).expand([2]).to_event(1))[..., cases["ward"]]


def either_or(cases):
    return 2 * pyro.sample("bias", dist.Bernoulli(0.5))


@pytest.mark.parametrize(
    "model",
    [Biased(scalar), Biased(by_ward), Biased(either_or), Biased(scalar, costs=Ratio())],
    ids=["scalar", "vector", "discrete", "computed cost"],
)
def test_an_undeclared_stand_in_for_the_cost_is_named(model):
    estimate = fit(model, LOG, solver="laplace")
    assert (estimate.c, estimate.low, estimate.high) == (None, 0, 1)
    assert estimate.reason.startswith("c is not separately identified: 'bias' can")
    assert estimate.reason in estimate.warnings


def test_free_probability_weighting_leaves_the_cost_unidentified():
    estimate = fit(Boltzmann(beta=15, belief=ProbabilityWeighting(curvature=1)), LOG)
    assert (estimate.c, estimate.status) == (None, "not identified")
    assert "ProbabilityWeighting" in estimate.reason


@pytest.mark.parametrize(
    "model",
    [Biased(lambda cases: scalar(cases) * cases["ward"]), Boltzmann(costs=Ratio())],
    ids=["bias in one ward", "computed cost"],
)
def test_a_parameter_that_the_log_tells_from_the_cost_raises_no_alarm(model):
    estimate = fit(model, LOG)
    assert estimate.c == pytest.approx(0.3, abs=0.03)
    assert not estimate.warnings


def test_an_interval_that_is_mostly_the_priors_says_so():
    estimate = fit(Boltzmann(dist.Beta(6000.0, 14000.0)), LOG)
    assert any("comes from the prior" in each for each in estimate.warnings)
