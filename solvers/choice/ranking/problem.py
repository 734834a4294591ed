"""What a ranking solver is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.models.choice.preferences import UtilityPolytope


class Stop(NamedTuple):
    """A cut matters for the first ``rows`` minima, until ``needed`` lie ``above`` it, or do not."""

    above: bool
    needed: int
    rows: int


@dataclass(frozen=True, eq=False)
class MarginProblem:
    """Minimise ``weights @ u`` over one polytope of utilities, for each row of ``weights``.

    Attributes:
        weights: For each consequence, on how many more cases one side has it than the other.
        cuts: If there are any, it is enough to tell whether each minimum is above each cut.
        order: If known, which consequences are at least as good as which under every utility.
            Utilities must then lie in [0, 1], and weights be whole numbers.
        hints: Inequalities that mattered in a similar problem.
        give_up: Once more minima than this are known not to be above the lowest cut, the others
            may be left open.
        known: Utilities of the polytope, one a row, which bound every minimum from above.
        start: A utility in the polytope or near it, with as much slack in each row as is known.
        stops: For any of the cuts, by position, from where on the minima may be left open.
    """

    utilities: UtilityPolytope
    weights: Floats
    delta: float = 0.0
    cuts: tuple[float, ...] = ()
    order: Booleans | None = None
    hints: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    give_up: float = np.inf
    known: Floats | None = None
    start: Floats | None = None
    stops: Mapping[int, Stop] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Margins:
    """Each minimum lies in [``low``, ``high``].

    No cut lies in [``low``, ``high``), unless the solver was allowed to give up or to stop.

    Attributes:
        witnesses: Without cuts, the utility that attains each minimum, which is then ``high``.
            With cuts, any utilities that were found on the way, or None.
        hints: Inequalities that were binding.
        solves: How many linear programs it took.
    """

    low: Floats
    high: Floats
    witnesses: Floats | None = None
    hints: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    solves: int = 0


def signed_counts(gained: Integers, lost: Integers, size: int) -> Floats:
    """For each row, how much more often each of ``size`` consequences is gained than lost.

    If the two samples differ in size, the losses are scaled to the size of the gains.
    """
    rows = len(gained)
    offset = size * np.arange(rows)[:, None]
    plus, minus = (np.bincount((x + offset).ravel(), minlength=rows * size) for x in (gained, lost))
    scale = gained.shape[1] / lost.shape[1] if lost.size else 1.0
    return (plus - scale * minus).reshape(rows, size)


def largest_delta_problem(utilities: UtilityPolytope, start: Floats | None = None) -> MarginProblem:
    """The same polytope with δ as a last variable, and −δ to minimise."""
    equalities = utilities.equalities.copy()
    size = len(utilities.consequences) + 1
    equalities.resize((len(utilities.equal_to), size))
    last = sparse.csr_array(-1.0 * utilities.strict[:, None])
    widened = UtilityPolytope(
        list(map(str, range(size))),
        inequalities=sparse.hstack([utilities.inequalities, last]),
        at_least=utilities.at_least,
        equalities=equalities,
        equal_to=utilities.equal_to,
        lower=np.append(utilities.lower, 0.0),
        upper=np.append(utilities.upper, 1.0),
    )
    # The statements that compare two consequences, which would otherwise be found one by one.
    simple = np.flatnonzero(np.diff(utilities.inequalities.indptr) == 2)
    start = None if start is None else np.append(start, 0.0)
    return MarginProblem(widened, -np.eye(1, size, size - 1), hints=simple, start=start)
