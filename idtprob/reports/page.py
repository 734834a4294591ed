"""The page that every report is: a finding, sections, warnings and the command."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

import jinja2
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from idtprob.core.files import replace_file
from idtprob.plots import style
from idtprob.reports.files import check_writable

# Text stays text, so that the browser's fonts draw names in any script. The salt fixes the ids.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "idtprob"}


@dataclass(frozen=True)
class Table:
    """Cells of text under a header. The first cell of each row names it."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Chart:
    """A figure, which ``draw`` puts on the axes that it is given. ``height`` is in inches."""

    draw: Callable[[Axes], object]
    caption: str
    height: float = style.HEIGHT


@dataclass(frozen=True)
class Section:
    """A titled part of a report: its paragraphs, then its figure, then its table."""

    title: str
    paragraphs: Sequence[str] = ()
    table: Table | None = None
    figure: Chart | None = None


def write_report(
    path: str | Path,
    title: str,
    finding: str | Sequence[str],
    sections: Iterable[Section],
    warnings: Iterable[str],
    command: str,
    *,
    summary: str = "",
) -> None:
    """Write one HTML page that needs no other file, script or network. All text is escaped.

    Args:
        path: Ends in .html. A file there is replaced only once the new page is complete.
        title: The question that the page answers.
        finding: The answer in words, as one paragraph or several.
        sections: What follows the finding.
        warnings: Sentences, each shown once. The finding points to them.
        command: The command line that reproduces the page.
        summary: A line under the title, on what was read.

    Raises:
        InputError: The path cannot be written.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    page = templates.get_template("page.html").render(
        title=title,
        summary=summary,
        finding=_paragraphs(finding),
        sections=sections,
        warnings=list(dict.fromkeys(warnings)),
        command=command,
        version=_version(),
        image=_image,
        paragraphs=_paragraphs,
    )
    check_writable(path)
    replace_file(path, page.encode())


def _paragraphs(text: str | Sequence[str]) -> list[str]:
    return list(filter(None, [text] if isinstance(text, str) else text))


def _printable(value: Any) -> str:
    """Shows control characters, which could hide or reorder the text around a name."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or each.isspace() else repr(each)[1:-1] for each in text
    )


def _image(chart: Chart) -> str:
    """The chart as a data URL. Inside an image, an SVG's ids and styles touch nothing else."""
    with matplotlib.style.context(["default", _SVG]), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(style.WIDTH, chart.height), layout="constrained")
        chart.draw(style.tidied(figure.subplots()))
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None}, bbox_inches="tight")
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _version() -> str:
    try:
        return metadata.version("idtprob")
    except metadata.PackageNotFoundError:
        return "of an unknown version"
