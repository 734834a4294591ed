"""Writes a leaderboard as CSV, Markdown or LaTeX, in which its names stay text."""

from __future__ import annotations

import csv
import re
from pathlib import Path

import pandas as pd

from idtprob.choice.ranking.leaderboard import as_cells
from idtprob.core.errors import InputError
from idtprob.core.files import check_replaceable, replace_file
from idtprob.reports.document import printable

_FORMULA = re.compile(r"^(?=\s*[-=+@])")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!#]")
# pandas escapes the rest. These come out as other signs, or start the last row's option.
_LATEX = str.maketrans(
    {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


def check_export_path(path: str | Path) -> None:
    """Raise ``InputError`` now if a leaderboard could not be written here."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write {str(path)!r}: its name must end in .csv, .md or .tex.")
    check_replaceable(path)


def export(leaderboard: pd.DataFrame, path: str | Path) -> None:
    check_export_path(path)
    frame = leaderboard.rename(index=_one_line, columns=_one_line)
    replace_file(path, _WRITERS[Path(path).suffix.lower()](frame).encode())


def _one_line(name: str) -> str:
    return printable(name).replace("\n", " ")


def _as_csv(frame: pd.DataFrame) -> str:
    def inert(name: str) -> str:
        """A spreadsheet would run a name such as =A1, even in quotation marks."""
        return _FORMULA.sub("'", name)

    frame = frame.rename(index=inert, columns=inert)
    return frame.to_csv(quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _as_markdown(frame: pd.DataFrame) -> str:
    cells = as_cells(frame)
    header, *rows = (
        [_MARKUP.sub(r"\\\g<0>", cell) for cell in row] for row in [cells, *cells.to_numpy()]
    )
    rule = ["---", *["---:"] * frame.shape[1]]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def _as_latex(frame: pd.DataFrame) -> str:
    def lettered(text: str) -> str:
        return text.translate(_LATEX)

    style = as_cells(frame).style.hide(axis="index").format(lettered, escape="latex")
    style = style.format_index(lettered, axis="columns", escape="latex")
    return style.to_latex(column_format="l" + "r" * frame.shape[1], hrules=True)


_WRITERS = {".csv": _as_csv, ".md": _as_markdown, ".tex": _as_latex}
