"""The words and the diagram that all results about dominance share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import idtprob
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.reports.document import Chart

MOST_BOXES = 100  # of a Hasse diagram, past which the names can no longer be read


class Order(NamedTuple):
    """Items, and the pairs (a, b) in which a is above b, as ``plots.hasse`` takes them."""

    names: tuple[str, ...]
    dominates: tuple[tuple[str, str], ...]


def hasse_chart(order: Order, caption: str) -> Chart:
    return Chart(lambda ax: idtprob.plots.hasse(order, ax=ax), caption)


def dominance_chart(order: Order, things: str) -> Chart:
    caption = (
        f"Arrows run from {things} to those that they dominate; arrows that follow from others are "
        f"left out. Nothing is above the blue {things}. Equally good {things} share a box."
    )
    return hasse_chart(order, caption)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def span(values: Sequence[float], shown: Callable[[float], str] = "{:.3g}".format) -> str:
    """From the least to the greatest, or one figure if they look the same."""
    return " to ".join(dict.fromkeys([shown(min(values)), shown(max(values))]))


def amount(value: float) -> str:
    """Sums of money are written out in full."""
    return format(value, ",.0f" if 1e5 <= abs(value) < 1e15 else ",.6g")


def rounded(value: float) -> str:
    """To three digits, or to whole units if that is finer. Rounding error shows as 0."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{round(value, 12) + 0.0:.3g}"


def problem_size(problem: DecisionProblem) -> str:
    acts, states, consequences = problem.payoffs.shape
    yields = "known utilities" if problem.numeric else counted(consequences, "consequence")
    return f"{counted(acts, 'act')}, {counted(states, 'state')}, {yields}"
