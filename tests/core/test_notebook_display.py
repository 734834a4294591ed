import numpy as np
import pytest

import idtprob
from idtprob.models import BetaRisk, Boltzmann, Lapse, PerDecider

NAME = "<i>$a$"


@pytest.fixture(scope="module")
def log():
    names = [NAME, "b"] * 200
    cases = BetaRisk().sample(400).assign(group=names, decider=names)
    return Boltzmann(0.3, beta=15).simulate(cases)


RESULTS = {
    "estimate": lambda log: idtprob.fit(Boltzmann(costs=PerDecider()), log, "minimax"),
    "audit": lambda log: idtprob.audit(Boltzmann(), log, "minimax"),
    "comparison": lambda log: idtprob.compare({NAME: Boltzmann(), "b": Lapse()}, log),
    "search": lambda log: idtprob.search(
        idtprob.DecisionLog(log.decision, log.risk, features={NAME: log.risk.round(1)})
    ),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_names_stay_text_and_warnings_show(kind, log):
    result = RESULTS[kind](log)
    page = result._repr_html_()
    assert "&lt;i&gt;$a$" in page
    assert "<i>" not in page
    assert page.count("<p>Warning: ") == len(result.warnings)
    assert NAME in result.to_frame().to_string()


def test_a_study_shows_its_worst_case():
    study = idtprob.study({NAME: Boltzmann(0.3, beta=15)}, (Boltzmann(), "minimax"), 200, runs=2)
    assert "&lt;i&gt;$a$" in study._repr_html_()
    assert study.to_frame()["runs"].tolist() == [2]


def test_an_unidentified_cost_is_missing_from_the_frame():
    estimate = idtprob.fit(Boltzmann(), idtprob.DecisionLog([0, 1] * 20, [0.0, 1.0] * 20))
    row = estimate.to_frame().iloc[0]
    assert np.isnan(row["c"])
    assert (row["low"], row["high"], row["status"]) == (0, 1, "not identified")
    assert "not identified" in estimate._repr_html_()


def test_a_plan_shows_every_finding():
    plan = idtprob.plan(precision=0.01, confidence=0.95, density=1)
    frame = plan.to_frame().set_index("source")
    assert frame.loc["Theorem 4.2", "value"] == 369  # ln(2 / 0.05) / 0.01, rounded up
    assert all(source in plan._repr_html_() for source in frame.index)
