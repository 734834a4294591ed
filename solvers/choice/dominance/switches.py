"""Threshold analysis: the values at which the best act changes (Pauker and Kassirer 1975).

From one central utility and probability, each quantity in turn moves as far as the problem allows.
Expected utility is linear along such a move, so each switch point is exact.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from idtprob.core.arrays import Floats
from idtprob.solvers.choice.dominance.credal_sets import one_sided_bounds, reachable
from idtprob.solvers.choice.dominance.extremes import Extremes, GainPoint, noise_in

_MOST_MOVED = 50  # utilities, and as many probabilities: those on which the acts differ most
_NEAR = 1e-7  # well above the solver's error


class Switch(NamedTuple):
    """Where the act ``to`` takes the lead as one "utility" or "probability", ``at``, moves.

    Attributes:
        share: How much of the move that the problem allows it takes.
        alone: False if the other quantities have to move too.
    """

    kind: str
    at: int
    rises: bool
    value: float
    to: int
    share: float
    alone: bool = True


class Sensitivity:
    """The central ``utility`` and ``probability``, and the act that is ``best`` there."""

    def __init__(self, extremes: Extremes) -> None:
        self._extremes, self._payoffs = extremes, extremes.problem.payoffs
        self.utility = self._central_utility()
        self.probability = self._central_probability()
        self._values = self._payoffs @ self.utility @ self.probability
        self.best, self._noise = int(self._values.argmax()), noise_in(extremes.problem)

    def switches(self, regrets: Sequence[GainPoint | None]) -> list[Switch]:
        """Nearest first. If no quantity suffices alone, one on the way to the greatest regret."""
        found = sorted([*self._by_utility(), *self._by_probability()], key=lambda s: s.share)
        worst = regrets[self.best]
        return found if found or worst is None or not worst.value else [self._towards(worst)]

    def _central_utility(self) -> Floats:
        """The middle of each range if the statements allow that, and else a mean of extremes."""
        extremes, utilities = self._extremes, self._extremes.utilities
        if utilities.is_fixed:
            return extremes.centre
        moved = self._consequences()
        unit = 1.0 * (moved[:, None] == np.arange(len(extremes.centre)))
        ends = np.array([[extremes.cheapest(sign * row) for row in unit] for sign in (1, -1)])
        mean = np.vstack([*ends, extremes.centre]).mean(axis=0)
        middle = mean.copy()
        middle[moved] = (ends * unit).sum(axis=2).mean(axis=0)
        return middle if utilities.contains(middle, max(extremes.delta, _NEAR)) else mean

    def _central_probability(self) -> Floats:
        beliefs = self._extremes.problem.beliefs
        lower, upper = reachable(beliefs.lower, beliefs.upper)
        middle = lower + (upper - lower) * (1 - lower.sum()) / ((upper - lower).sum() or 1.0)
        if beliefs.contains(middle):
            return middle
        unit = 1.0 * (self._states()[:, None] == np.arange(len(lower)))
        over = self._extremes.expectations
        return np.mean([over.least_favourable(row) for row in (*unit, *-unit)], axis=0)

    def _consequences(self) -> np.ndarray:
        return _foremost(np.ptp(self._extremes.expectations.typical @ self._payoffs, axis=0))

    def _states(self) -> np.ndarray:
        return _foremost(np.ptp(self._payoffs @ self.utility, axis=0))

    def _by_utility(self) -> Iterator[Switch]:
        utilities, u = self._extremes.utilities, self.utility
        free = np.flatnonzero(utilities.lower < utilities.upper)
        ties = utilities.equalities[:, free].toarray()
        tied = linalg.orth(ties.T) if ties.size else np.zeros((len(free), 0))
        floor = utilities.at_least + self._extremes.delta * utilities.strict
        room = np.concatenate(
            [utilities.inequalities @ u - floor, u - utilities.lower, utilities.upper - u]
        )
        weights = self.probability @ self._payoffs
        for at in np.intersect1d(self._consequences(), free).tolist():
            # Utilities that are tied to this one move with it.
            move = np.zeros(len(u))
            move[free] = (free == at) - tied @ (tied.T @ (free == at))
            if move[at] > _NEAR:
                move /= move[at]
                rates = np.concatenate([utilities.inequalities @ move, move, -move])
                yield from self._along("utility", at, u[at], weights @ move, room, rates)

    def _by_probability(self) -> Iterator[Switch]:
        beliefs, p = self._extremes.problem.beliefs, self.probability
        lower, upper = reachable(beliefs.lower, beliefs.upper)
        free, bounds = np.flatnonzero(upper - lower > _NEAR), one_sided_bounds(beliefs)
        room = np.concatenate([bounds @ p, p - lower, upper - p])
        values = self._payoffs @ self.utility
        # With two free states, the second's switch point is the first's over again.
        for at in np.intersect1d(self._states(), free if len(free) > 2 else free[1:]).tolist():
            # The other states make way in proportion to the widths of their intervals.
            move = (lower - upper) / np.delete(upper - lower, at).sum()
            move[at] = 1.0
            rates = np.concatenate([bounds @ move, move, -move])
            yield from self._along("probability", at, p[at], values @ move, room, rates)

    def _along(
        self, kind: str, at: int, start: float, slopes: Floats, room: Floats, rates: Floats
    ) -> Iterator[Switch]:
        """A unit step changes the acts' values by ``slopes``, and each row's room by ``rates``."""
        behind = self._values[self.best] - self._values
        for sign in (1, -1):
            closing = sign * rates < -1e-12
            reach = (np.maximum(room[closing], 0) / np.abs(rates[closing])).min()
            gains = sign * (slopes - slopes[self.best])
            rivals = np.flatnonzero(gains * reach - behind > self._noise + self._noise[self.best])
            if len(rivals):
                steps = behind[rivals] / gains[rivals]
                first = np.lexsort([-gains[rivals], steps.round(12)])[0]
                value, share = float(start + sign * steps[first]), float(steps[first] / reach)
                yield Switch(kind, at, sign > 0, value, int(rivals[first]), share)

    def _towards(self, end: GainPoint) -> Switch:
        du, dp = end.utility - self.utility, end.probability - self.probability

        def leads(share: float) -> Floats:
            values = self._payoffs @ (self.utility + share * du) @ (self.probability + share * dp)
            return values - values[self.best]

        # An act that is level with the best all the way would hide the switch.
        rivals = np.flatnonzero(leads(1.0) >= end.value / 1e6)
        share = 0.0
        if leads(0.0)[rivals].max() < 0:
            share = optimize.brentq(lambda share: leads(share)[rivals].max(), 0.0, 1.0)
        to = int(rivals[leads(share)[rivals].argmax()])
        gain = self._payoffs[to] - self._payoffs[self.best]
        _, kind, start, move, effects = max(
            ((effects * move).max(), kind, start, move, effects * move)
            for kind, start, move, effects in (
                ("utility", self.utility, du, end.probability @ gain),
                (
                    "probability",
                    self.probability,
                    dp,
                    (gain - self.probability @ gain) @ end.utility,
                ),
            )
        )
        at = int(effects.argmax())
        value = float(start[at] + share * move[at])
        return Switch(kind, at, bool(move[at] > 0), value, to, share, alone=False)


def _foremost(spreads: Floats) -> np.ndarray:
    return np.sort(np.argsort(-spreads, kind="stable")[:_MOST_MOVED])
