"""Cuts a column into bins without sorting all of it."""

from __future__ import annotations

import numpy as np

from idtprob.core.arrays import Floats, Integers

_SAMPLE = 20_000
_TABLE = 4096


def ordered_sample(values: Floats, weight: Floats | None = None) -> Floats:
    """Evenly spaced entries, sorted: enough to place bins. A weight counts as repeated rows."""
    if weight is None:
        return np.sort(values[:: -(-len(values) // _SAMPLE)])
    reached = np.cumsum(weight / min(1.0, weight.min()))
    marks = np.arange(0, reached[-1] - 0.5, np.ceil(reached[-1] / _SAMPLE))
    return np.sort(values[np.searchsorted(reached, marks + 0.5)])


def bin_edges(sample: Floats, bins: int) -> Floats:
    """Inner edges of bins that are narrow both where values crowd and where they are sparse."""
    if sample[0] == sample[-1]:
        return sample[:0]
    # Half of the position comes from the rank and half from the value.
    position = np.linspace(0, 1, len(sample)) + (sample - sample[0]) / (sample[-1] - sample[0])
    return np.unique(np.interp(np.linspace(0, 2, max(bins, 2) + 1)[1:-1], position, sample))


def bin_of(values: Floats, edges: Floats) -> Integers:
    """The number of edges below each value."""
    if len(values) < 4 * _TABLE or len(edges) < 2:
        return np.searchsorted(edges, values)
    # A table settles most values several times faster than a binary search can.
    step = (edges[-1] - edges[0]) / _TABLE
    slot = ((values - (edges[0] - 2 * step)) / step).clip(0, _TABLE + 4).astype(np.intp)
    starts = edges[0] + step * (np.arange(_TABLE + 5) - 2)
    first = np.searchsorted(edges, starts - step / 8)
    settled = first == np.searchsorted(edges, starts + step * 9 / 8)
    found = np.where(settled, first, -1)[slot]
    unsure = np.flatnonzero(found < 0)
    found[unsure] = np.searchsorted(edges, values[unsure])
    return found
