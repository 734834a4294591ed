"""``idtprob advise``."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from idtprob.cli import options
from idtprob.cli.logs import (
    DESIGN,
    IN_TIME,
    LogFlags,
    describe,
    log_fields,
    reads_log,
    split_labels,
)
from idtprob.cli.options import option
from idtprob.cli.output import Output
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice

if TYPE_CHECKING:
    import pandas as pd

    from idtprob.core.log import DecisionLog
    from idtprob.inference.fitting.request import Request


@reads_log(
    optional="A table of cases, with or without decisions. Stated rules need none.",
    without=(
        "decider",
        "group",
        "covariate",
        "period",
        "noise_by",
        "cost",
        "levels",
        *DESIGN,
        *IN_TIME,
    ),
)
def advise(
    flags: LogFlags,
    rule: Annotated[
        list[str] | None, options.column("A column with another rule's decisions. Repeatable.")
    ] = None,
    threshold: Annotated[
        list[str] | None, option("T,...", "A rule that says yes from this risk up. Repeatable.")
    ] = None,
    stated: Annotated[
        list[str] | None,
        option(
            "NAME=SENS,SPEC",
            "A rule's sensitivity and specificity. Add ,POSITIVES,NEGATIVES for its study's size. "
            "Repeatable.",
        ),
    ] = None,
    cost: Annotated[
        str | None, option("LOW,HIGH", "c, or an interval. By default, fitted to the log.")
    ] = None,
    fit: Annotated[
        Path | None, option("FILE.json", "Take c from a saved 'idtprob fit --json'.")
    ] = None,
    prevalence: Annotated[
        str | None, option("LOW,HIGH", "The share of positive cases. By default, the log's.")
    ] = None,
    model: options.Models = None,
    method: Annotated[
        str | None, option("bayes|minimax|bounds", "For c. By default, all that apply.")
    ] = None,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
) -> Output:
    """Find which rule a decider should prefer, given the trade-off that their decisions reveal.

    Give rules with --rule, --threshold or --stated. They are compared with each other, with the
    decider's own decisions, and with "yes for all" and "no for all", under every cost and
    prevalence left open. --report draws their decision curves.
    """
    flags.refuse_without_file(rule=rule, threshold=threshold)
    if flags.log is None and cost is None and fit is None:
        raise InputError("Name a log to fit, or give the cost with --cost or --fit.")
    for name, value in (("fit", fit), ("model", model), ("method", method)):
        if cost is not None and value:
            raise InputError(f"--cost states c, so it cannot go with --{name}. Leave one out.")

    if flags.log and flags.decision is None:
        if not (flags.risk or flags.outcome):
            raise InputError(
                "Name the log's --outcome or --risk, and its --decision if it has one."
            )
        if fit is None and (model or method):
            raise InputError("--model and --method fit c to decisions. Name those with --decision.")

    import idtprob
    from idtprob.choice.advising.costs import ToFit, cost_range, saved_range
    from idtprob.choice.advising.undecided import UNDECIDED, has_decisions

    method = method and method.lower()

    def request() -> Request:
        from idtprob.cli.hypotheses import load_models, requested  # these load torch

        return requested(flags, load_models(model or []), method)

    costs = ToFit(request) if cost is None else cost_range(_numbers([cost], "--cost"))
    if fit is not None:
        costs = saved_range(fit, [name.lower() for name in options.listed(model)], method)
    table = None if flags.log is None else flags.columns(rule)
    columns = [] if table is None else options.listed(rule, table.columns)
    labels, others = split_labels(flags.positive, columns)
    flags = replace(flags, positive=others)
    if table is not None and flags.decision is None:
        if others and flags.outcome is None:
            raise InputError(f"Say which rule --positive {others[0]} is for, as in COLUMN=LABEL.")
        # Any label that is left is the outcome's.
        named, bare = split_labels(others, [flags.outcome or ""])
        others = [f"{flags.outcome}={label}" for label in chain(*named.values(), bare)]
        table[UNDECIDED], flags = False, replace(flags, decision=UNDECIDED, positive=others)
    log, notes = (None, []) if table is None else _log(flags, table, columns)
    advice = idtprob.advise(
        log,
        columns,
        thresholds=_numbers(threshold or [], "--threshold"),
        stated=_stated(stated or []),
        cost=costs,
        prevalence=None if prevalence is None else _numbers([prevalence], "--prevalence"),
        positive=labels,
        level=level,
        seed=seed,
    )
    if log is None:
        return Output(advice)
    if has_decisions(log):
        return Output(advice, describe(log), log_fields(log), notes)
    summary = f"{log.total:,} cases, without decisions."
    return Output(advice, summary, log_fields(log) | {"decisions": 0}, notes)


def _numbers(given: list[str], flag: str) -> list[float]:
    from idtprob.choice.deciding.problem_file import number

    found = [number(text) for text in options.listed(given)]
    for text in (value for value in found if isinstance(value, str)):
        raise InputError(
            f"{flag} takes numbers such as 0.25, 25% or 1/4, with commas between, not {text!r}."
        )
    return list(map(float, found))


def _stated(given: list[str]) -> dict[str, list[float]]:
    found = {}
    for entry in given:
        name, _, rates = (part.strip() for part in entry.rpartition("="))
        if not name or name in found:
            raise InputError(
                f"--stated {entry} needs a name of its own and rates, as in --stated kit=0.9,0.8."
            )
        found[name] = _numbers([rates], "--stated")
    return found


def _log(
    flags: LogFlags, table: pd.DataFrame, columns: list[str]
) -> tuple[DecisionLog, list[Notice]]:
    """The log, and a warning about any rows that were left out for lack of a rule's decision."""
    import numpy as np

    from idtprob.core.columns import missing
    from idtprob.core.labels import NO_LABEL
    from idtprob.core.missing import dropped_note

    log = flags.log_of(table)
    if flags.drop_missing and columns:
        table = log.to_frame()
        blank = np.any([missing(table[name], NO_LABEL) for name in columns], axis=0)
        if blank.any() and not blank.all():
            rest = log.take(np.flatnonzero(~blank))
            rest.dropped += int(blank.sum())
            return rest, [dropped_note(log.rows, blank)]
    return log, []
