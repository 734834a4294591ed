"""How interviews with gambles end, and what their advice truly loses, with simulated respondents.

Run ``python benchmarks/elicitation_regret.py``, or give it a problem file and ``--utilities`` in
the order of that file's consequences. The advice is the dominant act, or else the one of least
regret. Its true regret is what it loses under the respondent's own utility, at the allowed
probability that is worst for it; the excess is that less the true regret of the best advice. It
exits with 1 if a consistent respondent's true regret passes the reported one, or if over 10% of the
tolerant interviews in a row meet a contradiction.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any, NamedTuple

import numpy as np

from idtprob import elicit, read_problem
from idtprob.examples import KNEE
from idtprob.models import CredalSet, DecisionProblem, PreferenceSystem, SimulatedRespondent
from idtprob.solvers import extreme_points

NOISE = 0.05
KNEE_UTILITIES = (0.88, 0.57, 0.0, 0.43, 1.0, 0.72)
WAYS: dict[str, tuple[float, dict[str, Any]]] = {
    "consistent, no gambles": (0.0, {"gambles": False}),
    "consistent": (0.0, {}),
    "noisy": (NOISE, {}),
    "noisy, tolerant": (NOISE, {"tolerant": True}),
}

Case = tuple[DecisionProblem, np.ndarray]


class Outcome(NamedTuple):
    questions: int
    contradicted: bool
    settled: bool
    reported: float
    true: float
    excess: float


def random_case(seed: int, consequences: int = 7, acts: int = 4, states: int = 3) -> Case:
    """Each act is a lottery over three consequences in each state. No problem is left out."""
    rng, named = np.random.default_rng(seed), [f"c{at}" for at in range(consequences)]

    def lottery() -> dict[str, float]:
        return dict(zip(rng.permutation(named)[:3], rng.dirichlet(np.ones(3)), strict=True))

    rows = {f"X{at}": [lottery() for _ in range(states)] for at in range(acts)}
    middle = rng.dirichlet(np.full(states, 4.0))
    beliefs = CredalSet.intervals(*np.clip([middle - 0.05, middle + 0.05], 0, 1))
    return DecisionProblem(rows, beliefs, PreferenceSystem(named)), rng.random(consequences)


def outcome(case: Case, noise: float, seed: int, settings: dict[str, Any]) -> Outcome:
    problem, utility = case[0], (case[1] - case[1].min()) / np.ptp(case[1])
    named = dict(zip(problem.utilities.consequences, utility, strict=True))
    found = elicit(
        problem, SimulatedRespondent(named, noise=noise, seed=seed), seed=seed, **settings
    )
    values = problem.payoffs @ utility @ extreme_points(problem.beliefs).T
    regrets = (values.max(axis=0) - values).max(axis=1)
    advice = found.minimax_regret[0]
    true = regrets[problem.names.index(advice)]
    ended = found.contradiction is not None, bool(found.dominant)
    return Outcome(len(found.replies), *ended, found.regret[advice], true, true - regrets.min())


def row(title: str, cases: list[Case], way: str) -> bool:
    """Prints it, and says whether it meets its target."""
    noise, settings = WAYS[way]
    runs = [outcome(case, noise, seed, settings) for seed, case in enumerate(cases)]
    questions, contradicted, settled, reported, true, excess = map(
        np.array, zip(*runs, strict=True)
    )
    passed = true > reported + 1e-8
    print(
        f"| {title} | {way} | {np.median(questions):g}, {questions.max()} | {contradicted.sum()} "
        f"| {settled.sum()} | {(excess < 1e-9).sum()} | {reported.mean():.3f} "
        f"| {true.mean():.4f}, {true.max():.3f} | {excess.mean():.4f} | {passed.sum()} |",
        flush=True,
    )
    if "tolerant" in settings:
        return bool(contradicted.mean() <= 0.1)
    return bool(noise) or not passed.any()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", nargs="?", help="in place of the example and random problems")
    parser.add_argument("--utilities", type=float, nargs="+", default=KNEE_UTILITIES)
    parser.add_argument("--runs", type=int, default=50, help="interviews in each row")
    given = parser.parse_args()
    problem = read_problem(given.problem or KNEE)
    if len(given.utilities) != len(named := problem.utilities.consequences):
        parser.error(f"--utilities needs a number for each of: {'; '.join(named)}")
    families = {
        "given" if given.problem else "knee": [(problem, np.array(given.utilities))] * given.runs
    }
    if not given.problem:
        families["random"] = list(map(random_case, range(given.runs)))
    print(
        "| Problem | Respondent | Questions: median, most | Contradicted | Settled | Best advice "
        "| Reported regret: mean | True regret: mean, most | Excess: mean | True above reported |"
        f"\n|{'---|' * 10}"
    )
    met = [row(title, cases, way) for title, cases in families.items() for way in WAYS]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
