import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app

COSTS = [0.0, 0.1, 0.2, 0.35, 0.8]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 3, 2000).round(2)
    ill = np.where(rng.random(2000) < risk, "ill", "well")
    return pd.DataFrame({"risk": risk, "state": ill, "act": risk + rng.normal(0, 0.1, 2000) > 0.4})


@pytest.fixture(scope="module")
def log(table):
    return idtprob.DecisionLog(table["act"], table["risk"], outcome=table["state"] == "ill")


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_net_benefit_follows_its_definition(table, log, prevalence):
    advice = idtprob.advise(log, thresholds=[0.5], cost=0.2, prevalence=prevalence)
    curves, ill = advice.net_benefit(COSTS), table["state"] == "ill"
    share = prevalence or ill.mean()
    for c in COSTS:
        rules = {"own decisions": table["act"], "risk >= 0.5": table["risk"] >= 0.5}
        rules |= {"yes for all": ill | True, "no for all": ill & False}
        rules["risk >= c"] = table["risk"] >= c
        expected = {
            name: share * yes[ill].mean() - (1 - share) * yes[~ill].mean() * c / (1 - c)
            for name, yes in rules.items()
        }
        assert curves.loc[c].to_dict() == pytest.approx(expected, abs=1e-12)


def test_a_threshold_is_not_advised_where_treating_everyone_beats_it(log):
    advice = idtprob.advise(log, thresholds=[0.3], cost=(0.01, 0.03))
    assert list(advice.rules) == ["own decisions", "risk >= 0.3", "yes for all", "no for all"]
    assert (advice.best, advice.dominant) == ("yes for all", ("yes for all",))
    assert idtprob.advise(log, cost=(0.95, 0.99)).best == "no for all"


def test_one_stated_rule_is_set_against_yes_and_no_for_all():
    advice = idtprob.advise(stated={"kit": (0.8, 0.7)}, cost=0.02, prevalence=0.3)
    assert advice.best == "yes for all"
    assert "all" not in advice.warnings[0].partition(" are ")[0]
    benefit = advice.net_benefit(0.5).iloc[0].tolist()
    assert benefit == pytest.approx([0.3 * 0.8 - 0.7 * 0.3, 0.3 - 0.7, 0])


def test_cases_without_decisions_give_the_same_rules_the_same_losses(table, log, tmp_path):
    cases = table.drop(columns="act")
    columns = {"risk": "risk", "outcome": "state", "positive": {"state": "ill"}}
    advice = idtprob.advise(cases, thresholds=[0.3], cost=(0.2, 0.4), **columns)
    full = idtprob.advise(log, thresholds=[0.3], cost=(0.2, 0.4))
    assert list(advice.rules) == list(full.rules)[1:]
    for name, rule in advice.rules.items():
        assert rule.loss == pytest.approx(full.rules[name].loss)
        assert rule.gain is None

    cases.to_csv(path := tmp_path / "cases.csv", index=False)
    words = f"advise {path} --risk risk --outcome state --positive ill --threshold 0.3".split()
    found = json.loads(CliRunner().invoke(app, [*words, "--cost", "0.2,0.4", "--json"]).stdout)
    assert found["decision_curve"] == json.loads(json.dumps(advice.to_dict()["decision_curve"]))
    assert (found["dominant"], found["decisions"], found["warnings"]) == (["risk >= 0.3"], 0, [])
    open_ended = CliRunner().invoke(app, [*words, "--report", str(tmp_path / "page.html")])
    assert "c is 0 to 1 (not stated)" in open_ended.stdout
    assert "The decision curve" in (tmp_path / "page.html").read_text("utf-8")


def test_the_plot_marks_the_interval_for_c(log):
    advice = idtprob.advise(log, thresholds=[0.3], cost=(0.2, 0.3))
    ax = idtprob.plots.decision_curve(advice, ax=Figure().subplots())
    (band,) = ax.patches
    ends = band.get_patch_transform().transform(band.get_path().vertices)[:, 0]
    assert (ends.min(), ends.max()) == pytest.approx((0.2, 0.3))
    for line in ax.lines:
        expected = advice.net_benefit(line.get_xdata())[line.get_gid()]
        assert line.get_ydata() == pytest.approx(1000 * expected.to_numpy())
    assert len(ax.lines) == 5


def test_there_is_no_curve_where_outcomes_are_missing(table):
    outcome = (table["state"] == "ill").where(table["act"])
    log = idtprob.DecisionLog(table["act"], table["risk"], outcome=outcome)
    advice = idtprob.advise(log, cost=0.3)
    assert advice.to_dict()["decision_curve"] is None
    with pytest.raises(idtprob.InputError, match="needs every outcome"):
        advice.net_benefit()


def test_a_table_takes_a_plain_label_and_a_slip_in_a_keyword_is_named(table, log):
    advice = idtprob.advise(table, "act", cost=0.4, outcome="state", positive="ill")
    assert advice.rules["act"].loss == idtprob.advise(log, cost=0.4).rules["own decisions"].loss
    with pytest.raises(TypeError, match="'threshold'"):
        idtprob.advise(log, threshold=0.2)
    with pytest.raises(idtprob.InputError, match="risk= and outcome="):
        idtprob.advise(table, thresholds=0.2)
