import json
import os
import select
import signal
import subprocess
import sys
from functools import partial

import pytest
from typer.testing import CliRunner

from idtprob.cli import app

GAMBLE = """
states = ["dry", "wet"]
[acts]
safe = ["tea", "tea"]
risky = ["cake", "water"]
[beliefs]
probabilities = [0.5, 0.5]
"""
RANKED = GAMBLE + '[preferences]\nbetter = [["cake", "tea", "water"]]\n'
UTILITY = "--simulate", "cake=1,tea=0.8,water=0"


@pytest.fixture
def problem(tmp_path):
    (tmp_path / "p.toml").write_text(GAMBLE)
    return tmp_path / "p.toml"


def run(*arguments, lines=(), command="elicit"):
    typed = "".join(f"{line}\n" for line in lines)
    return CliRunner().invoke(app, [command, *map(str, arguments)], typed, catch_exceptions=False)


def answer(*arguments, **keywords):
    result = run(*arguments, "--json", **keywords)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def saved(problem):
    return json.loads(problem.with_suffix(".interview.json").read_bytes())["answers"]


def write_answers(problem, *answers, procedure="labels"):
    run(problem, "--procedure", procedure)
    path = problem.with_suffix(".interview.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"answers": answers}))


def prefers(better, worse, strength):
    return {"pair": [better, worse], "choice": "first", "strength": strength}


def start(problem, *flags, stdin=subprocess.PIPE):
    command = [sys.executable, "-X", "importtime", "-m", "idtprob", "elicit", problem, *flags]
    # Tests run in the background inherit an ignored Ctrl-C, and would pass that on.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=stdin, stdout=pipe, stderr=pipe, preexec_fn=listen)


def read_until(process, text):
    seen = b""
    while text not in seen:
        ready, _, _ = select.select([process.stderr], [], [], 120)
        more = os.read(process.stderr.fileno(), 65536) if ready else b""
        if not more:
            process.kill()
            pytest.fail(f"Expected {text} after {seen[-500:]}")
        seen += more
    return seen


def test_the_result_feeds_decide_and_a_report(problem):
    output, report = problem.with_name("out.toml"), problem.with_name("r.html")
    found = answer(problem, *UTILITY, "--output", output, "--report", report)
    assert (found["status"], found["dominant"], found["saved"]) == ("settled", ["safe"], None)
    assert found["warnings"] == ["The answers are simulated."]
    assert answer(output, command="decide")["choice"]["dominant"] == ["safe"]
    assert "safe dominates" in report.read_text("utf-8")


def test_piped_answers_pause_at_the_end_of_input_and_resume(problem):
    problem.write_text(RANKED)
    assert answer(problem, lines=["4"])["status"] == "paused"
    (first,) = saved(problem)
    result = run(problem, lines=["2"])
    assert "Resuming after answer 1" in result.stderr
    assert f"{'risky' if first['pair'][0] == 'cake' else 'safe'} dominates" in result.stdout
    assert answer(problem, "--undo", 2)["answers"] == [first]


def test_every_form_of_answer_and_slip(problem):
    lines = ["u", "", "maybe", "1 9", "2", "7", "?", "l", "u 5", "U", "2 3", "u", "=", "q", "1 1"]
    result = run(problem, lines=lines)
    assert [each["choice"] for each in saved(problem)] == ["same"]
    for shown in ("nothing to undo", "'maybe' is not", "You prefer", "numbered 1 to 1"):
        assert shown in result.stderr
    assert "moderately better, 3 of 5" in result.stderr
    assert "Of the piped lines, 3 could not" in result.stderr


def test_a_contradiction_is_shown_and_can_be_kept_by_undoing_its_cause(problem):
    write_answers(problem, prefers("cake", "tea", 2), prefers("tea", "water", 2))
    result = run(problem, lines=["n", "2", "3", "u 1"])
    assert 'Just now: You prefer "water" to "cake"' in result.stderr
    assert 'Answer 2: You prefer "tea" to "water": somewhat better, 2 of 5' in result.stderr
    assert [(each["pair"], each["choice"]) for each in saved(problem)] == [
        (["tea", "water"], "first"),
        (["cake", "water"], "second"),
    ]


@pytest.mark.parametrize(("lines", "dominant"), [(["y"], 2), (["n", "1", "5"], 1), ([], 0)])
def test_a_person_is_asked_before_a_tie_is_recorded(problem, lines, dominant):
    given = prefers("cake", "tea", 2), prefers("tea", "water", 2), prefers("cake", "water", 5)
    write_answers(problem, *given, procedure="hierarchical")
    assert len(answer(problem, lines=lines)["dominant"]) == dominant


def test_piped_lines_are_not_timed_unless_they_give_a_time(problem):
    found = answer(problem, "--procedure", "times", "--all", lines=["1", "1 2.5"])
    assert [each.get("seconds") for each in found["answers"]] == [None, 2.5]
    assert "1 of 2 preferences have no time" in found["warnings"][0]


def test_an_earlier_interview_is_only_read(problem):
    other = problem.with_name("other.json")
    run(problem, *UTILITY, "--save", other)
    before = other.read_bytes()
    assert answer(problem, "--earlier", other, "--most-questions", 1, lines=["=", "="])["answers"]
    assert (other.read_bytes(), len(saved(problem))) == (before, 1)


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")
def test_a_kill_and_ctrl_c_lose_no_answer(problem):
    with start(problem, "--procedure", "times") as process:
        process.stdin.write(b"1 3\n")
        process.stdin.flush()
        imports = read_until(process, b"Question 2")
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert b" torch\n" not in imports
    (first,) = saved(problem)

    keyboard, terminal = os.openpty()
    with start(problem, "--all", stdin=terminal) as process:
        assert b"Resuming after answer 1" in read_until(process, b"say > ")
        os.write(keyboard, b"1\n")
        read_until(process, b"Question 3")
        process.send_signal(signal.SIGINT)
        try:
            rest = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 130
    assert b"Run the same command to resume" in rest
    assert b"Traceback" not in rest
    assert saved(problem)[0] == first
    assert "seconds" in saved(problem)[1]


def test_names_cannot_drive_the_terminal(problem):
    problem.write_text(GAMBLE.replace("tea", "t\\u001b[2Jea"))
    result = run(problem, "--all", lines=["1 2", "l", "=", "="])
    assert "\\x1b[2J" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--output", "p.toml"), "file of its own"),
        (("--output", "absent/out.toml"), "folder that exists"),
        (("--save", "r.html", "--report", "r.html"), "file of its own"),
        (("--save", "p.toml"), "not an interview file"),
        (("--save", "."), "a folder"),
        (("--save", "absent/i.json"), "Cannot write"),
        (("--simulate", "cake=1,tee=0,water=0"), "Did you mean 'tea'"),
        (("--simulate", "cake=1"), "nothing for tea and water"),
        (("--simulate", "cake"), "a utility for each"),
        ((*UTILITY, "--save", "p.interview.json"), "must not be mixed"),
        (("--labels", 7), "with 5 labels"),
        (("--undo", 2), "from 1 to 1"),
    ],
)
def test_bad_flags_are_refused_and_change_nothing(problem, monkeypatch, flags, message):
    monkeypatch.chdir(problem.parent)
    write_answers(problem, prefers("cake", "tea", 2))
    before = {path: path.read_bytes() for path in problem.parent.iterdir()}
    result = run(problem, *flags, lines=["1 1"])
    assert result.exit_code == 1
    assert message in result.stderr
    assert {path: path.read_bytes() for path in problem.parent.iterdir()} == before


def test_output_replaces_an_earlier_output_but_no_problem_typed_by_hand(problem):
    typed, output = problem.with_name("other.toml"), problem.with_name("out.toml")
    typed.write_text(RANKED)
    assert "Name another file" in run(problem, *UTILITY, "--output", typed).stderr
    assert typed.read_text() == RANKED
    answer(problem, "--simulate", "cake=1,tea=0.1,water=0", "--output", output)
    assert answer(output, command="decide")["choice"]["dominant"] == ["risky"]
    answer(problem, *UTILITY, "--output", output)
    assert answer(output, command="decide")["choice"]["dominant"] == ["safe"]


def test_piped_lines_meet_gambles_only_on_request_and_the_output_keeps_them(problem):
    described = '[descriptions]\ntea = "A hot cup."\n'
    problem.write_text(f'title = "Tea time"\n{RANKED}{described}')
    shown = run(problem, lines=["2", "2", "5"]).stderr
    for text in ("Tea time", "tea: A hot cup.", "hardly matters to you", "5  very much better"):
        assert text in shown
    assert answer(problem, lines=["1"])["status"] == "exhausted"

    output = problem.with_name("out.toml")
    result = run(problem, "--gambles", "--output", output, lines=["1 4", "1"])
    assert "For certain: tea" in result.stderr
    assert "'1 4' is not an answer" in result.stderr
    assert 'Your answers point to "safe"' in result.stdout
    assert saved(problem)[-1]["chance"] == 0.5
    assert answer(output, command="decide")["regret"] == pytest.approx({"safe": 0, "risky": 0.5})

    tolerant = answer(problem, "--tolerant")
    assert tolerant["regret"] == pytest.approx({"safe": 0.1, "risky": 0.5})
    assert (tolerant["minimax_regret"], tolerant["warning_codes"]) == (
        ["safe"],
        ["tolerant-answers"],
    )
    assert answer(problem)["tolerant"]
