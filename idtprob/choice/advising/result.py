"""The result of ``advise``."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import idtprob
from idtprob.choice.advising.candidates import OWN
from idtprob.choice.advising.costs import Range
from idtprob.choice.advising.net_benefit import GRID, net_benefit
from idtprob.choice.advising.sample import Evidence, RuleSample
from idtprob.choice.deciding.result import Choice
from idtprob.choice.deciding.wording import span
from idtprob.core import names
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice
from idtprob.core.result import Result
from idtprob.core.wording import GLOSSARY, percent
from idtprob.reports.document import Chart, Details, Document, Section, Table

_RANGES = ("loss", "gain", "gain_limits", "share_saved")
_MOST_REVERSALS = 4  # in words; the chart of regrets shows the rest

MOST_CURVES = 12  # six colours, solid and dashed
PER = 1000  # cases, so that a loss reads like a count of errors
_UNITS = (
    "Losses are per 1,000 cases: c for each false alarm and 1 - c for each miss. A gain is the "
    "loss saved against the decider. Regret is the loss beyond that of the best rule listed."
)
_SCORED = {
    "outcomes": "on the outcomes",
    "some outcomes": "on the known outcomes and whatever the missing ones may be",
    "risk": "on the risks",
    "stated": "on their stated rates",
}
_RATES = (
    "Sensitivity (sens.) is the share of positive cases to which a rule says yes, and specificity "
    "(spec.) the share of negative cases to which it says no. The prevalence is the share of cases "
    "that are positive."
)
_GAINS = (
    "Right of the vertical line, a rule does better than the decider did. A bar spans all that is "
    "left open, and its thin line adds the play of chance. Only a rule whose whole line lies on "
    "one side is shown to be better (blue) or worse (red)."
)
_REGRETS = (
    "A curve shows how far a rule can fall behind the best. A dot marks the worst that can come of "
    "choosing it, and the lowest dot is the least maximum regret. The play of chance is not shown."
)
_CURVE = (
    "Net benefit counts the right yeses, less the false alarms at c / (1 - c) each. At any c, the "
    "highest line is the best rule. The shaded band is the range of c that this advice covers. The "
    "play of chance is not shown."
)
_ASSUMPTIONS = (
    "c lies in the range given and is the same for every case. A fitted c is the trade-off that "
    "the decider acts on, which need not be the one that they or anyone else would endorse.",
    "Each rule keeps its sensitivity and specificity where it is used, costs nothing to run, and "
    "does not change the outcomes. No rule was tuned on the outcomes of these same cases.",
    "The limits are approximate and hold for all rules together. They take the cases as a random "
    "sample, in which only rows of one case or cluster depend on each other.",
)


@dataclass(frozen=True)
class Assessment:
    """One rule. Losses are per case, with c for a false alarm and 1 − c for a miss.

    A range runs over every cost, prevalence and missing outcome left open. Only the limits allow
    for sampling error.

    Attributes:
        sensitivity, specificity: None where the log does not show them.
        max_regret: The most by which another of the rules can beat this one.
        regret_limit: An upper confidence limit on that.
        gain: The decider's own loss less this rule's. None for the own decisions, or without them.
        gain_limits: Confidence limits on that whole range.
        share_saved: The gain as a share of the decider's own loss, where that is known and not 0.
        verdict: Against the own decisions: "better" or "worse" throughout, beyond sampling error;
            "better in this log", "worse in this log" or "same in this log"; or "depends".
    """

    name: str
    sensitivity: float | None
    specificity: float | None
    loss: Range
    max_regret: float
    regret_limit: float
    gain: Range | None = None
    gain_limits: Range | None = None
    share_saved: Range | None = None
    verdict: str | None = None


class Reversal(NamedTuple):
    """Why a does not dominate b: here b loses less ``by`` so much. None is the log's prevalence."""

    a: str
    b: str
    c: float
    prevalence: float | None
    by: float


@dataclass(frozen=True, repr=False)
class Advice(Result):
    """Which rules a decider should prefer, over all the costs and prevalences left open.

    Attributes:
        rules: Each rule's assessment by name, with any "own decisions" first, and "yes for all"
            and "no for all" last.
        best: The rule that beats every other throughout, beyond sampling error; or None.
        dominant: The rules that are at least as good as every other throughout, in this log.
        least_regret: Those whose maximum regret is least, in this log.
        dominates: Pairs (a, b) where a is at least as good as b throughout, in this log.
        established: Those of them where a is better beyond sampling error. All these claims and
            all limits hold together with a confidence of about ``level``.
        reversals: For every other pair, where a falls furthest behind b.
        cost, cost_source: The interval for c, and the estimates that it spans or "stated".
        prevalence: The stated range, or the log's own share of positive cases.
        evidence: What the rules were scored on: "outcomes", "some outcomes", "risk" or "stated".
        choice: The same comparison as ``decide`` gives it, with its problem and further criteria.
            None where the log does not show the error rates.
    """

    rules: Mapping[str, Assessment]
    best: str | None
    dominant: tuple[str, ...]
    least_regret: tuple[str, ...]
    dominates: tuple[tuple[str, str], ...]
    established: tuple[tuple[str, str], ...]
    reversals: tuple[Reversal, ...]
    cost: Range
    cost_source: str
    prevalence: Range
    prevalence_stated: bool
    evidence: Evidence
    level: float
    seed: int
    warnings: tuple[Notice, ...]
    choice: Choice | None = field(compare=False)
    _sample: RuleSample = field(compare=False)

    @property
    def conclusion(self) -> str:
        """The answer in a few sentences."""
        return " ".join(self._findings())

    def to_frame(self) -> pd.DataFrame:
        """A row per rule. Each range is two columns, ending in _low and _high."""
        rows = [asdict(rule) for rule in self.rules.values()]
        for row in rows:
            for key in _RANGES:
                row[f"{key}_low"], row[f"{key}_high"] = row.pop(key) or (None, None)
        frame = pd.DataFrame(rows).set_index("name").rename_axis("rule")
        return frame.astype(dict.fromkeys(frame.columns.drop("verdict"), float))

    def net_benefit(self, costs: Any = None) -> pd.DataFrame:
        """The decision curve of Vickers and Elkin (2006): a column per rule, and a row per c.

        Net benefit is the share of cases with a right yes, less c / (1 − c) times that with a false
        alarm, so their threshold probability is c. If the risks are known, or were estimated for a
        threshold, "risk >= c" is the rule whose threshold follows c. A stated range of prevalences
        counts as its middle. Sampling error is not shown.

        Args:
            costs: Values of c, each at least 0 and below 1. By default, 0.01 to 0.99.

        Raises:
            InputError: Some outcomes are missing, so net benefit is not known.
        """
        if self.evidence == "some outcomes":
            raise InputError(
                "A decision curve needs every outcome, or else risks without outcomes."
            )
        given = [names.proportion(c, "c") for c in names.as_list(GRID if costs is None else costs)]
        if 1 in given:
            raise InputError("Net benefit is not defined at c = 1. Give smaller values.")
        prevalence = sum(self.prevalence) / 2 if self.prevalence_stated else None
        return net_benefit(self._sample, np.array(given), prevalence)

    @property
    def _has_own(self) -> bool:
        return self.evidence != "stated" and OWN in self.rules

    def _fields(self) -> dict[str, Any]:
        keys = ["conclusion", "best", "dominant", "least_regret", "dominates", "established"]
        keys += ["cost", "cost_source", "prevalence", "prevalence_stated", "evidence", "level"]
        curve = None
        if self.evidence != "some outcomes":
            curve = {"c": GRID, "net_benefit": self.net_benefit().to_dict("list")}
        return {
            **{key: getattr(self, key) for key in [*keys, "seed"]},
            "rules": [asdict(rule) for rule in self.rules.values()],
            "reversals": [reversal._asdict() for reversal in self.reversals],
            "solver": self.choice and self.choice.solver,
            "decision_curve": curve,
        }

    def _document(self) -> Document:
        whose = "stated" if self.prevalence_stated else "as in the log"
        summary = (
            f"c is {span(self.cost, _share)} ({self.cost_source}); the prevalence is "
            f"{span(self.prevalence, _share)} ({whose}). "
            f"Rules are scored {_SCORED[self.evidence]}."
        )
        gains, caption = None, _REGRETS
        if self._has_own:
            gains = Chart(lambda ax: idtprob.plots.gains(self, ax=ax), _GAINS)
        if len(self.rules) > MOST_CURVES:
            caption += f" Only the {MOST_CURVES} rules of least maximum regret are drawn."
        regrets = Chart(lambda ax: idtprob.plots.regrets(self, ax=ax), caption)
        sections: list[Section | Details] = [
            Section(GLOSSARY.title, explanation=[*GLOSSARY.explanation[:2], _RATES]),
            Section("How the rules compare", self._table(), [_UNITS], chart=gains),
            Section("What could be lost by choosing each?", None, self._reversals(), chart=regrets),
            self._decision_curve,
            Section("Assumptions", explanation=_ASSUMPTIONS),
        ]
        findings = list(self._findings())
        return Document("Which rule should the decider prefer?", summary, findings, sections)

    def _decision_curve(self) -> Iterator[Section]:
        if self.evidence != "some outcomes":
            chart = Chart(lambda ax: idtprob.plots.decision_curve(self, ax=ax), _CURVE)
            yield Section("The decision curve", chart=chart)

    def _findings(self) -> Iterator[str]:
        everywhere = "under every cost and prevalence left open"
        first = self.rules[self.least_regret[0]]
        if self.evidence == "risk":
            premise = (
                "the decider knows no more than the risk"
                if self._has_own
                else "the risk is calibrated"
            )
            yield f"This holds only if {premise}."
        if self.best is not None:
            verb = "Keep" if self.best == OWN else "Prefer"
            chance = "" if self.evidence == "stated" else ", by more than sampling error"
            yield f"{verb} {_listed([self.best])}: best of all these rules {everywhere}{chance}."
        elif self.dominant:
            doubted = any(self.rules[name].regret_limit for name in self.dominant)
            but = ", but sampling error could change that" if doubted else ""
            yield (
                f"On these figures no rule listed beats {_listed(self.dominant)} under any cost or "
                f"prevalence left open{but}."
            )
        else:
            blank = ", whatever the missing outcomes" if self.evidence == "some outcomes" else ""
            yield f"No rule is best {everywhere}{blank}."
            limit = f", or {_loss(first.regret_limit)} allowing for sampling error"
            yield (
                f"The least maximum regret is that of {_listed(self.least_regret)}: at most "
                f"{_loss(first.max_regret)} more loss per 1,000 cases than the best rule"
                f"{limit if first.regret_limit > first.max_regret else ''}."
            )
            if self.cost == (0, 1):
                yield "With nothing known about c, that is a weak reason to choose it."
        yield from self._against_own(first)

    def _against_own(self, first: Assessment) -> Iterator[str]:
        if first.gain is not None and first.gain_limits is not None:
            saved = first.share_saved and f" ({span(first.share_saved, '{:.0%}'.format)} of theirs)"
            verdict = "established" if first.verdict == "better" else "not established"
            yield (
                f"Against the decider, {first.name} saves {span(first.gain, _loss)} in loss per "
                f"1,000 cases{saved or ''}, with {percent(self.level)} limits of "
                f"{span(first.gain_limits, _loss)}: an improvement is {verdict}."
            )
        better = [name for name, rule in self.rules.items() if rule.verdict == "better"]
        if others := [name for name in better if name != first.name]:
            also = "also " if first.name in better else ""
            yield f"An improvement on the decider is {also}established for {_listed(others)}."

    def _reversals(self) -> list[str]:
        """Where the rule of least regret falls behind, furthest first."""
        own = [reversal for reversal in self.reversals if reversal.a == self.least_regret[0]]
        verb = "may lose" if self.evidence == "some outcomes" else "loses"
        return [
            f"At c = {_share(c)}{'' if rate is None else f' and a prevalence of {_share(rate)}'}, "
            f"{a} {verb} {_loss(by)} more per 1,000 cases than {b}."
            for a, b, c, rate, by in sorted(own, key=lambda found: -found.by)[:_MOST_REVERSALS]
        ]

    def _table(self) -> Table:
        """Without the columns that are empty."""
        limits = f"{percent(self.level)} limits"
        rows = [["rule", "sens.", "spec.", "max regret", "gain", limits, "against own"]]
        for rule in self.rules.values():
            rates = ("" if x is None else f"{x:.3f}" for x in (rule.sensitivity, rule.specificity))
            gains = (span(ends, _loss) if ends else "" for ends in (rule.gain, rule.gain_limits))
            rows.append([rule.name, *rates, _loss(rule.max_regret), *gains, rule.verdict or ""])
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        header, *cells = zip(*columns, strict=True)
        return Table(header, cells)


def _listed(rules: Sequence[str]) -> str:
    return names.in_words([f"the decider's {OWN}" if name == OWN else name for name in rules])


def _share(value: float) -> str:
    return f"{value:.3g}" if value < 0.99 else f"{value:.6g}"


def _loss(value: float) -> str:
    """Per 1,000 cases, to one decimal or two figures."""
    size = abs(PER * value)
    return f"{PER * value:.{max(1, 1 - math.floor(math.log10(size)))}f}" if size > 1e-9 else "0"
