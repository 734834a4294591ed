"""The flags that describe a log, declared once for every command that reads one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from idtprob.cli.options import column, flag_name, listed, option
from idtprob.cli.tables import FORMATS, TableFlags, reads_table
from idtprob.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from idtprob.core.log import DecisionLog
    from idtprob.core.notices import Notice

_NAMES = ("case", "decider", "cluster", "sequence")
_ROLES = ("decision", "risk", "outcome", "weight", "sampling_weight", "order", *_NAMES)
DESIGN = ("sampling_weight", "prevalence", "treatment")
"""The flags that say how the rows came about."""
IN_TIME = ("sequence", "order")


@dataclass(frozen=True)
class LogFlags(TableFlags):
    """A file, and what its columns hold. A field here is a flag of every ``reads_log`` command."""

    decision: Annotated[str | None, column("What was decided: two labels, or --levels.")] = None
    levels: Annotated[
        list[str] | None,
        option("A,B,...", "The decision's ordered values, from the least interventionist up."),
    ] = None
    risk: Annotated[str | None, column("P(outcome = 1), if it is known.")] = None
    outcome: Annotated[str | None, column("What was true, whatever was decided.")] = None
    features: Annotated[
        list[str] | None, option("A,B,...", "Estimate the risk from these columns and the outcome.")
    ] = None
    categorical: Annotated[
        list[str] | None, option("A,B,...", "These columns hold categories, though in numbers.")
    ] = None
    score: Annotated[str | None, column("The decider thresholds this; needs --outcome.")] = None
    weight: Annotated[str | None, column("How many decisions each row stands for.")] = None
    sampling_weight: Annotated[
        str | None, column("How many people a sampled row represents, as in a survey.")
    ] = None
    prevalence: Annotated[
        float | None, option("P", "Rows were sampled by outcome, where this share of all are 1s.")
    ] = None
    treatment: Annotated[
        bool,
        typer.Option("--treatment", help="A yes may change the outcome: use the risk without one."),
    ] = False
    case: Annotated[str | None, column("Rows with one value are one case, judged again.")] = None
    decider: Annotated[str | None, column("Who decided. A fit gives each their own cost.")] = None
    group: Annotated[
        list[str] | None, column("Audit: a cost per group. Repeat it for the combinations.")
    ] = None
    cluster: Annotated[str | None, column("Rows with the same value depend on each other.")] = None
    sequence: Annotated[
        str | None, column("Rows with one value follow each other. By default, each decider's do.")
    ] = None
    order: Annotated[
        str | None, column("Numbers or dates that order each sequence. By default, the file's.")
    ] = None
    cost: Annotated[
        list[str] | None,
        option("FORMULA", "The log-odds of c, as in 'shift + (1|doctor)', or 'SITE ~ ...'."),
    ] = None
    covariate: Annotated[str | None, column("The cost varies with this, such as the trial.")] = None
    period: Annotated[
        float | None,
        option("X", "The covariate wraps around after this: 24 for hours, 7 for dates."),
    ] = None
    noise_by: Annotated[
        str | None, column("The noisy observer's noise differs by this, such as a cue's clarity.")
    ] = None
    positive: Annotated[
        list[str] | None, option("LABEL", "The label that means 1, or COLUMN=LABEL. Repeatable.")
    ] = None
    drop_missing: Annotated[
        bool,
        typer.Option("--drop-missing", help="Leave out rows with a missing value, and count them."),
    ] = False

    def refuse_without_file(self, **others: Any) -> None:
        """A flag that would be ignored is an error. ``others`` are a command's own log flags."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [name for name, value in (own | others).items() if value and name != "encoding"]
        if self.log is None and given:
            raise InputError(f"{flag_name(given[0])} needs a log. Name its file, or leave it out.")

    def read(self) -> DecisionLog:
        """The log."""
        if self.decision is None:
            raise InputError("Name the column of decisions with --decision.")
        return self.log_of(self.columns())

    def columns(self, lists: Sequence[str] | None = None) -> pd.DataFrame:
        """The file's table. ``lists`` name other columns that the command needs, with commas."""
        from idtprob.tables.cells import ColumnList

        if self.period is not None and self.covariate is None:
            raise InputError("--period describes the column given by --covariate; name that too.")
        if self.cost and self.covariate is not None:
            raise InputError("Leave out --covariate, and add its column to the formula of --cost.")
        if self.score is not None and (self.features or not self._named("risk", "outcome")):
            raise InputError(
                "--score needs --outcome, to learn the risk at each score, and takes the place "
                "of --features."
            )
        # A scale such as 1, 2, 3+ is mostly numbers, and must not be read as a column of them.
        worded = not all(
            own.lstrip("+-").replace(".", "").isdecimal() for own in listed(self.levels)
        )
        names = self._named(*_NAMES, "decision") if worded else self._named(*_NAMES)
        others = map(ColumnList, [*(self.features or ()), *(lists or ())])
        return self.table(
            columns=[*self._named(*_ROLES), *self._read_by_model()[0], *others],
            numeric=self._named("risk", "weight", "sampling_weight", "score"),
            text=[*names, *map(ColumnList, self.group or ())],
            categorical=list(map(ColumnList, self.categorical or ())),
        )

    def log_of(self, table: pd.DataFrame) -> DecisionLog:
        """The log in a table that ``columns`` gave."""
        from idtprob.core.labels import respelled
        from idtprob.core.log import DecisionLog
        from idtprob.core.missing import incomplete_rows

        assert self.decision is not None
        read_by_model, terms = self._read_by_model()
        if read_by_model:
            absent = incomplete_rows({"read": table[read_by_model]}, self.drop_missing, False)
            # The log leaves out, and counts, the rows that have no decision.
            table[self.decision] = table[self.decision].mask(absent)
        notes: list[Notice] = []
        for name in terms:
            table[name] = respelled(table[name], notes)
        labelled = self._named("decision", "outcome")
        by_column, anywhere = split_labels(self.positive, labelled)
        positive = {name: by_column.get(name, anywhere) for name in labelled}
        if self.levels and self.decision not in by_column:
            del positive[self.decision]
        log = DecisionLog.from_frame(
            table,
            **{role: getattr(self, role) for role in _ROLES},
            group=listed(self.group, table.columns) or None,
            features=self._named("score") or listed(self.features, table.columns),
            positive=positive if by_column else anywhere,
            drop_missing=self.drop_missing,
            prevalence=self.prevalence,
            treatment=self.treatment,
            levels=listed(self.levels, table[self.decision].unique()) if self.levels else None,
        )
        log._notes += notes
        return log

    def _read_by_model(self) -> tuple[list[str], list[str]]:
        """The columns that the model reads, and those of them that are a formula's fixed terms."""
        named = self._named("covariate", "noise_by")
        if not self.cost:
            return named, []
        from idtprob.models import CostFormula

        formula = CostFormula(self.cost)
        return list(dict.fromkeys([*named, *formula._columns])), formula._fixed_columns

    def _named(self, *flags: str) -> list[str]:
        return [name for flag in flags if (name := getattr(self, flag)) is not None]


def reads_log(
    *, optional: str = "", without: Collection[str] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Gives a command the log's flags in place of its first parameter, a ``LogFlags``.

    Args:
        optional: The help for the log, if the command also runs without one.
        without: The flags that mean nothing to this command.
    """
    if optional:
        return reads_table("[LOG]", optional, kind=LogFlags, required=(), without=without)
    return reads_table("LOG", FORMATS, kind=LogFlags, required=("log", "decision"), without=without)


def split_labels(
    given: Sequence[str] | None, columns: Sequence[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """The labels of --positive that are written as COLUMN=LABEL for these columns, and the rest."""
    by_folded = {name.strip().casefold(): name for name in columns}
    by_column: dict[str, list[str]] = {}
    others = []
    for text in given or []:
        name, equals, label = text.partition("=")
        if equals and name.strip().casefold() in by_folded:
            by_column.setdefault(by_folded[name.strip().casefold()], []).append(label)
        else:
            others.append(text)
    return by_column, others


def describe(log: DecisionLog) -> str:
    """One line on what was read."""
    cases = "" if log.case is None else f" on {len(log.case.categories):,} cases"
    people = "" if log.decider is None else f" by {len(log.decider.categories):,} deciders"
    risk = "unknown" if log.risk is None else "known"
    if log.risk is None and log.features is not None and (log.treatment or not log.selective):
        risk = f"estimated from {', '.join(log.features.columns)}"
    return f"{log.total:,} decisions{cases}{people}; risk {risk}."


def log_fields(log: DecisionLog) -> dict[str, Any]:
    """What was read, for JSON."""
    return {"decisions": log.total, "rows": len(log), "dropped": log.dropped}
