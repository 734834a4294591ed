"""The plain figures beside dominance: means, mean ranks, and wins and losses."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idtprob.core.arrays import Floats, Integers
from idtprob.core.names import in_words
from idtprob.core.results_table import ResultsTable
from idtprob.models.choice.ranking import clusters, tolerances
from idtprob.reports.document import Section, Table

_MOST_LISTED = 25
_MOST_DIGITS = 8


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """A table's items by their mean ranks, averaged over the criteria.

    Attributes:
        ranks: For each item, its rank by case and criterion, where 1 is best and ties share their
            places. Independent samples are ranked among all their rows together.
        mean, mean_rank: By item and criterion. Means are in the table's own units, and words count
            as their place in the criterion's list, from 1.
    """

    table: ResultsTable
    ranks: tuple[Floats, ...]
    mean: Floats
    mean_rank: Floats

    @classmethod
    def of(cls, table: ResultsTable) -> Leaderboard:
        if table.cases:
            ranks = tuple(np.stack([_ranks(case) for case in table.scores.swapaxes(0, 1)], axis=1))
        else:
            ends = np.cumsum([len(sample) for sample in table.samples])
            ranks = tuple(np.split(_ranks(np.vstack(table.samples)), ends[:-1]))
        sign = np.array([1.0 if own.maximise else -1.0 for own in table.criteria])
        first = np.array([1.0 if own.levels else 0.0 for own in table.criteria])
        mean = np.array([sample.mean(axis=0) for sample in table.samples]) * sign + first
        return cls(table, ranks, mean, np.array([own.mean(axis=0) for own in ranks]))

    @property
    def best_first(self) -> Integers:
        return np.argsort(self.mean_rank.mean(axis=1).round(9), kind="stable")

    def leaders(self) -> str:
        """A sentence on who has the best mean rank on each criterion."""
        said = []
        for criterion, ranks in zip(self.table.criteria, self.mean_rank.T, strict=True):
            best = [self.table.items[at] for at in np.flatnonzero(np.isclose(ranks, ranks.min()))]
            said.append(f"in {criterion.name}, {in_words(best, 3)} ({ranks.min():.3g})")
        return f"The best mean rank: {'; '.join(said)}."

    def record(self, a: int, b: int) -> dict[str, Any]:
        """How a fares against b: on how many cases it wins, and on which criteria it leads."""
        metric = np.array([not own.ordinal for own in self.table.criteria])
        both = [self.table.samples[at] for at in (a, b)]
        ahead = both[0].mean(axis=0) - both[1].mean(axis=0) > tolerances(np.vstack(both))
        counts = {}
        if self.table.cases:
            signs = np.sign(self.ranks[b] - self.ranks[a])
            better, worse = (signs > 0).any(axis=1), (signs < 0).any(axis=1)
            kinds = {"wins": better & ~worse, "ties": ~better & ~worse, "losses": ~better & worse}
            counts = {
                name: int(own.sum()) for name, own in (kinds | {"mixed": better & worse}).items()
            }
        else:
            signs = np.sign(self.mean_rank[[b]] - self.mean_rank[[a]])
        # The mean of an ordinal criterion depends on how its levels are numbered.
        leads = np.where(metric, ahead, signs.sum(axis=0) > 0)
        led = zip(self.table.criteria, leads, strict=True)
        return {**counts, "leads": tuple(criterion.name for criterion, own in led if own)}

    def entries(self) -> list[dict[str, Any]]:
        """For JSON."""
        names = [criterion.name for criterion in self.table.criteria]
        return [
            {
                "item": self.table.items[at],
                "mean": dict(zip(names, self.mean[at].tolist(), strict=True)),
                "mean_rank": dict(zip(names, self.mean_rank[at].tolist(), strict=True)),
            }
            for at in self.best_first
        ]

    def to_frame(self, front: Collection[str] | None) -> pd.DataFrame:
        columns = {}
        for at, criterion in enumerate(self.table.criteria):
            columns[f"{criterion.name}, mean"] = self.mean[:, at]
            columns[f"{criterion.name}, mean rank"] = self.mean_rank[:, at]
        frame = pd.DataFrame(columns, pd.Index(self.table.items, name="item"))
        if front is not None:
            frame["front"] = frame.index.isin(list(front))
        return frame.iloc[self.best_first]

    def section(self, front: Collection[str] | None) -> Section:
        among = "on a case" if self.table.cases else "among all rows"
        legend = f"Rank 1 is the best {among}. The order is that of the mean ranks"
        legend += ", averaged over the criteria." if len(self.table.criteria) > 1 else "."
        if any(criterion.levels for criterion in self.table.criteria):
            legend += " In a mean, a word counts as its place in the criterion's list."
        cells = as_cells(self.to_frame(front))
        table = Table(list(cells), cells.to_numpy().tolist(), _MOST_LISTED)
        return Section("Leaderboard", table, [legend])


def as_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, with the items as its first column."""
    cells = {"item": frame.index.tolist()}
    for name, column in frame.items():
        if column.dtype == bool:
            cells[name] = ["yes" if own else "no" for own in column]
        else:
            # The column shares the decimals that give its largest four digits, or its smallest two.
            sizes = np.floor(np.log10(column[column != 0].abs())).astype(int).tolist() or [0]
            decimals = max(3 - max(sizes), 1 - min(sizes), 0)
            form = f",.{decimals}f" if decimals + max(max(sizes), 0) < _MOST_DIGITS else ".4g"
            cells[name] = [format(own, form) for own in column]
    return pd.DataFrame(cells, dtype=object)


def _ranks(scores: Floats) -> Floats:
    """Results that differ only by rounding, as averages of repeats may, are tied."""
    levels = [clusters(*own)[0] for own in zip(scores.T, tolerances(scores), strict=True)]
    return pd.DataFrame(np.column_stack(levels)).rank(ascending=False).to_numpy()
