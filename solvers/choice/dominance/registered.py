"""The solvers of the method "dominance", which compare all acts and find where each is best."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.progress import track
from idtprob.core.registry import SolverList
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.preferences import PreferenceSystem
from idtprob.solvers.choice.dominance.admissibility import Admissibility, Verdict
from idtprob.solvers.choice.dominance.credal_sets import TooManyVertices
from idtprob.solvers.choice.dominance.extremes import (
    Extremes,
    GainPoint,
    KnownUtility,
    PersistentExtremes,
)

_MOST_STARTS = 3
SOLVERS = SolverList("dominance")


@dataclass(frozen=True)
class DominanceProblem:
    """What the solvers of the method "dominance" receive."""

    decision: DecisionProblem
    delta: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Dominance:
    """What they return. Acts are positions, and entry [a, b] of a matrix says a over b.

    Attributes:
        dominates: Weak dominance, which holds on the diagonal.
        beats: Dominance with, at every vertex, some utility under which the gain is positive.
        counterexamples: For each pair without dominance, where the gain is negative.
        expectations: A row for each act: its lower and upper expected utility.
        admissible: For each act, where it is best; or "never" or "undetermined".
    """

    dominates: Booleans
    beats: Booleans
    counterexamples: dict[tuple[int, int], GainPoint]
    expectations: Floats
    admissible: list[Verdict]
    max_delta: float | None


def _analyse(kind: type[Extremes], problem: DominanceProblem) -> Dominance:
    extremes = kind(problem.decision, problem.delta)
    payoffs = extremes.problem.payoffs
    # These come first: they are the likeliest to need too many vertices, and a refusal is quick.
    expectations = [
        (_lower_expectation(extremes, payoff), 0.0 - _lower_expectation(extremes, -payoff))
        for payoff in track(payoffs, "Bounding expected utilities", len(payoffs))
    ]
    dominates, counterexamples = _relation(extremes)
    beats = dominates & ~dominates.T
    favourable = {(b, a): point.probability for (a, b), point in counterexamples.items()}
    for a, b in np.argwhere(beats):
        if (tie := extremes.tie(payoffs[a] - payoffs[b])) is not None:
            beats[a, b], favourable[b, a] = False, tie
    search = Admissibility(extremes, problem.seed)
    admissible = [
        _admissible(act, extremes, search, dominates, beats, favourable)
        for act in track(range(len(payoffs)), "Finding where each act is best", len(payoffs))
    ]
    return Dominance(
        dominates, beats, counterexamples, np.array(expectations), admissible, extremes.max_delta
    )


def _relation(extremes: Extremes) -> tuple[Booleans, dict[tuple[int, int], GainPoint]]:
    """Which act weakly dominates which, and a counterexample for each pair that does not."""
    payoffs = extremes.problem.payoffs
    dominates, counterexamples = np.eye(len(payoffs), dtype=bool), {}
    # Neighbours in one ranking come first, so that transitivity settles pairs further apart.
    rank = np.argsort(np.argsort(payoffs @ extremes.centre @ extremes.expectations.typical))
    pairs = sorted(np.argwhere(~dominates).tolist(), key=lambda pair: np.ptp(rank[pair]))
    for a, b in track(pairs, "Comparing acts", len(pairs)):
        gain = payoffs[a] - payoffs[b]
        point = None if (dominates[a] & dominates[:, b]).any() else extremes.below(gain)
        if point is None:
            dominates[a, b] = True
        else:
            counterexamples[a, b] = _strict(extremes, gain, point)
    return dominates, counterexamples


def _lower_expectation(extremes: Extremes, payoffs: Floats) -> float:
    """Exactly 0 where only rounding says otherwise."""
    value, probability, _ = extremes.least(payoffs)
    return value if abs(value) > 1e-13 * probability @ np.abs(payoffs) @ extremes.reach else 0.0


def _strict(extremes: Extremes, gain: Floats, point: GainPoint) -> GainPoint:
    """The counterexample moved inward, so that it satisfies strict statements strictly."""
    if extremes.delta or extremes.max_delta is None:
        return point
    weights = point.probability @ gain
    rise = float(weights @ extremes.centre) - point.value
    share = min(0.1, -point.value / rise / 2) if rise > 0 else 0.1
    utility = point.utility + share * (extremes.centre - point.utility)
    return GainPoint(float(weights @ utility), point.probability, utility)


def _admissible(
    act: int,
    extremes: Extremes,
    search: Admissibility,
    dominates: Booleans,
    beats: Booleans,
    favourable: dict[tuple[int, int], Floats],
) -> Verdict:
    """At the probability ``favourable[a, b]``, a is at least as good as b for some utility."""
    payoffs, typical = extremes.problem.payoffs, extremes.expectations.typical
    # Whatever is as good as every undominated act is as good as them all.
    undominated = ~(dominates & ~dominates.T).any(axis=0)
    if dominates[act, undominated].all():
        return GainPoint(0.0, typical, extremes.centre)
    # At δ = 0 a preference system's utilities form an open set, where what is beaten always loses.
    # Ranges and gambles include their ends, at which it may tie.
    is_open = isinstance(extremes.problem.preferences, PreferenceSystem) and not extremes.delta
    is_open = is_open and bool(extremes.utilities.strict.all())
    if beats[:, act].any() and (is_open or extremes.utilities.is_fixed):
        return "never"
    starts = []
    for rival in np.flatnonzero(beats[:, act] & undominated):
        try:
            tie = extremes.below(payoffs[rival] - payoffs[act], or_zero=True)
        except TooManyVertices:
            continue
        if tie is None:
            return "never"
        starts.append(tie.probability)
    rivals = np.flatnonzero(undominated & ~dominates[act]).tolist()
    starts += [favourable[act, rival] for rival in rivals if (act, rival) in favourable]
    starts = [np.mean(starts or [typical], axis=0), *starts][:_MOST_STARTS]
    return search.verdict(payoffs[act] - payoffs[rivals], starts)


def one_utility(problem: DominanceProblem) -> str | None:
    """The utility is known."""
    return None if problem.decision.utilities.is_fixed else "the utilities are not known exactly"


@SOLVERS.add("lower-expectations", one_utility)
def _with_known_utility(problem: DominanceProblem) -> Dominance:
    """A lower expectation for each pair of acts, in closed form for intervals. No vertices."""
    return _analyse(KnownUtility, problem)


@SOLVERS.add("dominance-highs")
def _by_highs(problem: DominanceProblem) -> Dominance:
    """One persistent HiGHS model, with bounds that spare most vertices of the credal set."""
    return _analyse(PersistentExtremes, problem)


@SOLVERS.add("dominance-cvxpy", slow=True)
def _by_cvxpy(problem: DominanceProblem) -> Dominance:
    """The definition: a CVXPY program for each pair of acts and vertex of the credal set."""
    return _analyse(Extremes, problem)
