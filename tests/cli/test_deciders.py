import json

import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.models import BetaRisk, Boltzmann, PerDecider

COSTS = {"ali": 0.2, "kim": 0.35, "sam": 0.5}
SOURCE = """
import torch

from idtprob.models import DecisionMaker


class Steady(DecisionMaker):
    def choose(self, risk, cost, cases):
        return torch.sigmoid(15 * (risk - cost))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = BetaRisk().sample(900).assign(decider=["sam", "ali", "kim"] * 300)
    model = Boltzmann(beta=15, costs=PerDecider())
    log = model.simulate(cases, parameters={"c_decider": list(COSTS.values())})
    log.to_frame().to_csv("log.csv", index=False)
    (tmp_path / "own.py").write_text(SOURCE)

    def run(*flags):
        known = ["--decision", "decision", "--risk", "risk", "--decider", "decider"]
        return CliRunner().invoke(app, ["fit", "log.csv", *known, *flags], catch_exceptions=False)

    return run


def test_a_users_rule_gets_a_row_for_the_population_and_for_each_person(run):
    rows = json.loads(run("--model", "own.py:Steady", "--json").stdout)["estimates"]
    whole, *people = (row for row in rows if row["method"] == "bayes")
    assert whole["decider"] is None
    assert {"c_mean", "c_sd", "c_spread"} <= whole["parameters"].keys()
    assert {row["decider"]: row["c"] for row in people} == pytest.approx(COSTS, abs=0.04)
    minimax = {row["decider"]: row for row in rows if row["method"] == "minimax"}
    assert minimax.keys() == COSTS.keys()
    assert all(minimax[name]["low"] < c < minimax[name]["high"] for name, c in COSTS.items())


def test_text_lists_each_person(run):
    lines = run("--method", "minimax").stdout.splitlines()
    assert [line.split()[0] for line in lines[-3:]] == list(COSTS)
