"""Takes the rounding of binary floats out of numbers that people wrote as decimals."""

from __future__ import annotations

import numpy as np
import pandas as pd

from idtprob.core.arrays import Floats

ROUNDING = 1e-15  # what a few operations on probabilities can lose
_SHORT = 8  # decimals; one arbitrary risk in five million lies within rounding of such a number
_AS_PRINTED = 5e-15  # spreadsheets and R write 15 digits
_COARSE = 2.0**-16  # multiples of this, as on a grid of 1,024 steps, are meant as they stand
_AT_ONCE = 2**16


def decimals(values: np.ndarray) -> Floats:
    """Floats of 16 or 32 bits as the shortest decimals that stand for them, as in a CSV export."""
    if values.itemsize == 2:
        bits, position = np.unique(values.view(np.uint16).ravel(), return_inverse=True)
        return bits.view(np.float16).astype(str).astype(np.float64)[position].reshape(values.shape)
    import pyarrow as pa  # it prints floats several times faster than NumPy

    printed = pa.array(values.astype(np.float32, copy=False).ravel()).cast(pa.string())
    return np.array(printed.cast(pa.float64())).reshape(values.shape)


def settled(risks: Floats) -> Floats:
    """Risks in which 1 − 0.8 is 0.2, a widened float32 is its decimal, and ties are exact."""
    if len(risks) > _AT_ONCE:
        sample = risks[:: len(risks) // _AT_ONCE]
        # Finding ties among very many distinct risks is slow, and each tie is then but a few rows.
        if len(pd.unique(sample)) > 0.9 * len(sample):
            parts = np.array_split(risks, len(risks) // _AT_ONCE)
            return np.concatenate([_as_written(part) for part in parts])
    code, distinct = pd.factorize(risks, use_na_sentinel=False)
    levels, level = np.unique(_as_written(distinct), return_inverse=True)
    # Tiny risks are far apart in log-odds, however near they are.
    new = ~(np.diff(levels, prepend=-np.inf) <= np.minimum(ROUNDING, 1e-9 * levels))
    return levels[new][np.cumsum(new) - 1][level][code]


def settled_cut(cut: float) -> float:
    """A threshold on the risk, read as the risks are."""
    return float(_as_written(np.array([cut], dtype=np.float64))[0])


def _as_written(risks: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        short, narrow = risks.round(_SHORT), risks.astype(np.float32)
        rounded = (np.abs(risks - short) <= ROUNDING) & ((short > 0) | (risks <= 0))
        widened = ~rounded & (risks <= 1) & (np.abs(risks - narrow) <= _AS_PRINTED * risks)
    found = np.where(rounded, short + 0.0, risks)  # adding 0 drops the sign of -0
    if (narrow[widened] % _COARSE).any():
        found[widened] = decimals(narrow[widened])
    return found
