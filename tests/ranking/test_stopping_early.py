from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pytest

import idtprob
from idtprob.choice.ranking import stopping
from idtprob.choice.ranking.stopping import Tally, chosen_count
from idtprob.core.progress import reported


@pytest.fixture(scope="module")
def eight(table_of):
    """Each is above the next on every case, but the last two are level on average."""
    scores = np.arange(8.0, 0, -1)[:, None] + np.zeros(14)
    scores[-1] = scores[-2] + np.tile([0.5, -0.5], 7)
    return table_of(scores, ["max:ordinal"])


def test_the_default_can_reject_among_eight_items(eight):
    found = idtprob.rank(eight, jobs=1)
    assert len(found.order) == 27
    assert set(found.significant) >= set(combinations("ABCDEFG", 2))
    assert found.warnings == ()
    pairs = found.to_frame()
    assert pairs.loc[("A", "B"), "resamples"] == chosen_count(0.05 / 56) == 2239
    assert pairs.loc[("B", "A"), ["p", "resamples"]].tolist() == [1, 10]
    assert pairs.loc[("G", "H"), "resamples"] < 199


def test_too_few_resamples_are_said_before_the_work_and_in_the_headline(eight, capsys):
    with reported():
        found = idtprob.rank(eight, permutations=10, jobs=1)
    assert capsys.readouterr().err.startswith("The orders cannot be tested. 10 resamples are too")
    assert "cannot be tested" in str(found).split("Leaderboard")[0]
    assert "No order is significant" not in str(found)


def test_the_number_follows_the_level():
    assert [chosen_count(0.05 / tests) for tests in (1, 42, 50, 51)] == [1000, 1000, 1000, 2039]
    assert chosen_count(0.05 / (300 * 299)) == 300 * 299 * 20 - 1


def test_an_order_that_runs_through_every_resample_gets_the_exact_p_value(table_of):
    scores = np.zeros((8, 11))
    scores[0] = [*[1] * 10, 2]
    table = table_of(scores)
    early, exact = (
        idtprob.rank(table, permutations=own, jobs=1).to_frame().loc["A", "B"]
        for own in (None, 2048)
    )
    assert early["dominates"]
    assert early["exhaustive"]
    assert early["p"] == exact["p"] == 1 / 2048


@pytest.mark.parametrize("in_blocks_of", [1, 4])
def test_the_p_value_is_valid_even_if_the_sample_decides_when_to_stop(monkeypatch, in_blocks_of):
    """Under the null hypothesis, every order of the sample and its resamples is as likely."""
    monkeypatch.setattr(stopping, "ENOUGH", 2)
    for allowed in (lambda sample: 6, lambda sample: 6 if sample == 6 else 3):
        found = []
        for sample, *others in permutations(range(7)):
            tally = Tally(6, allowed(sample))
            while tally.open:
                tally.add(np.array(others[tally.drawn :][:in_blocks_of]) > sample)
            found.append(Fraction(tally.p).limit_denominator(10))
        assert min(found) == Fraction(1, 7)
        for level in set(found):
            assert Fraction(sum(p <= level for p in found), len(found)) <= level


def test_more_resamples_are_not_advised_where_there_are_no_more(table_of):
    table = table_of(np.arange(8.0)[:, None] + np.zeros(8), ["max:ordinal"])
    assert idtprob.rank(table, permutations=10, jobs=1).warning_codes == ("too-few-cases",)
