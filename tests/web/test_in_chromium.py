import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import idtprob
from idtprob.models import Answer, SimulatedRespondent

PARTY = Path(idtprob.__file__).parent / "examples" / "party.toml"
GUEST = SimulatedRespondent(
    {"perfect": 100, "pleasant": 92, "cosy": 65, "damp": 55, "stuffy": 25, "washout": 0}
)
CHOICES = ["first", "second", "same", "incomparable"]
FLAGS = ["--disable-gpu", "--disable-software-rasterizer", "--disable-quic"]
CAKE = "<b>x</b>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tab():
    """As narrow as a phone. The tests share it, since a window takes a second to open."""
    if not (found := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up = pytest.fail if os.environ.get("IDTPROB_REQUIRE_DATA") else pytest.skip
        give_up("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=found, args=FLAGS) as browser,
    ):
        yield browser.new_context(viewport={"width": 320, "height": 568}).new_page()


@pytest.fixture
def page(tab):
    errors = []

    def note(error):
        errors.append(error)

    tab.on("pageerror", note)
    yield tab
    tab.remove_listener("pageerror", note)
    assert errors == []


def control(page, words):
    return page.locator("a, button").filter(has_text=words).first


def press(page, words):
    with page.expect_navigation():
        control(page, words).click()
    assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [320, 0]


def choose(page, question, answer):
    if question.kind == "equal":
        page.get_by_label("Yes" if answer.choice == "same" else "No").check()
        return
    if question.kind != "strength":
        page.locator("[name=choice]").nth(CHOICES.index(answer.choice)).check()
    if answer.strength:
        page.get_by_role("radio", name=re.compile(f"^{answer.strength}: ")).check()


def give(page, question, answer):
    choose(page, question, answer)
    press(page, "Save")


def enter(page, site):
    page.goto(site.address.replace("/?", "/interview?"))


def test_no_mishap_loses_an_answer_or_counts_one_twice(page, command, tmp_path):
    path = Path(shutil.copy(PARTY, tmp_path))
    expected = idtprob.elicit(idtprob.read_problem(path), GUEST, gambles=True)
    replies, answers = expected.replies, expected.to_dict()["answers"]
    site = command(path)

    def is_at(count):
        assert site.saved == answers[:count]
        expect(page).to_have_title(re.compile(f"^Question {count + 1} "))

    page.goto(site.address)
    press(page, "Start")
    give(page, *replies[0])
    page.reload()
    is_at(1)

    page.go_back()
    expect(page.get_by_text("Your answer is saved")).to_be_visible()
    page.go_forward()
    is_at(1)

    choose(page, *replies[1])
    with page.expect_navigation():
        control(page, "Save").dblclick()
    is_at(2)

    # A slow double click, whose second half lands on the next page's button.
    give(page, *replies[2])
    press(page, "Undo")
    control(page, "Undo").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    give(page, *replies[2])
    is_at(3)

    second = page.context.new_page()
    enter(second, site)
    give(second, *replies[3])
    second.close()
    choose(page, replies[3].question, Answer("first"))
    page.get_by_role("radio", name="I cannot say").last.check()
    control(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    press(page, "Show where")
    is_at(4)

    site.process.kill()
    site.process.wait()
    choose(page, *replies[4])
    control(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not running")
    site = command(path, "--port", site.port, "--json")
    control(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer works")
    page.goto(site.address)
    press(page, "Continue")
    is_at(4)

    for reply in replies[4:]:
        give(page, *reply)
    expect(page.get_by_text(f'Your answers point to "{expected.dominant[0]}"')).to_be_visible()
    control(page, "Finish").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    printed, errors = site.process.communicate(timeout=60)
    assert site.process.returncode == 0, errors
    assert json.loads(printed)["answers"] == site.saved == answers
    assert json.loads(printed)["status"] == "settled"


def test_the_keyboard_alone_answers_undoes_and_pauses(page, serve):
    def keys(*names):
        with page.expect_navigation():
            for name in names:
                page.keyboard.press(name)

    site = serve()
    page.goto(site.address)
    keys("Tab", "Enter")
    expect(page.get_by_role("heading", name="Which is better?")).to_be_focused()
    keys("Tab", "ArrowDown", "Tab", "Space", "ArrowDown", "Tab", "Enter")
    assert [(each["choice"], each["strength"]) for each in site.saved] == [("second", 2)]
    keys("Tab", "Tab", "Tab", "Enter")
    assert site.saved == []
    expect(page.locator(":focus")).to_contain_text("Withdrawn")
    keys("Tab", "Tab", "Tab", "Enter")
    expect(page.get_by_role("heading", name="paused")).to_be_focused()


def test_a_failed_save_keeps_the_choice_for_another_try(page, serve, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    enter(page, site := serve(labels=20))
    page.locator("[name=choice]").first.check()
    page.get_by_role("combobox", name="How much better").select_option("20: the largest difference")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        control(page, "Save").click()
        expect(page.get_by_role("alert")).to_contain_text(re.compile("be saved.*No space", re.S))
    assert site.saved == []
    press(page, "Save")
    assert [answer["strength"] for answer in site.saved] == [20]


def test_a_contradiction_has_two_ways_out_and_the_result_has_a_report(page, serve):
    site = serve(stop=False)
    site.interview.answer(Answer("first", 4), pair=(CAKE, "tea"))
    site.interview.answer(Answer("first", 3), pair=("tea", "water"))
    enter(page, site)
    give(page, site.interview.question, Answer("first", 1))
    expect(page.get_by_text(f'You prefer "{CAKE}" to "tea"')).to_be_visible()
    press(page, "Answer differently")
    assert len(site.saved) == 2

    press(page, "after all")
    page.get_by_role("radio", name="equally good").check()
    press(page, "Save")
    press(page, "Withdraw answer 2")
    assert list(map(str, site.interview.replies)) == [
        f"{CAKE} is better than tea (strength 4)",
        f"{CAKE} and water are equally good",
    ]
    press(page, "Read the full report")
    assert page.evaluate("document.images[0].naturalWidth") > 0


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({"procedure": "hierarchical", "labels": 3}, {"strength", "equal"}),
        ({"labels": 2, "gambles": True}, {"gamble"}),
    ],
    ids=["hierarchical", "gambles"],
)
def test_every_kind_of_question_can_be_answered(page, serve, settings, kinds):
    respondent, site = SimulatedRespondent({CAKE: 1, "tea": 0.5, "water": 0}), serve(**settings)
    unseen = set(kinds)
    while unseen:
        answer = respondent(question := site.interview.question)
        if question.kind not in unseen:
            site.interview.answer(answer)
            continue
        enter(page, site)
        give(page, question, answer)
        assert site.interview.replies[-1] == (question, answer)
        unseen.remove(question.kind)


def test_the_page_takes_a_time_unless_it_was_hidden(page, serve, tmp_path):
    site = serve(Path(shutil.copy(PARTY, tmp_path)), procedure="times", stop=False)

    def think():  # for 100 seconds, by the page's clock
        page.evaluate(
            "() => { const then = performance.now(); performance.now = () => then + 1e5 }"
        )

    def hide():  # a headless browser never hides a tab
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    enter(page, site)
    for meanwhile in (think, hide):
        meanwhile()
        question = site.interview.question
        give(page, question, Answer(GUEST(question).choice))
    timed, hidden = (answer.get("seconds") for answer in site.saved)
    assert 100 <= timed < 130
    assert hidden is None


def test_it_works_without_script(page, serve):
    tools = page.context.new_cdp_session(page)
    tools.send("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        enter(page, site := serve())
        page.locator("[name=strength0]").nth(2).check()  # which the script would have hidden
        page.locator("[name=choice]").first.check()
        press(page, "Save")
    finally:
        tools.send("Emulation.setScriptExecutionDisabled", {"value": False})
    assert [answer["strength"] for answer in site.saved] == [3]
