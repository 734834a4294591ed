"""Acts, with what is known about the states and about the worth of the consequences."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from idtprob.core import names
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.preferences import (
    Preferences,
    PreferenceSystem,
    UtilityPolytope,
    polytope_of,
)

MOST_ACTS = 300  # every ordered pair is compared
MOST_CELLS = 20_000_000  # 160 MB of payoffs


class DecisionProblem:
    """A choice among acts under a set of probabilities and a set of utilities.

    Args:
        acts: For each act's name, what it yields in each state; or a DataFrame with a row per act,
            which its index or a further first column names.
            That is a number, which is a utility, throughout; or else a consequence's name or a
            lottery ``{consequence: chance}``.
        beliefs: What is known about the states.
        preferences: What is known about named consequences. By default, nothing.
        title, description: What the problem is called, and a few sentences about it.
        descriptions: For any act, state or consequence, what its name stands for.

    Attributes:
        payoffs: Indexed by act, state and consequence, so that ``payoffs @ u`` is each act's
            utility in each state. Numeric acts pay multiples of one consequence of utility 1.
        utilities: The polytope over which u ranges.
        numeric: Whether the acts were given as utilities.
    """

    def __init__(
        self,
        acts: Any,
        beliefs: CredalSet,
        preferences: Preferences | None = None,
        *,
        title: str = "",
        description: str = "",
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(beliefs, CredalSet):
            raise InputError("beliefs must be a CredalSet, such as CredalSet.precise([0.5, 0.5]).")
        if not isinstance(preferences, Preferences | None):
            raise InputError("preferences must be a PreferenceSystem or a UtilityPolytope.")
        self.beliefs, self.acts = beliefs, _yields(acts, beliefs.states)
        self.names = tuple(self.acts)
        self.numeric = self._is_numeric()
        if self.numeric and preferences is not None:
            raise InputError(
                "The acts are numbers, which are utilities, so preferences have nothing to rank. "
                "Remove the preferences and utilities, or put the consequences in quotation marks "
                "as names."
            )
        if preferences is None and not self.numeric:
            preferences = PreferenceSystem(consequences_of(self.acts))
        self.preferences = preferences
        self.utilities = polytope_of(preferences or UtilityPolytope.fixed({"utility": 1.0}))
        self.payoffs = self._numbers() if self.numeric else self._chances()
        self.title, self.description = _text(title, "The title"), _text(description, "description")
        self.descriptions = self._described({} if descriptions is None else descriptions)

    def with_preferences(self, system: PreferenceSystem) -> DecisionProblem:
        """The same problem with other preferences about the same list of consequences."""
        problem = copy.copy(self)
        problem.preferences, problem.utilities = system, system.polytope
        return problem

    def _described(self, given: Any) -> dict[str, str]:
        if not isinstance(given, Mapping):
            raise InputError("descriptions must map names of acts, states or consequences to text.")
        known = (*self.names, *self.beliefs.states)
        known += () if self.numeric else self.utilities.consequences
        for name in (name for name in map(str, given) if name not in known):
            raise names.unknown(name, known, "name", "descriptions")
        return {str(k): _text(text, f"The description of {k!r}") for k, text in given.items()}

    def __repr__(self) -> str:
        acts, states, consequences = self.payoffs.shape
        yields = "known utilities" if self.numeric else f"{consequences:,} consequences"
        return f"<DecisionProblem: {acts:,} acts, {states:,} states, {yields}>"

    def _is_numeric(self) -> bool:
        example = {
            isinstance(cell, str | Mapping): f"act {name!r} yields {cell!r:.40}"
            for name, row in reversed(self.acts.items())
            for cell in reversed(row)
        }
        if len(example) == 2:
            raise InputError(
                f"The acts mix names and utilities: {example[True]}, but {example[False]}. "
                "Use names in quotation marks throughout, or numbers throughout."
            )
        return False in example

    def _numbers(self) -> Floats:
        rows = [
            names.numbers_per_name(row, self.beliefs.states, f"Act {name!r}", "state")
            for name, row in self.acts.items()
        ]
        return np.array(rows)[:, :, None]

    def _chances(self) -> Floats:
        position = {name: at for at, name in enumerate(self.utilities.consequences)}
        shape = len(self.acts), len(self.beliefs.states), len(position)
        if np.prod(shape) > MOST_CELLS:
            raise InputError(
                f"Acts × states × consequences is {np.prod(shape):,}, past the limit of "
                f"{MOST_CELLS:,}. Merge states or consequences, or give the acts as numbers."
            )
        payoffs = np.zeros(shape)
        for table, (act, row) in zip(payoffs, self.acts.items(), strict=True):
            for chances, state, cell in zip(table, self.beliefs.states, row, strict=True):
                for name, chance in ({cell: 1.0} if isinstance(cell, str) else cell).items():
                    if str(name) not in position:
                        raise names.unknown(str(name), position, "consequence", f"act {act!r}")
                    chances[position[str(name)]] = names.finite(chance, f"A chance in act {act!r}")
                if chances.min() < 0 or abs(chances.sum() - 1) > 1e-9:
                    raise InputError(
                        f"The chances of act {act!r} in state {state!r} must be at least 0 and "
                        "sum to 1."
                    )
        return payoffs


def consequences_of(acts: Mapping[str, Any]) -> list[str]:
    """The names that these acts yield, in order of appearance."""
    cells = (cell for row in acts.values() for cell in row if isinstance(cell, str | Mapping))
    found = (name for cell in cells for name in ([cell] if isinstance(cell, str) else cell))
    return list(dict.fromkeys(map(str, found)))


def _text(given: Any, what: str) -> str:
    if not isinstance(given, str):
        raise InputError(f"{what} must be text in quotation marks, not {given!r:.60}.")
    return given.strip()


def _yields(acts: Any, states: tuple[str, ...]) -> dict[str, list[Any]]:
    if not isinstance(acts, Mapping):
        from idtprob.core.frames import with_row_labels  # loads pandas

        acts = with_row_labels(acts, len(states))
    if hasattr(acts, "iterrows"):
        rows = list(acts.iterrows())
        if not set(map(str, acts.columns)) & set(states):
            rows = [(name, list(row)) for name, row in rows]
    elif isinstance(acts, Mapping):
        rows = list(acts.items())
    else:
        raise InputError("acts must map each act's name to what it yields in each state.")
    if len(rows) > MOST_ACTS:
        raise InputError(f"There are {len(rows):,} acts, past the limit of {MOST_ACTS}. Drop some.")
    titles = names.distinct_names([name for name, _ in rows], "acts")
    return {
        name: names.per_name(row, states, f"Act {name!r}", "state")
        for name, (_, row) in zip(titles, rows, strict=True)
    }
