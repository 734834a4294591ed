"""Cases on which no one has decided, held as a log whose decisions are never looked at."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from idtprob.core.errors import InputError
from idtprob.core.frames import as_pandas
from idtprob.core.log import DecisionLog
from idtprob.core.names import keywords_for

UNDECIDED = "(no decision)"
"""The column that stands in for decisions."""


def has_decisions(log: DecisionLog | None) -> bool:
    return log is not None and log._names["decision"] != UNDECIDED


def cases_of(table: Any, columns: Mapping[str, Any], positive: Any) -> tuple[DecisionLog, Any]:
    """A table's cases, and the positive labels that are left for the rules.

    ``columns`` are the arguments of ``from_frame``, but for the decision.
    """
    table = as_pandas(table)
    known = keywords_for(DecisionLog.from_frame, columns) if isinstance(table, pd.DataFrame) else ()
    for name in (name for name in columns if name not in known):
        raise TypeError(f"advise() got an unexpected keyword argument {name!r}")
    if not columns or "decision" in columns:
        raise InputError(
            "Give a DecisionLog, made with DecisionLog.from_frame. A table without decisions will "
            "also do, if its columns are named, as in risk= and outcome=."
        )
    outcome, others = columns.get("outcome"), None
    if isinstance(positive, Mapping):
        others = dict(positive)
        positive = others.pop(outcome, None)
    labels = None if positive is None else {outcome: positive}
    table = table.assign(**{UNDECIDED: False})
    return DecisionLog.from_frame(table, decision=UNDECIDED, positive=labels, **columns), others
