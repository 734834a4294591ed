import json

import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.examples import TRIAGE


def run(*flags):
    arguments = ["compare", str(TRIAGE), "--decision", "treated", "--risk", "risk", *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_json_ranks_the_simulating_model_first_and_a_refuted_one_last():
    result = run("--model", "optimal,lapse,boltzmann", "--json")
    answer = json.loads(result.stdout, parse_constant=pytest.fail)
    best, second, refuted = answer["models"]
    assert (best["model"], best["difference"], best["plausible"]) == ("boltzmann", 0, True)
    assert best["low"] < 0.25 < best["high"]
    assert best["p_loo"] == pytest.approx(2, abs=0.5)
    assert second["difference"] < -2 * second["difference_se"]
    assert (refuted["elpd"], refuted["c"], refuted["status"]) == (None, None, "assumption refuted")
    assert [each["model"] for each in answer["estimates"]] == ["boltzmann", "lapse", "optimal"]
    assert answer["warnings"]


def test_a_covariate_is_tried_with_and_without():
    result = run("--model", "boltzmann", "--covariate", "hour")
    assert "boltzmann+covariate-cost" in result.stdout
    assert "The log does not choose between" in result.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--model", "boltzman"], "Did you mean boltzmann?"),
        (["--device", "abacus"], "Use 'cpu'"),
        (["--period", "24"], "--covariate"),
    ],
)
def test_bad_flags_get_one_message(flags, words):
    result = run(*flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr
