import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO
from pyro.infer.autoguide import AutoNormal
from scipy import stats
from scipy.special import expit, log_expit

from idtprob import DecisionLog, InputError, ModelError
from idtprob.models import Belief, BetaRisk, Boltzmann, DecisionMaker, Optimal


@pytest.fixture(autouse=True)
def own_pyro_state():
    with torch.random.fork_rng([]), pyro.get_param_store().scope():
        torch.manual_seed(0)
        yield


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 3, 300)
    return DecisionLog(rng.logistic(size=300) < 10 * (risk - 0.3), risk)


def log_likelihood(log, c, beta):
    return log_expit(np.where(log.decision, 1, -1) * beta * (log.risk - c))


def grid_moments(log):
    """The posterior mean and standard deviation of c when beta is 10."""
    grid = np.linspace(0, 1, 2001)
    mass = np.exp(log_likelihood(log, grid[:, None], 10).sum(axis=1))
    mean = np.average(grid, weights=mass)
    return mean, np.sqrt(np.average((grid - mean) ** 2, weights=mass))


def conditioned_trace(model, log, **values):
    values = {name: torch.tensor(value, dtype=torch.float64) for name, value in values.items()}
    return pyro.poutine.trace(pyro.condition(model, values)).get_trace(log)


def test_a_conditioned_trace_has_the_joint_density(log):
    model = Boltzmann(dist.Beta(2.0, 5.0), beta=dist.Gamma(3.0, 0.25))
    prior = stats.beta(2, 5).logpdf(0.25) + stats.gamma(3, scale=4).logpdf(8)
    joint = conditioned_trace(model, log, c=0.25, beta=8).log_prob_sum()
    assert joint.dtype == torch.float64
    assert joint.item() == pytest.approx(prior + log_likelihood(log, 0.25, 8).sum(), abs=1e-9)


def test_a_weight_scales_the_likelihood(log):
    weight = np.arange(300) % 4 + 1
    weighted = DecisionLog(log.decision, log.risk, weight=weight)
    joint = conditioned_trace(Boltzmann(beta=8), weighted, c=0.25).log_prob_sum().item()
    assert joint == pytest.approx(weight @ log_likelihood(log, 0.25, 8))


@pytest.mark.parametrize(("c", "expected"), [(0.2, -np.inf), (0.3, 0), (0.4, 0), (0.41, -np.inf)])
def test_optimal_says_yes_from_the_cost_upward(c, expected):
    log = DecisionLog([0, 1], [0.2, 0.4])
    assert conditioned_trace(Optimal(), log, c=c).log_prob_sum().item() == expected


@pytest.mark.parametrize("parallel", [False, True])
def test_predictive_samples_decisions_at_given_parameters(parallel):
    log = DecisionLog([0, 0, 1], [0.1, 0.3, 0.6])
    given = {"c": torch.tensor([0.2, 0.5]).repeat(400), "beta": torch.full((800,), 6.0)}
    drawn = Predictive(Boltzmann(), given, parallel=parallel)(log, observe=False)["decision"]
    rates = drawn.reshape(400, 2, 3).mean(0)
    np.testing.assert_allclose(rates, expit(6 * (log.risk - [[0.2], [0.5]])), atol=0.1)


@pytest.mark.parametrize("parallel", [False, True])
def test_prior_predictive_decisions_follow_the_sampled_cost(log, parallel):
    drawn = Predictive(Optimal(), num_samples=20, parallel=parallel)(log, observe=False)
    np.testing.assert_array_equal(drawn["decision"], log.risk >= drawn["c"].reshape(20, 1).numpy())


def test_svi_finds_the_posterior(log):
    model = Boltzmann(beta=10)
    guide = AutoNormal(model)
    optimiser = pyro.optim.ClippedAdam({"lr": 0.1, "lrd": 0.99})
    svi = SVI(model, guide, optimiser, Trace_ELBO())
    for _ in range(300):
        svi.step(log)
    mean, sd = grid_moments(log)
    assert guide.median(log)["c"].item() == pytest.approx(mean, abs=sd / 2)


def test_plain_nuts_finds_the_posterior(log):
    chain = MCMC(NUTS(Boltzmann(beta=10)), num_samples=200, warmup_steps=60, disable_progbar=True)
    chain.run(log)
    draws, (mean, sd) = chain.get_samples()["c"], grid_moments(log)
    assert draws.mean().item() == pytest.approx(mean, abs=sd / 2)
    assert draws.std().item() == pytest.approx(sd, rel=0.3)


def test_simulated_decisions_have_the_rate_that_is_scored():
    log = Boltzmann(0.3, beta=8).simulate(np.repeat([0.1, 0.3, 0.6], 10_000))
    rates = log.decision.reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(rates, expit(8 * np.array([-0.2, 0, 0.3])), atol=0.02)


def test_simulation_is_seeded():
    first, again, other = (Boltzmann().simulate(BetaRisk(), 99, seed=seed) for seed in (1, 1, 2))
    assert first.to_frame().equals(again.to_frame())
    assert not first.to_frame().equals(other.to_frame())


def test_a_belief_composes_with_a_rule():
    class Halved(Belief):
        def believe(self, cases):
            return cases.risk / 2

    log = Optimal(belief=Halved()).simulate(BetaRisk(), 200, parameters={"c": 0.2})
    np.testing.assert_array_equal(log.decision, log.risk >= 0.4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Optimal(1.5), "between 0 and 1"),
        (lambda: Optimal(dist.Normal(0.5, 0.1)), "reaches outside"),
        (lambda: Optimal(stats.beta(2, 2)), "pyro.distributions"),
        (lambda: Optimal(dist.Beta(torch.ones(2), 1.0)), "single number"),
        (lambda: Boltzmann(beta=dist.Normal(5.0, 1.0)), "reaches outside"),
    ],
)
def test_impossible_priors_are_refused(make, message):
    with pytest.raises(ModelError, match=message):
        make()


@pytest.mark.parametrize(("values", "message"), [({"cost": 0.2}, "no site"), ({"c": 2}, "support")])
def test_simulation_refuses_parameters_that_the_model_lacks(values, message):
    with pytest.raises(InputError, match=message):
        Boltzmann().simulate([0.5], parameters=values)


def test_a_rule_must_decide_row_by_row(log):
    class Pooled(DecisionMaker):
        def choose(self, risk, cost, cases):
            return torch.sigmoid(risk - cost).mean()

    with pytest.raises(ModelError, match=r"Pooled.choose returned shape \(\)"):
        Pooled()(log)
