"""What besides the risk moves the decisions: another column, time, or a feature that is ignored."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from idtprob.core import times
from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import InputError
from idtprob.core.log import DecisionLog
from idtprob.core.notices import Notice
from idtprob.inference.fitting.checks import ALARM, bands
from idtprob.inference.fitting.dependence import threshold_curve

# Any cause that matters shows in this many rows, and a fit must not wait for more.
_MOST_ROWS, _MOST_COLUMNS = 30_000, 40
_FEWEST_ROWS = 200
_ROWS_PER_LEVEL = 5  # with fewer, a column names cases and not people
_STRETCHES = 8  # of a quantity, which then shows a wave as well as a trend
_FEW_NUMBERS = 200  # a column with more different numbers is a quantity, and holds no names
# The standard deviation of the decision's log-odds between levels, from which it is worth a
# warning. It moves a decision rate of ½ by 7 points.
_NOTABLE_SPREAD = 0.3
# A column that explains this share of the risk is evidence about the case. It foretells decisions
# wherever an estimated risk is a little off.
_RELATED_TO_RISK = 0.05
# A feature is ignored if the decisions undo over half of its effect on the risk, and that is this
# many standard errors. Chance passes it once in 4,000 features.
_MOSTLY_UNDONE, _CLEARLY_UNDONE = 0.5, 3.5
_FEW_LABELS = 20
_NEAR_THE_SWITCH = 0.1  # the share of rows whose mean risk stands for the risk at the switch


class Cause(NamedTuple):
    """A column, or None for the rows' order, with the warning about it and its count of labels."""

    column: str | None
    warning: Notice
    levels: int = 0


def other_influence(log: DecisionLog, risk: Floats) -> Cause | None:
    """The unused column by which decisions at equal risk differ most, or else the rows' order."""
    if (rows := _independent_rows(log)) is None:
        return None
    part = log.take(rows)
    residuals, columns = _Residuals(part, risk[rows], risk[rows]), dict(_unused(part))
    alarm = ALARM / (len(columns) + 1)
    found = {name: own for name in columns if (own := residuals.by(columns[name][0], alarm))}
    if found:
        name = max(found, key=lambda name: found[name])
        code, is_quantity, ordered = columns[name]
        if is_quantity or (ordered and residuals.trend(code) > found[name] / 2):
            return Cause(name, _drift(f"changes with {name!r}", f"--covariate {name}"))
        return Cause(name, _deciders_differ(name, estimated=log.risk is None), int(code.max()) + 1)
    switches = np.count_nonzero(np.diff(part.decision))
    # A table of counts, or one that is sorted by the decision, has no order in time.
    in_order = log.weight is None and switches > 2 * _STRETCHES
    if in_order and residuals.by(np.arange(len(rows)) * _STRETCHES // len(rows), alarm):
        return Cause(None, _drift("changes along the rows", "--covariate and a column of times"))
    return None


def missing_term(
    log: DecisionLog, risk: Floats, indifference: Floats, read: Collection[str]
) -> list[Notice]:
    """A warning if decisions differ by a column beyond those that a regression has ``read``."""
    if (rows := _independent_rows(log)) is None:
        return []
    part = log.take(rows)
    columns = {name: (code, kind) for name, (code, kind, _) in _unused(part) if name not in read}
    if part.decider is not None and not {"decider", log._names["decider"]} & set(read):
        columns[log._names["decider"]] = part.decider.codes.astype(np.intp), False
    residuals, alarm = _Residuals(part, risk[rows], indifference[rows]), ALARM / (len(columns) or 1)
    found = {name: residuals.by(code, alarm) for name, (code, _) in columns.items()}
    if not any(found.values()):
        return []
    name = max(found, key=lambda name: found[name])
    grouping = "" if columns[name][1] else f", as (1|{name}) if it names people or items"
    text = (
        f"At equal risk, the share of yes decisions differs by {name!r} beyond the effects, whose "
        f"intervals may therefore be too narrow. Add that column to the formula{grouping}."
    )
    return [Notice("term-missing", text)]


def _independent_rows(log: DecisionLog) -> Integers | None:
    """Named cases and clusters are already allowed for, and the test takes rows as independent."""
    if len(log) < _FEWEST_ROWS or log.cluster is not None:
        return None
    rows = np.arange(0, len(log), -(-len(log) // _MOST_ROWS))
    if log.case is None:
        return rows
    return rows[np.unique(log.case.codes[rows], return_index=True)[1]]


def _drift(change: str, flag: str) -> Notice:
    return Notice(
        "drift",
        f"At equal risk, the share of yes decisions {change}, so the cost may drift and c is its "
        f"average. Test that with {flag}.",
    )


def _deciders_differ(name: str, *, estimated: bool) -> Notice:
    evidence = " If it bears on the outcome, add it to --features." if estimated else ""
    return Notice(
        "deciders-differ",
        f"At equal risk, the share of yes decisions differs by {name!r}, so c describes just this "
        f"mix. If the column says who decided, give each a cost with --decider {name}. If each of "
        f"them saw only one group or condition, as in a between-subject design, use --cluster "
        f"{name}. If it describes the cases, compare them with --group {name}, or "
        f"with --noise-by {name} if it makes them harder to judge.{evidence}",
    )


def _unused(log: DecisionLog) -> Iterator[tuple[str, tuple[Integers, bool, bool]]]:
    """Each column without a role: its codes, and whether it is a quantity, or may be one."""
    table = pd.DataFrame() if log._columns is None else log._columns
    used = {*log._names.values(), *([] if log.features is None else log.features.columns)}
    for name in [name for name in table.columns if name not in used][:_MOST_COLUMNS]:
        column = table[name]
        if times.is_quantity(column) and column.nunique() > len(log) // _ROWS_PER_LEVEL:
            with suppress(InputError):  # nobody asked for this column
                column = times.as_numbers(column)
        ordered = column.dtype.kind in "iufM"
        code, levels = pd.factorize(column if ordered else column.astype(str), sort=True)
        if code.min() < 0 or len(levels) < 2:
            continue
        if ordered and len(levels) > min(_FEW_NUMBERS, len(log) // _ROWS_PER_LEVEL):
            yield str(name), (code * _STRETCHES // len(levels), True, True)
        elif len(levels) <= len(log) // _ROWS_PER_LEVEL:
            yield str(name), (code, False, ordered and len(levels) > _STRETCHES)


class _Residuals:
    """Each decision less the rate among rows alike on a ``scale``, which assumes no curve."""

    def __init__(self, log: DecisionLog, risk: Floats, scale: Floats) -> None:
        band = bands(scale, int(np.clip(len(log) ** 0.5 / 2, 2, 64)))
        self._risk, self._decision = risk, log.decision
        # Counts are ignored: taking each row once can only hide a cause, and never invent one.
        rate = (np.bincount(band, log.decision) / np.maximum(np.bincount(band), 1))[band]
        self._residual, self._variance = log.decision - rate, rate * (1 - rate)

    def by(self, code: Integers, alarm: float) -> float:
        """How far χ² between these levels exceeds chance; 0 unless that is clear and notable."""
        size = np.maximum(np.bincount(code), 1)
        total, variance = np.bincount(code, self._residual), np.bincount(code, self._variance)
        tested = variance >= 1  # below that, a level's total is far from normal
        freedom = np.count_nonzero(tested) - 1
        if freedom < 1:
            return 0.0
        chi2 = (total[tested] ** 2 / variance[tested]).sum()
        notable = chi2 - freedom > _NOTABLE_SPREAD**2 * variance[tested].sum()
        if not notable or special.chdtrc(freedom, chi2) > alarm:
            return 0.0
        centred = self._risk - self._risk.mean()
        explained = (np.bincount(code, centred) ** 2 / size).sum() - len(size) * centred.var()
        # A column that all but settles the decision is a copy of it, such as a rating.
        settles = np.isin(np.bincount(code, self._decision) / size, (0, 1))[code].mean() > 0.5
        unrelated = explained <= _RELATED_TO_RISK * (centred @ centred)
        return float(chi2 - freedom) if unrelated and not settles else 0.0

    def trend(self, code: Integers) -> float:
        """The part of that χ² which a straight line through the levels explains."""
        centred = code - np.average(code, weights=self._variance)
        return float((centred @ self._residual) ** 2 / (centred**2 @ self._variance))


class Ignored(NamedTuple):
    """Features that the decisions ignore, and the mean risk where the others switch them."""

    names: tuple[str, ...] = ()
    cost: float = np.nan

    def warning(self) -> Notice:
        effect = (
            f"The other features put c near {self.cost:.2g}, and an estimate from the full risk is "
            "withheld unless it agrees."
            if np.isfinite(self.cost)
            else "That shows at another threshold, so an estimate from the full risk is withheld."
        )
        return Notice(
            "ignored-feature",
            f"The risk depends on {', '.join(map(repr, self.names))}, but the decisions hardly do. "
            f"{effect} Find the features that the decider uses with --search subsets.",
        )


def ignored_features(log: DecisionLog, risk: Floats, free: Collection[str] = ()) -> Ignored:
    """The features whose effect on the risk the decisions mostly undo.

    Those that are ``free`` to move the cost may count for any amount.
    """
    if log.features is None or log.features.shape[1] < 2 or len(log) < _FEWEST_ROWS:
        return Ignored()
    rows = np.arange(0, len(log), -(-len(log) // _MOST_ROWS))
    part, risk = log.take(rows), risk[rows].clip(1e-6, 1 - 1e-6)
    assert part.features is not None
    weight, odds = part._counts, special.logit(risk)
    effects = _effects(part.features, odds, weight)
    unexplained = float(np.var(odds - sum(effects.values()))) * weight.mean()
    others = [effects.pop(name) for name in free if name in effects]
    if len(effects) < 2 or part.decision.all() or not part.decision.any():
        return Ignored()
    # An estimated risk may overstate a feature's effect, which the decisions then rightly undo.
    doubt = np.zeros(len(effects))
    if log.risk is None and part.outcome is not None:
        cases = 1.0 if part.case is None else np.bincount(part.case.codes)[part.case.codes]
        informative = ~np.isnan(part.outcome) * weight / cases * risk * (1 - risk)
        for at, effect in enumerate(effects.values()):
            # Understating the other features has the same result, so it is measured against them.
            design = np.column_stack([effect, np.ones(len(rows)), odds, *others])
            information = design.T * informative @ design * len(log) / len(rows)
            doubt[at] = np.linalg.inv(information + 1e-9 * np.eye(len(information)))[0, 0]
    ignored = []
    for (name, effect), unsure in zip(effects.items(), doubt, strict=True):
        undone, variance = _undone(part, odds, effect, others)
        # A column that moves the cost would seem to undo its chance correlation with the risk.
        bears = weight @ effect**2 > _CLEARLY_UNDONE**2 * unexplained
        if bears and undone > max(_MOSTLY_UNDONE, _CLEARLY_UNDONE * np.sqrt(variance + unsure)):
            ignored.append(name)
    if not 0 < len(ignored) < len(effects):
        return Ignored()
    seen = odds - sum(effects[name] for name in ignored)
    chance = threshold_curve(special.expit(seen), part.decision, part._effective).chance
    distance = np.abs(chance - 0.5)
    near = distance <= np.quantile(distance, _NEAR_THE_SWITCH)
    return Ignored(tuple(ignored), float(np.average(risk[near], weights=part._evidence[near])))


def _effects(features: pd.DataFrame, odds: Floats, weight: Floats) -> dict[str, Floats]:
    """Each feature's share of the risk's log-odds, by least squares on lines and labels."""
    blocks = {}
    for name in features.columns:
        column = times.as_numbers(features[name])
        if column.dtype.kind in "biuf":
            block = column.to_numpy(float)[:, None]
        elif column.nunique() <= _FEW_LABELS:
            block = pd.get_dummies(column.astype(str), drop_first=True).to_numpy(float)
        else:
            continue
        if block.size and np.ptp(block):
            blocks[str(name)] = (block - block.mean(0)) / block.std(0)
    if not blocks:
        return {}
    design, root = np.column_stack([np.ones(len(odds)), *blocks.values()]), np.sqrt(weight)
    slopes = np.linalg.lstsq(design * root[:, None], odds * root)[0][1:]
    ends = np.cumsum([block.shape[1] for block in blocks.values()])[:-1]
    own = zip(blocks.items(), np.split(slopes, ends), strict=True)
    return {name: block @ slope for (name, block), slope in own}


def _undone(
    log: DecisionLog, odds: Floats, effect: Floats, others: list[Floats]
) -> tuple[float, float]:
    """The share of this effect that decisions take back out of the risk, and its variance."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    if not effect.std() or not odds.std():
        return 0.0, np.inf
    terms = np.column_stack([odds - odds.mean(), effect, *(own for own in others if own.any())])
    scales = terms.std(axis=0)
    design = terms / scales
    curve = LogisticRegression(C=100).fit(design, log.decision, log.weight)
    (slope, own, *rest), chance = curve.coef_[0] / scales, curve.predict_proba(design)[:, 1]
    if slope <= 0:
        return 0.0, np.inf
    design = np.column_stack([np.ones(len(odds)), terms])
    information = design.T * (log._counts * chance * (1 - chance)) @ design
    gradient = np.array([0, own / slope**2, -1 / slope, *np.zeros(len(rest))])
    return float(-own / slope), float(gradient @ np.linalg.pinv(information) @ gradient)
