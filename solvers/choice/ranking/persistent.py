"""One HiGHS model that holds only the rows that have mattered, and finds the rest as needed."""

from __future__ import annotations

from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import SolverFailure
from idtprob.solvers.choice.ranking.problem import MarginProblem

# Utilities run to this in HiGHS, which makes its tolerance of 1e-7 tiny beside any useful δ.
_SCALE = 1e4
_VIOLATED = 1e-7 / _SCALE
_LARGEST_RESIDUAL = 1e-9
LARGEST_GAP = 1e-7
_ROWS_KEPT = 5  # per variable
_PRUNINGS = 7  # rounds of one solve that may drop rows: later, the same ones keep coming back
_FADING = 0.98
_OPTIONS: dict[str, float | str] = {
    "output_flag": False,
    "presolve": "off",
    "dual_feasibility_tolerance": 1e-9,
    "simplex_strategy": 0,  # primal after a new objective, and dual after new rows
    "simplex_dual_edge_weight_strategy": 1,  # Devex: exact weights cost more than they save
}
_Status = highspy.HighsModelStatus


class Minimum(NamedTuple):
    """A proven lower bound. With a ``utility``, it is the minimum, and that attains it."""

    value: float
    utility: Floats | None


class PersistentProgram:
    """Minimises one objective after another over a polytope, each from the last one's basis.

    No answer is taken on trust: a utility is checked against every row of the polytope, and a
    bound is recomputed from the multipliers.

    Attributes:
        usage: For each inequality, a fading count of the solves in which it was binding.
        multipliers: For each inequality, the sum of its multipliers so far.
        pivots: Of the simplex method, in all solves so far.
    """

    def __init__(self, problem: MarginProblem) -> None:
        self.polytope = polytope = problem.utilities
        self.floor = polytope.at_least + problem.delta * polytope.strict
        self.usage, self.multipliers = np.zeros(len(self.floor)), np.zeros(len(self.floor))
        self.solves = self.pivots = 0
        self._size = len(polytope.consequences)
        self._simple = np.diff(polytope.inequalities.indptr) == 2
        self.usage[problem.hints] = _FADING**100
        self._started = False

    def minimise(self, weights: Floats, enough: float = np.inf) -> Minimum:
        """The minimum of ``weights @ u``, or else a lower bound on it that is above ``enough``."""
        self.solves += 1
        if not self._started:
            self._restart(np.flatnonzero(self.useful()))
        self._prune()
        try:
            return self._generate_rows(weights, enough)
        except SolverFailure:
            # A basis inherited from many solves can be ill-conditioned where a fresh one is not.
            self._restart(self._rows)
            return self._generate_rows(weights, np.inf)

    def useful(self) -> Booleans:
        """Which inequalities have been binding, or compare just two consequences."""
        return self._simple | (self.usage > 0)

    def _restart(self, rows: Integers) -> None:
        polytope = self.polytope
        self._highs, self._started = highspy.Highs(), True
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(self._size, _SCALE * polytope.lower, _SCALE * polytope.upper)
        self._pass(polytope.equalities, polytope.equal_to, polytope.equal_to)
        self._rows, self._slack = np.zeros(0, np.intp), np.zeros(len(self.floor))
        self._add(rows)

    def _generate_rows(self, weights: Floats, enough: float) -> Minimum:
        highs = self._highs
        highs.changeColsCost(self._size, np.arange(self._size), weights)
        prunings = _PRUNINGS
        while True:
            highs.setOptionValue("objective_bound", _SCALE * (enough + LARGEST_GAP))
            highs.run()
            self.pivots += int(highs.getInfoValue("simplex_iteration_count")[1])
            status, solution = highs.getModelStatus(), highs.getSolution()
            if status not in (_Status.kOptimal, _Status.kObjectiveBound):
                raise SolverFailure(f"HiGHS found no optimum: {highs.modelStatusToString(status)}")
            utility = np.array(solution.col_value) / _SCALE
            value = float(weights @ utility)
            self._slack = self.polytope.inequalities @ utility - self.floor
            if status == _Status.kObjectiveBound or value > enough + LARGEST_GAP:
                if (bound := self._dual_bound(weights, solution)) > enough:
                    return Minimum(bound, None)
                enough = np.inf
            elif (missing := self._most_violated()).size:
                if (prunings := prunings - 1) >= 0:
                    self._prune()
                self._add(missing)
            else:
                self._check(utility, self._slack, value - self._dual_bound(weights, solution))
                return Minimum(value, utility)

    def _most_violated(self) -> Integers:
        """Of the rows not yet held. Taking few from each corner of the polytope spreads them."""
        broken = self._slack < -_VIOLATED
        broken[self._rows] = False
        violated = np.flatnonzero(broken)
        if len(violated) <= self._size // 2:
            return violated
        matrix, slack, chosen = self.polytope.inequalities, self._slack[violated], []
        starts = matrix.indptr[violated]
        for at in range(4):
            columns = matrix.indices[np.minimum(starts + at, matrix.nnz - 1)]
            worst = np.zeros(self._size)
            np.minimum.at(worst, columns, slack)
            tied = np.flatnonzero(slack == worst[columns])
            chosen.append(tied[np.unique(columns[tied], return_index=True)[1]])
        return violated[np.unique(np.concatenate(chosen))]

    def _dual_bound(self, weights: Floats, solution: highspy.HighsSolution) -> float:
        """Weak duality, which holds for any multipliers of the right signs."""
        polytope = self.polytope
        free, signed = np.split(np.array(solution.row_dual), [len(polytope.equal_to)])
        signed = np.maximum(signed, 0.0)
        rows, signed = self._rows[signed > 0], signed[signed > 0]
        self._note(rows, signed)
        rest = weights - _combination(polytope.inequalities, rows, signed)
        rest -= _combination(polytope.equalities, np.flatnonzero(free), free[free != 0])
        corner = np.where(rest > 0, polytope.lower, polytope.upper)
        return float(signed @ self.floor[rows] + free @ polytope.equal_to + rest @ corner)

    def _note(self, binding: Integers, multipliers: Floats) -> None:
        self.usage *= _FADING
        self.usage[binding] += 1
        self.multipliers[binding] += multipliers

    def _check(self, utility: Floats, slack: Floats, gap: float) -> None:
        polytope = self.polytope
        unequal = np.abs(polytope.equalities @ utility - polytope.equal_to)
        excesses = (-slack, unequal, polytope.lower - utility, utility - polytope.upper)
        residual = float(np.concatenate(excesses).max())
        if not (residual <= _LARGEST_RESIDUAL and gap <= LARGEST_GAP):
            raise SolverFailure(
                f"HiGHS returned a utility that breaks a constraint by {residual:.2g} and is "
                f"{gap:.2g} from its bound",
                {"residual": residual, "gap": gap},
            )

    def _prune(self) -> None:
        """Every row held slows every pivot. Slack rows can go without spoiling the basis."""
        kept = _ROWS_KEPT * self._size
        if len(self._rows) < 1.3 * kept:
            return
        idle = np.sort(np.lexsort((self._slack[self._rows], -self.usage[self._rows]))[kept:])
        idle = idle[self._slack[self._rows[idle]] > 10 * _VIOLATED]
        self._highs.deleteRows(len(idle), idle + len(self.polytope.equal_to))
        self._rows = np.delete(self._rows, idle)

    def _add(self, rows: Integers) -> None:
        self._pass(self.polytope.inequalities[rows], self.floor[rows], np.full(len(rows), np.inf))
        self._rows = np.concatenate([self._rows, rows])

    def _pass(self, rows: sparse.csr_array, low: Floats, high: Floats) -> None:
        self._highs.addRows(
            len(low), _SCALE * low, _SCALE * high, rows.nnz, rows.indptr, rows.indices, rows.data
        )


def _combination(matrix: sparse.csr_array, rows: Integers, factors: Floats) -> Floats:
    """``factors @ matrix[rows]``, which in SciPy takes longer than a small program does."""
    counts = matrix.indptr[rows + 1] - matrix.indptr[rows]
    at = np.arange(counts.sum()) + (matrix.indptr[rows + 1] - np.cumsum(counts)).repeat(counts)
    terms = matrix.data[at] * factors.repeat(counts)
    return np.bincount(matrix.indices[at], terms, minlength=matrix.shape[1]).astype(float)
