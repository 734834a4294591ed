"""Each act's greatest regret, in names and in words."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from itertools import compress

from idtprob.choice.deciding.wording import rounded
from idtprob.core import names
from idtprob.core.arrays import Booleans
from idtprob.core.notices import Notice
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.solvers.catalogue import registry
from idtprob.solvers.choice.dominance.extremes import GainPoint
from idtprob.solvers.choice.dominance.regret import RegretProblem


@dataclass(frozen=True)
class Regret:
    """Each act's greatest regret, or None past a size limit, and the acts with the least."""

    greatest: dict[str, float | None]
    least: tuple[str, ...]
    warnings: tuple[Notice, ...]
    points: dict[str, GainPoint | None] = field(compare=False)

    @property
    def advice(self) -> str:
        """A sentence to follow one that says that no act dominates, with its leading space."""
        if not self.least:
            return ""
        verb, each = ("has", "it") if len(self.least) == 1 else ("have", "each")
        return (
            f" Of all acts, {names.in_words(self.least)} {verb} the least regret: {each} falls "
            f"short of the best by at most {self.shown(self.least[0])} in expected utility."
        )

    def shown(self, act: str) -> str:
        """An upper bound, so it is rounded up."""
        if (value := self.greatest[act]) is None:
            return "undetermined"
        return rounded(float(Context(3, ROUND_CEILING).create_decimal(f"{round(value, 9):.7g}")))


def regret_of(
    problem: DecisionProblem, delta: float = 0.0, dominates: Booleans | None = None
) -> Regret:
    solved = registry.solve(RegretProblem(problem, delta, dominates), "regret")
    points = dict(zip(problem.names, solved.solution.points, strict=True))
    least = tuple(compress(problem.names, solved.solution.least))
    warnings = [
        Notice("solver-failed", f"The solver {name} failed: {why}.")
        for name, why in solved.failures.items()
    ]
    if unknown := [act for act, point in points.items() if point is None]:
        sentence = (
            f"The greatest regret of {names.in_words(unknown)} is undetermined"
            f"{'' if least else ', and so is the minimax-regret choice'}: finding it exactly needs "
            "too many vertices of the credal set, or too many programs. Drop acts, merge states, "
            "or use a contamination in place of intervals."
        )
        warnings.append(Notice("regret-undetermined", sentence))
    greatest = {act: None if point is None else point.value for act, point in points.items()}
    return Regret(greatest, least, tuple(warnings), points)
