"""Which utility or probability an open choice turns on, in names and in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from idtprob.choice.deciding.regret import Regret
from idtprob.choice.deciding.witness import Witness, witness, witness_table
from idtprob.choice.deciding.wording import rounded
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.reports.document import Details, Section, Table
from idtprob.solvers.choice.dominance.extremes import PersistentExtremes
from idtprob.solvers.choice.dominance.switches import Sensitivity

_MOST_SHOWN = 5
_HOW = (
    "The analysis starts from one central utility and probability among those that the problem "
    "allows. Each quantity then moves in turn, as far as the problem allows, while the others stay "
    "where they are unless they are tied to it. From other central values, the switch points "
    "would differ."
)


@dataclass(frozen=True)
class SwitchPoint:
    """The best act changes from ``before`` to ``after`` as one quantity passes ``value``.

    Attributes:
        kind, name: The "utility" of a consequence, or the "probability" of a state.
        side: Whether ``after`` is better "above" or "below" that value.
        central: Where the quantity starts. The others stay at their own central values.
        alone: If False, no quantity suffices alone. All then move together, towards where
            ``before`` has its greatest regret, and this is the one that contributes most.
    """

    kind: str
    name: str
    side: str
    value: float
    central: float
    before: str
    after: str
    alone: bool

    def __str__(self) -> str:
        passes = f"{'rises above' if self.side == 'above' else 'falls below'} {rounded(self.value)}"
        quantity = f"the {self.kind} of {self.name}"
        if not self.alone:
            return (
                f"At central values {self.before} is best, and no one quantity changes that alone. "
                f"As they move together, {self.after} overtakes it, chiefly as {quantity} {passes}."
            )
        return (
            f"The choice turns on {quantity}. At central values {self.before} is best, but "
            f"{self.after} overtakes {self.before} if that {self.kind} {passes}."
        )


@dataclass(frozen=True)
class Turning:
    """The switch points, nearest first, and the central values from which they were found."""

    points: tuple[SwitchPoint, ...] = ()
    central: Witness | None = None

    def fields(self) -> dict[str, Any]:
        central = None if self.central is None else asdict(self.central)
        return {"switch_points": list(map(asdict, self.points)), "central": central}

    def sections(self) -> Iterator[Section | Details]:
        if not self.points or self.central is None:
            return
        rows = [
            [
                f"{at.kind} of {at.name}",
                rounded(at.central),
                f"{at.side} {rounded(at.value)}",
                at.after,
            ]
            for at in self.points
        ]
        header = "Quantity", "Central value", "Switch point", "Best act there"
        table = Table(header, rows, _MOST_SHOWN) if self.points[0].alone else None
        yield Section("What the choice turns on", table, [str(self.points[0])], [_HOW])
        central = witness_table({"Central value": self.central}, tuple(self.central.expected))
        yield lambda: [Section("The central values", central)]


def turning_of(problem: DecisionProblem, regret: Regret, delta: float = 0.0) -> Turning:
    """For a problem in which no act dominates."""
    found = Sensitivity(PersistentExtremes(problem, delta))
    quantities = {
        "utility": (problem.utilities.consequences, found.utility),
        "probability": (problem.beliefs.states, found.probability),
    }
    points = tuple(
        SwitchPoint(
            kind=switch.kind,
            name=quantities[switch.kind][0][switch.at],
            side="above" if switch.rises else "below",
            value=switch.value,
            central=float(quantities[switch.kind][1][switch.at]),
            before=problem.names[found.best],
            after=problem.names[switch.to],
            alone=switch.alone,
        )
        for switch in found.switches(list(regret.points.values()))
    )
    return Turning(points, witness(problem, found.probability, found.utility))
