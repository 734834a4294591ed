from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.patches import FancyArrowPatch

from idtprob import InputError, plots
from idtprob.models import CredalSet
from idtprob.solvers import extreme_points

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def order(names, pairs):
    return SimpleNamespace(names=list(names), dominates=list(pairs))


def test_a_hasse_diagram_merges_equals_and_leaves_out_implied_arrows(ax):
    plots.hasse(order("abcde", ["ab", "ac", "ad", "bc", "cb", "bd", "cd"]), ax=ax)
    ax.figure.draw_without_rendering()
    boxes = {text.get_bbox_patch(): text.get_text() for text in ax.texts}
    arrows = [each for each in ax.get_children() if isinstance(each, FancyArrowPatch)]
    assert {(boxes[x.patchA], boxes[x.patchB]) for x in arrows} == {("a", "b = c"), ("b = c", "d")}
    top = {text.get_text(): text.get_window_extent().y0 for text in ax.texts}
    assert top["a"] > top["b = c"] > top["d"] < top["e"]


def test_many_boxes_do_not_overlap(ax):
    names = [f"classifier {at}" for at in range(20)]
    plots.hasse(order(names, []), ax=ax).figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 20
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("beliefs", "places"),
    [
        (CredalSet.intervals([0.2] * 3, [0.5] * 3), CORNERS),
        (CredalSet.precise([0.2, 0.3, 0.5]), CORNERS),
        (CredalSet.intervals([0.2, 0.3], [0.7, 0.8]), CORNERS[:2]),
        (CredalSet.contamination([0.2] * 5, 0.3), CORNERS[[0, 1, 2, 2, 2]]),
        (CredalSet(list("abc"), [([0, 1, 2], 1, 1)]), CORNERS),
    ],
)
def test_the_drawn_set_has_the_credal_sets_corners(ax, beliefs, places):
    drawn = plots.credal_set(beliefs, ax=ax).lines[-1].get_xydata()
    distance = np.abs(drawn[:, None] - extreme_points(beliefs) @ places).max(axis=2)
    assert max(distance.min(axis=0).max(), distance.min(axis=1).max()) < 1e-9


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.hasse("ab"), "needs a result"),
        (lambda: plots.hasse(order("ab", ["ac"])), "pairs of the result's names"),
        (lambda: plots.hasse(order(map(str, range(101)), [])), "limit of 100"),
        (lambda: plots.credal_set(CredalSet(["s"])), "at least two"),
        (lambda: plots.credal_set(CredalSet(["sun", "rain"]), states=["sun", "rian"]), "'rain'"),
    ],
)
def test_what_cannot_be_drawn(draw, message):
    with pytest.raises(InputError, match=message):
        draw()
