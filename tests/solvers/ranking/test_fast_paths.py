"""The paths that only large or heavily tied systems take, on small ones against plain CVXPY."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import idtprob
from idtprob import ResultsTable, SolverFailure
from idtprob.choice.ranking import stopping
from idtprob.models.choice import ranking
from idtprob.models.choice.ranking import Vectors
from idtprob.solvers.choice.ranking import central, interior
from idtprob.solvers.choice.ranking.flat import Flat, on_a_segment
from idtprob.solvers.choice.ranking.persistent import PersistentProgram
from idtprob.solvers.choice.ranking.problem import (
    MarginProblem,
    Stop,
    largest_delta_problem,
    signed_counts,
)
from idtprob.solvers.choice.ranking.registered import solve_by_row_generation, solve_plain

DESIGNS = {
    "metric": {"criteria": ["x:max", "y:min"]},
    "ties and ordinal": {"criteria": ["rounded:max", "level:max:ordinal"]},
    "exchange rate": {"criteria": ["x:max", "y:max"], "exchange": "1 x >= 0.5 y"},
    "unequal samples": {"criteria": ["x:max", "level:max:ordinal"], "case": None},
    "pinned by ties": {"criteria": ["whole:max"]},
}


def table_for(design, gain=0.0):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["x", "y"])
    frame[:10] += gain
    frame = frame.assign(item=np.repeat([*"ab"], 10), case=frame.index % 10)
    frame = frame.assign(rounded=frame.x.round(1), level=frame.y.round(), whole=frame.x.round())
    keys = {"item": "item", "case": "case"} | DESIGNS[design]
    return ResultsTable(frame if keys["case"] else frame[3:], **keys)


def posed(design, fraction, count):
    """Pooled resamples at a share of the largest δ, with that δ's own program."""
    vectors = Vectors.of(table_for(design), [0, 1])
    polytope, pooled = vectors.system().polytope, np.concatenate(vectors.index)
    widest = largest_delta_problem(polytope, vectors.linear())
    *start, largest = solve_plain(widest).witnesses[0]
    dealt = pooled[np.random.default_rng(0).random((count, len(pooled))).argsort(axis=1)]
    weights = signed_counts(*np.split(dealt, [len(vectors.index[0])], axis=1), len(start))
    return MarginProblem(polytope, weights, fraction * largest, start=np.array(start)), widest


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(central, "_FEWEST_COORDINATES", 2)
    monkeypatch.setattr(central, "_SCOUTS", 100)


@pytest.mark.parametrize("fraction", [0.0, 0.5])
@pytest.mark.parametrize("design", DESIGNS)
def test_minima_are_found_without_the_simplex_method(as_if_large, monkeypatch, design, fraction):
    monkeypatch.setattr(PersistentProgram, "minimise", lambda *_: pytest.fail("left to HiGHS"))
    for problem in posed(design, fraction, 3):
        found = solve_by_row_generation(problem)
        assert found.high == pytest.approx(solve_plain(problem).low, abs=1e-9)
        assert all(problem.utilities.contains(u, problem.delta, 1e-11) for u in found.witnesses)


def test_an_unfinished_path_is_left_to_the_simplex_method(as_if_large, monkeypatch):
    monkeypatch.setattr(interior, "_MOST_STEPS", 3)
    problem, _ = posed("metric", 0.5, 3)
    found = solve_by_row_generation(problem)
    assert found.high == pytest.approx(solve_plain(problem).low, abs=1e-9)
    assert found.solves == 3


@pytest.mark.parametrize("design", ["ties and ordinal", "exchange rate", "unequal samples"])
def test_brackets_are_settled_up_to_where_a_test_stops(as_if_large, design):
    problem, _ = posed(design, 0.3, 30)
    exact = solve_plain(problem).low
    cut = np.sort(exact)[10] + 1e-7
    whole = solve_by_row_generation(replace(problem, cuts=(cut,)))
    assert ((whole.low > cut) == (exact > cut)).all()
    left_open = 0
    for stop in (Stop(True, 3, 30), Stop(False, 2, 30), Stop(True, 30, 4)):
        found = solve_by_row_generation(replace(problem, cuts=(cut,), stops={0: stop}))
        counted = np.cumsum((exact > cut) == stop.above)
        last = min(stop.rows, np.searchsorted(counted, stop.needed) + 1)
        assert ((found.low <= exact + 1e-9) & (exact - 1e-9 <= found.high)).all()
        assert ((found.high > cut) == (exact > cut))[:last].all()
        left_open += ((found.low <= cut) & (cut < found.high)).sum()
    assert left_open > 0


def test_the_flat_is_all_that_the_equalities_leave():
    polytope = posed("ties and ordinal", 0.0, 1)[0].utilities
    flat, inner = Flat(polytope), polytope.equalities.toarray()[:, 1:-1]
    assert 0 < len(flat.free) == inner.shape[1] - np.linalg.matrix_rank(inner) < inner.shape[1]
    utility = flat.nearby(np.random.default_rng(0).random(len(flat.origin)))
    assert polytope.equalities @ utility == pytest.approx(0, abs=1e-13)
    assert utility[[0, -1]].tolist() == [0, 1]


def test_a_pinned_utility_is_not_offered_at_too_large_a_delta():
    problem, _ = posed("pinned by ties", 1.01, 1)
    assert on_a_segment(problem) is None
    with pytest.raises(SolverFailure, match="no optimum"):
        solve_by_row_generation(problem)


@pytest.mark.parametrize(
    ("design", "scheme"), [("ties and ordinal", "paired"), ("unequal samples", "independent")]
)
def test_stopping_early_equals_solving_every_resample(monkeypatch, design, scheme):
    monkeypatch.setattr(stopping, "FEW", 20)
    monkeypatch.setattr(stopping, "ENOUGH", 3)
    table = table_for(design, gain=0.7)
    found = idtprob.rank(table, permutations=0, scheme=scheme, delta_fraction=0.3)
    settings = replace(found._settings, permutations=45)
    (tuned, _), (plain, solves) = (
        stopping.stopping_early(found._comparisons[0, 1], replace(settings, solver=name))
        for name in (None, "ranking-cvxpy")
    )
    assert tuned == plain
    assert solves["ranking-cvxpy"] >= 20
    assert len({outcome.resamples for outcome in plain.values()}) > 1


def test_statements_travel_with_the_vectors_only_if_they_are_few_enough(monkeypatch):
    vectors = Vectors.of(table_for("metric"), [0, 1])
    statements = vectors.system().statements()
    kept, dropped = (pickle.loads(pickle.dumps(vectors.within(size))) for size in (1e6, 10))
    monkeypatch.setattr(ranking, "covers", lambda _: 1 / 0)
    assert kept.system().statements() == statements
    with pytest.raises(ZeroDivisionError):
        dropped.system()
