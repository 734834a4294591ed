"""Missing values in a log: which are errors, which rows are dropped, and selective labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from idtprob.core import columns as checked
from idtprob.core.arrays import Booleans
from idtprob.core.labels import NO_LABEL, label_codes
from idtprob.core.log_columns import group_roles
from idtprob.core.notices import Notice

_MISSING = (
    "the value is missing. Fill it in, or leave such rows out with --drop-missing "
    "(drop_missing=True in Python)."
)
_CLEARLY_ONE_SIDED = 20


def incomplete_rows(parts: dict[str, Any], drop_missing: bool, treatment: bool) -> Booleans:
    """The rows to leave out. Unless that is allowed, the first of them is an error."""
    optional = {"columns"}
    if "outcome" in parts and (treatment or not _needs_every_outcome(parts)):
        optional.add("outcome")
    incomplete = np.zeros(len(next(iter(parts.values()))), dtype=bool)
    for role, part in parts.items():
        if role in optional:
            continue
        spellings = NO_LABEL if role in ("decision", "outcome", *group_roles(parts)) else [""]
        for column in [part] if part.ndim == 1 else [part[name] for name in part.columns]:
            absent = checked.missing(column, spellings)
            if not drop_missing:
                checked.reject(column, absent, _MISSING)
            incomplete |= absent
    return incomplete


def dropped_note(rows: pd.Index, incomplete: Booleans) -> Notice:
    return Notice(
        "rows-dropped",
        f"Left out {incomplete.sum():,} of {len(incomplete):,} rows for missing values, the first "
        f"being row {rows[incomplete.argmax()]}. If what is missing depends on the decision, the "
        "result can be biased.",
    )


def unlabelled_decision(decision: np.ndarray, absent: Booleans) -> Any:
    """The decision after which outcomes go missing, if they mostly do not after another."""
    if not absent.any():
        return None
    share = pd.Series(absent).groupby(decision).mean().sort_values()
    others = share.iloc[0] if len(share) > 1 else 0.0
    mostly = share.iloc[-1] > 0.5 > others
    only = len(share) > 1 and not others and absent.sum() >= _CLEARLY_ONE_SIDED
    return share.index[-1] if mostly or only else None


def _needs_every_outcome(parts: dict[str, Any]) -> bool:
    """Only estimating the risk does, and with selective labels it is not estimated."""
    if "risk" in parts or "features" not in parts:
        return False
    absent, decided = (checked.missing(parts[role], NO_LABEL) for role in ("outcome", "decision"))
    if not absent.any():
        return True
    return unlabelled_decision(label_codes(parts["decision"][~decided]), absent[~decided]) is None
