import runpy
from pathlib import Path

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy import special, stats

from idtprob import DecisionLog, InputError, compare
from idtprob.models import (
    BetaRisk,
    Boltzmann,
    CovariateCost,
    DecisionMaker,
    Lapse,
    Optimal,
    ProbabilityWeighting,
)

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "compare_recovery.py"))
COSTS = (np.arange(2000) + 0.5) / 2000
SHARES = (np.arange(100) + 0.5) / 100


def refitted(chance, decision):
    """Each row's log probability under the posterior of the others, on a grid of equal priors."""
    own = np.where(decision, chance, 1 - chance).reshape(-1, len(decision))
    others = np.array([np.delete(own, row, 1).prod(1) for row in range(len(decision))]).T
    return np.log((others * own).sum(0) / others.sum(0))


def test_scores_match_refits_without_each_decision():
    log = Boltzmann(0.35, beta=8).simulate(BetaRisk(), 40)
    gap = log.risk - COSTS[5::10, None, None]
    beta = stats.lognorm(2, scale=10).ppf(SHARES)[:, None]
    rate = SHARES[:, None] / 2
    smooth = refitted(special.expit(beta * gap), log.decision)
    stepped = refitted(np.where(gap >= 0, 1 - rate, rate), log.decision)
    table = compare([Boltzmann(), Lapse()], log).to_frame()
    assert table.elpd["boltzmann"] == pytest.approx(smooth.sum(), abs=0.2)
    assert table.elpd["lapse"] == pytest.approx(stepped.sum(), abs=0.3)
    assert table.se["boltzmann"] == pytest.approx(smooth.std() * np.sqrt(40), rel=0.05)
    assert table.difference_se.max() == pytest.approx((smooth - stepped).std() * 40**0.5, rel=0.1)


def test_a_row_that_pins_a_noise_free_threshold_is_refitted():
    log = DecisionLog([0, 0, 1, 1], [0.1, 0.3, 0.4, 0.8])
    table = compare([Optimal(), Boltzmann()], log).to_frame()
    assert table.elpd["optimal"] == pytest.approx(np.log(0.1 / 0.3 * 0.1 / 0.5), abs=0.02)


def test_a_weighted_row_scores_as_its_repeats():
    risk, count = np.tile([0.1, 0.3, 0.5, 0.7], 2), [30, 18, 6, 2, 3, 12, 25, 40]
    decision, models = np.repeat([0, 1], 4), [Boltzmann(), Boltzmann(beta=3)]
    short = compare(models, DecisionLog(decision, risk, weight=count)).to_frame()
    long = compare(models, DecisionLog(decision.repeat(count), risk.repeat(count))).to_frame()
    scores = ["elpd", "se", "difference", "difference_se", "p_loo"]
    assert list(short.index) == ["boltzmann", "boltzmann (2)"]
    assert short[scores].to_numpy() == pytest.approx(long[scores].to_numpy(), abs=0.15)


def test_copies_of_a_case_do_not_make_a_difference_surer():
    log = Boltzmann(0.3, beta=10).simulate(BetaRisk(), 150)
    rows, models = np.arange(150).repeat(4), [Boltzmann(beta=10), Boltzmann(beta=4)]
    copied = DecisionLog(log.decision[rows], log.risk[rows], case=rows)
    once, repeated = (compare(models, each).hypotheses[1] for each in (log, copied))
    assert repeated.difference / repeated.difference_se == pytest.approx(
        once.difference / once.difference_se, rel=0.1
    )


@pytest.mark.parametrize("truth", BENCHMARK["HYPOTHESES"])
def test_the_true_hypothesis_is_first_or_within_two_standard_errors(truth):
    rivals = list(dict.fromkeys([truth, "boltzmann", "lapse", "noisy perception"]))
    found = BENCHMARK["ranking"](truth, rivals, 400, 0)
    assert BENCHMARK["standard_errors_behind"](found, truth) <= 2
    # Every noisy rule has the noise-free one as a limit; any other truth rules some rival out.
    noise_free = truth in ("optimal", "surrogate loss")
    assert noise_free or not all(each.plausible for each in found.hypotheses)


def test_a_refuted_model_comes_last_without_a_score():
    found = compare([Optimal(), Boltzmann()], Boltzmann(0.3, beta=10).simulate(BetaRisk(), 200))
    last = found.hypotheses[-1]
    assert (last.name, last.elpd, last.estimate.status) == ("optimal", None, "assumption refuted")
    assert found.conclusion.startswith("boltzmann predicts the decisions best")


def test_the_conclusion_says_when_c_depends_on_the_hypothesis():
    log = Boltzmann(0.3, beta=12).simulate(BetaRisk(), 500)
    weighting = ProbabilityWeighting(curvature=1, elevation=1.5)
    found = compare([Boltzmann(), Boltzmann(belief=weighting)], log)
    assert "depends on the hypothesis" in found.conclusion


def test_a_latent_per_row_does_not_give_the_decisions_away():
    class Jitter(DecisionMaker):
        def choose(self, risk, cost, cases):
            with cases.plate():
                jitter = pyro.sample("jitter", dist.Normal(0.0, 0.1))
            return torch.sigmoid(15 * (risk + jitter - cost))

    class Integrated(DecisionMaker):
        def choose(self, risk, cost, cases):
            jitter = torch.as_tensor(stats.norm(0, 0.1).ppf(SHARES))
            return torch.sigmoid(15 * ((risk - cost)[..., None] + jitter)).mean(-1)

    found = compare([Jitter(), Integrated()], Jitter(0.4).simulate(BetaRisk(), 30))
    assert found.hypotheses[1].difference == pytest.approx(0, abs=0.6)
    assert any("jitter model is rough" in each for each in found.warnings)


def test_a_perfect_score_that_no_refit_checked_is_flagged():
    model = Optimal(costs=CovariateCost("trial", slope=0.5))
    log = model.simulate(BetaRisk().sample(50).assign(trial=range(50)), parameters={"c": 0.4})
    found = compare([model, Boltzmann()], log)
    assert any("certain of every decision" in each for each in found.warnings)


@pytest.mark.parametrize("models", [[Boltzmann()], Boltzmann(), "boltzmann"])
def test_one_model_is_no_comparison(models):
    with pytest.raises(InputError, match="at least two"):
        compare(models, DecisionLog([0, 1], [0.2, 0.8]))
