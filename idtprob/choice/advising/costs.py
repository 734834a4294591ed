"""The interval of costs that advice must hold over: stated, fitted, or read from a saved fit."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idtprob.choice.advising.undecided import has_decisions
from idtprob.core import names
from idtprob.core.errors import InputError
from idtprob.core.estimate import Estimate, json_rows
from idtprob.core.notices import UNCODED, Notice

if TYPE_CHECKING:
    from idtprob.core.log import DecisionLog
    from idtprob.inference.fitting.request import Request

Range = tuple[float, float]
Row = Mapping[str, Any]
_REFUTED = "assumption refuted"
_SAVE = "Save one with: idtprob fit ... --json > fit.json"
_LEFT_OPEN = (
    "Every c from 0 to 1 is allowed, so a rule wins only if it makes fewer errors of both kinds. "
    "If you know the costs, state them with --cost (cost= in Python)."
)
_TYPICAL_DECIDER = Notice(
    "typical-decider",
    "The fit also has a cost for each decider. This advice is for the typical one; give a "
    "person's own interval and rows to advise that person.",
)
_SEVERAL_COSTS = Notice(
    "several-costs",
    "The fit has a cost for each group or decider. The advice covers all their intervals, but "
    "applies one cost to all cases at a time.",
)


@dataclass(frozen=True)
class CostRange:
    """An interval for c. ``source`` names the estimates that it spans, or is "stated"."""

    low: float
    high: float
    source: str = "stated"
    warnings: tuple[Notice, ...] = ()
    assumes_no_private_information: bool = False


@dataclass(frozen=True)
class ToFit:
    """A c that is left to a fit. It is slow, so it waits until the other arguments are checked."""

    request: Callable[[], Request] | None = None

    def fitted(self, log: DecisionLog | None, level: float, seed: int) -> CostRange:
        """Spans what ``idtprob fit`` would report."""
        if log is None:
            raise InputError(
                "Without a log to fit, give the cost c or an interval for it (--cost)."
            )
        if not has_decisions(log):
            unknown = Notice("cost-not-stated", f"There are no decisions to reveal c. {_LEFT_OPEN}")
            return CostRange(0.0, 1.0, "not stated", (unknown,))
        from idtprob.inference.fitting.request import Request, fit_requested  # these load torch
        from idtprob.inference.fitting.task import Settings

        fits = fit_requested((self.request or Request)(), log, Settings(level, seed))
        return _spanned(fits._fields()["estimates"], fits.warnings)


def unit_interval(given: Any, what: str) -> Range:
    """One number or two, between 0 and 1."""
    ends = [names.finite(end, what) for end in names.as_list(given)]
    if len(ends) not in (1, 2) or not 0 <= ends[0] <= ends[-1] <= 1:
        shown = ", ".join(f"{end:g}" for end in ends[:4]) or "nothing"
        raise InputError(
            f"{what} must be a number between 0 and 1, or a low and then a high one such as "
            f"0.1,0.3. It is: {shown}."
        )
    return ends[0], ends[-1]


def cost_range(given: Any) -> CostRange | ToFit:
    """From anything that ``advise`` takes as its cost. The command gives one of these ready."""
    if isinstance(given, CostRange | ToFit | None):
        return given or ToFit()
    if isinstance(given, str | PathLike):
        return saved_range(Path(given))
    listed = names.as_list(given)
    if listed and all(isinstance(item, Estimate) for item in listed):
        return _of_estimates(listed)
    return CostRange(*unit_interval(listed, "The cost"))


def saved_range(path: Path, models: Sequence[str] = (), method: str | None = None) -> CostRange:
    """From the output of ``idtprob fit --json``, or its rows of some models or one method."""
    try:
        saved = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the fit {path}: {error.strerror}. {_SAVE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The fit {path} is not JSON: {error}. {_SAVE}") from None
    rows = saved.get("estimates") if isinstance(saved, dict) else None
    if not (rows and isinstance(rows, list) and isinstance(saved.get("warnings", []), list)):
        raise InputError(f'The fit {path} needs lists of "estimates" and "warnings". {_SAVE}')
    for number, row in enumerate(rows, 1):
        where = f"estimate {number} of the fit {path}"
        if not isinstance(row, dict) or not {"low", "high", "model", "method"} <= row.keys():
            raise InputError(f"There is no model, method, low or high in {where}. {_SAVE}")
        if (row["low"], row["high"]) != (None, None):
            unit_interval([row["low"], row["high"]], f"The interval of {where}")
    kept = [row for row in rows if not models or row["model"] in models]
    kept = [row for row in kept if method in (None, row["method"])]
    if not kept:
        raise InputError(f"The fit {path} has no such estimate. It has: {_named(rows)}.")
    sentences, codes = saved.get("warnings", []), saved.get("warning_codes")
    if not isinstance(codes, list) or len(codes) != len(sentences):
        codes = [UNCODED] * len(sentences)  # as in a fit saved by the first release
    return _spanned(kept, list(map(Notice, map(str, codes), map(str, sentences))))


def _of_estimates(estimates: Sequence[Estimate]) -> CostRange:
    rows = [row for estimate in estimates for row in json_rows(estimate)]
    return _spanned(rows, [text for estimate in estimates for text in estimate.warnings])


def _spanned(rows: Sequence[Row], inherited: Sequence[Notice]) -> CostRange:
    """The narrowest interval that holds c if any one of the unrefuted estimates is right."""
    notes = []
    overall = [row for row in rows if _whose(row) == ("", "")]
    if overall and len(overall) < len(rows):
        notes.append(_TYPICAL_DECIDER)
    elif len(set(map(_whose, rows))) > 1:
        notes.append(_SEVERAL_COSTS)
    rows = overall or rows
    refuted = [row for row in rows if row.get("status") == _REFUTED]
    fallen = [(row["model"], _whose(row)) for row in refuted]
    usable = [
        row for row in rows if row["low"] is not None and (row["model"], _whose(row)) not in fallen
    ]
    if any(row["method"] == "bounds" for row in rows):
        # Bounds are reported where the other methods cannot be trusted, or have nothing to go on.
        usable = [r for r in usable if r["method"] == "bounds" or r["high"] - r["low"] < 1]
    crossed = any(row["method"] == "bounds" for row in refuted)
    if crossed or set(map(_whose, usable)) != set(map(_whose, rows)):
        why = f"the data refute {_named(refuted)}" if refuted else "the fit has no answer"
        text = f"There is no interval for c to rely on: {why}. {_LEFT_OPEN}"
        notes.insert(0, Notice("no-cost-interval", text))
        return CostRange(0.0, 1.0, "left open", (*notes, *inherited))
    if refuted:
        text = f"The data refute {_named(refuted)}, so that model's intervals are not used."
        notes.append(Notice("refuted-model-dropped", text))
    low, high = min(row["low"] for row in usable), max(row["high"] for row in usable)
    if (low, high) == (0, 1):
        text = f"The decisions do not identify c. {_LEFT_OPEN}"
        notes.insert(0, Notice("cost-not-identified", text))
    elif low == 0 or high == 1:
        text = (
            "The decisions bound c on one side only, so the advice allows that a "
            f"{'false alarm' if low == 0 else 'miss'} costs nothing."
        )
        notes.append(Notice("one-sided-cost", text))
    allowed = any(row["method"] == "bounds" or _knows_more(row) for row in usable)
    return CostRange(float(low), float(high), _named(usable), (*notes, *inherited), not allowed)


def _knows_more(row: Row) -> bool:
    """A fit saved by the first release has only the model's name to tell."""
    return bool(row.get("knows_more", "private-signal" in str(row["model"])))


def _whose(row: Row) -> tuple[str, str]:
    return str(row.get("group") or ""), str(row.get("decider") or "")


def _named(rows: Sequence[Row]) -> str:
    return names.in_words(list(dict.fromkeys(f"{row['model']} {row['method']}" for row in rows)))
