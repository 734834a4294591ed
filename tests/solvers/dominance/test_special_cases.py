"""Dominance reduces to three classical orders, each computed here from its own definition."""

from itertools import pairwise, permutations

import numpy as np
import pytest

import idtprob
from idtprob.models import CredalSet, PreferenceSystem

LEVELS = [f"c{at}" for at in range(6)]
STEPS = list(pairwise(LEVELS[::-1]))
RANKING = PreferenceSystem(better=STEPS)
EVEN_STEPS = PreferenceSystem(better=STEPS, equally_strong=pairwise(STEPS))


def decided(levels, beliefs, system):
    acts = {at: [LEVELS[each] for each in row] for at, row in enumerate(levels)}
    return idtprob.decide(acts, beliefs, system)


def pairs_never_below(scores):
    pairs = permutations(range(len(scores)), 2)
    return tuple((str(a), str(b)) for a, b in pairs if (scores[a] >= scores[b] - 1e-12).all())


@pytest.mark.parametrize("seed", range(10))
def test_a_ranking_and_one_probability_give_first_order_stochastic_dominance(seed):
    rng = np.random.default_rng(seed)
    levels, p = rng.integers(6, size=(6, 4)), rng.multinomial(8, [0.25] * 4) / 8
    survival = np.array([(levels >= level) @ p for level in range(6)]).T
    assert decided(levels, CredalSet.precise(p), RANKING).dominates == pairs_never_below(survival)


@pytest.mark.parametrize("seed", range(10))
def test_a_unique_utility_and_one_probability_give_expected_utility(seed):
    rng = np.random.default_rng(seed)
    levels, p = rng.integers(6, size=(6, 4)), rng.multinomial(8, [0.25] * 4) / 8
    expected = levels @ p / 5
    found = decided(levels, CredalSet.precise(p), EVEN_STEPS)
    assert found.dominates == pairs_never_below(expected)
    assert np.allclose(list(found.expectations.values()), expected[:, None])
    best = tuple(map(str, np.flatnonzero(expected == expected.max())))
    assert found.choice == dict.fromkeys(found.choice, best) | {"undetermined": ()}


@pytest.mark.parametrize("seed", range(15))
def test_a_unique_utility_gives_bewley_dominance(draw, brute, seed):
    source = draw(seed)
    levels, beliefs = source.rng.integers(6, size=(6, 4)), source.beliefs(4)
    stated = decided(levels, beliefs, EVEN_STEPS)
    assert stated.dominates == pairs_never_below(levels @ brute.probabilities(beliefs).T)
    numeric = idtprob.decide(dict(enumerate(levels / 5)), beliefs)
    assert (numeric.dominates, numeric.choice) == (stated.dominates, stated.choice)
