"""Numeric knowledge of a utility: ranges, and comparisons with gambles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from idtprob.core import names
from idtprob.core.errors import InputError


class Gamble(NamedTuple):
    """How ``certain`` compares with a chance of ``best``, and otherwise ``worst``.

    It is at least as good as that gamble at the chance ``low``, and at most as good at the chance
    ``high``. Either may be None. This is the standard gamble (von Neumann and Morgenstern 1944),
    which means the same on every scale of utility.
    """

    certain: str
    best: str
    worst: str
    low: float | None = None
    high: float | None = None


class Bound(NamedTuple):
    """The utilities, times ``weights``, sum to at least ``floor``."""

    weights: dict[str, float]
    floor: float
    sentence: str


def checked_ranges(given: Any) -> dict[str, tuple[float, float]]:
    """Each consequence's least and greatest utility, from a number or a pair of them."""
    by_name = {} if given is None else names.by_name(given)
    if by_name is None:
        raise InputError('The utilities must map names to numbers, as in {"a": 1, "b": (0, 0.5)}.')
    ranges = {}
    for name, value in by_name.items():
        what = f"The utility of {name!r}"
        ends = list(value) if names.is_list(value) else [value, value]
        if len(ends) != 2:
            raise InputError(f"{what} must be a number or a range [low, high], not {value!r:.60}.")
        low, high = (names.finite(end, what) for end in ends)
        if not (0 <= low <= 1 and 0 <= high <= 1):
            typed = f"{low:g}" if low == high else f"[{low:g}, {high:g}]"
            raise InputError(f"{what} must lie between 0 and 1, not {typed}. Rescale it.")
        if low > high:
            raise InputError(f"{what} has the reversed range [{low:g}, {high:g}]. Swap its ends.")
        ranges[name] = low, high
    return ranges


def checked_gambles(given: Iterable[Any]) -> tuple[Gamble, ...]:
    if not names.is_list(given):
        raise InputError("gambles must be a list of (certain, best, worst, low, high).")
    return tuple(_gamble(row, f"Gamble {number}") for number, row in enumerate(given, 1))


def _gamble(given: Any, what: str) -> Gamble:
    if not names.is_list(given) or len(given) != 5:
        raise InputError(f"{what} must be (certain, best, worst, low, high), not {given!r:.60}.")
    certain, best, worst, *ends = given
    named = names.distinct_names([certain, best, worst], f"consequences of {what.lower()}")
    low, high = (
        None if end is None else names.proportion(end, f"A chance in {what.lower()}")
        for end in ends
    )
    if low is None and high is None:
        raise InputError(f"{what} needs a chance: low or high, or both.")
    if low is not None and high is not None and low > high:
        raise InputError(f"{what} has low = {low:g} above high = {high:g}. Swap them.")
    return Gamble(named[0], named[1], named[2], low, high)


def bounds(ranges: Mapping[str, tuple[float, float]], gambles: Iterable[Gamble]) -> Iterator[Bound]:
    """One for each end that says something. None is strict, so δ does not tighten them."""
    for name, (low, high) in ranges.items():
        stated = f"is {low:g}" if low == high else f"is between {low:g} and {high:g}"
        sentence = f"the utility of {name} {stated}"
        if low > 0:
            yield Bound({name: 1.0}, low, sentence)
        if high < 1:
            yield Bound({name: -1.0}, -high, sentence)
    for certain, best, worst, *ends in gambles:
        for sign, side, chance in zip((1.0, -1.0), ("least", "most"), ends, strict=True):
            if chance is not None:
                weights = {certain: sign, best: -sign * chance, worst: -sign * (1 - chance)}
                gamble = gamble_in_words(chance, best, worst)
                yield Bound(weights, 0.0, f"{certain} is at {side} as good as {gamble}")


def gamble_in_words(chance: float, best: str, worst: str) -> str:
    return f"a gamble with {100 * chance:.6g}% for {best} and {100 * (1 - chance):.6g}% for {worst}"
