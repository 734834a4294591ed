"""The usual tests of one criterion at a time, to set beside dominance (Demšar 2006)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

import idtprob
from idtprob.choice.ranking.leaderboard import Leaderboard
from idtprob.core.errors import InputError
from idtprob.core.results_table import ResultsTable
from idtprob.reports.document import Chart, Section, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from idtprob.choice.ranking.result import Ranking

MOST_DRAWN = 40  # items, past which the lines of a diagram can no longer be followed


@dataclass(frozen=True)
class FriedmanTest:
    """Whether items' mean ranks on one criterion differ, and which do by Nemenyi's test.

    Attributes:
        statistic, p: Friedman's χ², corrected for ties, and its p-value.
        critical_difference: The least difference in mean rank that Nemenyi's test finds at α.
        nemenyi: (a, b, p) for each pair, in which a has the better mean rank. These p-values
            allow for the number of pairs, but not for that of criteria.
        significant: The pairs whose p is at most α, if Friedman's is too.
    """

    criterion: str
    statistic: float
    p: float
    critical_difference: float
    nemenyi: tuple[tuple[str, str, float], ...]
    significant: tuple[tuple[str, str], ...]


def check_friedman(table: ResultsTable) -> None:
    if len(table.cases) < 2 or len(table.items) < 3:
        raise InputError(
            "Friedman's test needs three or more items on two or more shared cases. Leave out "
            "--friedman."
        )


def friedman_tests(board: Leaderboard, alpha: float) -> Iterator[FriedmanTest]:
    import scikit_posthocs
    from scipy import stats

    items, cases = board.table.items, len(board.table.cases)
    spread = np.sqrt(len(items) * (len(items) + 1) / (12 * cases))
    critical = float(stats.studentized_range.ppf(1 - alpha, len(items), np.inf) * spread)
    for at, criterion in enumerate(board.table.criteria):
        ranks = np.array([own[:, at] for own in board.ranks])
        statistic, p = stats.friedmanchisquare(*ranks) if np.ptp(ranks) else (0.0, 1.0)
        by_pair = scikit_posthocs.posthoc_nemenyi_friedman(ranks.T).to_numpy()
        order = np.argsort(board.mean_rank[:, at], kind="stable")
        nemenyi = [(items[a], items[b], float(by_pair[a, b])) for a, b in combinations(order, 2)]
        significant = tuple((a, b) for a, b, own in nemenyi if max(own, p) <= alpha)
        yield FriedmanTest(
            criterion.name, float(statistic), float(p), critical, tuple(nemenyi), significant
        )


def friedman_sections(ranking: Ranking) -> Iterator[Section]:
    if not (tests := ranking.friedman):
        return
    header = ["criterion", "Friedman's χ²", "p", "critical difference", "pairs that differ"]
    rows = [
        [
            test.criterion,
            f"{test.statistic:.1f}",
            f"{test.p:.3g}",
            f"{test.critical_difference:.3f}",
            f"{len(test.significant):,} of {len(test.nemenyi):,}",
        ]
        for test in tests
    ]
    legend = (
        "By Nemenyi's test, two items differ if their mean ranks are the critical difference "
        "apart. These tests see one criterion at a time, and ranks but not the size of a gain."
    )
    yield Section("Friedman's and Nemenyi's tests", Table(header, rows), [legend])
    caption = "Items by mean rank, with the best on the left. A bar joins those that do not differ."
    for test in tests if len(ranking.names) <= MOST_DRAWN else ():
        chart = Chart(partial(_draw, ranking, test.criterion), caption)
        yield Section(f"Critical differences in {test.criterion}", chart=chart)


def _draw(ranking: Ranking, criterion: str, ax: Axes) -> Axes:
    return idtprob.plots.critical_difference(ranking, criterion, ax=ax)
