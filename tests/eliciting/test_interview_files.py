import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idtprob import InputError, Interview, elicit
from idtprob.models import Answer, CredalSet, DecisionProblem, PreferenceSystem

# These files stand for users' own. Every release must open them: never edit or regenerate them.
VERSION_1 = Path(__file__).with_name("version_1")


def stored(folder, name="hierarchical"):
    return Path(shutil.copy(VERSION_1 / f"{name}.json", folder))


def test_version_1_opens_with_its_meaning(tmp_path):
    found = Interview.load(stored(tmp_path)).result()
    assert found.dominant == ("safe",)
    assert found.problem.payoffs[1, 1].tolist() == [0, 0, 0.75, 0.25, 0, 0]
    assert {kind: set(rows) for kind, rows in found.preferences.statements().items()} == {
        "better": {
            ("jam", "water"),
            ("gâteau", "tea"),
            ("tea", "water"),
            ("gâteau", "jam"),
            ("soup", "tea"),
        },
        "same": {("water", "toast")},
        "stronger": {(("tea", "water"), (each, "tea")) for each in ("gâteau", "soup")},
        "equally_strong": {(("gâteau", "tea"), ("soup", "tea"))},
    }
    timed = Interview.load(stored(tmp_path, "times")).result()
    assert (timed.dominant, timed.simulated) == (("risky",), True)
    assert not Interview.load(tmp_path / "times.json", tolerance=1).result().dominant


@pytest.mark.parametrize("name", ["hierarchical", "times"])
def test_what_is_written_is_version_1(tmp_path, name):
    path = stored(tmp_path, name)
    interview = Interview.load(path)
    interview.record(*interview.undo())
    assert json.loads(path.read_bytes()) == json.loads((VERSION_1 / path.name).read_bytes())


@pytest.mark.parametrize("procedure", ["hierarchical", "times"])
def test_resuming_after_each_answer_changes_nothing(tmp_path, slides, respondent, procedure):
    straight = elicit(slides, respondent, procedure=procedure, labels=2, most_questions=6)
    path = tmp_path / "interview.json"
    Interview(slides, procedure=procedure, labels=2, save=path)
    for _ in range(6):
        found = Interview.load(path).run(respondent, 1)
    assert list(map(str, found.replies)) == list(map(str, straight.replies))
    assert [each.name for each in tmp_path.iterdir()] == ["interview.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "has version 3.*Upgrade"),
        ('"version": 1', '"version": true', "damaged in the top level"),
        ("  ]\n}", "", "damaged.*line"),
        ("idtprob-interview", "other", "not an interview file"),
        ('"labels": 3', '"labels": 0', "damaged in the procedure"),
        ('"version": 1', '"version": 1.0', "damaged in the top level"),
        ('"labels": 3', '"labels": 3.0', "damaged in the procedure"),
        ('"hierarchical"', '"Hierarchical"', "damaged in the procedure"),
        ('"strength": 3', '"strength": 3.0', "damaged in answer"),
        ('"within": [2]', '"within": [2.0]', "damaged in answer"),
        ('"simulated"', '"note": 1, "simulated"', "unknown key 'note'"),
        ('"lower": [0.25, 0.5]', '"lower": [0.25]', "damaged in the problem"),
        ('"strength": 3', '"strength": 4', "damaged in answer 11"),
        ('["jam", "tea"]', '["ham", "tea"]', "damaged in answer 4"),
        ('["jam", "tea"]', '["tea", "water"]', "answer 4.*already"),
        ('[2], "choice": "first", "strength": 3', '[1], "choice": "first"', "answer 11.*refines"),
        ('["gâteau", "jam"]', '["water", "gâteau"]', "contradict"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_alone(tmp_path, gamble, old, new, message):
    path = stored(tmp_path)
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"hierarchical.json.*{message}"):
        Interview(gamble, save=path, problem_changed=True)
    assert path.read_bytes() == before


@settings(max_examples=150)
@given(st.data())
def test_any_changed_value_opens_or_is_refused(tmp_path_factory, data):
    content = part = json.loads((VERSION_1 / "hierarchical.json").read_bytes())
    keys = st.sampled_from(["problem", "answers", *content])
    while isinstance(part[key := data.draw(keys)], list | dict) and part[key]:
        if data.draw(st.integers(0, 4)) == 0:
            break
        part = part[key]
        keys = st.sampled_from(list(part) if isinstance(part, dict) else range(len(part)))
    odd = [None, True, -1, 0.5, 10**400, float("nan"), "", "tea", [], {}, [[]], [1], {"tea": []}]
    part[key] = data.draw(st.sampled_from(odd))
    path = tmp_path_factory.getbasetemp() / "changed.json"
    path.write_text(text := json.dumps(content))
    try:
        assert Interview.load(path).result().conclusion
    except InputError:
        assert path.read_text() == text


def test_a_changed_problem_is_noticed_and_a_reordered_one_is_not(tmp_path, gamble):
    path = tmp_path / "interview.json"
    Interview(gamble, save=path).answer(Answer("first", 2), ("toast", "tea"))
    before, named = path.read_bytes(), gamble.preferences.consequences
    reordered = DecisionProblem(
        {"risky": ["water", "cake"], "safe": ["tea", "tea"]},
        CredalSet.precise({"s2": 0.5, "s1": 0.5}),
        PreferenceSystem(named[::-1]),
    )
    assert len(Interview(reordered, save=path).replies) == 1
    other = DecisionProblem(gamble.acts, CredalSet.precise([0.4, 0.6]), gamble.preferences)
    with pytest.raises(InputError, match=r"other beliefs\. If"):
        Interview(other, save=path)
    for system, message in (
        (PreferenceSystem(named[:3]), "answer 1 .* no longer has"),
        (PreferenceSystem(named, better=[("tea", "toast")]), "no utility satisfies"),
    ):
        changed = DecisionProblem(gamble.acts, gamble.beliefs, system)
        with pytest.raises(InputError, match=message):
            Interview(changed, save=path, problem_changed=True)
    assert path.read_bytes() == before
    Interview(other, save=path, problem_changed=True)
    assert len(Interview(other, save=path).replies) == 1


def test_labels_keep_their_scale_and_may_go_on_hierarchically(tmp_path, gamble):
    path = tmp_path / "interview.json"
    Interview(gamble, labels=3, save=path).answer(Answer("first", 2), ("cake", "tea"))
    for changed in ({"labels": 5}, {"procedure": "times"}):
        with pytest.raises(InputError, match="'labels' with 3 labels"):
            Interview(gamble, save=path, **changed)
    Interview(gamble, save=path, procedure="hierarchical")
    assert Interview.load(path).result().procedure.name == "hierarchical"


def test_a_failed_write_leaves_the_file_and_the_interview_as_they_were(
    tmp_path, gamble, monkeypatch
):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    interview = Interview(gamble, save=tmp_path / "interview.json")
    interview.answer(Answer("first", 2), ("cake", "tea"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        interview.answer(Answer("first", 2), ("tea", "water"))
    (path,) = tmp_path.iterdir()
    assert len(interview.replies) == len(Interview.load(path).replies) == 1


def test_two_interviews_cannot_overwrite_each_other(tmp_path, gamble):
    first, second = (Interview(gamble, save=tmp_path / "interview.json") for _ in range(2))
    first.answer(Answer("first", 2), ("cake", "tea"))
    with pytest.raises(InputError, match="changed by something else"):
        second.answer(Answer("first", 2), ("tea", "water"))
    assert Interview.load(tmp_path / "interview.json").replies == first.replies
