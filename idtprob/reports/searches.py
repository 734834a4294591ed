"""The report of ``idtprob fit --search``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from idtprob.core.estimate import Estimate
from idtprob.reports import figures, wording
from idtprob.reports.fits import answer_name
from idtprob.reports.page import Section, Table, write_report

_LISTED = 10


def search_report(
    path: str | Path,
    *,
    summary: str,
    by_model: Sequence[Sequence[Estimate]],
    answer: Mapping[str, Any],
    warnings: Iterable[str],
    command: str,
) -> None:
    """Write the page for a search. ``answer`` is its JSON object."""
    estimates = [each for own in by_model for each in own]
    named = [(answer_name(each), each) for each in estimates]
    costs = Table(
        ["Answer", *wording.CELL_TITLES], [(name, *wording.cells(each)) for name, each in named]
    )
    sections = [
        wording.GLOSSARY,
        Section(
            "The trade-off, whichever evidence was used", [], costs, figures.forest_chart(estimates)
        ),
        _classes(answer),
    ]
    if answer["inclusion"]:
        rows = [(name, f"{chance:.0%}") for name, chance in answer["inclusion"].items()]
        sections.append(
            Section("Each feature", [], Table(["Feature", "Probability that it was used"], rows))
        )
    write_report(
        path,
        "Which evidence does the decider use, and at what trade-off?",
        wording.claims(named),
        [*sections, wording.assumptions(named)],
        warnings,
        command,
        summary=summary,
    )


def _classes(answer: Mapping[str, Any]) -> Section:
    paragraphs = [answer["scope"], answer["smoothness"]["sentence"]]
    if answer["family"] == "linear":
        weights = answer["classes"][0]["weights"]
        rows = [(name, f"{weight:.3g}") for name, weight in weights.items()]
        return Section("The likeliest score", paragraphs, Table(["Feature", "Weight"], rows))
    classes = [
        (
            ", ".join(each["features"]) or "none",
            f"{each['probability']:.1%}",
            f"{each['violations']:,.0f}",
        )
        for each in answer["classes"][:_LISTED]
    ]
    header = ["Features used", "Probability", "Decisions that it gets wrong"]
    return Section("The likeliest sets of features", paragraphs, Table(header, classes))
