"""Questions until an act dominates, in guided and in random order, with simulated respondents.

Run ``python benchmarks/elicitation.py``. It exits with 1 if, over all problems, the guided median
is more than half the random one, or if an interview ever names a wrong act.
"""

from __future__ import annotations

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from idtprob import Interview, elicit
from idtprob.models import CredalSet, DecisionProblem, PreferenceSystem, SimulatedRespondent

# Questions per consequence after which an interview counts as endless. Guided ones are slower to
# simulate, and giving up on them sooner can only count against them.
PATIENCE = {"random": 6, "guided": 2}
EARLIER, EARLIER_NOISE = 3, 0.05


class Family(NamedTuple):
    consequences: int
    acts: int
    states: int
    width: float
    procedure: str
    problems: int


FAMILIES = (
    Family(8, 3, 4, 0.0, "labels", 15),
    Family(12, 5, 5, 0.02, "labels", 15),
    Family(20, 4, 6, 0.02, "labels", 9),
    Family(20, 4, 6, 0.02, "hierarchical", 5),
    Family(20, 4, 6, 0.02, "times", 5),
    Family(30, 10, 8, 0.02, "labels", 5),
)


class Case(NamedTuple):
    problem: DecisionProblem
    utility: dict[str, float]
    dominant: tuple[str, ...]


def whole_system(utility: dict[str, float]) -> PreferenceSystem:
    ranked = sorted(utility, key=utility.__getitem__, reverse=True)
    steps = sorted(itertools.combinations(ranked, 2), key=lambda s: utility[s[1]] - utility[s[0]])
    better, stronger = itertools.pairwise(ranked), itertools.pairwise(steps)
    return PreferenceSystem(list(utility), better=better, stronger=stronger)


def cases(family: Family) -> Iterator[Case]:
    """Random problems in which an act dominates under the respondent's whole preference system."""
    named = [f"c{at}" for at in range(family.consequences)]
    for seed in itertools.count():
        rng = np.random.default_rng([family.consequences, seed])
        acts = {f"X{at}": rng.choice(named, family.states).tolist() for at in range(family.acts)}
        middle = rng.dirichlet(np.full(family.states, 4.0))
        lower, upper = np.clip([middle - family.width / 2, middle + family.width / 2], 0, 1)
        beliefs = CredalSet.intervals(lower, upper)
        utility = dict(zip(named, rng.random(len(named)).tolist(), strict=True))
        known = Interview(DecisionProblem(acts, beliefs, whole_system(utility))).result()
        if known.dominant:
            problem = DecisionProblem(acts, beliefs, PreferenceSystem(named))
            yield Case(problem, utility, known.dominant)


def questions(case: Case, waits: list[float], **settings: Any) -> float:
    respondent, last = SimulatedRespondent(case.utility), time.process_time()

    def timed(question: Any) -> Any:
        nonlocal last
        waits.append(time.process_time() - last)
        answer, last = respondent(question), time.process_time()
        return answer

    most = PATIENCE[settings.get("order", "guided")] * len(case.utility)
    found = elicit(case.problem, timed, most_questions=most, **settings)
    if not set(found.dominant) <= set(case.dominant):
        raise RuntimeError(f"Wrong: {found.dominant} in place of {case.dominant}.")
    return len(found.replies) if found.dominant else np.inf


def like_minded(case: Case, seed: int) -> list[PreferenceSystem]:
    """The whole orders of respondents whose utilities differ a little from this one's."""
    rng = np.random.default_rng(seed)
    return [
        whole_system({name: u + rng.normal(0, EARLIER_NOISE) for name, u in case.utility.items()})
        for _ in range(EARLIER)
    ]


def three_ways(case: Case, procedure: str, seed: int) -> tuple[tuple[float, ...], list[float]]:
    """Questions at random, guided, and guided by earlier respondents; and the guided waits."""
    settings, waits = {"procedure": procedure, "seed": seed}, []
    counts = (
        questions(case, [], order="random", **settings),
        questions(case, waits, **settings),
        questions(case, waits, earlier=like_minded(case, seed), **settings),
    )
    return counts, waits


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, help="per row, in place of the row's own number")
    problems = parser.parse_args().problems
    print(
        "| Consequences, acts, states | Procedure | Problems | Random | Guided | Ratio "
        f"| With earlier | Wait: median, longest |\n|{'---|' * 8}"
    )
    counts, every_wait = [], []

    def row(title: str, found: list[tuple[float, ...]], waits: list[float]) -> float:
        at_random, guided, informed = np.median(found, axis=0)
        print(
            f"| {title} | {len(found)} | {at_random:g} | {guided:g} | {guided / at_random:.2f} "
            f"| {informed:g} | {np.median(waits):.2f} s, {max(waits):.2f} s |",
            flush=True,
        )
        return guided / at_random if np.isfinite(at_random) else np.inf

    for family in FAMILIES:
        chosen = itertools.islice(cases(family), problems or family.problems)
        runs = Parallel(n_jobs=2)(
            delayed(three_ways)(case, family.procedure, seed) for seed, case in enumerate(chosen)
        )
        found, waits = [each for each, _ in runs], [wait for _, each in runs for wait in each]
        row("{}, {}, {} | {}".format(*family[:3], family.procedure), found, waits)
        counts += found
        every_wait += waits
    return int(not row("All | ", counts, every_wait) <= 0.5)


if __name__ == "__main__":
    sys.exit(main())
