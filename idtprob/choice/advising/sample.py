"""A log reduced to what comparing rules needs: sums over the rows that every rule decides alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from idtprob.choice.advising.candidates import Rule, StatedRates
from idtprob.choice.advising.net_benefit import RiskTails
from idtprob.core.arrays import Booleans, Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.log import DecisionLog
from idtprob.core.precision import ROUNDING
from idtprob.core.progress import track

Evidence = Literal["outcomes", "some outcomes", "risk", "stated"]

FOLDS = 5  # each fit sees 80% of the cases, so its risks are nearly those of the full fit


class Blocks(NamedTuple):
    """Shares of all rows, and of positive ones, by case or cluster (rows) and pattern (columns)."""

    share: sparse.csr_array
    positive: sparse.csr_array


@dataclass(frozen=True)
class RuleSample:
    """Arrays run over patterns of decisions, then over rules. y is a row's outcome or its risk.

    Attributes:
        size: The number of decisions.
        share, positive, square: Each pattern's share of the total weight, and of y and of y².
        known: Whether y is known in a pattern. Where it is not, it is summed as 0.
        misses, alarms: A rule's chance of a miss if y = 1, and of a false alarm if y = 0.
        blocks: One entry for cases and one for clusters, if the log has them.
        repeats: How many decisions one outcome typically counts for.
        tails: What every threshold would find, if the risks are at hand.
    """

    rules: dict[str, Rule]
    evidence: Evidence
    size: float
    share: Floats
    positive: Floats
    square: Floats
    known: Booleans
    misses: Floats
    alarms: Floats
    blocks: tuple[Blocks, ...] = ()
    repeats: float = 1.0
    tails: RiskTails | None = None

    @property
    def prevalence(self) -> tuple[float, float]:
        """The least and greatest share of positive cases in the log."""
        least = min(1.0, float(self.positive.sum()))
        return least, min(1.0, least + float(self.share[~self.known].sum()))

    @property
    def rates(self) -> tuple[Floats, Floats]:
        """Each rule's rate of misses and of false alarms. NaN where the log does not show it."""
        found = []
        for kind, errors, weight in (
            ("miss", self.misses, self.positive),
            ("false_alarm", self.alarms, (self.share - self.positive).clip(0)),
        ):
            shown = self.known.all() and weight.any()
            seen = weight @ errors / weight.sum() if shown else np.full(len(self.rules), np.nan)
            pairs = zip(self.rules.values(), seen.clip(0, 1), strict=True)
            found.append(np.array([getattr(rule, kind, rate) for rule, rate in pairs]))
        return found[0], found[1]


def sample_of(log: DecisionLog | None, rules: dict[str, Rule], seed: int) -> RuleSample:
    if log is None:  # stated rates hold for any cases, so any mix of them serves
        half, errors = np.array([0.5]), _errors(rules, {}, np.zeros(1, dtype=np.intp))
        return RuleSample(rules, "stated", np.inf, 2 * half, half, half, half > 0, *errors)
    rows, risk = np.arange(len(log)), log.risk
    weight = np.ones(len(log)) if log.weight is None else log.weight
    if risk is None and any(isinstance(rule, float) for rule in rules.values()):
        rows, weight, risk = held_out_risks(log, seed)
    y = (log.risk if log.outcome is None else log.outcome)[rows]  # type: ignore[index]
    known, y, share = ~np.isnan(y), np.nan_to_num(y), weight / weight.sum()
    yes: dict[str, Any] = {
        name: risk >= rule - ROUNDING if isinstance(rule, float) else rule[rows]  # type: ignore[operator]
        for name, rule in rules.items()
        if not isinstance(rule, StatedRates)
    }
    code = known.astype(np.int64)
    for decisions in yes.values():
        code = 2 * code + decisions
    _, first, pattern = np.unique(code, return_index=True, return_inverse=True)
    blocks = []
    for column in (log.case, log.cluster):
        if column is not None:
            where = column.codes[rows].astype(np.intp), pattern
            blocks.append(Blocks(*(sparse.csr_array((part, where)) for part in (share, share * y))))
    total, positive, square = np.array([np.bincount(pattern, share * y**n) for n in range(3)])
    per_case = np.ones(1) if log.case is None else np.bincount(log.case.codes[rows], weight)
    return RuleSample(
        rules,
        "risk" if log.outcome is None else "outcomes" if known.all() else "some outcomes",
        float(weight.sum()),
        total,
        positive,
        square,
        known[first],
        *_errors(rules, yes, first),
        tuple(blocks),
        float(per_case @ per_case / per_case.sum()),
        None if risk is None else RiskTails.of(risk, share, y),
    )


def _errors(
    rules: dict[str, Rule], yes: dict[str, Booleans], rows: Integers
) -> tuple[Floats, Floats]:
    misses, alarms = np.empty((2, len(rows), len(rules)))
    for at, (name, rule) in enumerate(rules.items()):
        if isinstance(rule, StatedRates):
            misses[:, at], alarms[:, at] = rule.miss, rule.false_alarm
        else:
            misses[:, at], alarms[:, at] = ~yes[name][rows], yes[name][rows]
    return misses, alarms


def held_out_risks(log: DecisionLog, seed: int) -> tuple[Integers, Floats, Floats]:
    """Rows of the log, their weights and their risks. A weighted row is split among the folds.

    No risk has seen its own case's outcome, so none flatters a rule.
    """
    from idtprob.inference.fitting.risks import distinct_cases
    from idtprob.solvers.inference.risk.columns import Categorical, read_columns
    from idtprob.solvers.inference.risk.estimate import estimate_risk

    assert log.features is not None
    assert log.outcome is not None
    rng = np.random.default_rng(seed)
    first, case_of_row, repeats = distinct_cases(log)
    features, outcome = log.features.iloc[first], log.outcome[first] > 0
    if repeats is None:
        share = np.eye(FOLDS)[rng.permutation(len(first)) % FOLDS]
    else:
        share = rng.multinomial(repeats.astype(np.int64), np.full(FOLDS, 1 / FOLDS)).astype(float)
    columns = read_columns(features, share.sum())
    labelled = [column.name for column in columns if isinstance(column, Categorical)]
    risk = np.zeros(share.shape)
    for fold in track(range(FOLDS), "Estimating risks out of fold", FOLDS):
        rest = share.sum(axis=1) - share[:, fold]
        seen, held = rest > 0, share[:, fold] > 0
        if len(np.unique(outcome[seen])) < 2:
            raise InputError(
                "One outcome is too rare to estimate the risk on some cases and try a threshold on "
                "the others. Give the risk (--risk), or the rule's decisions as a column (--rule)."
            )
        fit = estimate_risk(features[seen], outcome[seen], rest[seen], seed=seed)
        risk[held, fold] = fit.predict(_familiar(features[held], features[seen], labelled))
    weight = share[case_of_row]
    if repeats is None and log.weight is not None:
        weight = weight * log.weight[:, None]
    rows, folds = np.nonzero(weight)
    return rows, weight[rows, folds], risk[case_of_row[rows], folds]


def _familiar(new: pd.DataFrame, seen: pd.DataFrame, labelled: list[str]) -> pd.DataFrame:
    """A label that the other folds lack stands as their commonest."""
    new = new.copy()
    for name in labelled:
        new[name] = new[name].where(new[name].isin(seen[name]), seen[name].value_counts().idxmax())
    return new
