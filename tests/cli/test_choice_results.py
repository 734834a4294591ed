"""Each result about a choice gives in Python what its command gives."""

import html
import json
import pickle

import pandas as pd
import pytest
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app
from idtprob.examples import CLASSIFIERS, PICNIC, TRIAGE
from idtprob.models import SimulatedRespondent, StatisticalProblem
from idtprob.tables import read_results

PARTY = PICNIC.with_name("party.toml")
UTILITY = {"perfect": 100, "pleasant": 92, "cosy": 65, "damp": 55, "stuffy": 25, "washout": 0}


def elicit():
    return idtprob.elicit(idtprob.read_problem(PARTY), SimulatedRespondent(UTILITY))


def advise():
    log = idtprob.DecisionLog.from_frame(pd.read_csv(TRIAGE), decision="treated", risk="risk")
    return idtprob.advise(log, thresholds=0.25, cost=(0.2, 0.3))


def rank():
    table = read_results(CLASSIFIERS, item="classifier", case="dataset", criteria="accuracy:max")
    return idtprob.rank(table, permutations=39, jobs=1)


CALLS = {
    "decide": lambda: idtprob.decide(idtprob.read_problem(PICNIC)),
    "elicit": elicit,
    "advise": advise,
    "rank": rank,
}
FLAGS = {
    "decide": (PICNIC, ""),
    "elicit": (PARTY, "--simulate " + ",".join(f"{a}={b}" for a, b in UTILITY.items())),
    "advise": (TRIAGE, "--decision treated --risk risk --threshold 0.25 --cost 0.2,0.3"),
    "rank": (
        CLASSIFIERS,
        "--item classifier --case dataset --criterion accuracy:max --permutations 39 --jobs 1",
    ),
}
EXTRAS = {"elicit": {"saved", "output"}, "advise": {"decisions", "rows", "dropped"}}
CODES = {
    "decide": (),
    "elicit": ("simulated-answers",),
    "advise": ("scored-on-risk",),
    "rank": ("too-few-resamples",),
}
CHARTS = {"decide": 2, "elicit": 1, "advise": 3, "rank": 2}


@pytest.fixture(scope="module", params=CALLS)
def command(request):
    return request.param


@pytest.fixture(scope="module")
def result(command):
    return CALLS[command]()


def printed(command, *more):
    file, flags = FLAGS[command]
    arguments = [command, str(file), *flags.split(), *more]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_to_dict_is_the_commands_json(command, result):
    answer, own = json.loads(printed(command, "--json")), json.loads(json.dumps(result.to_dict()))
    assert answer.keys() - own.keys() == EXTRAS.get(command, set())
    assert {key: answer[key] for key in own} == own


def test_print_shows_what_the_command_does(command, result):
    assert str(result).split("\nWarning: ")[0] in printed(command)


def test_warnings_have_codes_that_survive_pickling(command, result):
    assert result.warning_codes == CODES[command]
    assert pickle.loads(pickle.dumps(result.warnings)) == result.warnings
    assert result.to_dict()["warning_codes"] == list(CODES[command])


def test_a_report_from_python(command, result, tmp_path):
    result.report(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert page.count("<img") == CHARTS[command]
    for text in ("How to read this", "Assumptions", str(result).splitlines()[2], *result.warnings):
        assert not text or text in page


def test_an_optimal_rule_describes_itself(tmp_path):
    problem = StatisticalProblem(
        {"ill": {"positive": 0.9, "negative": 0.1}, "well": {"positive": 0.2, "negative": 0.8}},
        {"treat": {"ill": 0, "well": 1}, "wait": {"ill": 4, "well": 0}},
    )
    rule = idtprob.optimal_rule(problem)
    fields = json.loads(json.dumps(rule.to_dict()))
    assert fields["chances"]["negative"] == pytest.approx({"treat": 1 / 6, "wait": 5 / 6})
    assert fields["least_favourable_prior"]["ill"] == pytest.approx(2 / 3)
    assert (fields["value"], fields["warnings"]) == (rule.value, [])
    rule.report(tmp_path / "rule.html")
    for shown in (str(rule), (tmp_path / "rule.html").read_text("utf-8")):
        assert "A randomised minimax rule" in shown
        assert "0.1667" in shown


def test_of_many_pairs_the_terminal_lists_those_that_dominate_and_the_report_all(tmp_path):
    frame = pd.DataFrame({"item": list("abcdefg"), "case": "x", "score": range(7)})
    table = idtprob.ResultsTable(frame, item="item", case="case", criteria="score:max")
    ranking = idtprob.rank(table, permutations=0)
    listed = str(ranking).partition("Pair by pair")[2]
    assert (listed.count(" yes "), listed.count(" no ")) == (21, 0)
    assert "Rows not shown: 21" in str(ranking)
    ranking.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.partition("Pair by pair")[2].count("<td>no</td>") == 21


def test_seeds_may_pass_32_bits_where_only_numpy_is_seeded():
    seed, stated = 2**70, {"a": (0.9, 0.7), "b": (0.7, 0.9)}
    assert idtprob.decide(idtprob.read_problem(PICNIC), seed=seed).seed == seed
    assert idtprob.Interview(idtprob.read_problem(PARTY), seed=seed).question
    assert idtprob.advise(stated=stated, cost=0.3, prevalence=0.1, seed=seed).seed == seed
    table = read_results(CLASSIFIERS, item="classifier", case="dataset", criteria="accuracy:max")
    assert idtprob.rank(table, permutations=5, seed=seed, jobs=1).seed == seed
