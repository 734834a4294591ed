import arviz
import numpy as np
import pytest
from scipy.special import expit

from idtprob import DecisionLog, InputError, compare, fit, to_arviz
from idtprob.models import BetaRisk, Boltzmann, GaussianClasses, Lapse, PerDecider


def arviz_loo(tree):
    if arviz.__version__.startswith("0."):
        found = arviz.loo(arviz.from_datatree(tree))
        return found.elpd_loo, found.se, found.p_loo
    found = arviz.loo(tree)
    return found.elpd, found.se, found.p


@pytest.mark.parametrize("risk", ["known", "estimated"])
def test_arviz_finds_the_same_scores(risk):
    log = Boltzmann(0.35, beta=8).simulate(GaussianClasses(1.5), 120)
    if risk == "estimated":
        log = DecisionLog(log.decision, outcome=log.outcome, features=log.features)
    for own in compare([Boltzmann(beta=8), Boltzmann(beta=4)], log).hypotheses:
        scores = own.elpd, own.se, own.p_loo
        assert arviz_loo(to_arviz(own.estimate)) == pytest.approx(scores, abs=0.1)


def test_each_decision_of_a_weighted_row_has_its_log_likelihood():
    log = DecisionLog([0, 1, 0, 1], [0.2, 0.2, 0.6, 0.6], weight=[3, 1, 1, 2])
    tree = to_arviz(fit(Boltzmann(), log, draws=500))
    posterior, yes = tree["posterior"], tree["observed_data"]["decision"]
    chance = expit(posterior["beta"] * (tree["constant_data"]["risk"] - posterior["c"]))
    found = tree["log_likelihood"]["decision"]
    assert yes.values.tolist() == [0, 0, 0, 1, 0, 1, 1]
    assert found.dims == ("chain", "draw", "row")
    assert float(abs(np.exp(found) - chance.where(yes == 1, 1 - chance)).max()) < 1e-9
    replayed = tree["posterior_predictive"]["decision"]
    assert float(abs((replayed - chance).mean(["chain", "draw"])).max()) < 0.07


def test_deciders_are_named():
    cases = BetaRisk().sample(300).assign(decider=["kim", "ali", "sam"] * 100)
    model = Boltzmann(beta=15, costs=PerDecider(spread=0.7))
    log = model.simulate(cases, parameters={"c_decider": [0.2, 0.4, 0.6]})
    costs = to_arviz(fit(model, log, draws=400), pointwise=False)["posterior"]["c_decider"]
    assert float(costs.sel(decider="ali").mean()) == pytest.approx(0.2, abs=0.07)
    assert float(costs.sel(decider="sam").mean()) == pytest.approx(0.6, abs=0.07)


def test_a_minimax_estimate_has_nothing_to_export():
    with pytest.raises(InputError, match="method='bayes'"):
        to_arviz(fit(Lapse(), DecisionLog([0, 1], [0.2, 0.8]), "minimax"))
