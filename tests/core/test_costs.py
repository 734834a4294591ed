import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idtprob import InputError, cost_from_matrix, cost_matrix

LOSS, EXCESS = st.floats(-100, 100), st.floats(0.01, 100)


def test_a_miss_worth_four_false_alarms():
    assert cost_from_matrix([[0, 4], [1, 0]]) == pytest.approx(0.2)
    np.testing.assert_allclose(cost_matrix(0.2), [[0, 0.8], [0.2, 0]])


@given(LOSS, LOSS, EXCESS, EXCESS)
def test_both_decisions_lose_alike_at_the_cost(right_no, right_yes, false_alarm, miss):
    matrix = np.array([[right_no, right_yes + miss], [right_no + false_alarm, right_yes]])
    c = cost_from_matrix(matrix)
    no, yes = matrix @ [1 - c, c]
    assert no == pytest.approx(yes, abs=1e-9)
    assert cost_from_matrix(cost_matrix(c)) == pytest.approx(c)


@pytest.mark.parametrize(
    "matrix", [np.eye(2), np.zeros((2, 2)), np.ones((3, 3)), [[0, np.nan], [1, 0]], [[0], [1, 0]]]
)
def test_a_matrix_without_a_trade_off_is_refused(matrix):
    with pytest.raises(InputError, match=r"\[decision\]\[outcome\]"):
        cost_from_matrix(matrix)


@pytest.mark.parametrize("c", [0, 1, -0.1, np.nan])
def test_a_cost_outside_the_open_interval_is_refused(c):
    with pytest.raises(InputError, match="strictly between"):
        cost_matrix(c)
