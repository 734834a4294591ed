"""Gambles, ranges and tolerant interviews, with simulated respondents."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from idtprob import Contradiction, InputError, Interview, elicit, read_problem
from idtprob.choice.eliciting import prompts
from idtprob.examples import KNEE
from idtprob.models import (
    Answer,
    CredalSet,
    DecisionProblem,
    PreferenceSystem,
    Question,
    SimulatedRespondent,
)
from idtprob.models.choice.elicitation.questions import Reply

# This file stands for users' own. Every release must open it: never edit or regenerate it.
VERSION_2 = Path(__file__).with_name("version_2") / "tolerant.json"
TREATMENTS = Path(os.environ.get("IDTPROB_DATA", "absent")).parent / "faults" / "treatments.toml"
WORTH = {
    "recovered": 1,
    "recovered after surgery": 0.91,
    "active with a brace": 0.72,
    "stiff knee": 0.57,
    "unsteady knee": 0.43,
    "lasting pain": 0,
}


@pytest.fixture(scope="module")
def knee():
    return read_problem(KNEE)


def gambles_in(found):
    return [question for question, _ in found.replies if question.kind == "gamble"]


def wager(chance, choice):
    return Reply(
        Question("tea", "cake", "gamble", otherwise="water", chance=chance), Answer(choice)
    )


def test_gambles_settle_what_strengths_cannot_and_resume_from_a_file(knee, tmp_path):
    respondent = SimulatedRespondent(WORTH)
    strengths, found = elicit(knee, respondent, gambles=False), elicit(knee, respondent)
    assert (strengths.status, found.dominant) == ("exhausted", ("operation",))
    assert {round(100 * q.chance) for q in gambles_in(found)} <= {1, 2, 98, 99, *range(5, 100, 5)}

    path, progress = tmp_path / "i.json", []
    interview = Interview(knee, save=path, gambles=True)
    while question := interview.question:
        progress.append(interview.progress)
        assert json.loads(path.read_bytes())["version"] == 1 + bool(gambles_in(interview))
        interview.answer(respondent(question))
        assert interview.result().problem.utilities.contains(WORTH)
        interview = Interview.load(path, gambles=True)
    assert list(map(str, interview.replies)) == list(map(str, found.replies))
    assert (progress[0], interview.progress) == (0, 1)
    assert np.diff(progress).min() > -1e-9
    assert progress[-1] > 0.5


def test_no_released_respondent_is_handed_a_gamble(knee):
    class Own(SimulatedRespondent):
        pass

    interview = Interview(knee)
    assert gambles_in(interview.run(SimulatedRespondent(WORTH)))
    interview.undo()
    before = gambles_in(interview)
    assert interview.question.kind != "gamble"
    for respondent in (Own(WORTH), lambda question: Own(WORTH)(question)):
        assert gambles_in(interview.run(respondent, 1)) == before
        interview.undo()


@pytest.mark.parametrize("seed", range(4))
def test_gambles_are_sound_on_a_scale_whose_ends_are_not_0_and_1(knee, seed):
    rng = np.random.default_rng(seed)
    worth = dict(zip(WORTH, rng.uniform(0.2, 0.8, len(WORTH)), strict=True))
    ranges = {
        name: (worth[name] - 0.2, worth[name] + 0.1) for name in rng.permutation([*WORTH])[:3]
    }
    known = PreferenceSystem(list(WORTH), utilities=ranges)
    found = elicit(
        DecisionProblem(knee.acts, knee.beliefs, known), SimulatedRespondent(worth), labels=2
    )
    assert (found.contradiction, found.problem.utilities.contains(worth)) == (None, True)


def test_a_gamble_can_contradict_and_be_undone(gamble):
    interview = Interview(gamble)
    interview.answer(Answer("first"), pair=("cake", "water"))
    interview.record(wager(0.6, "first"))
    with pytest.raises(InputError, match="answered already"):
        interview.record(wager(0.6, "second"))
    with pytest.raises(Contradiction) as clash:
        interview.record(wager(0.5, "second"))
    assert prompts.conflict_in_words(gamble, clash.value).earlier == {
        1: 'You prefer "cake" to "water".',
        2: 'You prefer "tea" for certain to a gamble (60 in 100: cake; 40 in 100: water).',
    }
    assert interview.result().dominant == ("safe",)
    interview.undo(2)
    interview.record(clash.value.reply)
    assert interview.result().dominant == ("risky",)


def test_a_tolerant_interview_takes_a_slip_but_not_a_blunder(gamble):
    interview = Interview(gamble, tolerant=True)
    interview.answer(Answer("first", 4), pair=("cake", "tea"))
    interview.answer(Answer("first", 3), pair=("tea", "water"))
    with pytest.raises(Contradiction):
        interview.answer(Answer("first", 2), pair=("cake", "water"))
    interview.answer(Answer("first", 3), pair=("cake", "water"))
    interview.record(wager(0.55, "first"))
    interview.record(wager(0.45, "second"))
    with pytest.raises(Contradiction):
        interview.record(wager(0.3, "second"))
    found = interview.result()
    assert found.regret == pytest.approx({"safe": 0.05, "risky": 0.05})
    assert found.warning_codes == ("tolerant-answers",)
    assert found.assumption in prompts.result_in_words(found)


def test_version_2_opens_with_its_meaning_and_is_written_as_it_was(tmp_path):
    path = Path(shutil.copy(VERSION_2, tmp_path))
    interview = Interview.load(path)
    found = interview.result()
    assert found.preferences.statements()["stronger"] == []
    assert found.preferences.gambles[1] == ("tea", "cake", "water", 0.6, 0.8)
    # Tea is worth 0.58 to 0.74, toast at least 0.3, and the bet 0.5.
    assert found.regret == pytest.approx({"safe": 0.06, "risky": 0.37})
    interview.record(*interview.undo())
    assert json.loads(path.read_bytes()) == json.loads(VERSION_2.read_bytes())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 1', "unknown key 'tolerant'"),
        ('"tolerant": true', '"tolerant": 1', "damaged in the procedure"),
        ("[0.9, 0.9]", "[0.9, 9]", "damaged in the problem"),
        ("0.25, null", "null, null", "damaged in the problem"),
        ('"chance": 0.5', '"chance": 1', "damaged in answer 3"),
        ('"chance": 0.8', '"chance": 0.5', "damaged in answer 4"),
        ('"certain": "toast"', '"certain": "jam"', "damaged in answer 6"),
        ('"chance": 0.8', '"chance": 0.2', "contradict"),
    ],
)
def test_a_damaged_version_2_is_refused(tmp_path, old, new, message):
    (tmp_path / "i.json").write_text(VERSION_2.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        Interview.load(tmp_path / "i.json")


def test_a_noisy_tolerant_interview_ends_with_advice(knee, tmp_path):
    found = elicit(knee, SimulatedRespondent(WORTH, noise=0.05), tolerant=True)
    assert (found.status, found.minimax_regret) == ("exhausted", ("operation",))
    assert 'least to regret is "operation"' in " ".join(prompts.result_in_words(found))
    assert f"The choice turns on the utility of {found.switch_points[0].name}" in str(found)
    assert found.to_frame()["chance"].count() == len(gambles_in(found)) > 0


@pytest.mark.skipif(not TREATMENTS.exists(), reason="needs the shared problem on treatments")
def test_a_consistent_respondent_reaches_radiotherapy():
    problem = read_problem(TREATMENTS)
    worth = zip(problem.utilities.consequences, (1, 0.82, 0.62, 0, 0.25, 0.6, 0.9), strict=True)
    found = elicit(problem, SimulatedRespondent(dict(worth)), most_questions=30)
    assert found.dominant == ("radiotherapy",)


def test_gambles_go_on_to_the_least_regret_where_no_act_can_dominate(tmp_path):
    acts = {"x0": ["d", "e"], "x1": ["e", "a"], "x2": ["b", "b"]}
    problem = DecisionProblem(acts, CredalSet.intervals([0.54, 0], [1, 0.46]))
    respondent = SimulatedRespondent({"d": 0, "e": 0.49, "b": 0.5, "a": 1})
    found = elicit(problem, respondent, save=tmp_path / "answers.json")
    # At worst x1 truly loses 0.01, and x2 0.22.
    assert (found.status, found.minimax_regret) == ("unsettleable", ("x1",))
    assert Interview.load(tmp_path / "answers.json").result().conclusion == found.conclusion


def test_a_tolerant_interview_asks_at_the_edge_of_a_stated_range():
    known = PreferenceSystem(
        ["cake", "tea", "water"],
        better=[("cake", "tea"), ("tea", "water")],
        utilities={"cake": 1, "water": 0, "tea": (0.4, 0.8)},
    )
    acts = {"safe": ["tea", "tea"], "risky": ["cake", "water"]}
    problem = DecisionProblem(acts, CredalSet.precise([0.5, 0.5]), known)
    found = elicit(problem, SimulatedRespondent({"cake": 1, "tea": 0.4, "water": 0}), tolerant=True)
    assert found.dominant == ("risky",)
    with pytest.raises(InputError, match="With two labels"):
        Interview(problem, labels=2, tolerant=True)
