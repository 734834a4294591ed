import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app

EQUAL, UNSURE = 2, 3  # places among the options of a comparison


def test_a_repeated_request_counts_once_and_a_stale_one_not_at_all(serve):
    site = serve(stop=False)
    for _ in range(2):
        assert site.post("/answer", turn=0, choice=UNSURE).status == 303
    assert site.post("/answer", turn=0, choice=EQUAL).status == 409
    site.post("/answer", turn=1, choice=EQUAL)
    for _ in range(2):
        assert site.post("/undo", turn=2, number=1).status == 303
    for turn in range(3):
        assert site.post("/answer", turn=turn, choice=UNSURE).status == 409
    assert [answer["choice"] for answer in site.saved] == ["same"]


def test_only_what_the_page_offers_can_be_posted(serve):
    site = serve()
    for fields in (
        {},
        {"choice": 4},
        {"choice": -1},
        {"choice": 0},
        {"choice": 0, "strength1": 0},
        {"choice": 0, "strength0": 6},
        {"choice": EQUAL, "seconds": "nan"},
    ):
        assert site.post("/answer", turn=0, **fields).status == 400, fields
    assert site.post("/undo", turn=0, number=1).status == 400
    assert site.saved == []


def test_a_question_that_was_shown_before_has_no_time(serve, problem):
    problem.write_text(problem.read_text().replace('["tea", "tea"]', '["tea", "milk"]'))
    site = serve(procedure="times", stop=False)
    site.get()
    site.post("/answer", turn=0, choice=0, seconds=2.5)
    assert site.saved[0]["seconds"] == 2.5
    site.post("/undo", turn=1, number=1)
    site.get()
    site.post("/answer", turn=2, choice=0, seconds=0.5)
    for _ in range(2):  # as after a reload or a pause, or in a second tab
        site.get()
    site.post("/answer", turn=3, choice=0, seconds=0.5)
    site.post("/end")
    site.result.result(timeout=60)

    resumed = serve(stop=False)
    resumed.get()
    resumed.post("/answer", turn=0, choice=0, seconds=0.5)
    assert ["seconds" in answer for answer in resumed.saved] == [False] * 3


def test_most_questions_ends_the_sitting(serve):
    site = serve(most_questions=1, stop=False)
    site.post("/answer", turn=0, choice=UNSURE)
    assert "do not settle the choice" in site.get().text
    assert site.post("/answer", turn=1, choice=UNSURE).status == 409
    site.post("/end")
    found = site.result.result(timeout=60)
    assert (found.status, len(found.replies)) == ("paused", 1)


def test_an_interview_without_a_file_is_refused(problem):
    with pytest.raises(idtprob.InputError, match="save="):
        idtprob.serve(idtprob.Interview(idtprob.read_problem(problem)))


def test_it_shares_a_file_with_the_terminal_and_ctrl_c_gives_the_result(problem, command):
    def in_terminal(typed):
        line = ["elicit", str(problem), "--labels", "2", "--gambles", "--json"]
        return json.loads(CliRunner().invoke(app, line, typed).stdout)

    with problem.open("a") as file:
        file.write('[preferences]\nbetter = [["<b>x</b>", "tea", "water"]]\n')
    in_terminal("1\n1\n")
    output = problem.with_name("answered.toml")
    site = command(problem, "--json", "--output", output)
    assert all(words in site.get().text for words in ("Question 3", "A gamble"))
    site.post("/answer", turn=0, choice=0)
    site.process.send_signal(signal.SIGINT)
    printed, errors = site.process.communicate(timeout=60)
    assert site.process.returncode == 0, errors
    assert json.loads(printed) == in_terminal("") | {"output": str(output)}
    assert [answer.get("strength") for answer in site.saved] == [1, 1, None]
    assert len(idtprob.read_problem(output).preferences.statements()["gambles"]) == 1


def test_the_command_does_not_load_the_server_without_the_flag():
    script = "import sys, idtprob.cli; print({'flask', 'waitress'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
