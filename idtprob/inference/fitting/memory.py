"""Signs that a decider remembers or drifts, and what a fit with a memory assumes of the log."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from idtprob.core.arrays import Floats, Integers
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice
from idtprob.inference.fitting.checks import bands

_MOST_ROWS, _FEWEST_ROWS = 20_000, 100
_SHUFFLES = 40
_CLEAR = 3.9  # standard errors
# The variance of the decision's log-odds that a sign must explain to be worth a warning.
_NOTABLE = 0.1**2
_SORTED = 0.9  # rank correlation between neighbouring risks

LEARNING_IS_A_BELIEF = Notice(
    "memory",
    "Decisions foretell the outcomes, which no habit or moving cost explains. If the decider "
    "learns from feedback, put that in the belief: add +learned-base-rate to --model, or write a "
    "Belief.",
)
_FROM_OUTCOMES = ("learned-base-rate", "error-correction")
_SIGNS = {
    "learned-base-rate": "decisions follow recent outcomes, as if the base rate were being learned",
    "sticky": "decisions depend on the one before",
    "error-correction": "decisions shift after errors",
    "drifting-cost": "the share of yes decisions wanders over time",
    "hidden-states": "slips come in stretches, as if attention came and went",
}


def signs_of_memory(log: DecisionLog, risk: Floats) -> list[Notice]:
    """A warning that names the part whose sign stands out most from shuffled sequences."""
    if not (log._in_sequences and log._has_every_decision) or len(log) < _FEWEST_ROWS:
        return []
    sequence = log._sequences
    rows = np.argsort(sequence, kind="stable")[:_MOST_ROWS]
    sequence, risk, yes = sequence[rows], risk[rows], log.decision[rows]
    # Where one threshold explains every decision, nothing is left for a memory to explain.
    if not np.ptp(risk) or risk.max(where=~yes, initial=-1) < risk.min(where=yes, initial=2):
        return []
    outcome = np.full(len(rows), np.nan) if log.outcome is None else log.outcome[rows]
    if log.order is None and _sorted_by_value(risk, sequence, yes, outcome):
        return []
    band = bands(risk, int(np.clip(len(rows) ** 0.5 / 2, 2, 64)))
    rate = (np.bincount(band, yes) / np.maximum(np.bincount(band), 1))[band]
    traces = _Traces(sequence, yes, rate, outcome)
    rng = np.random.default_rng(0)
    shuffles = (np.argsort(sequence + rng.random(len(rows))) for _ in range(_SHUFFLES))
    by_chance = np.array([traces.terms(own).sum(1) for own in shuffles])
    # Outcomes that come in streaks make a trace swing more than any shuffle of them does.
    terms = traces.terms(np.arange(len(rows)))
    streaky = np.linalg.norm(terms, axis=1) * np.isin(traces.parts, _FROM_OUTCOMES)
    error = np.maximum(by_chance.std(0), streaky).clip(1e-9)
    found = (terms.sum(1) - by_chance.mean(0)) / error
    found = np.where(traces.either_way, np.abs(found), found)
    best = int(found.argmax())
    if found[best] < _CLEAR or found[best] ** 2 < _NOTABLE * (rate @ (1 - rate)):
        return []
    part = traces.parts[best]
    # A learner's criterion wanders too, but a wandering one has no reason to follow the outcomes.
    if part == "drifting-cost" and found[traces.parts == "learned-base-rate"].max() > _CLEAR:
        part = "learned-base-rate"
    text = (
        f"At equal risk, {_SIGNS[part]}. A model without a memory gives only an average threshold, "
        f"which need not be the cost. Try --model boltzmann+{part}, and test it with idtprob "
        "compare."
    )
    return [Notice("memory", text)]


def _sorted_by_value(risk: Floats, sequence: Integers, *labels: np.ndarray) -> bool:
    """Rows that were sorted by the risk, the decision or the outcome have no order in time."""
    within = np.diff(sequence) == 0
    switches = min(np.count_nonzero((own[1:] != own[:-1]) & within) for own in labels)
    return switches <= sequence[-1] + 1 or pd.Series(risk).rank().autocorr() > _SORTED


class _Traces:
    """For each part: how far surprising decisions follow a fading trace of what it remembers."""

    def __init__(self, sequence: Integers, yes: np.ndarray, rate: Floats, outcome: Floats) -> None:
        def centred(values: Floats) -> Floats:
            return np.nan_to_num(values - pd.Series(values).groupby(sequence).transform("mean"))

        surprise = centred(yes - rate)
        slips = centred((yes - rate) * (1 - 2 * rate))
        told, errors = centred(outcome), centred(yes - outcome)
        # The part, what is predicted, from what, and the share of the trace that outlasts a row.
        self._signs = [
            *(("learned-base-rate", surprise, told, kept) for kept in (0.7, 0.93)),
            ("sticky", surprise, centred(yes * 1.0), 0.0),
            *(("error-correction", surprise, errors, kept) for kept in (0.2, 0.7)),
            *(("drifting-cost", surprise, surprise, kept) for kept in (0.96, 0.995)),
            ("hidden-states", slips, slips, 0.9),
        ]
        self.parts = np.array([own[0] for own in self._signs])
        self.either_way = np.isin(self.parts, ["sticky", "error-correction"])
        first = np.searchsorted(sequence, sequence)
        since = np.arange(len(first)) - first
        self._first, self._left = first, [own[3] ** since for own in self._signs]

    def terms(self, order: Integers) -> Floats:
        """Shaped (signs, rows), with the rows in this order."""
        return np.array(list(self._each(order)))

    def _each(self, order: Integers) -> Iterator[Floats]:
        from scipy import signal  # slow to import, and only a log in sequence needs it

        for (_, predicted, remembered, kept), left in zip(self._signs, self._left, strict=True):
            trace = signal.lfilter([0, 1], [1, -kept], remembered[order])
            # What is left of earlier sequences is taken out again.
            yield predicted[order] * (trace - trace[self._first] * left)


def sequence_notes(log: DecisionLog) -> Iterator[Notice]:
    """For a model that carries a state along this log."""
    if not log._in_sequences:
        yield Notice(
            "one-sequence",
            "The model has a memory, and the whole log was taken as one sequence, in the order of "
            "its rows. If it holds several people or sessions, name them with --sequence; --order "
            "gives or confirms the order.",
        )
    if log.dropped:
        yield Notice(
            "rows-skipped",
            f"The {log.dropped:,} rows that were left out never update the decider's state: it "
            "passes unchanged from the row before to the row after, as if they had not happened. "
            "If the decider saw them, fill them in. With --risk, a blank outcome drops no row.",
        )
