import numpy as np
import pytest

from idtprob import DecisionLog, fit
from idtprob.models import BetaRisk, Boltzmann, Cases, Optimal, ProbabilityWeighting


def test_weighting_is_linear_in_log_odds_and_keeps_certainty():
    risk = np.array([0, 0.01, 0.3, 0.8, 1])
    believed = ProbabilityWeighting(0.6, 0.8).believe(Cases.of(DecisionLog([1] * 5, risk)))
    lifted = 0.8 * risk**0.6
    assert believed.numpy() == pytest.approx(lifted / (lifted + (1 - risk) ** 0.6))


@pytest.mark.parametrize("rule", [Optimal(), Boltzmann(beta=20)], ids=repr)
def test_a_known_weighting_is_undone(rule):
    model = rule.using(belief=ProbabilityWeighting(0.5, 1.0))
    log = model.simulate(BetaRisk(), 1500, parameters={"c": 0.3})
    assert fit(model, log).c == pytest.approx(0.3, abs=0.015)
    # Taken for a true belief, it moves the threshold to the risk that is weighted as 0.3.
    assert fit(Boltzmann(), log).c == pytest.approx(0.09 / 0.58, abs=0.03)
