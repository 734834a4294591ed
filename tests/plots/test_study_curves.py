import pandas as pd
import pytest

import idtprob
from idtprob import plots


@pytest.fixture
def study():
    """At the harder cost the error is 10 / size for "$a$", and twice that for "b"."""
    rows = [
        {"decider": who, "estimator": how, "size": size, "true_c": c, "run": 0, "status": "ok"}
        | {"error": factor * c * 20 / size, "width": 0.1, "covered": how == "b"}
        for who in ("calm", "hasty")
        for how, factor in (("$a$", 1), ("b", 2))
        for size in (1000, 100)
        for c in (0.25, 0.5)
    ]
    return idtprob.Study(pd.DataFrame(rows))


def test_draws_the_worst_case_in_order_of_size(study, ax):
    assert plots.study_curves(study, decider="calm", ax=ax) is ax
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[100, 0.1], [1000, 0.01]],
        [[100, 0.2], [1000, 0.02]],
    ]
    texts = ax.get_legend().get_texts()
    assert [text.get_text() for text in texts] == ["$a$", "b"]
    assert not any(text.get_parse_math() for text in texts)
    ax.figure.draw_without_rendering()


def test_tells_every_pair_apart_without_colour(study, ax):
    plots.study_curves(study, "coverage", ax=ax)
    assert len({(line.get_marker(), line.get_linestyle()) for line in ax.lines}) == 4
    assert [line.get_ydata()[0] for line in ax.lines] == [0, 1, 0, 1]


@pytest.mark.parametrize(("wrong", "choices"), [("measure", "coverage"), ("decider", "hasty")])
def test_an_unknown_name_lists_the_choices(study, ax, wrong, choices):
    with pytest.raises(idtprob.InputError, match=choices):
        plots.study_curves(study, **{wrong: "nope"}, ax=ax)
