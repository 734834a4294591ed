"""A procedure, its questions and their answers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from idtprob.core import names
from idtprob.core.arguments import one_of, whole
from idtprob.core.errors import InputError
from idtprob.models.choice.preferences import Pair
from idtprob.models.choice.utility_bounds import gamble_in_words

PROCEDURES = ("labels", "hierarchical", "times")
MOST_LABELS = 2000  # more than the 1,225 steps between the 50 consequences that are allowed

# What a tolerant interview allows for: about twice an error of 0.05 in the size of a preference.
_SLACK = 0.1  # in the chance of a gamble
_CLEAR_SHARE = 0.3  # of the scale, by which two labels must differ

_CHOICES = ("first", "second", "same", "incomparable")
_VERDICTS = ("same", "different")


@dataclass(frozen=True)
class Procedure:
    """How strengths are learned: from ``labels`` labels, or from times ``tolerance`` apart.

    A ``tolerant`` procedure allows for slips in labels and in gambles.
    """

    name: str = "labels"
    labels: int = 5
    tolerance: float = 1.0
    tolerant: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", one_of("procedure", self.name, PROCEDURES))
        least = 2 if self.name == "hierarchical" else 1
        object.__setattr__(self, "labels", whole("labels", self.labels, least, MOST_LABELS))
        object.__setattr__(self, "tolerance", _duration(self.tolerance, "The tolerance"))
        if not isinstance(self.tolerant, bool):
            raise InputError(f"tolerant must be true or false, not {self.tolerant!r:.60}.")
        if 1 < self.scale <= self.clear:
            raise InputError(
                "With two labels, a tolerant interview could count no strength as higher. Use "
                "three or more, or 1 to ask only for the order."
            )

    @property
    def clear(self) -> int:
        """By how much a label must be higher to count as a stronger preference."""
        return max(2, math.ceil(_CLEAR_SHARE * self.labels)) if self.tolerant else 1

    @property
    def slack(self) -> float:
        """By how much the chance in a gamble may be misjudged."""
        return _SLACK if self.tolerant else 0.0

    @property
    def scale(self) -> int:
        """The highest label, or 0 where answers are timed."""
        return 0 if self.name == "times" else self.labels


@dataclass(frozen=True)
class Question:
    """What a respondent is asked. ``str(question)`` puts it in words.

    Attributes:
        kind: "compare" asks which of ``first`` and ``second`` is better, and how strongly.
            "strength" asks only how strongly, since ``first`` is known to be better. "equal" asks
            whether the preferences in ``among`` are all equally strong. "gamble" asks which is
            better: ``first`` for certain, or a ``chance`` of ``second`` and else ``otherwise``.
        labels: Strengths run from 1, the weakest, to this. It is 0 where answers are timed.
        within: In later rounds of the hierarchical procedure, the labels that this preference got
            before. The new label places it among the others that got them.
        among: Those preferences so far, as (better, worse), including this one.
        implied: Whether transitivity already says which is better.
    """

    first: str
    second: str
    kind: str = "compare"
    labels: int = field(default=5, compare=False)
    within: tuple[int, ...] = ()
    among: tuple[Pair, ...] = ()
    implied: bool = field(default=False, compare=False)
    otherwise: str = ""
    chance: float = 1.0

    @property
    def consequences(self) -> tuple[str, ...]:
        """Those that it is about."""
        if self.kind == "equal":
            return tuple(dict.fromkeys(name for step in self.among for name in step))
        return (self.first, self.second, self.otherwise)[: 3 if self.kind == "gamble" else 2]

    @property
    def round(self) -> int:
        """The round of the hierarchical procedure to which this belongs, from 1."""
        return len(self.within) + (self.kind != "equal")

    def __str__(self) -> str:
        if self.kind == "compare":
            return f"Which is better: {self.first} or {self.second}?"
        if self.kind == "gamble":
            return "Which is better: {}, or {}?".format(*_sides(self))
        if self.kind == "equal":
            return f"Are these preferences all equally strong: {_listed(self.among)}?"
        others = tuple(pair for pair in self.among if pair != (self.first, self.second))
        beside = f", compared only with {_listed(others)}" if others else ""
        return f"How strongly do you prefer {self.first} to {self.second}{beside}?"


@dataclass(frozen=True)
class Answer:
    """What a respondent says.

    Attributes:
        choice: "first" or "second" for the better one, "same" if they are equally good, or
            "incomparable". To a question of the kind "equal": "same" or "different". To a
            "gamble", "first" is the certainty and "second" the gamble, and there is no strength.
        strength: The label of a preference, or None if its strength is unknown.
        seconds: How long the choice took, for the procedure "times".
    """

    choice: str
    strength: int | None = None
    seconds: float | None = None


class Reply(NamedTuple):
    """A question with its answer. ``str(reply)`` puts it in words."""

    question: Question
    answer: Answer

    @property
    def step(self) -> Pair | None:
        """The better and the worse consequence, if one is better."""
        return None if self.question.kind == "gamble" else self._ranked

    @property
    def _ranked(self) -> Pair | None:
        first, second = _sides(self.question)
        return {"first": (first, second), "second": (second, first)}.get(self.answer.choice)

    def __str__(self) -> str:
        question, answer = self
        if question.kind == "equal":
            verdict = "all" if answer.choice == "same" else "not all"
            return f"{_listed(question.among, len(question.among))} are {verdict} equally strong"
        if self._ranked is None:
            verdict = "are equally good" if answer.choice == "same" else "cannot be compared"
            return "{} and {} {}".format(*_sides(question), verdict)
        sentence = "{} is better than {}".format(*self._ranked)
        if question.kind == "gamble":
            return sentence
        if not question.labels and answer.seconds is not None:
            return f"{sentence} (in {answer.seconds:.3g} s)"
        if question.labels < 2:
            return sentence
        among = f", among those of strength {dotted(question.within)}" if question.within else ""
        return f"{sentence} (strength {answer.strength or 'unknown'}{among})"


def checked_reply(question: Question, answer: Any) -> Reply:
    """The reply in plain types. Raises ``InputError`` if the answer does not fit the question."""
    if not isinstance(answer, Answer):
        raise InputError(
            f'An answer must be an Answer, such as Answer("first", strength=2), not {answer!r:.60}.'
        )
    choices = _VERDICTS if question.kind == "equal" else _CHOICES
    if not isinstance(answer.choice, str) or answer.choice not in choices:
        raise InputError(
            f"The choice must be one of {', '.join(map(repr, choices))}, not {answer.choice!r:.60}."
        )
    strength, seconds = answer.strength, answer.seconds
    if strength is not None:
        if question.kind == "gamble":
            raise InputError('A gamble takes no strength: answer as in Answer("first").')
        if not question.labels:
            raise InputError("The procedure times takes seconds, and no strength.")
        if answer.choice not in ("first", "second"):
            raise InputError(f"The choice {answer.choice!r} takes no strength.")
        strength = whole("The strength", strength, 1, question.labels)
    seconds = None if seconds is None else _duration(seconds, "The time")
    return Reply(question, Answer(str(answer.choice), strength, seconds))


def dotted(labels: tuple[int, ...]) -> str:
    return ".".join(map(str, labels))


def _sides(question: Question) -> Pair:
    """The two things that are compared, in words."""
    if question.kind != "gamble":
        return question.first, question.second
    gamble = gamble_in_words(question.chance, question.second, question.otherwise)
    return f"{question.first} for certain", gamble


def _duration(value: Any, what: str) -> float:
    if (seconds := names.finite(value, what)) < 0:
        raise InputError(f"{what} must be at least 0 seconds, not {seconds:g}.")
    return seconds


def _listed(pairs: tuple[Pair, ...], most: int = 12) -> str:
    return names.in_words([f"{better} over {worse}" for better, worse in pairs], most)
