"""A ranking's pairs in words: which orders hold, what carries them, and where there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from idtprob.choice.ranking.pairs import Pair
from idtprob.core.arrays import Floats
from idtprob.core.names import in_words
from idtprob.core.notices import Notice
from idtprob.core.results_table import ResultsTable

_MOST_SAID = 8  # sentences of one kind
_MOST_NAMED = 7


def carrying_cases(gains: Floats) -> list[int]:
    """The fewest cases, from the largest gain down, whose gains make up for every loss."""
    order = np.argsort(-gains, kind="stable")[: (gains > 0).sum()]
    short = np.cumsum(gains[order]) < -gains[gains < 0].sum()
    return order[: short.sum() + 1].tolist()


def orders(pairs: Sequence[tuple[str, str]], form: str, brief: bool) -> list[str]:
    """A sentence for each item that is above others, the highest first."""
    below: dict[str, list[str]] = {}
    for a, b in pairs:
        below.setdefault(a, []).append(b)
    highest_first = sorted(below, key=lambda name: -len(below[name]))
    if not brief:
        return [form.format(name, in_words(below[name])) for name in highest_first]
    said = [form.format(name, in_words(below[name], _MOST_NAMED)) for name in highest_first]
    return cut_short(said, "items that are above others")


def upsets(pairs: Sequence[Pair], cases: int) -> list[str]:
    """On the orders that a count of wins would reverse."""
    found = [pair for pair in pairs if pair.carried_by and (pair.losses or 0) > (pair.wins or 0)]
    said = [
        f"{pair.a} dominates {pair.b} but is worse on {pair.losses:,} of {cases:,} cases. Its "
        f"gains on {in_words(pair.carried_by or (), 4)} outweigh those losses."
        for pair in sorted(found, key=lambda pair: -(pair.losses or 0))
    ]
    why = "Dominance compares mean utilities, so a few large gains can outweigh many small losses."
    return [why, *cut_short(said, "such pairs")] if said else []


def flattered_by_failure(table: ResultsTable, order: Sequence[tuple[int, int]]) -> Iterator[Notice]:
    failures = table._failures
    if found := [
        f"{table.items[a]} over {table.items[b]}" for a, b in order if failures[a] > failures[b]
    ]:
        yield Notice(
            "failures-flatter",
            f"Some orders favour the item that failed more often: {in_words(found, 4)}. A missing "
            "result only ties with the worst one on its case. To make failures lose, fill them in "
            "with a worse value, on every criterion.",
        )


def trade_offs(pairs: Sequence[Pair]) -> list[str]:
    """On the pairs in which neither item dominates, in the order given."""
    return cut_short(list(_trade_offs(pairs)), "incomparable pairs")


def _trade_offs(pairs: Sequence[Pair]) -> Iterator[str]:
    left = {(pair.a, pair.b): pair for pair in pairs}
    for pair in pairs:
        reverse = left.get((pair.b, pair.a))
        del left[pair.a, pair.b]
        if reverse is None or pair.dominates or reverse.dominates:
            continue
        leads = [f"{own.a} leads on {in_words(own.leads)}" for own in (pair, reverse) if own.leads]
        if len(leads) == 2:
            why = ", and ".join(leads)
        elif leads:
            other = pair.b if pair.leads else pair.a
            why = f"{leads[0]}, but some utility prefers {other}"
        else:
            why = "neither leads on average"
        yield f"{pair.a} and {pair.b} are incomparable: {why}."


def cut_short(sentences: list[str], what: str) -> list[str]:
    if len(sentences) <= _MOST_SAID + 1:
        return sentences
    more = f"There are {len(sentences) - _MOST_SAID:,} more {what}; --json has them all."
    return [*sentences[:_MOST_SAID], more]
