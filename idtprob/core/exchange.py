"""Stated exchange rates between metric criteria, and the weighings that they leave open."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from idtprob.core import names
from idtprob.core.arrays import Floats
from idtprob.core.criteria import MOST_CRITERIA, Criterion
from idtprob.core.errors import InputError
from idtprob.core.names import folded

MOST_WEIGHINGS = 4 * MOST_CRITERIA  # each acts as a criterion of the preference system

_SIDE = r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?)[\s*]+(\S.*?)\s*"
_FORM = re.compile(f"{_SIDE}(>=|<=|≥|≤|=){_SIDE}", re.IGNORECASE | re.ASCII)
_Vector = tuple[Fraction, ...]


def extreme_weighings(rates: Iterable[str], criteria: Sequence[Criterion]) -> Floats:
    """A row of weights on the criteria's scores for each extreme weighing that the rates allow.

    "0.01 accuracy >= 60 time" says that gaining 0.01 at the price of 60 is no loss. That adds a
    direction to the cone of improvements, and a difference lies in the cone just when each extreme
    ray of the dual cone gives it a sum of at least 0. So these sums can stand for the criteria.
    Without rates, they are the criteria. An ordinal criterion always keeps a row to itself.
    """
    count = len(criteria)
    rays = [tuple(Fraction(at == own) for at in range(count)) for own in range(count)]
    held, stated = list(rays), []
    for text in rates:
        stated.append(repr(text))
        for direction in _directions(text, criteria):
            rays = _cut(rays, held, direction)
            held.append(direction)
        for at in (at for at in range(count) if not any(ray[at] for ray in rays)):
            raise InputError(
                f"The exchange rates {names.in_words(stated)} contradict each other: they hold "
                f"together only if {criteria[at].name!r} is worth nothing. Change or remove one."
            )
    return np.array([[float(weight / max(ray)) for weight in ray] for ray in rays])


def refuse_percentages(rates: Iterable[str], criteria: Sequence[Criterion], scores: Floats) -> None:
    """1% is 0.01, which is not what is meant of a criterion that the table holds in points."""
    largest = dict(
        zip((folded(own.name) for own in criteria), abs(scores).max(axis=0), strict=True)
    )
    for text in rates:
        parts = _parts(text)
        for amount, percent, name in (parts[:3], parts[4:]):
            if percent and largest[folded(name)] > 1:
                raise InputError(
                    f"The exchange rate {text!r} has a percentage, but {name!r} has values above "
                    f"1. Give the amount in the table's own units, as in '{amount} {name}'."
                )


def _parts(text: str) -> tuple[str, ...]:
    """An amount, a percent sign if any, and a criterion; the relation; and those three again."""
    if (match := _FORM.fullmatch(text)) is None:
        raise InputError(
            f"The exchange rate {text!r} must compare two improvements, each an amount and a "
            "criterion, with >=, <= or = between them, as in '0.01 accuracy >= 60 duration'."
        )
    return match.groups()


def _directions(text: str, criteria: Sequence[Criterion]) -> list[_Vector]:
    """The changes in the scores that a rate declares to be no loss."""
    parts = _parts(text)
    change, known = [Fraction(0)] * len(criteria), [folded(own.name) for own in criteria]
    for sign, (amount, percent, name) in ((1, parts[:3]), (-1, parts[4:])):
        if folded(name) not in known:
            listed = [own.name for own in criteria]
            raise names.unknown(name, listed, "criterion", f"the exchange rate {text!r}")
        at = known.index(folded(name))
        if criteria[at].ordinal or change[at] or not Fraction(amount):
            raise InputError(
                f"The exchange rate {text!r} needs amounts above 0 of two different metric "
                "criteria. An ordinal one has no amounts."
            )
        change[at] = sign * Fraction(amount) / (100 if percent else 1)
    signs = {">=": [1], "≥": [1], "<=": [-1], "≤": [-1], "=": [1, -1]}[parts[3]]
    return [tuple(sign * amount for amount in change) for sign in signs]


def _cut(rays: list[_Vector], held: list[_Vector], direction: _Vector) -> list[_Vector]:
    """One step of the double description method (Motzkin and others 1953), in exact numbers."""
    value = {ray: _dot(ray, direction) for ray in rays}
    tight = {ray: {at for at, row in enumerate(held) if not _dot(ray, row)} for ray in rays}
    kept = [ray for ray in rays if value[ray] >= 0]
    for up, down in product(rays, rays):
        if value[up] > 0 > value[down]:
            shared = tight[up] & tight[down]
            if sum(shared <= own for own in tight.values()) == 2:  # they are neighbours
                pairs = zip(up, down, strict=True)
                kept.append(tuple(value[up] * b - value[down] * a for a, b in pairs))
    if len(kept) > MOST_WEIGHINGS:
        raise InputError(
            f"These exchange rates leave more than the limit of {MOST_WEIGHINGS} extreme ways to "
            "weigh the criteria. State fewer."
        )
    return kept


def _dot(first: _Vector, second: _Vector) -> Fraction:
    return sum((a * b for a, b in zip(first, second, strict=True) if a and b), Fraction(0))
