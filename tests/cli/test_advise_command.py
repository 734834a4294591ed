import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.examples import TRIAGE

ROLES = ("--decision", "treated", "--risk", "risk", "--outcome", "ill")


def run(*arguments, command="advise"):
    return CliRunner().invoke(app, [command, *map(str, arguments)], catch_exceptions=False)


def answer(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_a_saved_fit_gives_the_advice_of_a_fit_on_the_spot(tmp_path):
    saved = tmp_path / "fit.json"
    saved.write_text(run(TRIAGE, *ROLES, "--json", command="fit").stdout)
    rows = json.loads(saved.read_text())["estimates"]
    flags = TRIAGE, *ROLES, "--threshold", "25%,0.7"
    found = answer(*flags)
    assert found == answer(*flags, "--fit", saved)
    assert found["cost"] == [min(r["low"] for r in rows), max(r["high"] for r in rows)]
    assert found["dominant"] == ["risk >= 0.25"]
    bayes = answer(*flags, "--fit", saved, "--method", "bayes", "--model", "boltzmann")
    assert bayes["cost"] == [rows[0]["low"], rows[0]["high"]]


def test_stated_rules_need_no_log(tmp_path):
    flags = "--stated", "a=.9,.7", "--stated", "b=.7,.9", "--cost", ".3,.4", "--prevalence", ".1"
    assert "Prefer b" in run(*flags, "--report", tmp_path / "advice.html").stdout
    assert (tmp_path / "advice.html").read_text("utf-8").count("<img") == 2


def test_a_column_with_its_own_labels_blanks_and_a_hostile_name(tmp_path):
    table, name = pd.read_csv(TRIAGE), "<b>$\\x$"
    table[name] = (table["risk"] >= 0.25).map({True: "go", False: "stay"}).mask(table.index < 2)
    table.to_csv(tmp_path / "log.csv", index=False)
    flags = tmp_path / "log.csv", *ROLES, "--rule", name, "--positive", f"{name}=go", "--cost", 0.25
    assert "log.csv: Row 2, column" in run(*flags).stderr
    found = answer(*flags, "--drop-missing", "--threshold", 0.25, "--report", tmp_path / "a.html")
    assert (found["dropped"], found["dominant"]) == (2, [name, "risk >= 0.25"])
    page = (tmp_path / "a.html").read_text("utf-8")
    assert ("<b>$" in page, "&lt;b&gt;$" in page, page.count("<img")) == (False, True, 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "Name a log"),
        ((TRIAGE,), "--decision"),
        (("--cost", "0.3", "--threshold", "0.3"), "--threshold needs a log"),
        (("--cost", "0.3", "--stated", "a=1,1", "--stated", "b=0,0"), "--prevalence"),
        (("--cost", "0.3", "--stated", "0.9,0.8"), "kit=0.9,0.8"),
        (("--cost", "0.2-0.3"), "--cost takes numbers"),
        (("--cost", "0.3", "--fit", "fit.json"), "Leave one out"),
        (("--fit", "absent.json"), "Cannot read the fit absent.json"),
        ((TRIAGE, "--decision", "treated", "--outcome", "ill", "--threshold", "0.3"), "--risk"),
    ],
)
def test_bad_flags_are_explained(flags, message):
    result = run(*flags)
    assert result.exit_code == 1
    assert message in result.stderr
