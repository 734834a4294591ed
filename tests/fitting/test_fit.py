import random

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy import stats

from idtprob import DecisionLog, InputError, ModelError, NoSolverError, SolverFailure, fit
from idtprob.models import Boltzmann, GaussianClasses, Optimal
from idtprob.solvers import Posterior, registry


def noisy_log(seed=0, rows=400, scale=1.0):
    rng = np.random.default_rng(seed)
    risk = rng.beta(2, 3, rows)
    return DecisionLog(rng.logistic(size=rows) < 15 * (risk - 0.2), risk * scale)


def ends(estimate):
    return estimate.low, estimate.c, estimate.high


@pytest.fixture
def own_registry(monkeypatch):
    registry.solvers()
    monkeypatch.setattr(registry, "_solvers", dict(registry._solvers))
    return registry


def test_bayesian_intervals_cover_and_warnings_are_rare_on_the_model_itself():
    estimates = [fit(Boltzmann(), noisy_log(seed), draws=1000) for seed in range(80)]
    assert sum(each.low <= 0.2 <= each.high for each in estimates) >= stats.binom.ppf(
        1e-3, 80, 0.95
    )
    assert np.median([each.high - each.low for each in estimates]) < 0.06
    assert sum(bool(each.warnings) for each in estimates) <= 4


def test_the_consistent_interval_names_the_rows_that_pin_it():
    log = DecisionLog([1, 0, 0, 1, 1], [0.9, 0.1, 0.2, 0.5, 0.6])
    estimate = fit(Optimal(), log, "minimax")
    assert ends(estimate) == pytest.approx((0.2, 0.35, 0.5))
    assert (estimate.consistent, estimate.witness) == (((0.2, 0.5),), (2, 3))
    assert not estimate.approximate


@pytest.mark.parametrize(
    ("prior", "reference"), [(None, stats.uniform()), (dist.Beta(2.0, 12.0), stats.beta(2, 12))]
)
def test_the_optimal_posterior_is_the_prior_cut_to_the_consistent_interval(prior, reference):
    estimate = fit(Optimal(prior), DecisionLog([0, 1], [0.2, 0.5]), level=0.8)
    low, high = reference.cdf([0.2, 0.5])
    expected = reference.ppf(low + (high - low) * np.array([0.1, 0.5, 0.9]))
    assert ends(estimate) == pytest.approx(expected, abs=1e-3)


def test_a_prior_on_beta_is_used():
    estimate = fit(Boltzmann(beta=dist.Uniform(3.0, 4.0)), noisy_log())
    assert 3 < estimate.parameters["beta"].low < estimate.parameters["beta"].high < 4


@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_a_higher_level_widens_the_interval(method):
    narrow, wide = (fit(Boltzmann(), noisy_log(rows=2000), method, level=x) for x in (0.5, 0.99))
    assert wide.low < narrow.low < narrow.high < wide.high


@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_rare_risks_give_the_same_answer_rescaled(method):
    common, rare = (fit(Boltzmann(), noisy_log(rows=2000, scale=x), method) for x in (1, 5e-4))
    assert np.array(ends(rare)) / 5e-4 == pytest.approx(ends(common), abs=0.005)
    assert not rare.warnings


@pytest.mark.parametrize("scale", [1, 5e-4])
def test_a_separable_log_works_under_boltzmann(scale):
    risk = noisy_log(rows=2000).risk
    estimate = fit(Boltzmann(), DecisionLog(risk >= 0.2, risk * scale), solver="quadrature")
    assert (estimate.status, estimate.warnings) == ("ok", ())
    assert 0.195 < estimate.low / scale < 0.2 < estimate.high / scale < 0.205


def test_the_seed_fixes_the_result():
    first, again, other = (fit(Boltzmann(), noisy_log(), seed=seed) for seed in (5, 5, 6))
    assert first == again
    np.testing.assert_array_equal(first.posterior.draws["c"], again.posterior.draws["c"])
    assert (first.seed, other.seed) == (5, 6)
    assert first.c != other.c


def test_global_state_is_left_as_found():
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),  # noqa: NPY002
            random.getstate(),
            torch.get_default_dtype(),
            pyro.settings.get(),
            list(pyro.get_param_store()),
        )

    fit(Boltzmann(), noisy_log())  # importing a solver may add settings
    before = state()
    fit(Boltzmann(), noisy_log(), seed=9)
    assert state() == before


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"model": Boltzmann}, ModelError, "with parentheses"),
        ({"model": "boltzmann"}, ModelError, "must be a DecisionMaker"),
        ({"model": Boltzmann(0.2)}, ModelError, "nothing to estimate"),
        ({"log": [0, 1]}, InputError, "must be a DecisionLog"),
        ({"method": "mle"}, InputError, "bayes, minimax"),
        ({"level": 95}, InputError, "as 0.95 does"),
        ({"seed": -1}, InputError, "seed"),
        ({"risk_model": object()}, InputError, "has a risk already"),
        ({"solver": "exact"}, NoSolverError, "exact: .*cannot be summed"),
    ],
)
def test_unusable_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        fit(**{"model": Boltzmann(), "log": noisy_log()} | arguments)


def test_a_users_solver_is_used_by_name_only(own_registry):
    @own_registry.register("flat", method="bayes")
    def flat(problem):
        return Posterior({"c": np.linspace(0.1, 0.3, problem.draws)})

    estimate = fit(Boltzmann(), noisy_log(), solver="flat")
    assert estimate.solver == "flat"
    assert ends(estimate) == pytest.approx((0.105, 0.2, 0.295), abs=1e-4)
    assert fit(Boltzmann(), noisy_log()).solver != "flat"


def test_a_hand_over_is_recorded(own_registry):
    @own_registry.register("broken", method="bayes")
    def broken(problem):
        raise SolverFailure("it diverged")

    estimate = fit(Boltzmann(), noisy_log(), solver=["broken", "quadrature"])
    assert estimate.solver == "quadrature"
    assert estimate.diagnostics["handed_over"] == {"broken": "it diverged"}


@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_errors_in_an_estimated_risk_do_not_refute_a_noise_free_decider(method):
    def estimated(decider):
        table = decider.simulate(GaussianClasses([1, 0.8, 0.6], prevalence=0.3), 2000).to_frame()
        named = {"decision": "decision", "outcome": "outcome", "features": ["x0", "x1", "x2"]}
        return fit(Optimal(), DecisionLog.from_frame(table, **named), method)

    exact, noisy = estimated(Optimal(0.3)), estimated(Boltzmann(0.3, beta=6))
    assert (exact.status, exact.consistent, exact.approximate) == ("ok", (), True)
    assert exact.low < 0.3 < exact.high < exact.low + 0.12
    assert noisy.status == "assumption refuted"
