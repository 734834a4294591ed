"""``idtprob fit``."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from idtprob.cli import options
from idtprob.cli.logs import IN_TIME, LogFlags, describe, log_fields, reads_log
from idtprob.cli.options import flag_name, listed, option
from idtprob.cli.output import Output
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice
from idtprob.core.result import Result

_GOES_WITH = {
    "max_features": "search",
    "scheduler": "search",
    "refute": "group",
    "search": "features",
}
_NOT_WITH_SEARCH = (
    "group",
    "decider",
    "score",
    "covariate",
    "cost",
    "levels",
    *IN_TIME,
    "time_limit",
    "noise_by",
    "solver",
    "cells",
    "lapse",
)
_FEATURES_UNUSED = Notice(
    "features-unused", "The risk is given, so it was not estimated from --features."
)


@reads_log()
def fit(
    flags: LogFlags,
    margin: options.Margin = 0.05,
    refute: Annotated[
        bool,
        typer.Option(
            "--refute",
            help="Try to overturn the audit: shuffled groups, another risk model, other priors.",
        ),
    ] = False,
    model: options.Models = None,
    method: Annotated[
        str | None, option("bayes|minimax|bounds", "By default, every one that applies.")
    ] = None,
    cells: Annotated[
        list[str] | None, option("A,B,...", "For bounds: columns that the decider surely saw.")
    ] = None,
    lapse: Annotated[
        float, typer.Option(help="For bounds: the share of decisions that may be reversed.")
    ] = 0.0,
    search: Annotated[
        str | None, option("subsets|linear", "The decider may ignore or misweigh some --features.")
    ] = None,
    max_features: Annotated[
        int | None, option("N", "Search only subsets of up to this many features.")
    ] = None,
    jobs: Annotated[int, option("N", "Workers for a search; the result is the same.")] = 1,
    scheduler: options.Scheduler = None,
    solver: Annotated[
        str | None, option("NAME", "Override the automatic choice of solver.")
    ] = None,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    time_limit: options.TimeLimit = None,
) -> Output:
    """Find how many false alarms a decider accepts to avoid one miss.

    Give the risk of each case with --risk, or have it estimated with --outcome and --features.
    The finding spans a decider who slips (boltzmann, and minimax), one who sees less than the log
    (noisy-observer), and one who never errs (optimal) if a threshold explains every row.
    With --levels there is a cost between each pair of neighbouring actions.
    """
    _refuse_ignored(locals() | vars(flags))
    table = flags.columns(cells)
    log, cells = flags.log_of(table), listed(cells, table.columns)

    from idtprob.cli.hypotheses import load_models, requested
    from idtprob.inference.fitting.task import Settings

    settings = Settings(
        level, seed, solver, device=device, cells=cells, lapse=lapse, time_limit=time_limit
    )
    request = requested(flags, load_models(model or []), method)
    result: Result
    if flags.group:
        from idtprob.inference.auditing.request import audit_requested

        result = audit_requested(request, log, settings, margin, refute)
    elif search is not None:
        from idtprob.core.workers import workers
        from idtprob.inference.searching.search import METHODS, search_with

        if request.method not in (None, *METHODS):
            raise InputError(f"--search has no method {method!r}. Use {' or '.join(METHODS)}.")
        methods = [request.method] if request.method else METHODS
        with workers(jobs, scheduler) as pool:
            result = search_with(
                log, search.lower(), request.models, methods, max_features, None, settings, pool
            )
    else:
        from idtprob.inference.fitting.request import fit_requested

        result = fit_requested(request, log, settings)
    unused = [_FEATURES_UNUSED] if flags.risk and flags.features and not search else []
    return Output(result, describe(log), log_fields(log), unused)


def _refuse_ignored(given: dict[str, Any]) -> None:
    """A flag that would be ignored is an error."""
    for name, needed in _GOES_WITH.items():
        if given[name] not in (None, False) and not given[needed]:
            raise InputError(f"{flag_name(name)} goes with {flag_name(needed)}; give that too.")
    for name in _NOT_WITH_SEARCH:
        if given["search"] is not None and given[name]:
            raise InputError(f"--search cannot be combined with {flag_name(name)}. Leave one out.")
    for name in ("cells", "lapse"):
        if given[name] and (given["method"] or "bounds").lower() != "bounds":
            raise InputError(f"{flag_name(name)} goes with --method bounds.")
