import pytest

from idtprob import Estimate


def estimate(c, low, high, status="ok"):
    fixed = {"model": "boltzmann", "method": "bayes", "level": 0.95, "seed": 0}
    return Estimate(c=c, low=low, high=high, status=status, **fixed)


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (estimate(1 / 4.1, 1 / 4.6, 1 / 3.7), "as much as 3.1 false alarms, 2.7 to 3.6"),
        (estimate(0.2, 0.1999, 0.2001), "4.000 false alarms, 3.998 to 4.003"),
        (estimate(1e-4, 5e-5, 2e-4), "9,999 false alarms, 4,999 to 19,999"),
        (estimate(None, 0, 0.2, "one-sided bound"), "at least as much as 4.0 false alarms"),
        (estimate(None, 0.2, 1, "one-sided bound"), "at most as much as 4.0 false alarms"),
        (estimate(None, 0, 1, "not identified"), "no trade-off here (not identified)"),
        (estimate(None, None, None, "assumption refuted"), "(assumption refuted)"),
    ],
)
def test_the_sentence_gives_false_alarms_per_miss(found, words):
    assert found.sentence.endswith(words)


def test_the_ends_of_a_narrow_interval_print_apart():
    assert estimate(0.2, 0.19999, 0.20002).formatted() == ("0.200000", "0.199990 to 0.200020")


def test_a_small_bound_does_not_print_as_zero():
    low, _ = estimate(None, 2e-4, 1, "one-sided bound").formatted()[1].split(" to ")
    assert float(low) == pytest.approx(2e-4)
