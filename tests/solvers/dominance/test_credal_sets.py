import numpy as np
import pytest

from idtprob import InputError
from idtprob.models import CredalSet
from idtprob.solvers import expectation_bounds, expectation_program, extreme_points, solve_checked

ABC = ["a", "b", "c"]


def assert_same_points(found, expected):
    distance = np.abs(found[:, None] - np.array(expected)).max(axis=2)
    assert len(found) == len(expected)
    assert distance.min(axis=0).max() < 1e-9


@pytest.mark.parametrize("seed", range(60))
def test_vertices_and_expectations_match_brute_force_and_cvxpy(draw, brute, seed):
    source = draw(seed)
    beliefs = source.beliefs(2 + seed % 5)
    corners, f = brute.probabilities(beliefs), source.rng.normal(size=len(beliefs.states))
    assert_same_points(extreme_points(beliefs), corners)
    low, high = expectation_bounds(beliefs, f)
    assert (low, high) == pytest.approx((min(corners @ f), max(corners @ f)))
    assert solve_checked(expectation_program(beliefs, f)) == pytest.approx(low)


@pytest.mark.parametrize(
    ("beliefs", "expected"),
    [
        (CredalSet(["only"]), [[1]]),
        (CredalSet(ABC), np.eye(3)),
        (CredalSet.precise([0.333333] * 3), [[1 / 3] * 3]),
        (CredalSet.contamination([0.5, 0.5, 0], 0.2), [0.4, 0.4, 0] + 0.2 * np.eye(3)),
        (CredalSet.dirichlet([5, 3, 0]), [0.5, 0.3, 0] + 0.2 * np.eye(3)),
        (CredalSet.dirichlet([0, 0]), np.eye(2)),
        (CredalSet.ordering(ABC), [[1, 0, 0], [0.5, 0.5, 0], [1 / 3] * 3]),
        (CredalSet.intervals([0.1, 0.2, 0.7], [1, 1, 1]), [[0.1, 0.2, 0.7]]),
        (CredalSet.intervals([0, 0, 0], [0.1, 0.2, 0.7]), [[0.1, 0.2, 0.7]]),
        (CredalSet.intervals([0, 0, 0], [0.5] * 3), (1 - np.eye(3)) / 2),
        (CredalSet(ABC, [([0, 1, 2], 1, 1)] * 2), [[0, 1, 0], [0.5, 0, 0.5]]),
        (CredalSet(ABC, [([0, 1e-20, 2e-20], 2e-20, None)]), [[0, 0, 1]]),
        (CredalSet(ABC, [([3, 3, 3], 3, 3), ([1, 2, 3], None, None)]), np.eye(3)),
        (CredalSet(ABC, [(np.roll([1, -1, 0], at), 0, None) for at in range(3)]), [[1 / 3] * 3]),
    ],
)
def test_known_and_degenerate_sets(beliefs, expected):
    assert_same_points(extreme_points(beliefs), expected)
    f = np.arange(len(beliefs.states)) ** 2
    assert expectation_bounds(beliefs, f) == pytest.approx((min(expected @ f), max(expected @ f)))
    assert all(map(beliefs.contains, expected))


def test_points_outside_are_not_contained():
    beliefs = CredalSet(ABC, [({"a": 1, "b": -1}, 0, None)], upper={"c": 0.5})
    assert not any(map(beliefs.contains, ([0.2, 0.4, 0.4], [0.2, 0.2, 0.6], [0.4, 0.3, 0.2])))


def test_too_many_vertices_are_refused():
    with pytest.raises(InputError, match="limit of 10,000"):
        extreme_points(CredalSet.intervals([0] * 30, [1 / 15] * 30))


def test_an_empty_set_names_only_the_bounds_that_clash():
    bounds = [([1, 2, 3], 0, 5), ({"a": 1, "b": 1}, 0.8, None)]
    with pytest.raises(InputError) as refusal:
        expectation_bounds(CredalSet(ABC, bounds, lower={"a": 0.1, "c": 0.3}), [1, 2, 3])
    listed = str(refusal.value).splitlines()[1:-1]
    assert listed == ["  bound 2: 0.8 <= P(a) + P(b)", "  P(c) >= 0.3"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CredalSet(ABC, lower=[0.6, 0, 0.5]), r"empty: the lower bounds \(a 0.6 and c 0.5"),
        (lambda: CredalSet(ABC, upper=[0.3] * 3), "upper bounds .* sum to 0.9"),
        (lambda: CredalSet(ABC, lower={"b": 0.5}, upper={"b": 0.4}), "0.5 for 'b' is above"),
        (lambda: CredalSet(ABC, [([1, 2, 3], 2, 1)]), "bound 1 has low = 2 above"),
        (lambda: CredalSet(ABC, [([1, 2], 0, 1)]), "has 2 entries"),
        (lambda: CredalSet(ABC, [[1, 2]]), "must be a triple"),
        (lambda: CredalSet(["a", "a"]), "'a' twice"),
        (lambda: CredalSet.precise([0.5, 0.4]), "sum to 0.9"),
        (lambda: CredalSet.precise([1.5, -0.5]), "between 0 and 1"),
        (lambda: CredalSet.precise([np.nan, 1]), "finite"),
        (lambda: CredalSet.contamination([0.5, 0.5], 10), "between 0 and 1, not 10"),
        (lambda: CredalSet.dirichlet([1, -1]), "'s2' must not be negative"),
        (lambda: CredalSet.dirichlet([1, 1], 0), "above 0"),
        (lambda: CredalSet.ordering(["rian"], states=["sun", "rain"]), "Did you mean 'rain'"),
    ],
)
def test_bad_beliefs(build, message):
    with pytest.raises(InputError, match=message):
        build()
