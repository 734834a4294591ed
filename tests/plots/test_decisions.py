import numpy as np
import pytest
from scipy.special import expit

import idtprob
from idtprob import DecisionLog, InputError, plots
from idtprob.models import Boltzmann, Optimal


def points(ax, gid):
    return [line.get_xydata() for line in ax.lines if line.get_gid() == gid]


def test_shows_the_fitted_curve_and_both_estimates(ax, bayes, minimax):
    assert plots.decisions(bayes, minimax, ax=ax) is ax
    (curve,) = points(ax, "curve")
    expected = expit(bayes.parameters["beta"].median * (curve[:, 0] - bayes.c))
    assert curve[:, 1] == pytest.approx(expected, abs=0.01)
    assert [dot[0, 0] for dot in points(ax, "estimate")] == [bayes.c, minimax.c]
    spans = [(each.get_x(), each.get_x() + each.get_width()) for each in ax.patches]
    assert np.allclose(spans, [(bayes.low, bayes.high), (minimax.low, minimax.high)])


def test_a_minimax_estimate_needs_the_log(ax, log, minimax):
    with pytest.raises(InputError, match=r"decisions\(log, estimate\)"):
        plots.decisions(minimax, ax=ax)
    plots.decisions(log, minimax, ax=ax)
    assert len(points(ax, "estimate")) == 1
    assert not points(ax, "curve")


def test_refuses_what_it_cannot_draw_together(ax, log, bayes):
    with pytest.raises(InputError, match="different logs"):
        plots.decisions(DecisionLog(~log.decision, log.risk), bayes, ax=ax)
    with pytest.raises(InputError, match="one by one"):
        plots.decisions([bayes], ax=ax)
    with pytest.raises(InputError, match="no risks"):
        plots.decisions(DecisionLog([0, 1], outcome=[0, 1], features=[[1], [2]]), ax=ax)


def test_weights_count_as_repeated_rows(ax):
    plots.decisions(DecisionLog([0, 1, 0, 1], [0.2, 0.2, 0.6, 0.6], weight=[9, 1, 5, 15]), ax=ax)
    assert np.allclose(points(ax, "observed")[0], [[0.2, 0.1], [0.6, 0.75]])


def test_a_short_log_shows_each_decision(ax):
    plots.decisions(DecisionLog([0, 1, 1], [0.1, 0.4, 0.8]), ax=ax)
    assert np.allclose(points(ax, "observed")[0], [[0.1, 0], [0.4, 1], [0.8, 1]])


def test_a_million_rows_become_a_few_accurate_dots(ax):
    rng = np.random.default_rng(0)
    risk = rng.random(1_000_000)
    plots.decisions(DecisionLog(rng.random(len(risk)) < risk, risk), ax=ax)
    (dots,) = points(ax, "observed")
    assert len(dots) <= 20
    assert dots[:, 1] == pytest.approx(dots[:, 0], abs=0.01)


@pytest.mark.parametrize(
    ("model", "decision", "risk", "words"),
    [
        (Optimal(), [1, 1, 1], [0.4, 0.6, 0.8], "at most 0.400"),
        (Optimal(), [0, 0, 0], [0.3, 0.3, 0.3], "at least 0.300"),
        (Optimal(), [1, 0], [0.2, 0.8], "assumption refuted"),
        (Boltzmann(), [0, 1] * 10, [0, 1] * 10, "not identified"),
    ],
)
@pytest.mark.parametrize("plot", [plots.decisions, plots.posterior, plots.forest])
def test_no_plot_makes_a_point_of_a_non_answer(ax, plot, model, decision, risk, words):
    log = DecisionLog(decision, risk)
    estimate = idtprob.fit(model, log)
    plot(*[log] * (plot is plots.decisions), estimate, ax=ax)
    assert not points(ax, "estimate")
    assert words in [each.get_text() for each in ax.texts]
    assert any(each.arrow_patch for each in ax.texts) == words.startswith("at ")
    assert words.startswith("at ") or not points(ax, "curve")
