"""Checks on the arguments that users pass. Each returns the value in its plain type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from idtprob.core import names
from idtprob.core.arrays import Booleans, Floats
from idtprob.core.errors import InputError

T = TypeVar("T")
MOST_DRAWS = 1_000_000
LARGEST_SEED = 2**32 - 1  # that every generator of torch, NumPy and scikit-learn accepts


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A whole number in a range. 1e4 counts as one."""
    if not (_finite(value) and value == int(value) and least <= value <= most):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r:.40}.")
    return int(value)


def between(name: str, value: Any, low: float, high: float, example: float) -> float:
    """A number strictly inside a range."""
    if not (_finite(value) and low < value < high):
        limits = f"be above {low}" if high == math.inf else f"lie strictly between {low} and {high}"
        raise InputError(f"{name} must {limits}, as {example} does, not {value!r:.40}.")
    return float(value)


def below(name: str, value: Any, high: float) -> float:
    """A number from 0 up to, but not including, ``high``."""
    if not (_finite(value) and 0 <= value < high):
        raise InputError(f"{name} must be at least 0 and below {high}, not {value!r:.40}.")
    return float(value)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    """One of these words, in any letter case."""
    if (word := str(value).strip().lower()) not in choices:
        raise names.unknown(word, choices, name)
    return word


def instance_of(value: Any, kind: type[T], source: str) -> T:
    """A value of this kind. ``source`` names a call that makes one."""
    if not isinstance(value, kind):
        given = type(value).__name__
        raise InputError(f"Pass the {kind.__name__} that {source} returned, not {given}.")
    return value


def float_array(name: str, values: Any) -> Floats:
    """Finite numbers, in any shape."""
    from idtprob.core.frames import as_pandas  # loads pandas

    try:
        return np.asarray_chkfinite(as_pandas(values), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold finite numbers only.") from None


def zeros_and_ones(name: str, values: Any, rows: int) -> Booleans:
    values = np.asarray(values) if hasattr(values, "to_pandas") else values
    if np.shape(values) != (rows,) or not np.isin(values, (0, 1)).all():
        raise InputError(f"{name} must hold a 0 or a 1 for each of the {rows:,} rows.")
    return np.asarray(values).astype(bool)


def checked_weights(weight: Any, rows: int) -> Floats:
    """How common each row is, in any proportional units. None makes them all alike."""
    weight = np.ones(rows) if weight is None else float_array("The weights", weight)
    if weight.shape != (rows,) or not ((weight >= 0).all() and 0 < weight.sum() < np.inf):
        raise InputError("Give at least one row, and for each a finite weight ≥ 0, not all 0.")
    return weight


def checked_level(level: Any) -> float:
    return between("The level", level, 0, 1, 0.95)


def checked_seed(seed: Any, most: float = LARGEST_SEED) -> int:
    """``most`` may be infinite where only NumPy's generator is seeded."""
    return whole("The seed", seed, 0, most)


def checked_draws(draws: Any) -> int:
    return whole("draws", draws, 100, MOST_DRAWS)


def checked_margin(margin: Any) -> float:
    return below("The margin, a difference in c,", margin, 1)


def checked_lapse(lapse: Any) -> float:
    """From ½ up, a decider who lapses would look like one with reversed labels."""
    return below("The lapse rate", lapse, 0.5)


def checked_jobs(jobs: Any) -> int:
    """A number of workers, as joblib reads it."""
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs < -1 or jobs == 0:
        raise InputError(
            "--jobs (jobs in Python) must be a whole number above 0, or -1 for every core, not "
            f"{jobs!r}."
        )
    return int(jobs)


def _finite(value: Any) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and (isinstance(value, Integral) or math.isfinite(value))
    )
