"""The report of ``idtprob fit --search``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from idtprob.core.estimate import Estimate
from idtprob.plots import families
from idtprob.reports import figures, wording
from idtprob.reports.fits import answer_name
from idtprob.reports.page import Chart, Section, Table, write_report

_LISTED = 10
_SURE = 0.95
_CAPTION = (
    "Each row is one account of the evidence that the decider uses, with its probability. Blue "
    "marks the values of c that would explain every decision, and orange those that remain if the "
    "decider sometimes errs. A cross is an account that the records rule out. Where the rows that "
    "remain disagree, the records do not settle c."
)
_FACE_VALUE = (
    " Blue and orange bars take the estimated risks as exact, so they are too narrow: rely on the "
    "intervals in the section above."
)
_SMOOTHNESS = (
    "A class is one set of features. The next check, MD-smoothness, asks whether another class "
    "could give the same decisions at another cost. If one can, more records may never settle c."
)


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
        _classes(answer, next((each for each in estimates if each.method == "minimax"), None)),
    ]
    if answer["inclusion"]:
        ranked = sorted(answer["inclusion"].items(), key=lambda item: -item[1])
        rows = [(name, f"{chance:.0%}") for name, chance in ranked]
        sections.append(
            Section("Each feature", [], Table(["Feature", "Probability that it was used"], rows))
        )
    write_report(
        path,
        "Which evidence does the decider use, and at what trade-off?",
        [*_features_used(answer["inclusion"]), *wording.claims(named)],
        [*sections, wording.assumptions(named)],
        warnings,
        command,
        summary=summary,
    )


def _features_used(inclusion: Mapping[str, float]) -> list[str]:
    groups = {
        "The decisions very probably depend on": [x for x, p in inclusion.items() if p >= _SURE],
        "The records leave open whether the decider uses": [
            x for x, p in inclusion.items() if 1 - _SURE < p < _SURE
        ],
    }
    return [" ".join(f"{lead} {', '.join(names)}." for lead, names in groups.items() if names)]


def _classes(answer: Mapping[str, Any], hull: Estimate | None) -> Section:
    paragraphs = [answer["finding"], answer["scope"]]
    chart = Chart(
        lambda ax: families.draw_classes(ax, answer["classes"], hull, answer["classes_fitted"]),
        _CAPTION + _FACE_VALUE * answer["risks_estimated"],
        families.height(answer["classes"]),
    )
    if answer["family"] == "linear":
        weights = answer["classes"][0]["weights"]
        rows = [(name, f"{weight:.3g}") for name, weight in weights.items()]
        return Section("The likeliest score", paragraphs, Table(["Feature", "Weight"], rows), chart)
    classes = [
        (
            ", ".join(each["features"]) or "none",
            f"{each['probability']:.1%}",
            f"{each['violations']:,.0f}",
        )
        for each in answer["classes"][:_LISTED]
    ]
    header = ["Features used", "Probability", "Decisions that it gets wrong"]
    paragraphs += [_SMOOTHNESS, answer["smoothness"]["sentence"]]
    return Section("The likeliest sets of features", paragraphs, Table(header, classes), chart)
