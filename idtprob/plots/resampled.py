"""The permutation distribution of a margin between two ranked items, and its p-values."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from idtprob.choice.ranking.result import Ranking
from idtprob.core.arguments import instance_of
from idtprob.plots import style

_BINS = 30


def permutation_test(
    ranking: Ranking, a: str, b: str, *, permutations: int = 200, ax: Axes | None = None
) -> Axes:
    """The margins that two items' results give when dealt out again, and the two observed ones.

    Both tests are against "b dominates a". ``p`` is the share of resamples at or to the right of
    the margin of a over b, and ``p_front`` the share at or to the left of that of b over a. The
    legend has the ranking's own p-values, which may rest on more resamples than are drawn.

    Args:
        ranking: From ``idtprob.rank``.
        permutations: How many resamples to draw. Each takes a linear program.
        ax: The axes to draw on. By default, those of a new figure.
    """
    instance_of(ranking, Ranking, "idtprob.rank")
    witnesses = ranking.witness(a, b), ranking.witness(b, a)
    a, b = witnesses[0].columns
    margins = ranking.resampled_margins(a, b, permutations)
    observed = [frame.iloc[:, 0].mean() - frame.iloc[:, 1].mean() for frame in witnesses]
    # Between samples of unequal size, each direction has a distribution of its own.
    unequal = witnesses[0].isna().any(axis=None)
    reverse = ranking.resampled_margins(b, a, permutations) if unequal else margins
    low, high = min(*margins, *reverse, *observed), max(*margins, *reverse, *observed)
    room = max(0.02 * (high - low), 1e-3)

    ax = style.axes(ax, 3.2)
    ax.hist(margins, _BINS, range=(low - room, high + room), color=style.GREY, alpha=0.4)
    pair = next((pair for pair in ranking.pairs if (pair.a, pair.b) == (a, b)), None)
    entries: list[tuple[Artist, str]] = []
    lines = (("p", a, b, style.BLUE, "-"), ("p_front", b, a, style.RED, "--"))
    for margin, (name, first, second, colour, dashes) in zip(observed, lines, strict=True):
        line = ax.axvline(margin, color=colour, linestyle=dashes, gid=name)
        p = getattr(pair, name, None)
        text = f"{style.label(first)} over {style.label(second)}"
        entries.append((line, text if p is None else f"{text} ({name} = {p:.3g})"))
    entries.append((Patch(color=style.GREY, alpha=0.4), f"{len(margins):,} resamples"))
    if unequal:
        outline = ax.stairs(
            *np.histogram(reverse, _BINS, (low - room, high + room)), color=style.RED
        )
        entries.append((outline, f"the same resamples, {style.label(b)} over {style.label(a)}"))
    ax.set(xlabel="margin: the least difference in mean utility", ylabel="resamples")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(ax, entries, columns=1)
    return ax


def contamination(
    ranking: Ranking, a: str, b: str, *, permutations: int = 200, ax: Axes | None = None
) -> Axes:
    """The p-values against "b dominates a", by the share of each sample that may be arbitrary.

    It draws ``ranking.contamination``, whose p-values are unadjusted and rest on these resamples.

    Args:
        ranking: From ``idtprob.rank``.
        permutations: How many resamples to use. Each takes a linear program.
        ax: The axes to draw on. By default, those of a new figure.
    """
    instance_of(ranking, Ranking, "idtprob.rank")
    curves, alpha = ranking.contamination(a, b, permutations), ranking._settings.alpha
    end = max(1.05 * curves.index[-1], 0.02)
    curves.loc[end] = curves.iloc[-1]

    ax = style.axes(ax, 3.2)
    entries: list[tuple[Artist, str]] = []
    for name, colour, dashes in (("p", style.BLUE, "-"), ("p_front", style.RED, "--")):
        (line,) = ax.step(curves.index, curves[name], dashes, where="post", color=colour, gid=name)
        entries.append((line, name))
    entries.append((ax.axhline(alpha, color=style.GREY, linestyle=":"), f"α = {alpha:g}"))
    ax.set(xlabel="contaminated share of each sample", xlim=(0, end), ylim=(0, 1.03))
    ax.set_ylabel(f'p against "{style.label(b)} dominates {style.label(a)}"', **style.LITERAL)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.legend(ax, entries, columns=3)
    return ax
