"""Cases on which no one has decided, held as a log whose decisions are never looked at."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas
from idtprob.core.log import DecisionLog

UNDECIDED = "(no decision)"
"""The column that stands in for decisions."""


def has_decisions(log: DecisionLog | None) -> bool:
    return log is not None and log._names["decision"] != UNDECIDED


def cases_of(table: Any, columns: Mapping[str, Any], positive: Any = None) -> DecisionLog:
    """A table's cases. ``columns`` are the arguments of ``from_frame``, but for the decision."""
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame) or "decision" in columns:
        raise InputError(
            "Name columns, such as risk= and outcome=, only for a table without decisions. With "
            "decisions, give a DecisionLog."
        )
    table = table.assign(**{UNDECIDED: False})
    return DecisionLog.from_frame(table, decision=UNDECIDED, positive=positive, **columns)
