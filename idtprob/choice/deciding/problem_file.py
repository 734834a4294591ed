"""Reads and writes a decision problem as TOML, with names and numbers as people type them."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from idtprob.choice.deciding import typos
from idtprob.core import names
from idtprob.core.errors import InputError
from idtprob.core.files import decoded
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.decision_problem import DecisionProblem, consequences_of
from idtprob.models.choice.preferences import KINDS, PreferenceSystem, flattened

VERSION = 1
MOST_BYTES = 20_000_000  # far more than anyone types, and tomllib is slow

_ENCODING_REMEDY = (
    "Save the file as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
)
_TOP = (
    *("states", "acts", "beliefs", "preferences", "consequences", "version", "title"),
    *("utilities", "description", "descriptions"),
)
_GAMBLE = ("certain", "best", "worst", "low", "high")
_WAYS = {
    "probabilities": ("probabilities", "contamination"),
    "counts": ("counts", "strength"),
    "limits": ("lower", "upper", "bounds", "order"),
}
_BELIEFS = tuple(key for keys in _WAYS.values() for key in keys)
_HOMES = {
    **dict.fromkeys(_BELIEFS, "under [beliefs]"),
    **dict.fromkeys(KINDS, "under [preferences]"),
    **dict.fromkeys(("states", "consequences", "version"), "at the top, above the first [table]"),
    **dict.fromkeys(("title", "description"), "at the top, above the first [table]"),
    **{key: f"in a table of its own, [{key}]" for key in ("utilities", "descriptions")},
    "gambles": "under [preferences]",
    "delta": "on the command line, as --delta",
}

_DECIMAL = r"\d+(?:\.\d*)?|\.\d+"
_NUMBER = re.compile(rf"([-+]?(?:{_DECIMAL})(?:[eE][-+]?\d+)?)\s*(?:(%)|/\s*({_DECIMAL}))?")


def read_problem(path: str | Path, *, encoding: str = "utf-8") -> DecisionProblem:
    """The decision problem in a TOML file, whose format docs/reference/choice-files.md gives.

    Raises:
        InputError: The file cannot be read or does not state a problem.
    """
    return problem_from(_read_toml(path, encoding))


def _read_toml(path: str | Path, encoding: str = "utf-8") -> dict[str, Any]:
    """The tables of a file, with names tidied."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}. Check its path.") from None
    if len(data) > MOST_BYTES:
        raise InputError("The file is past the limit of 20 MB. Build the problem in Python.")
    text = decoded(data, encoding, "Line", _ENCODING_REMEDY)
    try:
        return _everywhere(tomllib.loads(text), names.as_read)
    except RecursionError:
        raise InputError("The file nests lists or tables too deeply to be a problem.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f'This is not valid TOML: {error}. Put names and fractions in straight quotes ("a", '
            '"1/3"), write decimals as 0.5, separate entries by commas, and give each key once.'
        ) from None


def problem_from(content: dict[str, Any]) -> DecisionProblem:
    """The problem that the tables of a file state."""
    # Before the keys are checked, since a later version may have keys that this one lacks.
    version = next((content[key] for key in content if key.casefold() == "version"), VERSION)
    if str(version) not in (f"{VERSION}", f"{VERSION}.0"):
        raise InputError(
            f"The file has version = {version!r:.20}, but this idtprob reads version {VERSION}. "
            "If a later idtprob wrote it, upgrade."
        )
    top = _table(content, _TOP, "the file")
    acts = top.get("acts")
    if not isinstance(acts, dict) or not acts:
        raise InputError(
            'The file has no acts. Add a table [acts] with lines such as X = ["a", "b"].'
        )
    beliefs = _table(top.get("beliefs", {}), _BELIEFS, "[beliefs]")
    preferences = _table(top.get("preferences", {}), (*KINDS, "gambles"), "[preferences]")
    if "states" not in top:
        raise InputError(
            'The file names no states. Put states = ["s1", "s2"] above the first [table].'
        )
    states = _names(top["states"], "states")
    for key in set(acts) & {"probabilities", "consequences", *KINDS}:
        # A forgotten heading would otherwise turn this key into an act.
        if (key == "probabilities" and not beliefs) or key == "consequences" or _nests(acts[key]):
            raise InputError(f"The key {key!r} is under [acts], but belongs {_HOMES[key]}.")
    credal_set = _beliefs(beliefs, states)
    acts = {act: _act(act, row, states) for act, row in acts.items()}
    gambles = names.as_list(preferences.pop("gambles", None))
    stated: dict[str, Any] = {kind: _statements(given, kind) for kind, given in preferences.items()}
    mentioned = [name for kind in stated for row in flattened(stated[kind], kind) for name in row]
    stated["utilities"] = _utilities(top.get("utilities", {}))
    stated["gambles"] = [_gamble(gamble, at) for at, gamble in enumerate(gambles, 1)]
    mentioned += [*stated["utilities"], *(name for row in stated["gambles"] for name in row[:3])]
    words: dict[str, Any] = {key: top[key] for key in ("description", "descriptions") if key in top}
    words["title"] = str(top.get("title", ""))  # it may be a number, such as a year
    if "consequences" in top:
        system = PreferenceSystem(_names(top["consequences"], "consequences"), **stated)
        return DecisionProblem(acts, credal_set, system, **words)
    yielded = consequences_of(acts)
    if not any(stated.values()):
        if yielded and all(isinstance(number(name), float) for name in yielded):
            raise InputError(
                f'The acts hold quoted numbers, such as "{yielded[0]}", which are names. '
                "Write plain numbers if they are utilities, or rank them under [preferences]."
            )
        return DecisionProblem(acts, credal_set, **words)
    system = PreferenceSystem(list(dict.fromkeys([*yielded, *mentioned])), **stated)
    problem = DecisionProblem(acts, credal_set, system, **words)
    typos.refuse_typos(problem, system)
    return problem


def _table(given: Any, keys: Sequence[str], where: str, homes: dict = _HOMES) -> dict[str, Any]:
    """A table whose keys are among ``keys``, whatever their capitals, spaces or hyphens."""
    if not isinstance(given, dict):
        raise InputError(f"{where} must be a table with keys such as {names.in_words(keys[:3])}.")
    for key in given:
        if key not in keys and key in homes:
            raise InputError(f"The key {key!r} is in {where}, but belongs {homes[key]}.")
    found = {}
    for key, value in given.items():
        folded = re.sub(r"[-\s]+", "_", key.strip().casefold())
        if folded not in keys:
            raise names.unknown(key, keys, "key", where)
        if folded in found:
            raise InputError(f"The key {folded!r} appears twice in {where}. Remove one.")
        found[folded] = value
    return found


def _nests(given: Any) -> bool:
    return isinstance(given, list) and any(isinstance(part, list | dict) for part in given)


def _names(given: Any, what: str) -> tuple[str, ...]:
    if _nests(given):
        raise InputError(f'The {what} must be a plain list of names, such as ["a", "b"].')
    return names.distinct_names(given, what)


def _act(name: str, given: Any, states: tuple[str, ...]) -> list[Any]:
    """What it yields in each state. The chances of a lottery may be typed as fractions."""
    row = names.per_name(given, states, f"Act {name!r}", "state")
    return [_everywhere(cell, number) if isinstance(cell, dict) else cell for cell in row]


def _utilities(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError('[utilities] must be a table with lines such as "a" = [0.75, 0.9].')
    return _everywhere(given, number)


def _gamble(given: Any, at: int) -> tuple[Any, ...]:
    gamble = _table(given, _GAMBLE, f"gamble {at} of [preferences]", homes={})
    if absent := [key for key in _GAMBLE[:3] if key not in gamble]:
        raise InputError(f"Gamble {at} needs {names.in_words(absent)}, to name its consequences.")
    named = _names([gamble[key] for key in _GAMBLE[:3]], f"consequences of gamble {at}")
    return *named, *(_everywhere(gamble.get(key), number) for key in _GAMBLE[3:])


def _beliefs(given: dict[str, Any], states: tuple[str, ...]) -> CredalSet:
    ways = {way: used for way, keys in _WAYS.items() if (used := [k for k in keys if k in given])}
    if len(ways) > 1:
        first, second, *_ = (used[0] for used in ways.values())
        raise InputError(
            f"[beliefs] has both {first} and {second}. Give one of: probabilities (with "
            "contamination); counts (with strength); or any of lower, upper, bounds and order."
        )
    numbers = _everywhere(given, number)
    for way in {"probabilities", "counts"} & set(ways):
        if way not in given:
            raise InputError(f"[beliefs] has {ways[way][0]} but no {way}. Add them.")
        if way == "counts":
            return CredalSet.dirichlet(numbers[way], numbers.get("strength", 2.0), states=states)
        return CredalSet.contamination(numbers[way], numbers.get("contamination", 0), states=states)
    bounds = [_bound(bound, at) for at, bound in enumerate(names.as_list(numbers.get("bounds")), 1)]
    if "order" in given:
        order = CredalSet.ordering(_names(given["order"], "ordered states"), states=states)
        bounds += zip(order.functions, order.low, order.high, strict=True)
    return CredalSet(states, bounds, lower=numbers.get("lower"), upper=numbers.get("upper"))


def _bound(given: Any, at: int) -> tuple[Any, Any, Any]:
    bound = _table(given, ("f", "low", "high"), f"bound {at} of [[beliefs.bounds]]", homes={})
    if "f" not in bound or len(bound) == 1:
        raise InputError(f"Bound {at} needs f, a number per state, and low or high or both.")
    return bound["f"], bound.get("low"), bound.get("high")


def problem_to_toml(problem: DecisionProblem) -> str:
    """The text of a problem file. Beliefs are written as the limits that they amount to.

    Raises:
        InputError: The preferences are a bare polytope, for which the format has no place.
    """
    system = problem.preferences
    if not isinstance(system, PreferenceSystem | None):
        raise InputError(
            "A problem file holds statements of preference, and not a UtilityPolytope."
        )
    stated = {} if system is None else system.statements()
    tables = {"utilities": stated.pop("utilities", {}), "descriptions": problem.descriptions}
    if "gambles" in stated:
        fields = (zip(_GAMBLE, gamble, strict=True) for gamble in stated["gambles"])
        stated["gambles"] = [{k: v for k, v in row if v is not None} for row in fields]
    words = {"title": problem.title, "description": problem.description}
    lines = [f"version = {VERSION}"]
    lines += [f"{key} = {_toml(text)}" for key, text in words.items() if text]
    lines.append(f"states = {_toml(problem.beliefs.states)}")
    if system is not None:
        lines.append(f"consequences = {_toml(system.consequences)}")
    lines += ["", "[acts]"]
    lines += [f"{_toml(act)} = {_toml(row)}" for act, row in problem.acts.items()]
    lines += ["", "[beliefs]", *_belief_lines(problem.beliefs)]
    if system is not None:
        lines += ["", "[preferences]"]
        for kind, statements in stated.items():
            if statements:
                lines += [f"{kind} = [", *(f"    {_toml(row)}," for row in statements), "]"]
    for heading, table in tables.items():
        if table:
            lines += ["", f"[{heading}]", *(f"{_toml(k)} = {_toml(v)}" for k, v in table.items())]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    """Text, a number, or lists and mappings of them, on one line."""
    if isinstance(value, str):
        # JSON's escapes are TOML's too, but JSON leaves the delete character bare.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, Mapping):
        pairs = (f"{_toml(str(key))} = {_toml(part)}" for key, part in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return f"[{', '.join(map(_toml, value))}]" if names.is_list(value) else repr(float(value))


def _belief_lines(beliefs: CredalSet) -> list[str]:
    if beliefs.only_intervals and (beliefs.lower == beliefs.upper).all():
        return [f"probabilities = {_toml(beliefs.lower)}"]
    lines = [f"lower = {_toml(beliefs.lower)}", f"upper = {_toml(beliefs.upper)}"]
    for f, *ends in zip(beliefs.functions, beliefs.low, beliefs.high, strict=True):
        pairs = zip(("low", "high"), ends, strict=True)
        if limits := [f"{key} = {_toml(end)}" for key, end in pairs if np.isfinite(end)]:
            lines += ["", "[[beliefs.bounds]]", f"f = {_toml(f)}", *limits]
    return lines


def _everywhere(given: Any, convert: Callable[[str], Any]) -> Any:
    """With ``convert`` applied to each piece of text inside it, and its keys tidied as names."""
    if isinstance(given, list):
        return [_everywhere(part, convert) for part in given]
    if isinstance(given, dict) and given:
        keys = names.distinct_names(list(map(names.as_read, given)), "keys of a table")
        return dict(zip(keys, _everywhere(list(given.values()), convert), strict=True))
    if isinstance(given, int) and abs(given) > names.LARGEST_NUMBER:  # it may be too long to print
        raise InputError("A whole number in the file is past the limit of 1e100. Rescale it.")
    return convert(given) if isinstance(given, str) else given


def number(text: str) -> float | str:
    """The value of "0.25", "25%" or "1/4". Other text comes back, for its user to refuse."""
    found = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    divisor = found and (100.0 if found[2] else float(found[3] or 1))
    return float(found[1]) / divisor if found and divisor else text


def _statements(given: Any, kind: str) -> list[Any]:
    """Statements as pairs. A chain stands for its links, and a lone pair needs no outer list."""
    if not isinstance(given, list):
        flattened(given, kind)
        raise InputError(f"{kind} must be a list of statements.")
    steps = KINDS[kind] == 4

    def is_item(part: Any) -> bool:
        """Whether this is one name or, where strengths are compared, a pair of names."""
        if steps and not (isinstance(part, list) and len(part) == 2):
            return False
        return not any(isinstance(name, list | dict) for name in (part if steps else [part]))

    if len(given) == 2 and all(map(is_item, given)):
        if not steps and all(re.search("[<>=]", str(part)) for part in given):
            raise InputError(f'Write each statement of {kind} as a pair: [["a", "b"], ["c", "d"]].')
        given = [given]
    links = []
    for entry in given:
        is_chain = isinstance(entry, list) and len(entry) > 2 and all(map(is_item, entry))
        links.append(list(pairwise(entry)) if is_chain else [entry])
    flattened([chain[0] for chain in links], kind)  # numbers a misshapen statement as it was typed
    rows = flattened([link for chain in links for link in chain], kind)
    return [(row[:2], row[2:]) if steps else row for row in rows]
