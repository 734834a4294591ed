import base64
import html
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.examples import PICNIC

SLIDES = """
states = ["s1", "s2", "s3", "s4"]
[acts]
X1 = ["a8", "a5", "a2", "a3"]
X2 = ["a7", "a6", "a4", "a1"]
[beliefs]
probabilities = [0.25, 0.25, 0.25, 0.25]
[preferences]
better = [["a8", "a7"], ["a6", "a5"], ["a3", "a1"], ["a4", "a2"]]
stronger = [[["a8", "a7"], ["a6", "a5"]], [["a3", "a1"], ["a4", "a2"]]]
"""


def run(*arguments):
    return CliRunner().invoke(app, ["decide", *map(str, arguments)], catch_exceptions=False)


def answer(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_slides_example(tmp_path):
    (path := tmp_path / "slides.toml").write_text(SLIDES)
    found = answer(path)
    assert (found["dominates"], found["max_delta"]) == ([["X1", "X2"]], 0.5)
    assert found["expectations"] == {"X1": [0, 1], "X2": [0, 1]}
    assert found["choice"] == {
        **{key: ["X1"] for key in ("dominant", "maximal", "e_admissible", "minimax_regret")},
        **{key: ["X1", "X2"] for key in ("interval_dominance", "maximin", "maximax", "hurwicz")},
        "undetermined": [],
    }
    assert "may be vacuous" in found["warnings"][0]
    result = run(path)
    assert "X1 dominates" in result.stdout
    assert "may be vacuous" in result.stderr


def test_an_open_choice_comes_with_its_witnesses():
    assert "garden over marquee, by" in run(PICNIC).stdout
    found = answer(PICNIC)
    assert len(found["counterexamples"]) == 2
    for each in found["counterexamples"]:
        assert each["expected"][each["b"]] > each["expected"][each["a"]]
    assert list(found["where_best"]) == found["choice"]["e_admissible"]


def test_the_largest_delta_is_allowed_as_printed_or_as_a_fraction():
    printed = re.search(r"of at most (\S+)\.", run(PICNIC).stdout)[1]
    for typed in (printed, "1/7"):
        assert answer(PICNIC, "--delta", typed)["delta"] == pytest.approx(1 / 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([PICNIC, "--delta", 0.2], "largest consistent delta is 0.1428571429"),
        ([PICNIC, "--delta", "nan"], "delta must be a finite number"),
        ([PICNIC, "--delta", -1], "at least 0"),
        ([PICNIC, "--encoding", "klingon"], "no text encoding"),
        ([PICNIC.with_name("absent.toml")], "Cannot read the file"),
        ([PICNIC.parent], "Cannot read the file"),
        ([PICNIC.with_name("simulated_triage.csv")], "not valid TOML"),
    ],
)
def test_bad_input_names_the_file(arguments, message):
    result = run(*arguments, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"{arguments[0]}: " in result.stderr
    assert message in result.stderr


def test_names_stay_text_in_the_terminal_and_the_report(tmp_path):
    names = {"garden": "<script>x</script>", "sun": r"$\bad{$ 王", "hall": "[red]\x1b[2J"}
    text = PICNIC.read_text(encoding="utf-8")
    for old, new in names.items():
        text = re.sub(f'"?{old}"?', lambda _, new=new: json.dumps(new), text)
    (path := tmp_path / "names.toml").write_text(text)
    shown = run(path, "--report", tmp_path / "report.html").stdout
    assert r"[red]\x1b[2J" in shown
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "\x1b" not in page + shown
    assert f"Unbeaten: {html.escape(names['garden'])} and marquee" in page
    images = re.findall(r"svg\+xml;base64,([^\"]+)", page)
    order, beliefs = (set(ElementTree.fromstring(base64.b64decode(x)).itertext()) for x in images)
    assert names["garden"] in order
    assert names["sun"] in beliefs


def test_sums_of_money_and_zero_are_shown_plainly(tmp_path):
    acts = "[acts]\nbig = [2500000, 2500001]\neven = [0.9, -0.1]\n"
    (path := tmp_path / "money.toml").write_text(
        f'states = ["s", "t"]\n{acts}[beliefs]\nlower = [0.1, 0]'
    )
    shown = run(path).stdout
    assert "2,500,000 to 2,500,001" in shown
    assert " 0 to 0.9" in shown


def test_a_report_on_one_act_in_one_state(tmp_path):
    (path := tmp_path / "least.toml").write_text('states = ["s"]\n[acts]\nX = [1]')
    assert run(path, "--report", tmp_path / "report.html").exit_code == 0
    assert "X is the only act" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_torch_is_not_loaded(tmp_path):
    script = (
        "import sys; from idtprob.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "sys.exit('torch' in sys.modules)"
    )
    arguments = "decide", PICNIC, "--report", tmp_path / "report.html"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    assert b"No act dominates" in done.stdout
