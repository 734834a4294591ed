import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

from idtprob import InputError
from idtprob.models import BetaRisk, FiniteTable, GaussianClasses

POPULATIONS = [
    BetaRisk(2, 5),
    GaussianClasses([1.0, -0.5], prevalence=0.2, covariance=[[1, 0.5], [0.5, 2]]),
    GaussianClasses(0.0, covariance=9.0, covariance_positive=144.0),
    FiniteTable([0.1, 0.4, 0.9], [5, 3, 2], features={"kind": ["a", "b", "c"]}),
]


@pytest.mark.parametrize("population", POPULATIONS)
def test_the_risk_is_calibrated(population):
    cases = population.sample(40_000)
    band = cases["risk"].round(1)
    surprise = (cases["outcome"] - cases["risk"]).groupby(band).sum()
    variance = (cases["risk"] * (1 - cases["risk"])).groupby(band).sum()
    assert stats.chi2.sf((surprise**2 / variance).sum(), len(surprise)) > 1e-3


@pytest.mark.parametrize("population", POPULATIONS)
def test_the_seed_fixes_the_cases(population):
    pd.testing.assert_frame_equal(population.sample(50, seed=3), population.sample(50, seed=3))
    assert not population.sample(50, seed=3).equals(population.sample(50, seed=4))
    assert len(population.sample(1)) == 1


def test_beta_risks_follow_their_distribution():
    assert stats.kstest(BetaRisk(2, 5).sample(5000)["risk"], stats.beta(2, 5).cdf).pvalue > 1e-3


def test_gaussian_classes_give_linear_discriminant_analysis():
    shift, covariance = np.array([1.0, -0.5]), np.array([[1, 0.5], [0.5, 2]])
    cases = POPULATIONS[1].sample(40_000)
    features, slope = cases[["x0", "x1"]].to_numpy(), np.linalg.solve(covariance, shift)
    np.testing.assert_allclose(cases["risk"], expit(logit(0.2) + (features - shift / 2) @ slope))
    positive = features[cases["outcome"] == 1]
    assert len(positive) / len(cases) == pytest.approx(0.2, abs=0.01)
    np.testing.assert_allclose(positive.mean(axis=0), shift, atol=0.06)


def test_unequal_variances_give_quadratic_log_odds():
    cases = POPULATIONS[2].sample(100)
    expected = expit(np.log(3 / 12) + cases["x0"] ** 2 * (1 / 9 - 1 / 144) / 2)
    np.testing.assert_allclose(cases["risk"], expected)


def test_a_finite_table_keeps_features_with_their_risk():
    cases = POPULATIONS[3].sample(20_000)
    shares = cases[["kind", "risk"]].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({("a", 0.1): 0.5, ("b", 0.4): 0.3, ("c", 0.9): 0.2}, abs=0.015)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BetaRisk(0, 1), "above 0"),
        (lambda: BetaRisk().sample(0), "number of cases"),
        (lambda: BetaRisk().sample(2.5), "number of cases"),
        (lambda: GaussianClasses(prevalence=1), "prevalence"),
        (lambda: GaussianClasses([1, 1], covariance=[[1, 2], [2, 1]]), "no normal"),
        (lambda: FiniteTable([0.1, 1.1]), "not a probability"),
        (lambda: FiniteTable([0.1, 0.2], [1, -1]), "negative"),
        (lambda: FiniteTable([0.1, 0.2], [1]), "for each kind"),
        (lambda: FiniteTable([0.1, 0.2], [0, 0]), "above 0"),
    ],
)
def test_impossible_populations_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
