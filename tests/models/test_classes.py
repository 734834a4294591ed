"""Induced posteriors against brute force over each class's rules (Lemma 4.5, Corollary 4.6)."""

import itertools
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from idtprob import InputError, ModelError
from idtprob.models import (
    BetaRisk,
    FeatureSubset,
    FiniteTable,
    GaussianClasses,
    LinearScore,
    Optimal,
    RuleList,
    ScoreThreshold,
)

KINDS = pd.DataFrame(itertools.product(range(3), repeat=2), columns=["a", "b"])

populations = st.builds(
    lambda risk, count: FiniteTable(np.array(risk) / 20, count, features=KINDS),
    st.lists(st.integers(0, 20), min_size=9, max_size=9),
    st.lists(st.integers(1, 9), min_size=9, max_size=9),
)


def at_least(cut, rows):
    return rows.a >= cut


def thresholds(score):
    return np.array([score >= cut for cut in [*np.unique(score), np.inf]])


def losses(rules, table, costs):
    false_alarms = rules @ (table.probability * (1 - table.risk))
    misses = ~rules @ (table.probability * table.risk)
    return np.outer(costs, false_alarms) + np.outer(1 - costs, misses)


def check_against(rules, belief, table):
    """Just either side of each induced value, and on a grid, every best rule thresholds it."""
    induced = belief.induced(KINDS, table.risk, table.probability)
    assert belief.induced_in(table, KINDS[::-1]) == pytest.approx(induced[::-1])
    costs = np.concatenate([induced - 1e-7, induced + 1e-7, np.arange(1, 99) / np.pi**4])
    costs = costs[(costs > 0) & (costs < 1)]
    best = rules[losses(rules, table, costs).argmin(axis=1)]
    assert (best == (induced >= costs[:, None])).all()


@settings(max_examples=60)
@given(populations, st.integers(-3, 3), st.integers(-3, 3))
def test_scores(table, first, second):
    check_against(thresholds(KINDS.a), ScoreThreshold("a"), table)
    belief = LinearScore({"a": first / 10, "b": second / 10})
    check_against(thresholds(first * KINDS.a + second * KINDS.b), belief, table)


@settings(max_examples=30)
@given(populations, st.sampled_from([[], ["a"], ["b"], ["b", "a"]]))
def test_feature_subsets(table, names):
    cell = np.unique(KINDS.assign(none=0)[[*names, "none"]], axis=0, return_inverse=True)[1].ravel()
    rules = np.array(list(itertools.product([False, True], repeat=cell.max() + 1)))[:, cell]
    check_against(rules, FeatureSubset(names), table)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_rule_lists_and_their_monotonicity(seed, count, nested):
    rng = np.random.default_rng(seed)
    table = FiniteTable(rng.random(9), rng.random(9), features=KINDS)
    rules = rng.random(9 if nested else (count, 9)) > rng.random((count, 1))
    belief = RuleList(
        {str(k): lambda rows, rule=rule: rule[3 * rows.a + rows.b] for k, rule in enumerate(rules)}
    )
    best = rules[np.unique(losses(rules, table, np.linspace(0, 1, 20_001)).argmin(axis=1))]
    if all((one <= other).all() or (one >= other).all() for one in best for other in best):
        check_against(rules, belief, table)
    else:
        with pytest.raises(ModelError, match="not monotone"):
            belief.induced(KINDS, table.risk, table.probability)


def test_rules_that_are_not_nested_are_named():
    rules = {"by a": lambda rows: rows.a >= 1, "by b": lambda rows: rows.b >= 2}
    with pytest.raises(ModelError, match="'by a' and 'by b' are each best"):
        RuleList(rules).induced(KINDS, (0.1 + 0.1 * KINDS.a + 0.3 * KINDS.b).to_numpy())


def test_round_off_does_not_split_a_level_of_a_score():
    rows = pd.DataFrame({"a": [0, 1], "b": [0, 1], "c": [1, 0]})
    belief = LinearScore({"a": 0.1, "b": 0.2, "c": 0.3})
    assert np.ptp(belief.score(rows)) > 0
    assert belief.induced(rows, np.array([0.2, 0.8])) == pytest.approx([0.5, 0.5])


def test_a_score_that_says_nothing_induces_one_value():
    rows = pd.DataFrame({"s": np.random.default_rng(0).integers(10, size=2000)})
    assert set(ScoreThreshold("s").induced(rows, np.full(2000, 0.3))) == {0.3}


def test_gaussian_closed_forms():
    shift, weights = np.array([1.0, 0.5, 2.0]), np.array([2.0, 1.0, -0.25])
    population = GaussianClasses(shift, prevalence=0.2)
    rows = population.sample(50)
    x, prior = rows[["x0", "x1", "x2"]].to_numpy(), special.logit(0.2)

    subset = special.expit(prior + (x[:, :2] - shift[:2] / 2) @ shift[:2])
    assert FeatureSubset(["x1", "x0"]).induced_in(population, rows) == pytest.approx(subset)
    assert FeatureSubset([]).induced_in(population, rows) == pytest.approx(0.2)
    gap = weights @ shift
    linear = special.expit(prior + gap * (x @ weights - gap / 2) / (weights @ weights))
    belief = LinearScore(dict(zip(rows.columns, weights, strict=False)))
    assert belief.induced_in(population, rows) == pytest.approx(linear, abs=1e-6)
    assert LinearScore({"x0": -1}).induced_in(population, rows) == pytest.approx(0.2)


def test_a_u_shaped_gaussian_risk_gives_the_best_cut():
    population = GaussianClasses(0.5, covariance_positive=4.0)
    cuts = np.linspace(-8, 8, 16_001)
    induced = ScoreThreshold("x0").induced_in(population, pd.DataFrame({"x0": cuts}))
    for c in (0.45, 0.6, 0.9):
        loss = c * special.ndtr(-cuts) + (1 - c) * special.ndtr((cuts - 0.5) / 2)
        assert cuts[np.argmax(induced >= c)] == pytest.approx(cuts[loss.argmin()], abs=0.003)


BELIEFS = [
    partial(ScoreThreshold, "a"),
    partial(LinearScore, {"a": 1, "b": 0.25}),
    partial(FeatureSubset, ["a"]),
    partial(RuleList, {str(cut): partial(at_least, cut) for cut in range(4)}),
]


@pytest.mark.parametrize("make", BELIEFS)
def test_a_weight_counts_as_repeated_rows(make):
    rng = np.random.default_rng(0)
    risk, count = np.sort(rng.random(9)), rng.integers(1, 6, 9)
    rows = np.repeat(np.arange(9), count)
    repeated = make().induced(KINDS.iloc[rows], risk[rows])
    assert make().induced(KINDS, risk, count * 1.0)[rows] == pytest.approx(repeated)


@pytest.mark.parametrize("make", BELIEFS)
def test_a_pickled_decider_follows_the_best_rule_of_its_class(make):
    table = FiniteTable([0.1, 0.1, 0.7, 0.3, 0.5, 0.7, 0.9, 0.9, 0.9], features=KINDS)
    model = pickle.loads(pickle.dumps(Optimal(0.8, belief=make(population=table))))
    log = model.simulate(table, 200)
    assert (log.decision == (log.features.a == 2)).all()


def test_duplicate_constant_and_text_features():
    rows = KINDS.assign(copy=KINDS.a, same=7, word=KINDS.a.map(dict(enumerate("xyz"))))
    table = FiniteTable(np.arange(9) / 10, features=rows)
    for names in (["a", "a"], ["a", "copy", "same"], ["word"]):
        belief = FeatureSubset(names)
        for induced in (belief.induced(rows, table.risk), belief.induced_in(table, rows)):
            assert induced == pytest.approx(np.repeat([0.1, 0.4, 0.7], 3))
    assert ScoreThreshold("same").induced(rows, table.risk) == pytest.approx(0.4)


def test_bad_input_is_named():
    risk, table = np.full(9, 0.5), FiniteTable(np.full(9, 0.5), features=KINDS)
    for weights in ({}, {"a": np.nan}, ["a"]):
        with pytest.raises(ModelError, match="weights must map"):
            LinearScore(weights)
    with pytest.raises(ModelError, match="must be a Population"):
        ScoreThreshold("a", population=KINDS)
    with pytest.raises(InputError, match="no column 'z'"):
        ScoreThreshold("z").induced(KINDS, risk)
    with pytest.raises(InputError, match="missing"):
        FeatureSubset("a").induced(KINDS.replace(1, np.nan), risk)
    with pytest.raises(InputError, match="not in the population"):
        FeatureSubset("a").induced_in(table, KINDS + 1)
    with pytest.raises(InputError, match="needs a finite population"):
        ScoreThreshold("a").induced_in(BetaRisk(), KINDS)
    with pytest.raises(InputError, match="hardly repeat"):
        FeatureSubset("x").induced(pd.DataFrame({"x": np.arange(99)}), np.full(99, 0.5))
    with pytest.raises(ModelError, match="'z' failed with AttributeError"):
        RuleList({"z": lambda rows: rows.z > 0}).induced(KINDS, risk)
    with pytest.raises(ModelError, match="yes or no"):
        RuleList({"a": lambda rows: rows.a}).induced(KINDS, risk)
