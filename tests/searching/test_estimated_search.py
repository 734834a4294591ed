"""Searches in which every class's risks come from outcomes."""

import numpy as np
import pandas as pd
import pytest

from idtprob import DecisionLog, InputError, search
from idtprob.models import Boltzmann, FeatureSubset, GaussianClasses, Lapse, Optimal, constructions


def without_risks(log, decision=None):
    made = log.decision if decision is None else decision
    return DecisionLog(made, outcome=log.outcome, features=log.features)


def test_three_of_twelve_features_are_found_and_c_is_covered():
    population = GaussianClasses(np.linspace(0.4, 0.9, 12), prevalence=0.35)
    belief = FeatureSubset(["x1", "x5", "x9"], population=population)
    log = without_risks(Boltzmann(0.3, beta=15.0, belief=belief).simulate(population, 6000))
    found = search(log, max_features=3)
    assert found.best.features == belief.columns
    assert found.best.probability > 0.99
    assert found.size == 299 > len(found.classes)
    assert found.inner_approximation
    assert found.estimated
    for estimate in (found.averaged, found.hull):
        assert 0.2 < estimate.low < 0.3 < estimate.high < 0.4
        assert estimate.approximate


@pytest.mark.parametrize(("rate", "model"), [(0, Optimal()), (0.1, Lapse())])
def test_lemma_d3_is_not_resolved_by_the_error_in_estimated_risks(rate, model):
    squares = constructions.lemma_d3()
    log = squares.deciders["H1"].simulate(squares.population, 3000)
    lapses = np.random.default_rng(1).random(3000) < rate
    found = search(without_risks(log, log.decision ^ lapses), model=model)
    assert {each.features for each in found.classes[:2]} == {("x1",), ("x2",)}
    assert "face value" in found.sentence
    assert not any("still depend" in each for each in found.warnings)
    for estimate in found.estimates:
        assert estimate.c is None
        assert estimate.low < 2 / 5 < 3 / 5 < estimate.high


@pytest.mark.parametrize(("n", "rate"), [(100, 0), (300, 0.1), (3000, 0.1)])
def test_a_smooth_risk_model_does_not_invent_uncertainty(n, rate):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    outcome = features.a + features.b > 0.3
    found = search(
        DecisionLog(outcome ^ (rng.random(n) < rate), outcome=outcome, features=features)
    )
    assert {(x.c, x.low, x.high) for x in found.estimates} == {(None, 0, 1)}


def test_a_decider_who_ignores_what_settles_the_outcome_still_reveals_c():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.uniform(size=(2000, 2)), columns=["a", "b"])
    a, b = features.to_numpy().T  # given a alone, the risk is a
    log = DecisionLog(a >= 0.3, outcome=a > b, features=features)
    found = search(log, model=Optimal())
    assert found.best.features == ("a",)
    assert 0.2 < found.hull.low < 0.3 < found.hull.high < 0.4


def test_scores_that_run_against_the_outcome_are_refused():
    log = Optimal(0.5).simulate(GaussianClasses([1.0, 1.0]), 500)
    with pytest.raises(InputError, match="Check which labels mean 1"):
        search(without_risks(log, ~log.decision), "linear")


def test_the_raters_went_by_prior_offences_and_not_by_race(real_data):
    log = DecisionLog.from_frame(
        pd.read_csv(real_data / "recidivism_raters.csv"),
        decision="decision",
        outcome="outcome",
        case="case",
        features=["priors_count", "race"],
    )
    found = search(log)
    assert found.inclusion["priors_count"] > 0.99
    assert found.inclusion["race"] < 0.05


@pytest.mark.parametrize("model", [Boltzmann(), Optimal()])
def test_labels_coded_backwards_are_refuted_and_give_no_bound(model):
    log = Optimal(0.3).simulate(GaussianClasses([1.2, 0.8, 0.0]), 400)
    found = search(without_risks(log, ~log.decision), model=model)
    assert len(found.estimates) == 2
    for each in found.estimates:
        assert (each.status, each.c, each.low, each.high) == ("assumption refuted", *[None] * 3)
    assert "wrong way round" in found.warnings[0]


def test_a_decider_who_follows_a_misleading_feature_is_not_taken_for_backwards():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["weak", "strong"])
    features["strong"] -= features["weak"]
    outcome = rng.random(2000) < 1 / (1 + np.exp(-features @ [2.5, 2.0]))
    decision = (features["weak"] > 0) ^ (rng.random(2000) < 0.05)
    log = DecisionLog(decision, outcome=outcome, features=features)
    family = [FeatureSubset(["weak"]), FeatureSubset(["strong"])]
    found = search(log, family)
    assert found.best.features == ("weak",)
    assert found.hull.low < 0.5 < found.hull.high  # by symmetry
