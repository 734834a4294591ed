import json

import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.examples import TRIAGE
from idtprob.solvers import registry

SOURCE = """
import pyro
import pyro.distributions as dist
import torch

from idtprob.models import Belief, Costs, DecisionMaker
from idtprob.solvers import Posterior, registry


class Night(DecisionMaker):
    def choose(self, risk, cost, cases):
        beta = pyro.sample("beta", dist.LogNormal(3.0, 1.0))
        return torch.sigmoid(torch.where(cases["hour"] < 6, 0.9, 1.0) * beta * (risk - cost))


class Halving(Belief):
    def believe(self, cases):
        return cases.risk / 2


class Typical(Costs):
    def cost(self, cases):
        typical = cases["pain"] == cases.levels("pain").index("typical")
        c = pyro.sample("c", dist.Beta(2.0, 2.0))
        return torch.sigmoid(c.logit() + typical * pyro.sample("extra", dist.Normal(0.0, 1.0)))


class Linear(DecisionMaker):
    def choose(self, risk, cost, cases):
        return 1.1 + risk - cost


class Misspelt(DecisionMaker):
    def choose(self, risk, cost, cases):
        return cases["huor"] * cost


class Unfinished(DecisionMaker):
    pass


number = 3


@registry.register("grid", method="bayes")
def grid(problem):
    costs = torch.linspace(0.2, 0.3, 101)
    traces = (
        pyro.poutine.trace(pyro.condition(problem.model, {"c": c, "beta": torch.tensor(20.0)}))
        for c in costs
    )
    scores = torch.stack([each.get_trace(problem.cases).log_prob_sum() for each in traces])
    return Posterior({"c": costs[dist.Categorical(logits=scores).sample([problem.draws])]})
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_solvers", dict(registry._load()))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(SOURCE)
    (tmp_path / "broken.py").write_text("class (")

    def run(model, *flags):
        known = ["--decision", "treated", "--risk", "risk", "--method", "bayes", "--json"]
        arguments = ["fit", str(TRIAGE), *known, "--model", model, *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("model", "name", "c"),
    [
        ("own.py:Night", "night", 0.25),
        ("own.py:Halving", "boltzmann+halving", 0.125),
        ("own.py:Night+own.py:Typical", "night+typical", 0.25),
        ("noisy-perception+own.py:Halving", "noisy-perception+halving", 0.125),
    ],
)
def test_parts_load_from_a_file_and_compose(run, model, name, c):
    (row,) = json.loads(run(model).stdout)["estimates"]
    assert (row["model"], row["c"]) == (name, pytest.approx(c, abs=0.015))


def test_a_file_can_bring_its_own_solver(run):
    (row,) = json.loads(run("own.py:Night", "--solver", "grid").stdout)["estimates"]
    assert row["solver"] == "grid"
    assert 0.23 < row["low"] < 0.25 < row["high"] < 0.27


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("own.py:Linear", "the site 'decision' needs a value between 0 and 1"),
        ("own.py:Misspelt", "Did you mean 'hour'?"),
        ("own.py:Unfinished", "choose"),
        ("own.py:Day", "It defines: Night"),
        ("own.py:number", "Name a subclass"),
        ("absent.py:Night", "does not exist"),
        ("broken.py:Night", "SyntaxError"),
        ("lapse+own.py:Night", "two parts"),
    ],
)
def test_an_unusable_model_gets_one_message(run, model, words):
    result = run(model)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr
