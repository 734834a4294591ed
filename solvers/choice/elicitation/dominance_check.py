"""Whether an act dominates under the preferences known so far, or ever could."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from idtprob.core.arrays import Floats
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.preferences import UtilityPolytope
from idtprob.solvers.choice.dominance.consistency import gap_constraints, largest_gap
from idtprob.solvers.choice.dominance.credal_sets import TooManyVertices
from idtprob.solvers.choice.dominance.extremes import PersistentExtremes

_MOST_CUTS = 60  # a program each, between two questions; past it the interview just goes on
_NEAR = 1e-7  # well above the solver's error, so that rounding rules out no act


def representation(utilities: UtilityPolytope, cuts: Floats | None = None) -> Floats | None:
    """A utility that meets strict statements strictly and has ``cuts @ u >= 0``, if any does."""
    rows, low, high = gap_constraints(utilities)
    if cuts is not None:
        rows = sparse.vstack([rows, sparse.csr_array(np.pad(cuts, ((0, 0), (0, 1))))])
        low, high = np.pad(low, (0, len(cuts))), np.append(high, np.full(len(cuts), np.inf))
    point = largest_gap(rows, low, high, utilities.lower, utilities.upper)
    return None if point is None else point[:-1]


class DominanceCheck:
    """Compares only the acts that could dominate, so it costs far less than ``decide``.

    Attributes:
        undetermined: Whether a comparison was left open because it needed too many vertices.
    """

    def __init__(self, problem: DecisionProblem) -> None:
        self.problem, self.extremes = problem, PersistentExtremes(problem)
        self.undetermined = False
        self._worst = self.extremes.expectations.least_favourable
        self._typical = self.extremes.expectations.typical
        self._known: dict[tuple[int, int], Floats | None] = {}

    @cached_property
    def dominant(self) -> tuple[int, ...]:
        """The acts that weakly dominate every act."""
        # Such an act is best at any one point, so only those best at the centre are tried.
        values = self._values(centre := self.extremes.centre)
        best = np.flatnonzero(values >= values.max() - _NEAR).tolist()
        return tuple(act for act in best if self.unproved_gain(act, centre) is None)

    def best_act(self, utility: Floats) -> int:
        """The act that dominates under this one utility, if any does."""
        return int(self._values(utility).argmax())

    def unproved_gain(self, act: int, utility: Floats) -> Floats | None:
        """Weights w for which dominance needs w @ u >= 0, and the answers do not yet ensure it.

        They come from the rival that is nearest under ``utility``, of those not yet dominated.
        """
        for rival in np.argsort(-self._values(utility), kind="stable").tolist():
            if rival != act and (weights := self._unproved(act, rival)) is not None:
                return weights
        return None

    def unproved_gains(self, act: int) -> Floats:
        """The same for every rival that is not yet dominated, a row each."""
        found = (self._unproved(act, rival) for rival in range(len(self.problem.names)))
        rows = [weights for weights in found if weights is not None]
        return np.array(rows).reshape(-1, len(self.extremes.centre))

    def unsettleable(self) -> bool:
        """True only if no utility left would make an act dominant, so that no answer can."""
        cuts_left = _MOST_CUTS
        for act in np.argsort(-self._values(self.extremes.centre), kind="stable").tolist():
            utility, cuts = self.extremes.centre, np.zeros((0, len(self.extremes.centre)))
            while utility is not None:
                gains = self.problem.payoffs[act] - self.problem.payoffs
                weights = np.array([self._worst(gain @ utility) @ gain for gain in gains])
                broken = weights[weights @ utility < -_NEAR]
                if not len(broken) or not cuts_left:
                    return False
                cuts, cuts_left = np.vstack([cuts, broken]), cuts_left - 1
                utility = representation(self.problem.utilities, cuts)  # type: ignore[assignment]
        return True

    def _values(self, utility: Floats) -> Floats:
        return self.problem.payoffs @ utility @ self._typical

    def _unproved(self, act: int, rival: int) -> Floats | None:
        if (act, rival) not in self._known:
            gain = self.problem.payoffs[act] - self.problem.payoffs[rival]
            try:
                point = self.extremes.below(gain)
                self._known[act, rival] = None if point is None else point.probability @ gain
            except TooManyVertices:
                self.undetermined = True
                self._known[act, rival] = self._worst(gain @ self.extremes.centre) @ gain
        return self._known[act, rival]
