"""The pieces of benchmarks/rank_simulation.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

SIMULATION = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "rank_simulation.py"))
)


def pairs(claims):
    return {tuple(each) for each in np.argwhere(claims).tolist()}


def always(*criteria, data_sets=30):
    """Classifiers that get these results on every data set."""
    return np.repeat(np.transpose(criteria)[:, None], data_sets, axis=1).astype(float)


def test_critical_differences_follow_demsars_table_5():
    published = [1.960, 2.343, 2.569, 2.728, 2.850, 2.949, 3.031, 3.102, 3.164]
    for k, q in enumerate(published, start=2):
        expected = q * np.sqrt(k * (k + 1) / (6 * 14))
        assert SIMULATION.critical_difference(k, 14, 0.05) == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize(("data_sets", "found"), [(2, 0), (3, 1), (10, 1), (11, 3)])
def test_an_unvarying_order_shows_once_the_closed_form_says(data_sets, found):
    # Mean ranks differ by 1 or 2, the critical difference is 2.343 sqrt(2 / N), and χ² is 2N.
    scores = always([3, 2, 1], data_sets=data_sets)[..., 0]
    assert SIMULATION.demsar(scores, 0.05).sum() == found


def test_nemenyis_test_waits_for_friedmans():
    # Mean ranks are 7 and 1 for two classifiers, and 4 for the rest: χ² = 11.6, under 12.6.
    scores = np.array([[7] * 3, [1] * 3, [2, 4, 6], [3, 5, 4], [4, 6, 2], [5, 2, 5], [6, 3, 3]])
    assert SIMULATION.critical_difference(7, 3, 0.05) < 6
    assert not SIMULATION.demsar(scores, 0.05).any()


def test_each_rule_combines_the_criteria_as_defined():
    # 0 beats the rest on both, 1 ties with 2 on the second, and 3 trades off against 1 and 2.
    scores = always([4, 3, 2, 1], [4, 1, 1, 3])
    top = {(0, 1), (0, 2), (0, 3)}
    assert pairs(SIMULATION.true_order(scores[:, 0])) == top | {(1, 2)}
    assert pairs(SIMULATION.all_test(scores, 0.05)) == top
    assert pairs(SIMULATION.one_test(scores, 0.05)) == top | {(1, 2)}
    assert pairs(SIMULATION.dominance_test(scores[:, :10], 0.0, seed=0)) == top | {(1, 2)}
