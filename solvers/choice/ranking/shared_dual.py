"""Lower bounds on many minima at once from weak duality, for a small part of a solve each."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.solvers.choice.ranking.flat import flat_of
from idtprob.solvers.choice.ranking.persistent import PersistentProgram

# These only affect how soon a bound is tight, never whether it holds.
_STEPS = 20  # in a round, after which bounds are taken
_ROUNDS = 12
_BLOCK = 60_000  # numbers in the iterates worked on together, which then stay in the cache
_PENALTY, _RELAXATION = 0.3, 1.7
_LEAST_MULTIPLIER, _LEAST_SLACK = 0.01, 0.1  # the latter as a share of the mean slack
_PROBES = 8  # iterates that are searched for violated rows
_DOUBT = 3.0  # times its distance from its bound, by which an iterate's value may be too low


class SharedDual:
    """Improves the multipliers of earlier solves for new objectives, by ADMM on all at once.

    The objectives share their constraints, and so the one matrix that ADMM inverts. It keeps only
    the rows that have been binding or violated, and works mostly in single precision. None of
    that can make a bound wrong: weak duality holds for any multipliers that are not negative,
    and is evaluated in double precision.

    Attributes:
        rows: The inequalities that it keeps.
    """

    def __init__(self, program: PersistentProgram, vertices: Floats) -> None:
        self._polytope, self._floor = program.polytope, program.floor
        self._flat = flat_of(self._polytope)
        # Iterates are measured from here, so that single precision goes further.
        self._centre = vertices.mean(axis=0)
        self._room = self._polytope.inequalities @ self._centre - self._floor
        self.rows = np.flatnonzero(program.useful())
        self._matrix = self._polytope.inequalities[self.rows]
        multipliers = program.multipliers[self.rows] / max(program.solves, 1)
        self._rescale(np.maximum(self._room[self.rows], 0.0), multipliers)

    def learn(self, weights: Floats, targets: Floats) -> Floats:
        """As ``bounds`` for a few rows of weights, while it fits its rows and penalties to them."""
        best, iterates = np.full(len(weights), -np.inf), self._first(len(weights))
        for _ in range(_ROUNDS):
            bounds, moves = self._advance(iterates, weights)
            best = np.fmax(best, bounds)
            going = self._hopeful(weights, moves, best, targets)
            iterates = self._adapt(iterates, moves[:, np.argsort(~going)[:_PROBES]])
            if not going.any():
                break
        return best

    def bounds(self, weights: Floats, targets: Floats) -> Floats:
        """A lower bound for each row of weights. Work on one stops when it passes its target."""
        best, state = np.full(len(weights), -np.inf), self._first(len(weights)).T.copy()
        going = np.ones(len(weights), dtype=bool)
        for _ in range(_ROUNDS):
            if not (pending := np.flatnonzero(going)).size:
                break
            blocks = -(-len(pending) // (16 + _BLOCK // len(self.rows)))
            for block in np.array_split(pending, blocks):
                iterates, own = state[block].T.copy(), weights[block]
                bounds, moves = self._advance(iterates, own)
                best[block], state[block] = np.fmax(best[block], bounds), iterates.T
                going[block] = self._hopeful(own, moves, best[block], targets[block])
        return best

    def _hopeful(self, weights: Floats, moves: Floats, best: Floats, targets: Floats) -> Booleans:
        """Whose bound is short of its target, while ADMM's utility suggests that it can pass."""
        value = weights @ self._centre + (weights.T * moves).sum(axis=0)
        return (best <= targets) & (np.maximum(value, best) + _DOUBT * abs(value - best) > targets)

    def _first(self, count: int) -> np.ndarray:
        """One number per row holds an iterate: a slack if positive, and else a multiplier."""
        return np.tile(self._start.astype(np.float32)[:, None], count)

    def _rescale(self, slack: Floats, multipliers: Floats) -> None:
        """A row's penalty is of the order of its multiplier over its slack.

        Both vary by factors of thousands between rows, so this decides how fast ADMM converges.
        """
        least = _LEAST_SLACK * slack.mean() + 1e-9
        self._scale = np.sqrt(_PENALTY * (multipliers + _LEAST_MULTIPLIER) / (slack + least))
        self._start = self._scale * slack - multipliers / self._scale
        rows, basis = self._matrix.copy(), self._flat.basis
        rows.data *= self._scale.repeat(np.diff(rows.indptr))
        self._columns = rows.T.tocsr()
        normal = basis.T @ (self._columns @ rows).toarray() @ basis
        normal[np.diag_indices_from(normal)] += 1e-12 * normal.trace() + 1e-12
        half = linalg.solve_triangular(np.linalg.cholesky(normal), basis.T, lower=True)
        self._inverse, self._slack = half.T @ half, self._scale * self._room[self.rows]
        parts = (rows, self._columns, self._slack[:, None])
        self._single = [part.astype(np.float32) for part in parts]

    def _adapt(self, iterates: np.ndarray, moves: Floats) -> np.ndarray:
        """Takes in rows that the moves violate, and gives the iterates under new penalties."""
        scale = self._scale[:, None]
        slack, multipliers = np.maximum(iterates, 0) / scale, np.maximum(-iterates, 0) * scale
        new = self._violated(moves)
        self.rows = np.concatenate([self.rows, new])
        self._matrix = self._polytope.inequalities[self.rows]
        room = np.tile(np.maximum(self._room[new, None], 0.0), slack.shape[1])
        slack, multipliers = np.vstack([slack, room]), np.vstack([multipliers, 0 * room])
        self._rescale(slack.mean(axis=1), multipliers.mean(axis=1))
        return (self._scale[:, None] * slack - multipliers / self._scale[:, None]).astype(
            np.float32
        )

    def _violated(self, moves: Floats) -> Integers:
        slack = self._polytope.inequalities @ (self._centre[:, None] + moves)
        slack -= self._floor[:, None]
        broken = np.minimum(slack, 0.0, out=slack) @ np.ones(moves.shape[1])
        broken[self.rows] = 0.0
        violated = np.flatnonzero(broken < 0)
        return violated[np.argsort(broken[violated])[: len(self._flat.free)]]

    def _advance(self, iterates: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
        """Updates the iterates, and gives their bounds and their moves from the centre."""
        rows, columns, slack = self._single
        offset = -self._inverse @ (self._columns @ self._slack + weights).T
        total, part = np.zeros_like(iterates), np.empty_like(iterates)
        for _ in range(_STEPS):
            # The inverse is too ill-conditioned for single precision.
            moves = self._inverse @ (columns @ np.abs(iterates, out=part)).astype(float) + offset
            step = rows @ moves.astype(np.float32)
            step += slack
            step -= np.maximum(iterates, 0, out=part)
            step *= _RELAXATION
            iterates += step
            total -= np.minimum(iterates, 0, out=part)
        # In the mean multipliers oscillations cancel, but the last may be further on.
        mean, last = self._bound(total / _STEPS, weights), self._bound(-part, weights)
        return np.fmax(mean, last), moves

    def _bound(self, multipliers: np.ndarray, weights: Floats) -> Floats:
        multipliers = multipliers.astype(float)
        rest = weights - (self._columns @ multipliers).T
        return (self._scale * self._floor[self.rows]) @ multipliers + self._flat.least(rest)
