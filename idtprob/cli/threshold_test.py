"""``idtprob threshold-test``."""

from __future__ import annotations

from typing import Annotated

import typer

from idtprob.cli import options
from idtprob.cli.output import Output
from idtprob.cli.tables import FORMATS, TableFlags, reads_table


@reads_table("COUNTS", f"A row per site and group: {FORMATS}")
def threshold_test(
    file: TableFlags,
    group: Annotated[str, options.column("The groups to compare.")],
    site: Annotated[str, options.column("The place or person that decides.")],
    cases: Annotated[str, options.column("How many cases were decided.")],
    selected: Annotated[str, options.column("How many of them got a yes.")],
    hits: Annotated[str, options.column("How many of the selected had the outcome.")],
    margin: options.Margin = 0.05,
    group_scale: Annotated[
        float, typer.Option(help="The prior's spread of the groups' risks.")
    ] = 0.1,
    site_scale: Annotated[
        float, typer.Option(help="The prior's spread of the sites' risks.")
    ] = 0.1,
    by_site: Annotated[
        bool, typer.Option("--by-site", help="Also print the thresholds of each site.")
    ] = False,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Posterior draws; raise it if the fit fails.")
    ] = None,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
) -> Output:
    """Compare the risks from which groups are selected, given only counts per site."""
    from idtprob.core.names import keywords_for

    names, numbers = [group, site], [cases, selected, hits]
    table = file.table(columns=names + numbers, numeric=numbers, text=names)

    from idtprob.inference.thresholds.threshold_test import threshold_test as run
    from idtprob.models.inference.threshold_test import ThresholdModel
    from idtprob.solvers.inference.threshold_test.registered import DRAWS

    draws = DRAWS if draws is None else draws
    found = run(table, model=ThresholdModel(group_scale, site_scale), **keywords_for(run, locals()))
    return Output(found, closing=found._sites() if by_site else ())
