from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import idtprob
from idtprob.solvers import margin_program, solve_checked
from idtprob.tables import read_results


def table_of(a, b, criteria="x0:max:ordinal"):
    frame = pd.DataFrame(np.concatenate([a, b])).add_prefix("x")
    frame["group"] = ["a"] * len(a) + ["b"] * len(b)
    return idtprob.ResultsTable(frame, item="group", criteria=criteria)


def rank(table, **settings):
    return idtprob.rank(table, scheme="independent", jobs=1, **settings)


def least_gap(a, b):
    """Between the survival functions, at every level above the lowest."""
    levels = np.unique(np.concatenate([a, b]))[1:, None]
    return ((a >= levels).mean(axis=1) - (b >= levels).mean(axis=1)).min()


A, B = np.array([2, 4, 4]), np.array([0, 1, 1, 2, 3, 4, 0])


@pytest.fixture(scope="module")
def every():
    """The margin of each side over the other, for all ways to deal the results out."""
    pooled = np.concatenate([A, B])
    dealt = [(pooled[[*own]], np.delete(pooled, own)) for own in combinations(range(10), 3)]
    return np.array([[least_gap(a, b), least_gap(b, a)] for a, b in dealt])


@pytest.mark.parametrize("solver", [None, "ranking-cvxpy"])
def test_exhaustive_p_values_are_those_of_the_survival_functions(every, solver):
    found = rank(table_of(A, B), solver=solver)
    for side, pair in enumerate(found.pairs):
        own, other = every[:, side], every[:, 1 - side]
        assert pair.margin == pytest.approx(own[0], abs=1e-8)
        assert pair.p == np.mean(own >= own[0] - 1e-9)
        assert pair.p_front == np.mean(other <= other[0] + 1e-9)
        assert (pair.resamples, pair.exhaustive, pair.wins) == (120, True, None)
    assert found.witness("a", "b").mean().diff().iloc[1] == pytest.approx(-found.pairs[0].margin)


def test_contamination_follows_its_definition(every):
    found = rank(table_of(A, B))
    curves = found.contamination("a", "b")
    for share in (0, 0.013, 0.11, 0.27):
        shift, row = 2 * share / (1 - share), curves.loc[:share].iloc[-1]
        assert row["p"] == np.mean(every[0, 0] - every[:, 0] <= shift + 1e-9)
        assert row["p_front"] == np.mean(every[:, 1] - every[0, 1] <= shift + 1e-9)
    ax = idtprob.plots.contamination(found, "a", "b", ax=Figure().subplots())
    assert ax.lines[0].get_ydata()[0] == found.pairs[0].p


def test_the_second_sample_can_be_the_candidate():
    every, one = (rank(table_of(B, A), candidate=own, alpha=0.2) for own in (None, "b"))
    assert one.front_test.p == every.pairs[1].p_front <= 0.2
    assert one.front_test.survives == 0


def test_mixed_scales_agree_with_the_program_and_a_report_shows_the_curve(tmp_path):
    rng = np.random.default_rng(0)
    samples = rng.integers(1, 6, (5, 2)), rng.integers(0, 4, (9, 2))
    table = table_of(*samples, ["x0:max", "x1:max:ordinal"])
    found = rank(table, permutations=40, delta_fraction=0.5)
    for pair in found.pairs:
        program = margin_program(table, pair.a, pair.b, delta=pair.delta)
        assert pair.margin == pytest.approx(solve_checked(program), abs=1e-6)
    found.report(tmp_path / "page.html")
    assert "If the samples are contaminated" in (tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(idtprob.InputError, match='without cases takes "independent"'):
        idtprob.rank(table)


@pytest.mark.parametrize("sign", ["erythema", "itching"])
def test_two_populations_of_patients(real_data, sign):
    path = real_data / "dermatology.csv"
    table = read_results(path, item="family_history", criteria=f"{sign}:max:ordinal")
    no, yes = (own[sign].to_numpy() for _, own in pd.read_csv(path).groupby("family_history"))
    assert (len(no), len(yes)) == (314, 44)
    margins = [pair.margin for pair in rank(table, permutations=0).pairs]
    assert margins == pytest.approx([least_gap(no, yes), least_gap(yes, no)], abs=1e-9)


def test_a_small_sample_with_a_wide_spread_is_flagged():
    wide, narrow = np.tile([0, 4], 3), np.tile([1, 2, 3], 2)
    found = [
        rank(table_of(a, np.tile(b, 4)), permutations=39).warning_codes
        for a, b in ((wide, narrow), (narrow, wide))
    ]
    assert found == [("unequal-spreads",), ()]
