"""The checked arguments of a ranking, and how its work is spread over workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed

from idtprob.core import names
from idtprob.core.errors import InputError
from idtprob.core.progress import track
from idtprob.core.registry import Registry
from idtprob.solvers.ranking.problem import MarginProblem, Margins
from idtprob.studies.arguments import between, checked_jobs, whole

T = TypeVar("T")

MOST_PERMUTATIONS = 200_000
_CHOICES = {
    "scope": ("pair", "all"),
    "scheme": ("paired", "pooled"),
    "adjust": ("holm", "bonferroni", "none"),
}


@dataclass(frozen=True)
class Settings:
    """The arguments of ``rank``. The registry travels with them, so workers see users' solvers."""

    delta: float | None
    delta_fraction: float | None
    scope: str
    permutations: int
    scheme: str
    alpha: float
    adjust: str
    seed: int
    jobs: int
    solver: str | None
    registry: Registry

    @classmethod
    def checked(cls, **given: Any) -> Settings:
        for name, choices in _CHOICES.items():
            given[name] = str(given[name]).strip().lower()
            if given[name] not in choices:
                raise names.unknown(given[name], choices, name)
        if given["delta"] is not None and given["delta_fraction"] is not None:
            raise InputError("Give either δ or its fraction of the largest δ, not both.")
        for name, words in (("delta", "δ"), ("delta_fraction", "The fraction of the largest δ")):
            if given[name] is not None:
                given[name] = names.finite(given[name], words)
                if not 0 <= given[name] <= 1:
                    raise InputError(f"{words} must lie between 0 and 1, not {given[name]:g}.")
        given["permutations"] = whole("permutations", given["permutations"], 0, MOST_PERMUTATIONS)
        given["alpha"] = between("alpha", given["alpha"], 0, 0.5, 0.05)
        given["seed"], given["jobs"] = whole("seed", given["seed"], 0), checked_jobs(given["jobs"])
        if given["solver"] is not None:
            given["registry"].named(given["solver"], "ranking")
        return cls(**given)

    def solve(self, problem: MarginProblem) -> tuple[Margins, str]:
        """The solution, and the name of the solver that found it."""
        solved = self.registry.solve(problem, "ranking", self.solver)
        return solved.solution, solved.solver.name

    def spread(
        self, work: Callable[..., T], tasks: Iterable[tuple], total: int, description: str
    ) -> Iterator[T]:
        """``work`` on each task's arguments, in order, on whichever joblib backend is active.

        Tasks are cut without regard to the number of workers, and share no state, so not even the
        rounding errors depend on it.
        """
        pool = Parallel(self.jobs, return_as="generator", batch_size=1, max_nbytes=None)
        results = pool(delayed(_on_one_thread)(work, *task) for task in tasks)
        return iter(track(results, description, total))


def _on_one_thread(work: Callable[..., T], *arguments: Any) -> T:
    from threadpoolctl import threadpool_limits

    # The matrices are small, so threads would only fight with the other workers.
    with threadpool_limits(1):
        return work(*arguments)
