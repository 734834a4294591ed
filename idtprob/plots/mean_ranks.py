"""The critical-difference diagram of a ranking."""

from __future__ import annotations

import pandas as pd
from matplotlib.axes import Axes

from idtprob.choice.ranking.friedman import MOST_DRAWN
from idtprob.choice.ranking.result import Ranking
from idtprob.core import names
from idtprob.core.arguments import instance_of
from idtprob.core.errors import InputError
from idtprob.plots import style


def critical_difference(
    ranking: Ranking, criterion: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Items by mean rank on one criterion, joined where Nemenyi's test finds no difference.

    This is the diagram of Demšar (2006), drawn by scikit-posthocs.

    Args:
        ranking: From ``idtprob.rank(..., friedman=True)``.
        criterion: By default, the first.
        ax: The axes to draw on. By default, those of a new figure.
    """
    import scikit_posthocs

    instance_of(ranking, Ranking, "idtprob.rank")
    if not ranking.friedman or len(ranking.names) > MOST_DRAWN:
        raise InputError(f"The diagram needs rank(friedman=True), and at most {MOST_DRAWN} items.")
    criteria = [test.criterion for test in ranking.friedman]
    test = ranking.friedman[
        0 if criterion is None else names.position(criterion, criteria, "criterion")
    ]
    ranks = ranking.leaderboard[f"{test.criterion}, mean rank"]
    p = pd.DataFrame(1.0, ranks.index, ranks.index)
    for a, b in test.significant:
        p.loc[a, b] = p.loc[b, a] = 0.0

    ax = style.axes(ax, 1.4 + 0.22 * len(ranks))
    drawn = scikit_posthocs.critical_difference_diagram(
        ranks,
        p,
        ax=ax,
        label_fmt_left="{label}",
        label_fmt_right="{label}",
        color_palette=dict.fromkeys(ranks.index, style.BLUE),
        crossbar_props={"color": style.INK},
    )
    for text in drawn["labels"]:
        name = text.get_text()
        text.set(
            text=f" {style.label(name)} ({ranks[name]:.2f}) ", color=style.INK, **style.LITERAL
        )
    title = f"mean rank in {style.label(test.criterion)}"
    ax.set_title(
        f"{title}; the critical difference is {test.critical_difference:.2f}",
        fontsize="medium",
        **style.LITERAL,
    )
    return ax
