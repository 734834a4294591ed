"""Tells a mistyped consequence from one that only the acts, or only the preferences, name.

Both are legitimate: a reference such as "best" is yielded by no act, and a consequence may not have
been ranked yet. A typo only loses information, so a doubtful name earns a warning and no refusal.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from idtprob.core import names
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice
from idtprob.models.choice.decision_problem import DecisionProblem, consequences_of
from idtprob.models.choice.preferences import PreferenceSystem

_MOST_EXAMINED = 50  # names, since each is matched against all the others
_ALIKE = 0.75  # the similarity left by one wrong letter in four
_REMEDY = " If it is meant, list every consequence at the top of the file: consequences = [...]."


def refuse_typos(problem: DecisionProblem, system: PreferenceSystem) -> None:
    """Raise for a name that is almost surely a typo for another."""
    yielded, stated = consequences_of(problem.acts), _mentions(system)
    ranked = _mentions(system, "better", "same")
    unranked = [name for step in system.unranked_steps() for name in step]
    for name in _only_in(stated, yielded):
        close = names.nearest(name, [known for known in (*yielded, *ranked) if known != name])
        if name not in ranked and not any(name in gamble[:3] for gamble in system.gambles):
            where = "[utilities]" if name in system.utilities else "the preferences"
            raise _refusal(name, close, where)
        # Its place in a comparison of strengths is held by a name that was never ranked.
        orphan = names.nearest(name, [known for known in unranked if known not in ranked])
        if stated[name] == 1 and orphan is not None:
            raise _refusal(name, orphan, "the preferences")
        if close in yielded and _is_typo(name, close, stated[name], system.consequences):
            raise _refusal(name, close, "the preferences")
    for name in _only_in(yielded, stated):
        close = names.nearest(name, stated)
        uses = [act for act, row in problem.acts.items() for cell in row if cell == name]
        if close is not None and uses and _is_typo(name, close, len(uses), system.consequences):
            raise _refusal(name, close, f"act {uses[0]!r}")


def possible_typos(problem: DecisionProblem, system: PreferenceSystem) -> Iterator[Notice]:
    """Warnings about names that appear on one side only."""
    yielded, stated = consequences_of(problem.acts), _mentions(system)
    unused = _only_in(stated, yielded)
    if stated and (unstated := [name for name in yielded if name not in stated]):
        listed = names.in_words(unstated)
        text = f"No preference mentions {listed}, so any utility is allowed there."
        for name in unstated[:3]:
            if (other := names.nearest(name, unused)) is not None:
                text += f" Is {name!r} a slip for {other!r}?"
        yield Notice("unranked-consequence", text)
    lone = {name: names.nearest(name, yielded) for name in unused if stated[name] == 1}
    for name, other in [pair for pair in lone.items() if pair[1] is not None][:3]:
        text = f"No act yields {name!r}, and one statement names it. Is it a slip for {other!r}?"
        yield Notice("possible-typo", text)


def _mentions(system: PreferenceSystem, *kinds: str) -> Counter[str]:
    rows = (system.indices[kind] for kind in kinds or system.indices)
    found = Counter(system.consequences[at] for block in rows for at in block.flat)
    if not kinds:
        found.update([*system.utilities, *(name for row in system.gambles for name in row[:3])])
    return found


def _only_in(these: list[str] | Counter[str], others: list[str] | Counter[str]) -> list[str]:
    known = set(others)
    return [name for name in these if name not in known][:_MOST_EXAMINED]


def _is_typo(name: str, other: str, uses: int, every: tuple[str, ...]) -> bool:
    a, b = (re.sub(r"[\s_]", "", text.casefold()) for text in (name, other))
    if a == b:
        return len(a) > 1
    if uses > 1 or abs(len(a) - len(b)) > 1 or SequenceMatcher(None, a, b).ratio() < _ALIKE:
        return False
    if re.sub(r"[-+\d.]", "", a) != re.sub(r"[-+\d.]", "", b):
        # One changed letter makes a sibling ("plan A", "plan B") as often as a typo.
        return len(a) != len(b) or sorted(a) == sorted(b)
    # Numbered names resemble each other anyway. Only one far outside their run stands out.
    numbers = {known: float(re.sub(r"\D", "", known) or 0) for known in every}
    return numbers.pop(name) > 3 * len(every) and max(numbers.values()) <= len(every)


def _refusal(name: str, close: str | None, where: str) -> InputError:
    hint = (
        "No act yields it, and nothing ranks it." if close is None else f"Did you mean {close!r}?"
    )
    return InputError(f"Unknown consequence {name!r} in {where}. {hint}{_REMEDY}")
