"""The sections of a report that show the problem as it was stated."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from idtprob.choice.deciding.wording import amount, span
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.reports.document import Section, Table
from idtprob.solvers.choice.dominance.credal_sets import bound_in_words

_MOST_COLUMNS, _MOST_ROWS = 8, 200  # what a page can hold, and what anyone would read


def payoff_sections(problem: DecisionProblem) -> Iterator[Section]:
    """The payoff table, and any descriptions."""
    states = problem.beliefs.states[:_MOST_COLUMNS]
    rows = [[act, *map(_cell, row[: len(states)])] for act, row in problem.acts.items()]
    cut = len(states) < len(problem.beliefs.states)
    notes = [problem.description, f"Only the first {len(states)} states are shown." if cut else ""]
    payoffs = Table(("Act", *states), rows)
    yield Section("What each act leads to in each state", payoffs, (), list(filter(None, notes)))
    if problem.descriptions:
        meanings = Table(("Name", "Meaning"), list(problem.descriptions.items()))
        yield Section("What the names stand for", meanings)


def stated_sections(problem: DecisionProblem) -> Iterator[Section]:
    """What is known of the states and the consequences, if anything is."""
    stated = [*_on_states(problem), *_on_consequences(problem)]
    more = [f"There are {len(stated[_MOST_ROWS:]):,} more."] if stated[_MOST_ROWS:] else []
    if stated:
        yield Section("What was stated", Table(("About", "Statement"), stated[:_MOST_ROWS]), more)


def _cell(cell: Any) -> str:
    if isinstance(cell, Mapping):
        return "; ".join(f"{_percent(float(chance))} {name}" for name, chance in cell.items())
    return cell if isinstance(cell, str) else amount(float(cell))


def _percent(chance: float) -> str:
    return f"{100 * chance:.4g}%"


def _on_states(problem: DecisionProblem) -> Iterator[tuple[str, str]]:
    beliefs = problem.beliefs
    for state, low, high in zip(beliefs.states, beliefs.lower, beliefs.upper, strict=True):
        if high - low < 1:
            yield "Probability", f"the chance of {state} is {span([low, high], _percent)}"
    for at in range(len(beliefs.low)):
        yield "Probability", bound_in_words(beliefs, at)


def _on_consequences(problem: DecisionProblem) -> Iterator[tuple[str, str]]:
    utilities = problem.utilities
    count = len(utilities.at_least) + len(utilities.equal_to)
    for sentence in dict.fromkeys(map(utilities.describe, range(count))):
        yield "Utility", sentence
    if problem.preferences is utilities:
        for name, *ends in zip(
            utilities.consequences, utilities.lower, utilities.upper, strict=True
        ):
            yield "Utility", f"the utility of {name} is {span(ends)}"
