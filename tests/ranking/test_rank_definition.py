"""Margins against a CVXPY program with every row of R₁ and R₂, built in whole numbers."""

from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import idtprob
from idtprob.models import CredalSet, results_system
from idtprob.solvers import margin_program, solve_checked


class Definition:
    def __init__(self, scores, ordinal):
        flat = [tuple(each) for each in scores.reshape(-1, len(ordinal))]
        bottom, top = tuple(np.min(flat, axis=0)), tuple(np.max(flat, axis=0))
        self.points = sorted({*flat, bottom, top})
        unit = dict(zip(self.points, np.eye(len(self.points)), strict=True))
        r1 = [(q, p) for q, p in product(self.points, repeat=2) if min(np.subtract(q, p)) >= 0]

        def r2(first, second):
            return all(
                q >= r >= s >= p if ranks else q - p >= r - s
                for q, p, r, s, ranks in zip(*first, *second, ordinal, strict=True)
            )

        rows = [(unit[q] - unit[p], q != p) for q, p in r1]
        rows += [
            (unit[x[0]] - unit[x[1]] - unit[y[0]] + unit[y[1]], not r2(y, x))
            for x, y in product(r1, repeat=2)
            if r2(x, y)
        ]
        self.rows, self.strict = (np.array(each, float) for each in zip(*rows, strict=True))
        self.unit, self.u = unit, cp.Variable(len(self.points))
        self.ends = [unit[bottom] @ self.u == 0, unit[top] @ self.u == 1]

    def solve(self, objective, delta, more=()):
        constraints = [self.rows @ self.u >= delta * self.strict, *self.ends, *more]
        return solve_checked(cp.Problem(objective, constraints))

    def largest_delta(self):
        delta = cp.Variable()
        return self.solve(cp.Maximize(delta), delta)

    def mean(self, results):
        return np.mean([self.unit[tuple(each)] for each in results], axis=0) @ self.u

    def margin(self, first, second, delta, more=()):
        return self.solve(cp.Minimize(self.mean(first) - self.mean(second)), delta, more)


@st.composite
def studies(draw, most_items=3):
    ordinal = draw(st.lists(st.booleans(), min_size=1, max_size=3))
    shape = draw(st.integers(2, most_items)), draw(st.integers(1, 4)), len(ordinal)
    scores = np.random.default_rng(draw(st.integers(0, 10**6))).integers(0, 5, shape)
    scores[0, 0, 0], scores[1, 0, 0], scores[2:, 0, 0] = 2, 1, 3  # no pair is all one vector
    return scores, ordinal


def kinds(ordinal, direction="max"):
    return [f"{direction}:ordinal" if each else direction for each in ordinal]


@settings(max_examples=40)
@given(studies(), st.sampled_from(["pair", "all"]), st.sampled_from([0.0, 0.5, 1.0]))
def test_margins_deltas_and_witnesses_agree_with_every_row(table_of, study, scope, fraction):
    scores, ordinal = study
    # In tenths, so that equal differences are not equal as floats.
    table = table_of(scores / 10, kinds(ordinal))
    found = idtprob.rank(table, scope=scope, delta_fraction=fraction, permutations=0)
    first, second = scores[:2]
    full = Definition(scores if scope == "all" else scores[:2], ordinal)
    pairs = found.to_frame()
    delta = pairs.loc[("A", "B"), "delta"]
    assert pairs.loc[("A", "B"), "max_delta"] == pytest.approx(full.largest_delta(), abs=1e-8)
    assert delta == pytest.approx(fraction * pairs.loc[("A", "B"), "max_delta"])
    for key, sides in ((("A", "B"), (first, second)), (("B", "A"), (second, first))):
        margin = full.margin(*sides, delta)
        assert pairs.loc[key, "margin"] == pytest.approx(margin, abs=1e-7)
        assert pairs.loc[key, "dominates"] == (margin > -1e-7)
    witness = found.witness("A", "B")
    held = [
        full.unit[tuple(result)] @ full.u == value
        for results, name in ((first, "A"), (second, "B"))
        for result, value in zip(results, witness[name], strict=True)
    ]
    attained = full.margin(first, second, delta, held)
    assert attained == pytest.approx(pairs.loc[("A", "B"), "margin"], abs=1e-7)


@pytest.mark.parametrize("scheme", ["paired", "pooled"])
@pytest.mark.parametrize(("seed", "fraction"), [(0, 0.0), (1, 0.5)])
def test_exhaustive_p_values_agree_with_every_row(table_of, scheme, seed, fraction):
    cases, ordinal = (5 if scheme == "paired" else 3), [False, True]
    scores = np.random.default_rng(seed).integers(0, 4, (2, cases, 2))
    scores[0, :, 0] += 1
    found = idtprob.rank(
        table_of(scores / 10, kinds(ordinal)), scheme=scheme, delta_fraction=fraction
    )
    full, pool = Definition(scores, ordinal), scores.reshape(-1, 2)
    if scheme == "paired":
        hands = [np.arange(cases) + cases * np.array(x) for x in product((0, 1), repeat=cases)]
    else:
        hands = list(map(list, combinations(range(2 * cases), cases)))
    delta = found.pairs[0].delta
    margins = np.array([full.margin(pool[x], np.delete(pool, x, axis=0), delta) for x in hands])
    for pair, (a, b) in zip(found.pairs, (scores, scores[::-1]), strict=True):
        assert pair.exhaustive
        assert pair.p == pytest.approx(np.mean(margins >= full.margin(a, b, delta) - 1e-7))
        assert pair.p_front == pytest.approx(np.mean(margins <= full.margin(b, a, delta) + 1e-7))


@settings(max_examples=15)
@given(studies(most_items=2), st.sampled_from([0.0, 0.7]), st.sampled_from([1e-9, 3.7, 1e12]))
def test_the_scales_of_criteria_do_not_matter(table_of, study, fraction, factor):
    scores, ordinal = study

    def ranked(scores, kinds):
        found = idtprob.rank(table_of(scores, kinds), delta_fraction=fraction, permutations=20)
        return found.to_frame()[["margin", "max_delta", "p", "p_front"]].to_numpy()

    expected = pytest.approx(ranked(scores, kinds(ordinal)), abs=1e-9)
    assert ranked(-scores, kinds(ordinal, "min")) == expected
    assert (
        ranked(np.where(ordinal, np.exp(scores), factor * (scores + 7)), kinds(ordinal)) == expected
    )
    for kind in ("min", "max:ordinal"):
        constant = np.dstack([scores, np.full(scores.shape[:2], 0.3)])
        assert ranked(constant, [*kinds(ordinal), kind]) == expected


def test_one_evenly_spaced_metric_criterion_compares_means(table_of):
    scores = np.array([[0, 2, 4, 4], [1, 3, 3, 1]])
    found = idtprob.rank(table_of(scores), permutations=0)
    assert [each.margin for each in found.pairs] == pytest.approx([0.5 / 4, -0.5 / 4])


def test_one_ordinal_criterion_is_first_order_dominance(table_of):
    scores = np.random.default_rng(0).integers(0, 4, (5, 6))
    found = idtprob.rank(table_of(scores, ["max:ordinal"]), permutations=0)
    ordered = dict(zip(found.names, np.sort(scores), strict=True))
    expected = [bool((ordered[each.a] >= ordered[each.b]).all()) for each in found.pairs]
    assert [each.dominates for each in found.pairs] == expected
    assert 0 < sum(expected) < len(expected)


def test_decide_and_the_public_program_see_the_same_system(table_of):
    scores = np.random.default_rng(3).normal(size=(3, 4, 2)) + np.arange(3)[:, None, None]
    table = table_of(scores, ["max", "max:ordinal"])
    found = idtprob.rank(table, scope="all", permutations=0)
    system, acts = results_system(table)
    choice = idtprob.decide(acts, CredalSet.precise([0.25] * 4), system)
    assert set(map(tuple, choice.dominates)) == set(found.dominates) != set()
    value = solve_checked(margin_program(table, "A", "C", scope="all"))
    assert value == pytest.approx(found.to_frame().loc[("A", "C"), "margin"], abs=1e-7)
