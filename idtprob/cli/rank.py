"""``idtprob rank``."""

from __future__ import annotations

from typing import Annotated

import typer

from idtprob.cli import options
from idtprob.cli.options import option
from idtprob.cli.output import Output
from idtprob.cli.tables import FORMATS, TableFlags, reads_table


@reads_table("TABLE", f"The results: {FORMATS}")
def rank(
    file: TableFlags,
    item: Annotated[str, options.column("What is ranked, such as the classifier.")],
    case: Annotated[str, options.column("What each item was tried on, such as the data set.")],
    criterion: Annotated[
        list[str],
        option(
            "NAME:max|min[:ordinal]",
            "A criterion and its better direction. Repeatable. For levels that are words, "
            "write 'speed:max:ordinal=slow<ok<fast'.",
        ),
    ],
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
        int, typer.Option(help="Resamples per pair; 0 skips the tests.")
    ] = 1000,
    scheme: Annotated[
        str, option("paired|pooled", "Swap results within cases, or pool them all.")
    ] = "paired",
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
    from idtprob.core.names import keywords_for
    from idtprob.tables.reader import results_from

    table = results_from(file.table, criteria=criterion, **keywords_for(results_from, locals()))
    return Output(idtprob.rank(table, **keywords_for(idtprob.rank, locals())))
