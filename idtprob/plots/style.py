"""What all plots share: colours, new axes, and the handling of users' names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from idtprob.core.errors import InputError

# From Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "os^Dv"
BLUE, RED = COLOURS[:2]
INK, GREY = "#222222", "#666666"

WIDTH, HEIGHT = 7.0, 4.0
COST_AXIS = "c, the cost of a false alarm when a miss costs 1 − c"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a name with $ or \\ in it is drawn as it is."""

_LONGEST_LABEL = 40


def axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    """The user's axes as they are, or new ones."""
    if ax is None:
        from matplotlib import pyplot  # picks a back end, which reports have no need of

        return tidied(pyplot.subplots(figsize=(WIDTH, height), layout="constrained")[1])
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return ax


def tidied(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(name: object) -> str:
    """A name on one line, shortened in the middle so that it leaves room for the plot."""
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(name))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 2) -> None:
    """A legend above the axes, where it can hide no data."""
    if not entries:
        return
    handles, names = zip(*entries, strict=True)
    box = ax.legend(
        handles,
        [" "] * len(names),  # set below: matplotlib drops names that start with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
