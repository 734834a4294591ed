"""Prior and posterior predictive checks."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from idtprob.core.errors import InputError
from idtprob.core.frames import with_row_labels
from idtprob.plots import style

_COLUMNS = ("observed", "predicted", "low", "high")
_MOST_LABELS = 30


def predictive(table: Any, *, ax: Axes | None = None) -> Axes:
    """The share of yes decisions in each band, against the range that the model expects there.

    Shares outside their range are crosses. With 95% ranges, about one band in 20 is by chance.

    Args:
        table: From ``idtprob.prior_predictive`` or ``idtprob.posterior_predictive``.
        ax: The axes to draw on. By default, those of a new figure.
    """
    table = with_row_labels(table)
    if not isinstance(table, pd.DataFrame) or not set(_COLUMNS) <= set(table) or table.empty:
        raise InputError(
            "predictive needs the table that idtprob.posterior_predictive or prior_predictive "
            f"returns, with at least one row and the columns {', '.join(_COLUMNS)}."
        )
    if table.index.nlevels > 1 or (table.index.name == "between" and table.index.has_duplicates):
        raise InputError("Plot one threshold at a time, as in table.loc['wait | test'].")
    ax = style.axes(ax)
    ax.use_sticky_edges = False  # or the lowest bar would sit on the axis, as if it began at 0
    observed, predicted, low, high = (table[name].to_numpy(dtype=float) for name in _COLUMNS)
    at, outside = np.arange(len(table)), (observed < low) | (observed > high)
    ranges = ax.bar(at, high - low, 0.6, bottom=low, color=style.BLUE, alpha=0.3)
    ax.hlines(predicted, at - 0.3, at + 0.3, color=style.BLUE, linewidth=1.2)
    (dots,) = ax.plot(at[~outside], observed[~outside], "o", color=style.INK, markersize=4)
    entries: list[tuple[Artist, str]] = [(ranges[0], "expected"), (dots, "observed")]
    if outside.any():
        (crosses,) = ax.plot(at[outside], observed[outside], "X", color=style.RED, gid="outside")
        entries.append((crosses, "observed, outside"))

    step = -(-len(table) // _MOST_LABELS)
    by, names = table.index.name or "", [style.label(value) for value in table.index[::step]]
    if by == "band" and "risk" in table:
        by, names = (
            "mean risk of each band",
            [f"{value:.3g}" for value in table["risk"].iloc[::step]],
        )
    ax.set_xticks(at[::step], names, fontsize="small", **style.LITERAL)
    if len(names) * max(map(len, names)) > 70:
        for text in ax.get_xticklabels():
            text.set(rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xlabel(style.label(by), **style.LITERAL)
    ax.set_ylabel("share of decisions" if by == "statistic" else "decided yes")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend(ax, entries, columns=3)
    return ax
