"""``idtprob fit``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from idtprob.cli import options
from idtprob.cli.output import finish, say, say_table

if TYPE_CHECKING:
    from idtprob.core.estimate import Estimate

_TITLES = {"bayes": "Bayesian", "minimax": "Minimax"}


def fit(
    log: options.Log,
    decision: options.Decision,
    risk: options.Risk = None,
    outcome: options.Outcome = None,
    features: options.Features = None,
    score: options.Score = None,
    weight: options.Weight = None,
    case: options.Case = None,
    decider: options.Decider = None,
    covariate: options.Covariate = None,
    period: options.Period = None,
    positive: options.Positive = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = "utf-8",
    model: options.Models = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="bayes|minimax", help="By default, every one that applies."),
    ] = None,
    solver: Annotated[
        str | None, typer.Option(metavar="NAME", help="Override the automatic choice of solver.")
    ] = None,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Find how many false alarms a decider accepts to avoid one miss.

    Give the risk of each case with --risk, or have it estimated with --outcome and --features.
    Without --model this fits boltzmann, and also optimal if one threshold explains every row.
    """
    flags = dict(locals())
    decisions = options.read_log(flags)

    from idtprob.cli.hypotheses import Parts, load_models
    from idtprob.fitting.solving import Settings
    from idtprob.fitting.survey import default_models, survey

    settings = Settings(level, seed, solver, device=device)
    named = load_models(model or [])
    parts = Parts.of(flags)
    risks = parts.risks(decisions, seed)
    hypotheses = [parts.added_to(each) for each in named or default_models(risks)]
    found = survey(hypotheses, risks, method and method.lower(), settings)
    unused = (
        ["The risk is given, so it was not estimated from --features."] if risk and features else []
    )

    def show() -> None:
        say(options.describe(decisions))
        say("c is the cost of a false alarm when a miss costs 1 - c.")
        for estimates in found.by_model:
            _show_model(estimates)

    rows = [
        row for estimates in found.by_model for each in estimates for row in options.json_rows(each)
    ]
    answer = {"estimates": rows, **options.log_fields(decisions)}
    finish(answer, [*unused, *found.warnings], None if as_json else show)


def _show_model(estimates: list[Estimate]) -> None:
    first = estimates[0]
    titles = [_TITLES.get(each.method, each.method) for each in estimates]
    costs, intervals = zip(*map(_own_cells, estimates), strict=True)
    interval_title = f"{100 * first.level:g}% interval"
    others = dict.fromkeys(name for each in estimates for name in each.parameters if name != "c")
    say()
    say_table(
        [first.model, *titles],
        [
            ["typical c" if first.deciders else "c", *costs],
            [interval_title, *intervals],
            *([name, *(_parameter(each, name) for each in estimates)] for name in others),
            ["solver", *(each.solver or "none" for each in estimates)],
            ["assumes", *(each.assumption for each in estimates)],
        ],
    )
    say()
    for title, each in zip(titles, estimates, strict=True):
        if each.posterior is not None or not each.deciders:
            say(f"{title}: the {'typical ' * bool(each.deciders)}decider {each.sentence}.")
    if first.consistent and first.witness:
        (low, high), rows = first.consistent[0], " and ".join(map(str, first.witness))
        pinned = f"row{'s' * (len(first.witness) > 1)} {rows}"
        say(f"Every decision is optimal for c above {low:.6g} and up to {high:.6g}; see {pinned}.")
    if split := {
        title: each.deciders for title, each in zip(titles, estimates, strict=True) if each.deciders
    }:
        say()
        say_table(
            ["decider", *(name for title in split for name in (f"{title} c", interval_title))],
            (
                [str(row[0].decider), *(cell for each in row for cell in options.cells(each))]
                for row in zip(*split.values(), strict=True)
            ),
        )


def _own_cells(estimate: Estimate) -> tuple[str, str]:
    unpooled = estimate.deciders and estimate.posterior is None
    return ("see each decider", "") if unpooled else options.cells(estimate)


def _parameter(estimate: Estimate, name: str) -> str:
    """A parameter means nothing once its model is refuted or confounded with the cost."""
    found = estimate.parameters.get(name)
    if found is None or estimate.status != "ok":
        return ""
    return f"{found.median:.3g} ({found.low:.3g} to {found.high:.3g})"
