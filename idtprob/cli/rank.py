"""``idtprob rank``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from idtprob.cli import options
from idtprob.cli.options import option
from idtprob.cli.output import Output
from idtprob.cli.tables import FORMATS, TableFlags, reads_table
from idtprob.core.errors import InputError


@reads_table("TABLE", f"The results: {FORMATS}")
def rank(
    file: TableFlags,
    criterion: Annotated[
        list[str],
        option(
            "NAME:max|min[:ordinal]",
            "A criterion and its better direction. Repeatable. For levels that are words, "
            "write 'speed:max:ordinal=slow<ok<fast'.",
        ),
    ],
    item: Annotated[
        list[str] | None, options.column("What is ranked. Repeat it if several columns name that.")
    ] = None,
    case: Annotated[
        str | None, options.column("What each item was tried on, such as the data set.")
    ] = None,
    wide: Annotated[
        str | None, option("items|cases", "What the other columns are, with one --criterion.")
    ] = None,
    ignore: Annotated[
        list[str] | None, options.column("Leave this out of a wide table. Repeatable.")
    ] = None,
    failed: Annotated[
        str | None, option("worst", "A missing result counts as the worst on its case.")
    ] = None,
    exchange: Annotated[
        list[str] | None,
        option("RATE", "What a gain is worth, as in '0.01 accuracy >= 60 duration'. Repeatable."),
    ] = None,
    name_column: Annotated[str | None, options.column("Long format: names the criterion.")] = None,
    value_column: Annotated[str | None, options.column("Long format: holds the result.")] = None,
    delta: Annotated[
        float | None, typer.Option(help="The least utility of a strict improvement. Default 0.")
    ] = None,
    delta_fraction: Annotated[
        float | None, typer.Option(help="Instead of --delta, this share of the largest possible.")
    ] = None,
    scope: Annotated[str, option("pair|all", "A preference system per pair, or one.")] = "pair",
    permutations: Annotated[
        int | None,
        typer.Option(help="Resamples per pair; 0 skips the tests. By default, enough to reject."),
    ] = None,
    scheme: Annotated[
        str,
        option(
            "paired|pooled|independent",
            "Swap results within cases; pool them; or take items as samples, without --case.",
        ),
    ] = "paired",
    pairs: Annotated[
        str | None,
        option(
            "all|front", "Compare all, or just enough for the front, as is usual past 100 items."
        ),
    ] = None,
    friedman: Annotated[
        bool, typer.Option("--friedman", help="Add Friedman's and Nemenyi's tests by criterion.")
    ] = False,
    export: Annotated[
        list[Path] | None, option("FILE", "Write the leaderboard as .csv, .md or .tex. Repeatable.")
    ] = None,
    candidate: Annotated[
        str | None, option("NAME", "Only this item's pairs, and whether it lies in the front.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The level of significance.")] = 0.05,
    adjust: Annotated[
        str, option("holm|bonferroni|none", "Which p-values decide the significant orders.")
    ] = "holm",
    jobs: Annotated[
        int | None, typer.Option(help="Workers; every core by default. The result is the same.")
    ] = None,
    scheduler: options.Scheduler = None,
    solver: Annotated[str | None, option("NAME", "row-generation or ranking-cvxpy.")] = None,
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Leave out cases on which a result is missing.")
    ] = False,
    seed: options.Seed = 0,
) -> Output:
    """Rank items, such as classifiers, on several criteria without choosing weights.

    One item dominates another if it is at least as good, on average over the cases, under every
    utility that agrees with the criteria. Permutation tests say what holds beyond the sample.
    """
    import idtprob
    from idtprob.choice.ranking.export import check_export_path
    from idtprob.core.names import keywords_for
    from idtprob.tables.results import results_from

    has_cases = case is not None or (wide or "").lower() == "cases"
    if has_cases and scheme.lower() == "independent":
        raise InputError("Independent samples share no cases. Leave out --case or --wide cases.")
    if not has_cases and scheme.lower() != "independent":
        raise InputError(
            "Name the column of cases with --case. If each case has a column, add --wide cases; if "
            "the items are separate samples, --scheme independent."
        )
    for path in export or ():
        check_export_path(path)
        if path.exists() and file.log and file.log.exists() and path.samefile(file.log):
            raise InputError("--export would replace the table of results. Choose another name.")

    table = results_from(
        file.table, keywords_for(idtprob.ResultsTable, locals()) | {"criteria": criterion}
    )
    ranking = idtprob.rank(table, **keywords_for(idtprob.rank, locals()))
    for path in export or ():
        ranking.export(path)
    return Output(ranking)
