"""A document as plain text, for the terminal and for ``print``."""

from __future__ import annotations

import io
from itertools import zip_longest

from idtprob.reports.document import Document, Table, printable

WIDTH = 100
_GAP = 3  # between two columns


def as_text(document: Document, width: int = WIDTH) -> str:
    """The summary, the finding, and each section's table and paragraphs."""
    blocks = [[document.summary, *document.finding]]
    for section in document.brief():
        if section.table:
            blocks.append([section.title, _table(section.table, width), section.table.omitted])
        blocks.append([*section.paragraphs])
    return printable("\n\n".join("\n".join(filter(None, lines)) for lines in blocks if any(lines)))


def _table(table: Table, width: int) -> str:
    from rich import box, cells, console, text  # slow to import, and many results have no table
    from rich import table as grids

    rows = [list(map(printable, row)) for row in [table.header, *table.rows[: table.brief]]]
    lines = ["\n".join(column) for column in zip_longest(*rows, fillvalue="")]
    widths = [max(map(cells.cell_len, column.split("\n"))) for column in lines]
    words = [max(map(cells.cell_len, ["", *column.split()])) for column in lines]
    gaps = _GAP * (len(widths) - 1)
    # The widest column gives way, but never inside a word: the table is wider instead.
    while sum(widths) + gaps > width and widths != words:
        widths[max(range(len(widths)), key=lambda at: (widths[at] > words[at], widths[at]))] -= 1

    grid = grids.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title, own in zip(rows[0], widths, strict=True):
        grid.add_column(text.Text(title), overflow="fold", max_width=max(own, 1))
    for row in rows[1:]:
        grid.add_row(*map(text.Text, row))
    drawn, width = io.StringIO(), sum(widths) + gaps + len(widths)
    console.Console(file=drawn, width=width, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in drawn.getvalue().splitlines())
