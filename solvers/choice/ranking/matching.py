"""Lower bounds on many minima at once from the order alone, by matching losses with gains."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from idtprob.core.arrays import Booleans, Floats, Integers

_MOST_MATCHED = 1_000


def matching_bounds(weights: Floats, order: Booleans) -> Floats:
    """A loss matched with a gain at least as good costs nothing, and any other at most 1.

    Each row of weights sums to 0. Many rows are matched at once, as parts of one graph.
    """
    bounds = np.minimum(weights, 0).sum(axis=1)
    width = int(-bounds.min())
    if not 0 < width <= _MOST_MATCHED:
        return bounds
    # Every row is filled up with gains and losses of one more point, which match each other.
    padded = np.pad(order, (0, 1))
    padded[-1, -1] = True
    for block in _blocks(np.arange(len(weights)), _MOST_MATCHED**2 // width**2):
        points = np.tile(np.arange(len(padded)), len(block))
        gains, losses = (
            points.repeat(np.c_[np.maximum(side, 0), width + bounds[block]].astype(np.intp).ravel())
            for side in (weights[block], -weights[block])
        )
        edges = padded[gains.reshape(-1, width, 1), losses.reshape(-1, 1, width)]
        gain, loss = np.divmod(np.flatnonzero(edges), width)
        places = gain, loss + gain // width * width
        graph = sparse.csr_array((np.ones(len(gain), bool), places), shape=(len(gains),) * 2)
        bounds[block] = -(maximum_bipartite_matching(graph) < 0).reshape(-1, width).sum(axis=1)
    return bounds


def _blocks(indices: Integers, size: int) -> Iterator[Integers]:
    return (indices[start : start + size] for start in range(0, len(indices), size))
