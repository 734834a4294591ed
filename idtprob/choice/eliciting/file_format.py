"""The interview file, which docs/reference/choice-files.md describes.

Every later release must read versions 1 and 2. A change of meaning or of keys takes a new version,
so nothing here is derived from the library's own classes or field names. Version 2 adds ranges of
utility, gambles and tolerant interviews, and is written only if there are any.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from idtprob.core import names
from idtprob.core.arguments import whole
from idtprob.core.errors import InputError
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation import questions
from idtprob.models.choice.elicitation.questions import Answer, Procedure, Question, Reply
from idtprob.models.choice.elicitation.transcript import Transcript
from idtprob.models.choice.preferences import PreferenceSystem, flattened

FORMAT, VERSION = "idtprob-interview", 2

_TOP = ("format", "version", "simulated", "procedure", "problem", "answers")
_PROBLEM = ("states", "consequences", "acts", "beliefs", "preferences")
_STATEMENTS = ("better", "same", "stronger", "equally_strong")
_NUMERIC = ("utilities", "gambles")
_GAMBLE = ("certain", "best", "worst", "chance", "choice")
_SAME_NUMBER = 1e-9  # so that rounding, as in reordered states, is no change of the problem


@dataclass(frozen=True)
class SavedInterview:
    """All that an interview file holds."""

    problem: DecisionProblem
    procedure: Procedure
    replies: tuple[Reply, ...] = ()
    simulated: bool = False

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(stated_in(self.problem), self.procedure, self.replies)


def stated_in(problem: Any) -> PreferenceSystem:
    """The preferences that a problem starts from, if it is one that an interview can help."""
    if not isinstance(problem, DecisionProblem):
        raise InputError("An interview needs a DecisionProblem, such as read_problem gives.")
    if problem.numeric:
        raise InputError(
            "The acts are numbers, which are utilities, so there is nothing to ask. Use decide, or "
            "give the acts named consequences."
        )
    if not isinstance(problem.preferences, PreferenceSystem):
        raise InputError("An interview adds to a PreferenceSystem, and not to a UtilityPolytope.")
    return problem.preferences


def encoded(saved: SavedInterview) -> bytes:
    """The file, with a line for each answer."""
    procedure, stated = saved.procedure, stated_in(saved.problem)
    gambled = any(question.kind == "gamble" for question, _ in saved.replies)
    head = {
        "format": FORMAT,
        "version": 2 if procedure.tolerant or gambled or stated.utilities or stated.gambles else 1,
        "simulated": saved.simulated,
        "procedure": {
            "name": procedure.name,
            "labels": procedure.labels,
            "tolerance": procedure.tolerance,
            **({"tolerant": True} if procedure.tolerant else {}),
        },
        "problem": _problem_fields(saved.problem),
    }
    lines = [f'  "{key}": {_json(value)},' for key, value in head.items()]
    answers = ",\n".join(f"    {_json(reply_fields(reply))}" for reply in saved.replies)
    text = "\n".join(["{", *lines, '  "answers": [', answers, "  ]", "}\n"])
    return text.encode(errors="backslashreplace")


def reply_fields(reply: Reply) -> dict[str, Any]:
    question, answer = reply
    if question.kind == "equal":
        among = [list(step) for step in question.among]
        return {"among": among, "within": list(question.within), "choice": answer.choice}
    asked: dict[str, Any] = {
        "pair": [question.first, question.second],
        "within": list(question.within) or None,
    }
    if question.kind == "gamble":
        asked = dict(zip(_GAMBLE, (*question.consequences, question.chance), strict=False))
    fields = {
        **asked,
        "choice": answer.choice,
        "strength": answer.strength,
        "seconds": answer.seconds,
    }
    return {key: value for key, value in fields.items() if value is not None}


def decoded(data: bytes) -> SavedInterview:
    """Raises ``InputError``, with a clause that follows the file's name, unless all is in order."""
    try:
        content = json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"is damaged, or is not an interview file: {error}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'is not an interview file, which has "format": "{FORMAT}"')
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"has version {version}, but this idtprob reads only up to version {VERSION}. Upgrade "
            "idtprob to open it"
        )
    place = "the top level"
    try:
        later = whole("The version", _no_decimal(version)) > 1
        _keys(content, _TOP)
        if not isinstance(content["simulated"], bool) or not isinstance(content["answers"], list):
            raise InputError("simulated must be true or false, and answers a list.")
        place = "the procedure"
        optional = ("tolerant",) if later else ()
        given = _keys(content["procedure"], ("name", "labels", "tolerance"), optional)
        labels, tolerant = _no_decimal(given["labels"]), given.get("tolerant", False)
        procedure = Procedure(given["name"], labels, given["tolerance"], tolerant)
        if procedure.name != given["name"]:  # an argument may have capitals, but a file may not
            raise names.unknown(given["name"], questions.PROCEDURES, "procedure")
        place = "the problem"
        problem = _problem(_keys(content["problem"], _PROBLEM), _NUMERIC if later else ())
        replies = []
        for number, fields in enumerate(content["answers"], 1):
            place = f"answer {number}"
            is_gamble = later and isinstance(fields, dict) and "certain" in fields
            replies.append((_gamble_reply if is_gamble else _reply)(fields, procedure))
    except InputError as error:
        raise InputError(f"is damaged in {place}: {str(error).removesuffix('.')}") from None
    return SavedInterview(problem, procedure, tuple(replies), content["simulated"])


def changes(old: DecisionProblem, new: DecisionProblem) -> list[str]:
    """The parts of a problem that differ. The order of names and statements does not count."""
    before, after = _parts(old), _parts(new)
    return [part for part in before if not _alike(before[part], after[part])]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _no_decimal(value: Any) -> Any:
    """An argument may give 2 as 2.0, but a file may not."""
    if isinstance(value, float):
        raise InputError(f"It must have a whole number in place of {value!r}.")
    return value


def _keys(given: Any, needed: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"It must be an object with the keys {names.in_words(needed)}.")
    if unknown := [key for key in given if key not in needed + optional]:
        raise InputError(f"It has the unknown key {unknown[0]!r}.")
    if absent := [key for key in needed if key not in given]:
        raise InputError(f"It lacks the key {absent[0]!r}.")
    return given


def _problem_fields(problem: DecisionProblem) -> dict[str, Any]:
    beliefs, system = problem.beliefs, stated_in(problem)
    ends = [[float(x) if np.isfinite(x) else None for x in e] for e in (beliefs.low, beliefs.high)]
    stated = system.statements()
    bounds = zip(beliefs.functions.tolist(), *ends, strict=True)
    return {
        "states": beliefs.states,
        "consequences": system.consequences,
        "acts": {
            act: [
                cell if isinstance(cell, str) else {str(k): float(v) for k, v in cell.items()}
                for cell in row
            ]
            for act, row in problem.acts.items()
        },
        "beliefs": {
            "lower": beliefs.lower.tolist(),
            "upper": beliefs.upper.tolist(),
            "bounds": [{"f": f, "low": low, "high": high} for f, low, high in bounds],
        },
        "preferences": {kind: stated[kind] for kind in _STATEMENTS + _NUMERIC if kind in stated},
    }


def _problem(fields: dict[str, Any], optional: tuple[str, ...]) -> DecisionProblem:
    beliefs = _keys(fields["beliefs"], ("lower", "upper", "bounds"))
    if not isinstance(beliefs["bounds"], list):
        raise InputError("Its bounds must be a list.")
    bounds = [_keys(bound, ("f", "low", "high")) for bound in beliefs["bounds"]]
    triples = [(bound["f"], bound["low"], bound["high"]) for bound in bounds]
    consequences = names.distinct_names(fields["consequences"], "consequences")
    return DecisionProblem(
        fields["acts"],
        CredalSet(fields["states"], triples, lower=beliefs["lower"], upper=beliefs["upper"]),
        PreferenceSystem(consequences, **_keys(fields["preferences"], _STATEMENTS, optional)),
    )


def _gamble_reply(given: Any, procedure: Procedure) -> Reply:
    fields = _keys(given, _GAMBLE, ("seconds",))
    certain, best, worst = names.distinct_names(
        [fields[key] for key in _GAMBLE[:3]], "consequences"
    )
    chance = names.proportion(fields["chance"], "The chance")
    question = Question(certain, best, "gamble", procedure.scale, otherwise=worst, chance=chance)
    return questions.checked_reply(question, Answer(fields["choice"], None, fields.get("seconds")))


def _reply(given: Any, procedure: Procedure) -> Reply:
    is_tie = isinstance(given, dict) and "among" in given
    fields = (
        _keys(given, ("among", "within", "choice"))
        if is_tie
        else _keys(given, ("pair", "choice"), ("within", "strength", "seconds"))
    )
    pairs = tuple((a, b) for a, b in flattened(fields.get("among", [fields.get("pair")]), "same"))
    if not pairs or not isinstance(labels := fields.get("within", []), list):
        raise InputError("among must list preferences, and within must list labels.")
    within = tuple(whole("A label", _no_decimal(label), 1, procedure.scale) for label in labels)
    kind = "equal" if is_tie else "strength" if within else "compare"
    question = Question(*pairs[0], kind, procedure.scale, within, pairs if is_tie else ())
    answer = Answer(fields["choice"], _no_decimal(fields.get("strength")), fields.get("seconds"))
    return questions.checked_reply(question, answer)


def _parts(problem: DecisionProblem) -> dict[str, Any]:
    fields = _problem_fields(problem)

    def by_state(values: Any) -> dict[str, Any]:
        return dict(zip(fields["states"], values, strict=True))

    beliefs = fields["beliefs"]
    return {
        "consequences": set(fields["consequences"]),
        "states": set(fields["states"]),
        "acts": {act: by_state(row) for act, row in fields["acts"].items()},
        "beliefs": {
            **{side: by_state(beliefs[side]) for side in ("lower", "upper")},
            **{at: {**b, "f": by_state(b["f"])} for at, b in enumerate(beliefs["bounds"])},
        },
        "stated preferences": {
            kind: set(rows.items() if kind == "utilities" else rows)
            for kind, rows in fields["preferences"].items()
        },
    }


def _alike(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_alike(a[key], b[key]) for key in a)
    if isinstance(a, float) and isinstance(b, float):
        return abs(a - b) <= _SAME_NUMBER * max(abs(a), abs(b))
    return bool(a == b)
