import json

import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.solvers import registry


def run(*arguments):
    return CliRunner().invoke(app, ["solvers", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def rows():
    result = run("--model", "optimal", "--model", "boltzmann", "--json")
    answer = json.loads(result.stdout)
    assert answer["warnings"] == []
    return {row["name"]: row for row in answer["solvers"]}


def test_every_solver_accepts_each_model_or_gives_a_reason(rows):
    assert list(rows) == [each.name for each in registry.solvers()]
    for row in rows.values():
        assert sorted([*row["applies_to"], *row["refuses"]]) == ["boltzmann", "optimal"]
        assert all(row["refuses"].values())


@pytest.mark.parametrize(
    ("solver", "models"),
    [
        ("exact", ["optimal"]),
        ("quadrature", ["boltzmann"]),
        ("consistent", ["optimal"]),
        ("distribution-free", ["optimal", "boltzmann"]),
    ],
)
def test_what_applies_to_what(rows, solver, models):
    assert rows[solver]["applies_to"] == models


def test_text_gives_the_rule_and_the_reasons():
    result = run()
    assert "bayes: exact, else quadrature" in result.stdout
    assert "boltzmann: the model" in result.stdout


def test_a_log_needs_its_decision_column(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("act,q\n0,0.1\n1,0.5\n")
    refused = run(file)
    assert refused.exit_code == 1
    assert "--decision" in refused.stderr
    assert run(file, "--decision", "act", "--risk", "q", "--model", "optimal").exit_code == 0


def test_the_report_says_what_applies_and_why_not(tmp_path):
    page = tmp_path / "solvers.html"
    result = CliRunner().invoke(app, ["solvers", "--model", "boltzmann", "--report", str(page)])
    assert result.exit_code == 0
    text = page.read_text(encoding="utf-8")
    assert "bayes: exact, else quadrature" in text
    assert "boltzmann: the model has parameters that cannot be summed exactly" in text
