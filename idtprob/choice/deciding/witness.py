"""Examples of a utility and a probability, in names and as a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from idtprob.choice.deciding.wording import rounded
from idtprob.core.arrays import Floats
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.reports.document import Table

_BRIEF_ROWS = 24  # about a screen
_MOST_ROWS = 200  # of each kind


@dataclass(frozen=True)
class Witness:
    """One probability and one utility that the problem allows, and each act's expectation there.

    ``utility`` is None where the acts are numbers.
    """

    probability: dict[str, float]
    utility: dict[str, float] | None
    expected: dict[str, float]


def witness(problem: DecisionProblem, probability: Floats, utility: Floats) -> Witness:
    named = dict(zip(problem.utilities.consequences, utility.tolist(), strict=True))
    return Witness(
        dict(zip(problem.beliefs.states, probability.tolist(), strict=True)),
        None if problem.numeric else named,
        dict(zip(problem.names, (problem.payoffs @ utility @ probability).tolist(), strict=True)),
    )


def witness_table(examples: Mapping[str, Witness], acts: tuple[str, ...]) -> Table:
    """A column of rounded numbers for each example, under its heading."""
    columns, rows = list(examples.values()), []
    for lead, parts in (
        ("Expected utility of", [{act: at.expected[act] for act in acts} for at in columns]),
        ("Probability of", [at.probability for at in columns]),
        ("Utility of", [at.utility or {} for at in columns]),
    ):
        listed = list(parts[0])
        rows += [
            [f"{lead} {n}", *(rounded(part[n]) for part in parts)] for n in listed[:_MOST_ROWS]
        ]
        if left := listed[_MOST_ROWS:]:
            rows.append([f"{lead} {len(left):,} more", *["…"] * len(columns)])
    return Table(("Quantity", *examples), rows, _BRIEF_ROWS)
