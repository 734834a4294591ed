"""The CVXPY programs that define the minimax estimates. The fast paths must agree with them."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas
from idtprob.core.precision import settled
from idtprob.solvers.inference.minimax.consistent import consistent_interval

# Programs have no strict inequalities. This stands in for one, well above solvers' tolerances.
MARGIN = 1e-5


def consistent_program(
    risk: Floats, decision: Booleans, weight: Floats | None = None, *, presolve: bool = True
) -> cp.Problem:
    """The linear program for the centre of the costs that explain every decision.

    An optimal decider decides 1 exactly when the risk is at least the cost (Laidlaw and Russell
    2021, Lemma 4.1). The program finds the widest interval ``c ± radius`` of such costs, so ``c``
    is the estimate with the smallest worst-case error and ``radius`` is that error. **A radius of
    0 or less means that no cost explains the log**, and ``c`` is then no estimate.

    Both variables are in ``problem.var_dict``. With ``presolve``, only the two rows that can bind
    become constraints. Rows of weight 0 are ignored.
    """
    risk, decision, weight = _present_rows(risk, decision, weight)
    if presolve:
        binding = list(consistent_interval(risk, decision).binding_rows)
        risk, decision = risk[binding], decision[binding]

    c, radius = cp.Variable(name="c"), cp.Variable(name="radius")
    constraints = [c - radius >= 0, c + radius <= 1]
    if not decision.all():
        constraints.append(c - radius >= risk[~decision])
    if decision.any():
        constraints.append(c + radius <= risk[decision])
    return cp.Problem(cp.Maximize(radius), constraints)


def fewest_violations_program(
    risk: Floats, decision: Booleans, weight: Floats | None = None
) -> cp.Problem:
    """The mixed-integer program for a cost whose optimal rule contradicts the fewest decisions.

    The rule is that of Laidlaw and Russell (2021), Lemma 4.1, and the optimal value is the weight
    of the rows that it gets wrong. ``problem.var_dict`` holds the cost ``c`` and ``above``, which
    says for each distinct risk, in rising order, whether it is at least ``c``. All costs in a gap
    between risks do equally well, and the solver may return any of them.
    """
    risk, decision, weight = _present_rows(risk, decision, weight)
    # Risks of 0 and 1 are always included, to keep c strictly between them.
    levels, level_of = np.unique(np.append(risk, [0.0, 1.0]), return_inverse=True)
    decided_1 = np.bincount(level_of[:-2], weight * decision, len(levels))
    decided_0 = np.bincount(level_of[:-2], weight * ~decision, len(levels))
    margins = np.minimum(MARGIN, np.diff(levels) / 2)

    c, above = cp.Variable(name="c"), cp.Variable(len(levels), boolean=True, name="above")
    constraints = [
        above[0] == 0,
        above[-1] == 1,
        # Implied by the rest, but keeps the count exact for risks closer than a solver can see.
        above[:-1] <= above[1:],
        c <= levels + (1 - above),
        c >= levels[:-1] + margins - above[:-1],
        c <= 1 - margins[-1],
    ]
    return cp.Problem(cp.Minimize(decided_0 @ above + decided_1 @ (1 - above)), constraints)


def _present_rows(
    risk: Floats, decision: Booleans, weight: Floats | None
) -> tuple[Floats, Booleans, Floats]:
    # Users call the programs directly, and ~ on decisions coded 0/1 would silently go wrong.
    risk, decision = np.asarray(as_pandas(risk), dtype=np.float64), np.asarray(decision)
    weight = np.ones(risk.shape) if weight is None else np.asarray(weight, dtype=np.float64)
    if risk.ndim != 1 or not risk.shape == decision.shape == weight.shape:
        raise InputError("risk, decision and weight must be one-dimensional and equally long")
    risk = settled(risk)
    for name, values, valid, wanted in [
        ("risk", risk, (risk >= 0) & (risk <= 1), "between 0 and 1"),
        ("decision", decision, np.isin(decision, [0, 1]), "0 or 1"),
        ("weight", weight, np.isfinite(weight) & (weight >= 0), "finite and not negative"),
    ]:
        if not valid.all():
            row = int(valid.argmin())
            raise InputError(f"{name} must be {wanted}, but row {row} has {values[row]}")
    present = weight > 0
    return risk[present], decision[present].astype(bool), weight[present]
