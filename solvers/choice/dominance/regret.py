"""The solvers of the method "regret": the most that choosing each act could lose (Savage 1951).

An act's regret is the best act's expected utility less its own, at one utility and probability.
Its greatest is the greatest gain of any one rival over it, so the programs of dominance give it.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.progress import track
from idtprob.core.registry import SolverList
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.solvers.catalogue import posed_as
from idtprob.solvers.choice.dominance.credal_sets import TooManyVertices
from idtprob.solvers.choice.dominance.extremes import (
    Extremes,
    GainPoint,
    KnownUtility,
    PersistentExtremes,
    noise_in,
)
from idtprob.solvers.choice.dominance.registered import one_utility

# In small linear programs. It keeps what regrets add to a comparison of acts to some ten seconds.
MOST_WORK, _WORK_PER_PAIR = 100_000, 10


@dataclass(frozen=True)
class RegretProblem:
    """What the solvers receive. ``dominates``, if it is known, spares most pairs of acts."""

    decision: DecisionProblem
    delta: float = 0.0
    dominates: Booleans | None = None


@dataclass(frozen=True)
class Regrets:
    """What they return, by the acts' positions.

    Attributes:
        greatest: Each act's greatest regret, or NaN where a size limit prevents it.
        points: Where each is reached, or None.
        least: Which acts have the least. None does if an unknown regret could be less.
    """

    greatest: Floats
    points: list[GainPoint | None]
    least: Booleans


def _regrets(kind: type[Extremes], problem: RegretProblem) -> Regrets:
    extremes = kind(problem.decision, problem.delta)
    payoffs = problem.decision.payoffs
    known = np.eye(len(payoffs), dtype=bool) if problem.dominates is None else problem.dominates
    # A rival that another dominates never gains more than that one.
    undominated = ~(known & ~known.T).any(axis=0)
    rivals = [np.flatnonzero(undominated & ~row) for row in known]
    guesses = [
        np.array([-extremes.guess(payoffs[act] - payoffs[rival]) for rival in own])
        for act, own in enumerate(rivals)
    ]
    floors = np.array([own.max(initial=0.0) for own in guesses])
    allowed = extremes.work + MOST_WORK + _WORK_PER_PAIR * sum(map(len, rivals))
    points: list[GainPoint | None] = [None] * len(payoffs)
    # The likeliest choices come first, so that a limit is met only among the others.
    order = np.argsort(floors, kind="stable").tolist()
    for act in track(order, "Finding each act's greatest regret", len(order)):
        # The sooner a large loss is found, the more rivals a bound rules out.
        gains = payoffs[act] - payoffs[rivals[act][np.argsort(-guesses[act], kind="stable")]]
        with suppress(TooManyVertices):
            points[act] = _greatest(extremes, gains, allowed)
    greatest = np.array([np.nan if point is None else point.value for point in points])
    noise = noise_in(problem.decision)
    least = np.nanmin(greatest + noise, initial=np.inf)
    in_doubt = (np.isnan(greatest) & (floors - noise <= least)).any() and greatest[order[0]] != 0
    return Regrets(greatest, points, (greatest - noise <= least) & (not in_doubt))


def _greatest(extremes: Extremes, gains: Floats, allowed: int) -> GainPoint | None:
    """The greatest loss in an act's ``gains`` over its rivals; None past the work ``allowed``."""
    worst = GainPoint(0.0, extremes.expectations.typical, extremes.centre)
    for gain in gains:
        if extremes.work > allowed:
            return None
        point = extremes.least(gain, under=-worst.value)
        if -point.value > worst.value and extremes.sign(gain, *point[:2]) < 0:
            worst = point._replace(value=-point.value)
    return worst


SOLVERS = SolverList("regret", posed_as(RegretProblem, "acts, beliefs and preferences"))


@SOLVERS.add("regret-expectations", one_utility)
def _with_known_utility(problem: RegretProblem) -> Regrets:
    """An upper expectation for each pair of acts, in closed form for intervals. No vertices."""
    return _regrets(KnownUtility, problem)


@SOLVERS.add("regret-highs")
def _by_highs(problem: RegretProblem) -> Regrets:
    """One persistent HiGHS model, with bounds that spare most vertices of the credal set."""
    return _regrets(PersistentExtremes, problem)


@SOLVERS.add("regret-cvxpy", slow=True)
def _by_cvxpy(problem: RegretProblem) -> Regrets:
    """The definition: a CVXPY program for each pair of acts and vertex of the credal set."""
    return _regrets(Extremes, problem)
