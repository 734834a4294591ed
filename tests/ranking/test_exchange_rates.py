import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

import idtprob
from idtprob.core.criteria import parse_criteria
from idtprob.core.exchange import extreme_weighings
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers import margin_program, solve_checked

CRITERIA = ["accuracy:max", "time:min", "size:min", "stars:max:ordinal"]


def table_of(rows, exchange):
    frame = pd.DataFrame(rows, columns=["accuracy", "time", "size", "stars"])
    half = len(frame) // 2
    frame = frame.assign(model=np.repeat(["A", "B"], half), data=[*range(half)] * 2)
    return idtprob.ResultsTable(
        frame, item="model", case="data", criteria=CRITERIA, exchange=exchange
    )


@pytest.mark.parametrize(
    ("exchange", "order"),
    [
        ((), ()),
        ("1% accuracy >= 60 time", (("A", "B"),)),
        ("0.001 time <= 0.2 Accuracy", (("A", "B"),)),  # just enough
        ("0.21 accuracy >= 0.001 time", ()),
        ("0.3 accuracy = 0.001 time", (("B", "A"),)),
        (["0.01 accuracy >= 5 size", "1 size >= 1 time"], (("A", "B"),)),
    ],
)
def test_twenty_points_better_and_a_millisecond_slower(exchange, order):
    rows = [[0.9, 1.001, 1, 3], [0.8, 2.001, 1, 2], [0.7, 1, 1, 3], [0.6, 2, 1, 2]]
    table = table_of(rows, exchange)
    found = idtprob.rank(table, permutations=0)
    assert found.order == order
    assert found.pairs[0].mixed == 2
    assert found.pairs[0].margin == pytest.approx(
        solve_checked(margin_program(table, "A", "B")), abs=1e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_weighings_describe_the_cone_that_the_rates_span(seed):
    rng = np.random.default_rng(seed)
    worth, directions, rates = rng.integers(1, 5, 4), list(np.eye(4)), []
    for _ in range(4):  # rates that hold for one set of weights, so they cannot contradict
        (a, b), lost = rng.choice(4, 2, replace=False), rng.integers(1, 4)
        gained = -(-lost * worth[b] // worth[a]) + rng.integers(2)
        directions.append(gained * directions[a] - lost * directions[b])
        rates.append(f"{gained} x{a} >= {lost} x{b}")
    weighings = extreme_weighings(rates, parse_criteria([f"x{at}:max" for at in range(4)]))
    for change in rng.integers(-4, 6, (100, 4)):
        in_cone = nnls(np.transpose(directions), change)[1] < 1e-9
        assert (weighings @ change >= -1e-9).all() == in_cone


def test_a_rate_only_removes_utilities():
    rows = np.random.default_rng(0).integers(0, [6, 6, 1, 1], (12, 4))
    plain, rated = (table_of(rows, own) for own in ((), "1 accuracy >= 1 time"))
    before, after = (
        idtprob.rank(own, permutations=0).to_frame()["margin"] for own in (plain, rated)
    )
    assert (after >= before - 1e-9).all()
    assert (after > before + 1e-3).any()
    assert Vectors.of(rated, [0, 1]).ordinal.sum() == 1


@pytest.mark.parametrize(
    ("exchange", "message"),
    [
        (["1 accuracy >= 60 time", "30 time >= 1 accuracy"], "contradict each other"),
        (["1 accuracy >= 2 time", "1 time >= 2 size", "1 size >= 1 accuracy"], "contradict"),
        ("1 acuracy >= 2 time", "Did you mean 'accuracy'"),
        ("1 accuracy >= 2 stars", "ordinal one has no amounts"),
        ("0 accuracy >= 2 time", "amounts above 0"),
        ("1 time >= 2 time", "two different"),
        ("accuracy > time", "must compare two improvements"),
    ],
)
def test_faulty_rates_are_refused(exchange, message):
    with pytest.raises(idtprob.InputError, match=message):
        table_of(np.ones((2, 4)), exchange)


def test_a_percentage_of_a_criterion_in_points_is_refused():
    with pytest.raises(idtprob.InputError, match="own units, as in '1 accuracy'"):
        table_of([[90.1, 301, 1, 1], [90, 1, 1, 1]], "1% accuracy >= 60 time")
