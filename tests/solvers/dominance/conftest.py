"""Small seeded problems, and a brute force that shares no code with the solvers."""

from itertools import combinations, islice

import numpy as np
import pytest
from scipy.linalg import null_space

from idtprob.models import CredalSet, DecisionProblem, PreferenceSystem, UtilityPolytope


def corners(rows, floor, equalities, equal_to):
    """Vertices of ``rows @ x >= floor`` within the equalities, from every set of tight rows."""
    origin, basis = np.linalg.lstsq(equalities, equal_to)[0], null_space(equalities)
    if not (size := basis.shape[1]):
        return origin[None]
    rows, floor = rows @ basis, floor - rows @ origin
    chosen = np.array(list(combinations(range(len(rows)), size)))
    chosen = chosen[np.abs(np.linalg.det(rows[chosen])) > 1e-9]
    points = np.linalg.solve(rows[chosen], floor[chosen][..., None])[..., 0]
    points = origin + points[(points @ rows.T >= floor - 1e-10).all(axis=1)] @ basis.T
    same = np.abs(points[:, None] - points).max(axis=2) < 1e-8
    return points[~np.tril(same, -1).any(axis=1)]


class Brute:
    @staticmethod
    def probabilities(beliefs):
        unit = np.eye(len(beliefs.states))
        rows = np.vstack([unit, -unit, beliefs.functions, -beliefs.functions])
        floor = np.concatenate([beliefs.lower, -beliefs.upper, beliefs.low, -beliefs.high])
        given = np.isfinite(floor)
        return corners(rows[given], floor[given], np.ones((1, len(unit))), np.ones(1))

    @staticmethod
    def utilities(polytope, delta=0.0):
        unit, fixed = np.eye(len(polytope.lower)), polytope.lower == polytope.upper
        floor = polytope.at_least + delta * polytope.strict
        return corners(
            np.vstack([unit[~fixed], -unit[~fixed], polytope.inequalities.toarray()]),
            np.concatenate([polytope.lower[~fixed], -polytope.upper[~fixed], floor]),
            np.vstack([polytope.equalities.toarray(), unit[fixed], 0 * unit[0]]),
            np.concatenate([polytope.equal_to, polytope.lower[fixed], [0]]),
        )


class Draw:
    """Numbers come from coarse grids, so that ties and degenerate sets are common."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def beliefs(self, count):
        rng, states = self.rng, [f"s{at}" for at in range(count)]
        centre = rng.multinomial(10, np.ones(count) / count) / 10
        below, above = rng.integers(4, size=(2, count)) / 10
        limits = {"lower": (centre - below).clip(0), "upper": (centre + above).clip(0, 1)}
        functions, room = rng.integers(-2, 3, (2, count)), rng.integers(3, size=(2, 2)) / 5
        bounds = [
            (f, f @ centre - a, f @ centre + b) for f, (a, b) in zip(functions, room, strict=True)
        ]
        return [
            CredalSet.precise(centre, states=states),
            CredalSet.contamination(centre, 0.3, states=states),
            CredalSet.ordering(rng.permutation(states), states=states),
            CredalSet.dirichlet(rng.integers(4, size=count), states=states),
            CredalSet(states, **limits),
            CredalSet(states, bounds),
            CredalSet(states, bounds, **limits),
        ][rng.integers(7)]

    def system(self, count):
        """Some of the statements that are true of a hidden utility."""
        rng, u = self.rng, self.rng.integers(7, size=count)
        pairs = [(a, b) if u[a] >= u[b] else (b, a) for a, b in combinations(range(count), 2)]
        pairs = [pairs[at] for at in rng.permutation(len(pairs))[: rng.integers(1, 9)]]
        gap = {pair: u[pair[0]] - u[pair[1]] for pair in pairs}
        steps = [
            sorted(each, key=gap.get)[::-1]
            for each in islice(combinations(pairs, 2), rng.integers(4))
        ]
        return PreferenceSystem.from_indices(
            [f"c{at}" for at in range(count)],
            better=[pair for pair in pairs if gap[pair]],
            same=[pair for pair in pairs if not gap[pair]],
            stronger=[(a, b) for a, b in steps if gap[a] > gap[b]],
            equally_strong=[(a, b) for a, b in steps if gap[a] == gap[b]],
        )

    def ranged(self, count):
        """An order, ranges and a gamble, all of which are true of a hidden utility."""
        rng, names = self.rng, [f"c{at}" for at in range(count)]
        u = np.sort(rng.permutation(11)[:count])[::-1] / 10
        ends = (u[:, None] + rng.integers(3, size=(count, 2)) * [-0.1, 0.1]).round(1).clip(0, 1)
        tenths = 10 * (u[1] - u[-1]) / (u[0] - u[-1])
        return PreferenceSystem(
            names,
            better=[pair for pair in combinations(names, 2) if rng.random() < 0.5],
            utilities={name: ends[at] for at, name in enumerate(names) if rng.random() < 0.6},
            gambles=[(names[1], names[0], names[-1], np.floor(tenths) / 10, np.ceil(tenths) / 10)],
        )

    def polytope(self, count):
        centre, rows = self.rng.integers(-3, 4, count), self.rng.integers(-1, 2, (3, count))
        return UtilityPolytope(
            [f"c{at}" for at in range(count)],
            inequalities=rows,
            at_least=rows @ centre - self.rng.integers(1, 3, 3),
            strict=self.rng.random(3) < 0.3,
            lower=centre - self.rng.integers(3, size=count),
            upper=centre + self.rng.integers(3, size=count),
        )

    def problem(self, acts=4, states=3, consequences=4):
        beliefs, kind = self.beliefs(states), self.rng.integers(6)
        yields = self.rng.integers(consequences, size=(acts, states))
        if kind == 0:
            return DecisionProblem({f"X{at}": row for at, row in enumerate(yields)}, beliefs)
        named = {f"X{at}": [f"c{each}" for each in row] for at, row in enumerate(yields)}
        preferences = self.polytope(consequences) if kind == 1 else self.system(consequences)
        return DecisionProblem(named, beliefs, preferences)


@pytest.fixture(scope="session")
def brute():
    return Brute


@pytest.fixture(scope="session")
def draw():
    return Draw
