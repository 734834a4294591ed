"""What the design promises to contributors."""

import ast
import json
import re
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app
from idtprob.examples import TRIAGE
from idtprob.inference.fitting.method import Method
from idtprob.models import BetaRisk, Boltzmann, Optimal, PerDecider
from idtprob.solvers import registry
from idtprob.solvers.probing.traits import Traits

ROOT = Path(__file__).parents[1]
SOURCE = [file for top in ("idtprob", "models", "solvers") for file in (ROOT / top).rglob("*.py")]
TRIAGE_FLAGS = [str(TRIAGE), "--decision", "treated", "--risk", "risk"]

NEW_METHOD = '''
import numpy as np

from idtprob.core.notices import Notice
from idtprob.inference.fitting.method import Method
from idtprob.solvers import Interval, registry


class Overlap(Method):
    name = "overlap"
    pools = False

    def check(self, task, estimate):
        return [*super().check(task, estimate), Notice("no-level", "It has no level.")]


@registry.register("extremes", method="overlap", automatic=True)
def extremes(problem):
    """From the lowest risk that got a yes to the highest that got a no."""
    yes = problem.log.decision
    low, high = np.sort([problem.risk[yes].min(), problem.risk[~yes].max()])
    return Interval((low + high) / 2, low, high, "errs only near the threshold")
'''

NEW_RESULT = """
from dataclasses import dataclass

from idtprob.core.notices import Notice
from idtprob.core.result import Result
from idtprob.reports.document import Chart, Document, Section, Table


@dataclass(frozen=True, repr=False)
class Tally(Result):
    counts: dict[str, int]
    warnings: tuple[Notice, ...] = (Notice("small-log", "The log is small."),)

    def _fields(self):
        return {"counts": self.counts}

    def _document(self):
        table = Table(["action", "count"], [[name, str(n)] for name, n in self.counts.items()])
        chart = Chart(lambda ax: ax.bar([*self.counts], [*self.counts.values()]), "A bar each.")
        section = Section("Each action", table, explanation=["Rows are counted."], chart=chart)
        return Document("How often?", "", ["Mostly no."], [section])
"""


def loaded(tmp_path, source):
    (tmp_path / "extension.py").write_text(source)
    return runpy.run_path(str(tmp_path / "extension.py"))


@pytest.fixture
def log():
    rows = np.arange(600)
    cases = BetaRisk().sample(600).assign(group=rows % 3, decider=rows // 3 % 2)
    return Boltzmann(0.3, beta=15).simulate(cases)


def test_a_new_method_takes_one_file(tmp_path, monkeypatch, log):
    idtprob.fit(Boltzmann(), log)
    monkeypatch.setattr(registry, "_solvers", dict(registry._load()))
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    loaded(tmp_path, NEW_METHOD)

    estimate = idtprob.fit(Boltzmann(), log, "overlap")
    yes, no = log.risk[log.decision], log.risk[~log.decision]
    assert (estimate.low, estimate.high) == (yes.min(), no.max())
    assert estimate.warning_codes == ("no-level",)
    assert len(idtprob.fit(Boltzmann(costs=PerDecider()), log, "overlap").deciders) == 2
    assert len(idtprob.audit(Boltzmann(), log, "overlap").differences) == 3
    page = tmp_path / "overlap.html"
    flags = ["--method", "overlap", "--json", "--report", str(page)]
    answer = json.loads(CliRunner().invoke(app, ["fit", *TRIAGE_FLAGS, *flags]).stdout)
    assert (answer["estimates"][0]["solver"], answer["warning_codes"]) == ("extremes", ["no-level"])
    assert "errs only near the threshold" in page.read_text("utf-8")


def test_a_new_result_takes_one_file(tmp_path):
    tally = loaded(tmp_path, NEW_RESULT)["Tally"]({"no": 7, "<b>yes": 3})
    tally.report(tmp_path / "tally.html")
    page = (tmp_path / "tally.html").read_text("utf-8")
    assert re.search(r"Mostly no\..*<b>yes +3.*Warning: The log is small", str(tally), re.S)
    for html in (page, tally._repr_html_()):
        assert re.search(r"Mostly no\..*&lt;b&gt;yes.*The log is small", html, re.S)
    assert re.search(r"How often\?.*Rows are counted.*<img.*A bar each", page, re.S)
    assert tally.to_dict() == {
        "counts": {"no": 7, "<b>yes": 3},
        "warnings": ["The log is small."],
        "warning_codes": ["small-log"],
    }


@pytest.fixture
def calls(monkeypatch):
    """How often each model is probed, and each step of a method is run."""
    counted = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counting(*arguments):
            counted[owner.__name__ if name == "__init__" else name] += 1
            return original(*arguments)

        monkeypatch.setattr(owner, name, counting)

    count(Traits, "__init__")
    for step in ("prepare", "solve", "summarise", "check"):
        count(Method, step)
    return counted


def test_a_fit_probes_once_and_runs_each_step_once(calls, log):
    estimated = idtprob.DecisionLog(log.decision, outcome=log.outcome, features={"x": log.risk})
    idtprob.fit(Boltzmann(), estimated, draws=400)
    assert calls == dict.fromkeys(["Traits", "prepare", "solve", "summarise", "check"], 1)


@pytest.mark.parametrize("flags", [[], ["--group", "pain"]], ids=["fit", "audit"])
def test_the_command_probes_each_model_once_for_all_methods_and_groups(calls, flags):
    assert CliRunner().invoke(app, ["fit", *TRIAGE_FLAGS, *flags]).exit_code == 0
    assert calls["Traits"] == 2  # Boltzmann and the noisy observer
    assert calls["solve"] >= 3


def nodes(kind):
    trees = ((file, ast.parse(file.read_text("utf-8"))) for file in SOURCE)
    return [(file, node) for file, tree in trees for node in ast.walk(tree) if type(node) is kind]


def calls_of(name):
    return [(file, node) for file, node in nodes(ast.Call) if ast.unparse(node.func) == name]


def test_the_manual_lists_exactly_the_warning_codes():
    first_arguments = (node.args[0] for _, node in calls_of("Notice"))
    used = {code.value for code in first_arguments if isinstance(code, ast.Constant)}
    page = (ROOT / "docs" / "reference" / "warnings.md").read_text("utf-8")
    listed = re.findall(r"^\| `([a-z-]+)` \|", page, re.M)
    assert sorted(listed) == sorted(used | {"other"})


def test_no_code_asks_which_built_in_part_it_has():
    bases = idtprob.models.DecisionMaker, idtprob.models.Belief, idtprob.models.Costs
    public = (getattr(idtprob.models, name) for name in idtprob.models.__all__)
    parts = {each.__name__ for each in public if isinstance(each, type) and issubclass(each, bases)}
    parts -= {"DecisionMaker", "Belief", "Costs", "HypothesisClass"}
    tests = [node for _, node in calls_of("isinstance")]
    tests += [node for _, node in nodes(ast.Compare) if ast.unparse(node).startswith("type(")]
    assert Optimal.__name__ in parts
    assert [text for text in map(ast.unparse, tests) if parts & set(re.findall(r"\w+", text))] == []
