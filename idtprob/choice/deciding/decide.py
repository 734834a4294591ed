"""``idtprob.decide``."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from idtprob.choice.deciding import typos
from idtprob.choice.deciding.regret import regret_of
from idtprob.choice.deciding.result import Choice
from idtprob.core import names
from idtprob.core.arguments import checked_seed
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice
from idtprob.models.choice.credal_set import CredalSet
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.preferences import PreferenceSystem, UtilityPolytope
from idtprob.solvers.catalogue import registry
from idtprob.solvers.choice.dominance.extremes import GainPoint, noise_in
from idtprob.solvers.choice.dominance.registered import Dominance, DominanceProblem


def decide(
    acts: Any,
    beliefs: CredalSet | None = None,
    preferences: PreferenceSystem | UtilityPolytope | None = None,
    *,
    delta: float = 0.0,
    optimism: float = 0.5,
    seed: int = 0,
    solver: str | None = None,
) -> Choice:
    """Compare acts under every utility and probability that partial information leaves open.

    One act (A, M, δ)-dominates another if its expected utility is at least as high under all of
    them (Jansen, Schollmeyer and Augustin 2018). It assumes that the agent maximises expected
    utility, and that the choice of act does not change the probabilities of the states.
    The result also has each act's greatest regret, for when none dominates.

    Args:
        acts: What each act yields in each state, as for ``DecisionProblem``; or a whole problem.
        beliefs: The probabilities of the states.
        preferences: The utilities of the consequences. Acts that are numbers need none.
        delta: The least difference in utility by which each strict statement holds.
        optimism: The weight that the Hurwicz criterion puts on an act's upper expectation.
        seed: For the search for E-admissible acts. It can change only which stay undetermined.
        solver: A solver of the method "dominance", in place of the automatic choice.

    Raises:
        InputError: The beliefs or preferences contradict themselves, δ is too large, or the answer
            needs more vertices of the credal set than the limit.
    """
    if not isinstance(acts, DecisionProblem):
        problem = DecisionProblem(acts, beliefs, preferences)  # type: ignore[arg-type]
    elif beliefs is None and preferences is None:
        problem = acts
    else:
        raise InputError("A DecisionProblem has its own beliefs and preferences. Pass it alone.")
    optimism = names.proportion(optimism, "optimism")
    delta, seed = names.finite(delta, "delta"), checked_seed(seed, math.inf)

    solved = registry.solve(DominanceProblem(problem, delta, seed), "dominance", solver)
    found: Dominance = solved.solution
    kept = _criteria(problem, found, optimism)
    choice = {name: tuple(compress(problem.names, mask)) for name, mask in kept.items()}
    regret = regret_of(problem, delta, found.dominates)
    choice["minimax_regret"] = regret.least
    warnings = [*_warnings(problem, found, delta, choice["undetermined"]), *regret.warnings]
    for name, why in solved.failures.items():
        warnings.append(Notice("solver-failed", f"The solver {name} failed: {why}."))
    pairs = np.argwhere(found.dominates)
    return Choice(
        problem=problem,
        dominates=tuple((problem.names[a], problem.names[b]) for a, b in pairs if a != b),
        expectations={
            name: (float(min(ends)), float(max(ends)))
            for name, ends in zip(problem.names, found.expectations, strict=True)
        },
        choice=choice,
        delta=delta,
        max_delta=found.max_delta,
        optimism=optimism,
        solver=solved.solver.name,
        seed=seed,
        warnings=tuple(warnings),
        _solution=found,
        _regret=regret,
    )


def _criteria(problem: DecisionProblem, found: Dominance, optimism: float) -> dict[str, Booleans]:
    low, high = found.expectations.T
    noise = noise_in(problem)

    def reaches(own: Floats, others: Floats) -> Booleans:
        return own + noise >= (others - noise).max()

    mixed = (1 - optimism) * low + optimism * high
    return {
        "dominant": np.asarray(found.dominates.all(axis=1)),
        "maximal": np.asarray(~found.beats.any(axis=0)),
        "e_admissible": np.array([isinstance(case, GainPoint) for case in found.admissible]),
        "undetermined": np.array([case == "undetermined" for case in found.admissible]),
        "interval_dominance": reaches(high, low),
        "maximin": reaches(low, low),
        "maximax": reaches(high, high),
        "hurwicz": reaches(mixed, mixed),
    }


def _warnings(
    problem: DecisionProblem, found: Dominance, delta: float, undetermined: tuple[str, ...]
) -> Iterator[Notice]:
    beliefs = problem.beliefs
    unlimited = beliefs.only_intervals and (beliefs.upper - beliefs.lower == 1).all()
    if unlimited and len(beliefs.states) > 1:
        sentence = "The beliefs put no limit on the probabilities, so every probability is allowed."
        yield Notice("vacuous-beliefs", sentence)
    if isinstance(problem.preferences, PreferenceSystem):
        yield from _about_statements(problem, problem.preferences)
    if delta and found.max_delta is None:
        sentence = "There is no strict preference statement, so delta has no effect."
        yield Notice("delta-without-effect", sentence)
    if undetermined:
        yield Notice(
            "e-admissibility-undetermined",
            f"It is undetermined whether {names.in_words(undetermined)} can be best for one "
            "utility and probability (E-admissible): the search reached its limit with neither an "
            "example nor a proof that there is none.",
        )


def _about_statements(problem: DecisionProblem, system: PreferenceSystem) -> Iterator[Notice]:
    if system.utilities:
        yield from about_scale(system)
    elif system.ends is None:
        yield Notice(
            "no-best-and-worst",
            "The preferences have no best and worst consequence, so utilities range over [0, 1] "
            "and the choices based on expectation intervals (interval dominance, maximin, maximax "
            "and Hurwicz) may be vacuous.",
        )
    if steps := system.unranked_steps():
        yield Notice(
            "unranked-step",
            f"The strength of {names.in_words([f'{a} over {b}' for a, b in steps], 4)} is "
            "compared, but no statement says that the first is better than the second. Only the "
            "comparison of differences is used. Add the pair to better, or check its order.",
        )
    yield from typos.possible_typos(problem, system)


def about_scale(system: PreferenceSystem) -> Iterator[Notice]:
    """Whoever ranks every consequence may expect its ends at 0 and 1, as they are with no range."""
    ends = zip(system.ends or (), (0, 1), strict=False)
    named = ((system.consequences[at], end) for at, end in ends)
    if lines := [f'"{name}" = {end}' for name, end in named if name not in system.utilities]:
        yield Notice(
            "unanchored-scale",
            "The stated utilities set the scale, so the worst and the best consequence are not "
            f"taken to be at 0 and 1. If they are, add {' and '.join(lines)} to the utilities.",
        )
