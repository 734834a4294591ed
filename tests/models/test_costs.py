import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from idtprob import DecisionLog, InputError, ModelError, fit
from idtprob.models import BetaRisk, Boltzmann, Cases, CovariateCost, Lapse


def costs_at(costs, values, weight=None):
    size = len(values)
    log = DecisionLog([1] * size, [0.5] * size, columns=pd.DataFrame({"x": values}), weight=weight)
    return costs.cost(Cases.of(log)).numpy()


def test_the_slope_is_per_standard_deviation_of_all_decisions():
    values, weight = np.array([10.0, 20, 60]), [3, 1, 2]
    every = values.repeat(weight)
    expected = expit(logit(0.3) + 0.5 * (values - every.mean()) / every.std())
    assert costs_at(CovariateCost("x", 0.3, slope=0.5), values, weight) == pytest.approx(expected)


def test_a_period_makes_a_wave():
    found = costs_at(CovariateCost("x", 0.3, slope=0.5, period=24), [0, 3, 12, 24])
    assert logit(found) - logit(0.3) == pytest.approx([0.5, np.sqrt(0.5), -0.5, 0.5])


def test_two_labels_are_a_covariate():
    found = costs_at(CovariateCost("x", 0.5, slope=1), ["night", "day"])
    assert found == pytest.approx(expit([1, -1]))


@pytest.mark.parametrize(
    ("values", "period", "message"),
    [
        (["a", "b", "c"], None, "more than two"),
        (["day", "night"], 24, "must hold numbers"),
        ([1, np.nan], None, "Row 1, column 'x'.*missing"),
        (["1", "2", "late"], None, "Row 2, column 'x'.*not a number"),
    ],
)
def test_an_unusable_covariate_is_named(values, period, message):
    with pytest.raises(InputError, match=message):
        costs_at(CovariateCost("x", period=period), values)


def test_a_period_must_be_positive():
    with pytest.raises(ModelError, match="period"):
        CovariateCost("x", period=0)


@pytest.mark.parametrize(
    ("rule", "period", "truth"),
    [
        (Lapse(rate=0.1), None, {"slope": -0.5}),
        (Boltzmann(beta=15), 24, {"slope_cos": 0.5, "slope_sin": -0.3}),
    ],
    ids=["stepped trend", "smooth wave"],
)
def test_a_varying_cost_is_recovered(rule, period, truth):
    model, truth = rule.using(costs=CovariateCost("hour", period=period)), {"c": 0.3, **truth}
    cases = BetaRisk().sample(800).assign(hour=np.arange(800) % 24)
    estimate = fit(model, model.simulate(cases, parameters=truth), level=0.999)
    for name, value in truth.items():
        found = estimate.parameters[name]
        assert found.low < value < found.high < found.low + 0.5
