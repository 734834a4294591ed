"""A simulated respondent."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Mapping
from itertools import permutations

import numpy as np

from idtprob.core import names
from idtprob.core.arguments import checked_seed
from idtprob.core.errors import InputError
from idtprob.models.choice.elicitation.questions import Answer, Question
from idtprob.models.choice.preferences import Pair, flattened

_QUICKEST, _SLOWEST = 1.0, 21.0
_DIGITS = 9


class SimulatedRespondent:
    """Answers truthfully from a utility, and so meets Assumptions 1 to 4 of Jansen (2022).

    It spreads the labels evenly over the distinct strengths in question, and ties different
    strengths only when it has used every label. Its consideration time falls in a straight line
    from 21 seconds for no preference to 1 second for its strongest. In a gamble it takes the higher
    expected utility.

    Args:
        utility: A number for each consequence.
        incomparable: Pairs that it cannot rank. Leave out those that transitivity ranks.
        unsure: Pairs that it ranks without knowing how strongly.
        noise: The standard deviation of a normal error in each difference that it judges, as a
            share of its range of utility. It can then reverse a close pair, or contradict itself.
        seed: With the question, it fixes that error.
    """

    def __init__(
        self,
        utility: Mapping[str, float],
        *,
        incomparable: Iterable[Pair] = (),
        unsure: Iterable[Pair] = (),
        noise: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not (given := names.by_name(utility)):
            raise InputError('The utility must map names to numbers, as in {"a": 1, "b": 0}.')
        self.utility = {k: names.finite(v, f"The utility of {k!r}") for k, v in given.items()}
        self._incomparable, self._unsure = (self._pairs(given) for given in (incomparable, unsure))
        self._noise, self._seed = names.proportion(noise, "noise"), checked_seed(seed, math.inf)
        self._span = span = max(self.utility.values()) - min(self.utility.values()) or 1.0
        self._gaps = {
            (a, b): round((self.utility[a] - self.utility[b]) / span, _DIGITS)
            for a, b in permutations(self.utility, 2)
        }
        silent = self._incomparable | self._unsure
        self._strengths = sorted(
            {gap for pair, gap in self._gaps.items() if gap > 0 and frozenset(pair) not in silent}
        )

    @property
    def complete(self) -> bool:
        """Whether it knows its whole utility: no pair is incomparable, or of unsure strength."""
        return not (self._incomparable or self._unsure)

    def __call__(self, question: Question) -> Answer:
        (pair,) = self._pairs([(question.first, question.second)])
        if question.kind == "equal":
            alike = len({self._gaps[step] for step in question.among}) == 1
            return Answer("same" if alike else "different")
        if pair in self._incomparable:
            return Answer("incomparable")
        true = self._gaps[question.first, question.second]
        if question.kind == "gamble":
            self._pairs([(question.first, question.otherwise)])
            certain, best, worst = (self.utility[name] for name in question.consequences)
            lead = certain - question.chance * best - (1 - question.chance) * worst
            true = round(lead / self._span, _DIGITS)
        gap = true + self._error(question)
        if gap == 0:
            return Answer("same")
        choice = "first" if gap > 0 else "second"
        if pair in self._unsure or question.kind == "gamble":
            return Answer(choice)
        if not question.labels:
            return Answer(choice, seconds=_SLOWEST - (_SLOWEST - _QUICKEST) * min(abs(gap), 1))
        labels = _spread(self._strengths, question.labels)
        for earlier in question.within:
            labels = _spread([size for size in labels if labels[size] == earlier], question.labels)
        # With noise, it gives the label of the true strength that is nearest to what it feels.
        felt = (
            min(labels, key=lambda size: abs(size - abs(gap)), default=0) if self._noise else true
        )
        return Answer(choice, labels.get(abs(felt)))

    def __repr__(self) -> str:
        return f"<SimulatedRespondent: {len(self.utility):,} consequences>"

    def _error(self, question: Question) -> float:
        if not self._noise:
            return 0.0
        asked = ascii((question.consequences, question.within, question.chance))
        rng = np.random.default_rng([self._seed, zlib.crc32(asked.encode())])
        return float(rng.normal(0, self._noise))

    def _pairs(self, given: Iterable[Pair]) -> set[frozenset[str]]:
        pairs = flattened(given, "same")
        for name in (name for pair in pairs for name in pair if name not in self.utility):
            raise InputError(f"The simulated respondent has no utility for {name!r}. Give it one.")
        return set(map(frozenset, pairs))


def _spread(strengths: list[float], labels: int) -> dict[float, int]:
    return {size: 1 + at * labels // len(strengths) for at, size in enumerate(strengths)}
