import tomllib
from pathlib import Path

import pytest

from idtprob import InputError, decide
from idtprob.choice.deciding.problem_file import problem_from

TEXT = (Path(__file__).with_name("stored") / "version_1_ranges.toml").read_text("utf-8")


def problem(old="", new="", text=TEXT):
    assert old in text
    return problem_from(tomllib.loads(text.replace(old, new, 1)))


def test_the_stored_file_keeps_its_meaning():
    found = decide(problem())
    # The best and the worst stay at 0.9 and 0.1, so the gamble puts toast between 0.3 and 0.5.
    assert found.expectations["safe"] == pytest.approx((0.45, 0.65))
    assert found.expectations["risky"] == pytest.approx((0.5625, 0.5875))
    assert found.to_dict()["regret"] == pytest.approx({"safe": 0.1125, "risky": 0.0625})
    assert (found.choice["minimax_regret"], found.warnings) == (("risky",), ())
    assert found.problem.descriptions["risky"] == "Walk to the bakery."


def test_delta_tightens_statements_within_the_ranges():
    found = decide(problem(), delta=0.25)
    assert found.max_delta == pytest.approx(0.3)
    assert found.expectations["safe"] == pytest.approx((0.45, 0.575))


def test_ranges_alone_set_the_scale():
    ranked = TEXT.replace('"tea", "water"]]', '"tea", "toast", "water"]]')
    found = decide(problem("cake = 0.9\n", text=ranked))
    # Cake is the best, but may be worth as little as tea's 0.6.
    assert found.expectations["risky"] == pytest.approx((0.4125, 0.6375))
    assert found.warning_codes == ("unanchored-scale",)
    assert 'add "cake" = 1 to' in found.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cake = 0.9", "cake = 90", "'cake' must lie between 0 and 1, not 90"),
        ('[0.6, "80%"]', "[-0.1, 0.8]", r"'tea' must lie between 0 and 1, not \[-0.1, 0.8\]"),
        ('[0.6, "80%"]', "[0.8, 0.6]", r"'tea' has the reversed range \[0.8, 0.6\]"),
        ('[0.6, "80%"]', "[0,6, 0,8]", "'tea' must be a number or a range"),
        ('[0.6, "80%"]', '"0.6-0.8"', "'tea' must be a finite number"),
        ("cake = 0.9", "cake = true", "'cake' must be a finite number"),
        ("cake = 0.9", "cake = nan", "'cake' must be a finite number"),
        ("cake = 0.9", "caek = 0.9", r"'caek' in \[utilities\]. Did you mean 'cake'"),
        (
            "cake = 0.9",
            "cake = 0.6",
            "cake is better than tea\n  the utility of cake is 0.6\n  the utility of tea is bet",
        ),
        (
            "cake = 0.9",
            "cake = 0.9\ntoast = 0.7",
            "(?s)toast is 0.7.*toast is at most as good as a",
        ),
        ("high = 0.5", "high = 0.2", "Gamble 1 has low = 0.25 above high = 0.2"),
        ('best = "cake", ', "", "Gamble 1 needs best"),
        ('risky = "Walk', 'risqy = "Walk', "Did you mean 'risky'"),
        ('"Walk to the bakery."', "3", "description of 'risky' must be text"),
    ],
)
def test_bad_ranges_are_named(old, new, message):
    with pytest.raises(InputError, match=message):
        decide(problem(old, new))


def test_the_report_shows_the_problem_as_text(tmp_path):
    decide(problem()).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for shown in (
        "<h1>Tea or a &lt;b&gt;bet&lt;/b&gt;</h1>",
        "75% water; 25% tea",
        "A cup of &lt;i&gt;tea",
        "the utility of tea is between 0.6 and 0.8",
        "the chance of wet is 50%",
        "Utility of toast",
        "The choice turns on the utility of toast",
    ):
        assert shown in page
