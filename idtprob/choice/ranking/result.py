"""The result of a ranking."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import idtprob
from idtprob.choice.deciding.wording import MOST_BOXES, Order, dominance_chart, hasse_chart
from idtprob.choice.ranking import verdicts
from idtprob.choice.ranking.comparisons import MOST_PERMUTATIONS, PairComparison, RankSettings
from idtprob.choice.ranking.export import export
from idtprob.choice.ranking.friedman import FriedmanTest, friedman_sections
from idtprob.choice.ranking.leaderboard import Leaderboard
from idtprob.choice.ranking.pairs import Pair, method_used, pair_section
from idtprob.choice.ranking.resamples import MarginQuery, Resampler, Resamples
from idtprob.choice.ranking.significance import FrontTest, Test, share_for_shift, within
from idtprob.core.arguments import whole
from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError
from idtprob.core.names import in_words
from idtprob.core.notices import Notice
from idtprob.core.result import Result
from idtprob.core.results_table import ResultsTable
from idtprob.reports.document import Chart, Details, Document, Section, Table

_AFFORDABLE = 600_000  # resamples times squared cases that take a few seconds to solve for a chart
_FEWEST_DRAWN = 30  # resamples, below which a histogram has no shape
_FEWEST_FOR_A_CURVE = 59  # with which it can lie well below 0.05
_MOST_WITNESSES = 10  # the narrowest failures are the ones that a reader might dispute
_MOST_IN_FRONT = 25
_UNTESTABLE = {
    "too-few-resamples": "there are too few resamples, so raise --permutations or leave it out",
    "too-few-cases": "there are too few cases for so many pairs",
}

_READING = (
    "A utility turns an item's results on one case into a single number. Many utilities agree with "
    "the criteria, and each weighs them differently. One item dominates another if its mean "
    "utility over the cases is at least as high under all of them. Where neither dominates, the "
    "choice between them depends on what matters most to you."
)
_ASSUMPTIONS = (
    "The tests take the cases to be independent draws from those that you care about. On a metric "
    "criterion, equal differences must mean the same everywhere on its scale."
)
_CAVEAT = (
    "The tests are exact only where two items are exchangeable. Rejecting that b dominates a does "
    "not prove that a dominates b."
)


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """Which items dominate which in the sample, and what the tests add.

    Attributes:
        pairs: Every ordered pair, or those that start with the candidate, or those that settled
            the front if only that was asked for.
        front: The items that no other strictly dominates. With a candidate it is None if δ is too
            large for another pair on which it depends.
        order: The pairs (a, b) in which a strictly dominates b, among those compared.
        front_test: With a candidate, the test that it lies in the front.
        diagnostics: The solvers used, and how many resamples needed a linear program.
        friedman: If asked for, Friedman's and Nemenyi's tests of each criterion.
    """

    pairs: tuple[Pair, ...]
    front: tuple[str, ...] | None
    order: tuple[tuple[str, str], ...]
    front_test: FrontTest | None
    warnings: tuple[Notice, ...]
    diagnostics: Mapping[str, Any] = field(compare=False)
    table: ResultsTable = field(compare=False)
    _settings: RankSettings = field(compare=False)
    _comparisons: Mapping[tuple[int, int], PairComparison] = field(compare=False)
    _board: Leaderboard = field(compare=False)
    _resampled: dict[tuple, Floats] = field(default_factory=dict, compare=False)
    _only_front: bool = False
    friedman: tuple[FriedmanTest, ...] = ()

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Each item's mean and mean rank by criterion, and whether it is in the front.

        The best come first, by their mean rank over all criteria. Rank 1 is the best on a case.
        """
        return self._board.to_frame(self.front)

    def export(self, path: str | Path) -> None:
        """Write the leaderboard as CSV, Markdown or LaTeX, by the ending .csv, .md or .tex."""
        export(self.leaderboard, path)

    @property
    def seed(self) -> int:
        return self._settings.seed

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.items

    @property
    def dominates(self) -> tuple[tuple[str, str], ...]:
        """``order`` and, both ways round, the indifferent pairs. ``plots.hasse`` draws these."""
        same = [pair for a, b in self._indifferent() for pair in ((a, b), (b, a))]
        return (*self.order, *same)

    @property
    def hasse(self) -> tuple[tuple[str, str], ...]:
        """The edges of the Hasse diagram: the pairs of ``order`` with no item between them.

        If only the front was asked for, too few pairs are known, and there are none.
        """
        if self._only_front:
            return ()
        below, above = ({name: set[str]() for name in self.names} for _ in range(2))
        for a, b in self.order:
            below[a].add(b)
            above[b].add(a)
        return tuple((a, b) for a, b in self.order if below[a].isdisjoint(above[b]))

    @property
    def significant(self) -> tuple[tuple[str, str], ...] | None:
        """Those of ``order`` whose adjusted ``p`` is at most α; None if ``p`` was not computed."""
        settings = self._settings
        p = {(pair.a, pair.b): pair.adjusted("p", settings.adjust) for pair in self.pairs}
        if None in p.values() or not p:
            return None
        return tuple(pair for pair in self.order if within(p[pair] or 1.0, settings.alpha))

    def significant_order(self) -> Order:
        """``significant`` in the form that ``plots.hasse`` draws."""
        if self.significant is None:
            raise InputError("Significant orders need permutations above 0, and no candidate.")
        return Order(self.names, self.significant)

    def to_frame(self) -> pd.DataFrame:
        """A row per pair."""
        frame = pd.DataFrame(map(vars, self.pairs), columns=[own.name for own in fields(Pair)])
        frame = frame.set_index(["a", "b"])
        return frame.astype({name: float for name in frame if name.startswith(("p", "max"))})

    def witness(self, a: str, b: str) -> pd.DataFrame:
        """The utility least favourable to a against b: its value for each one's result by case.

        The columns' means differ by the margin. So where a does not dominate b, this is a utility
        that agrees with every criterion and prefers b. Independent samples are listed from their
        worst results up, and the shorter ends in NaN.
        """
        columns = [self.names[self.table.position(item)] for item in (a, b)]
        cases = pd.Index(self.table.cases, name="case") if self.table.cases else None
        both = zip(columns, self._utilities(a, b), strict=True)
        return pd.DataFrame({name: pd.Series(own, cases) for name, own in both})

    def resampled_margins(self, a: str, b: str, permutations: int = 200) -> Floats:
        """The permutation distribution of the margin of a over b.

        Between samples of one size, it is the same in both directions.

        These are the test's first resamples. The test only bounds most of them, so they are solved
        now, which is slower. If there are no more than ``permutations`` in all, it gives all.
        """
        count = whole("permutations", permutations, 1, MOST_PERMUTATIONS)
        resampler = Resampler(replace(self._settings, permutations=count))
        comparison, side = self._comparison(a, b)
        side = Resamples.of(comparison, self._settings).source(side)
        if (key := (comparison.items, side, count)) not in self._resampled:
            (answer,) = resampler.answers([MarginQuery(comparison, (), side)], "Solving resamples")
            self._resampled[key] = answer.high
        return self._resampled[key].copy()

    def contamination(self, a: str, b: str, permutations: int = 200) -> pd.DataFrame:
        """Both p-values against "b dominates a", if a share of each sample could be arbitrary.

        With the share γ, a resample counts against rejection unless it is further than 2γ / (1 − γ)
        from the observed margin (Jansen, Schollmeyer, Blocher, Rodemann and Augustin 2023). The
        rows are the shares at which a p-value steps up, from 0. ``permutations`` is as in
        ``resampled_margins``.
        """
        large, small = (self.resampled_margins(*own, permutations) for own in ((a, b), (b, a)))
        comparison, side = self._comparison(a, b)
        plan = Resamples.of(comparison, replace(self._settings, permutations=permutations))
        gaps = {
            "p": Test(side, "p").cut(comparison) - large,
            "p_front": small - Test(side, "p_front").cut(comparison),
        }
        shares = {name: np.sort(share_for_shift(gap.clip(0))) for name, gap in gaps.items()}
        steps = pd.Index(np.unique([0.0, *shares["p"], *shares["p_front"]]), name="share")
        counts = {name: np.searchsorted(own, steps, side="right") for name, own in shares.items()}
        return pd.DataFrame(counts, steps).map(plan.p_value)

    def findings(self) -> list[str]:
        """The result in sentences."""
        return [*self._front(), *self._orders(brief=False), *self._tested(brief=False)]

    def _front(self, most: int = 100) -> Iterator[str]:
        if self.front is not None:
            front = in_words(self.front, most) or "none"
            yield f"The front, which nothing strictly dominates: {front}."

    def _orders(self, brief: bool) -> Iterator[str]:
        yield from verdicts.orders(self.order, "In this sample {} dominates {}.", brief)
        same = [f"In this sample {a} and {b} are indifferent." for a, b in self._indifferent()]
        yield from verdicts.cut_short(same, "indifferent pairs") if brief else same
        if not self.order:
            yield "No item strictly dominates another among the pairs compared."

    def _tested(self, brief: bool) -> Iterator[str]:
        if (significant := self.significant) is not None and self.order:
            adjust, alpha = self._settings.adjust, self._settings.alpha
            level = f"α = {alpha:g}, {'unadjusted' if adjust == 'none' else adjust.title()}"
            yield from verdicts.orders(
                significant, f"Significant ({level}): {{}} over {{}}.", brief
            )
            if untestable := [own for own in self.warnings if own.code in _UNTESTABLE]:
                yield f"The orders cannot be tested ({level}): {_UNTESTABLE[untestable[0].code]}."
            elif not significant:
                yield f"No order is significant ({level})."
        if self.front_test is not None:
            yield str(self.front_test)

    def _fields(self) -> dict[str, Any]:
        pairs = []
        for pair in self.pairs:
            witness = dict(zip("ab", self._utilities(pair.a, pair.b), strict=True))
            pairs.append({**vars(pair), "witness": None if pair.dominates else witness})
        return {
            **{key: getattr(self, key) for key in ("front", "order", "hasse", "significant")},
            "leaderboard": self._board.entries(),
            "friedman": [asdict(test) for test in self.friedman] or None,
            "front_test": self.front_test and asdict(self.front_test),
            "pairs": pairs,
            "items": self.table.items,
            "cases": self.table.cases,
            "notes": self.table.notes,
            "seed": self.seed,
            "diagnostics": dict(self.diagnostics),
        }

    def _document(self) -> Document:
        best = [self.names[at] for at in self._board.best_first]
        place = {name: at for at, name in enumerate(best)}
        pairs = sorted(self.pairs, key=lambda pair: (place[pair.a], place[pair.b]))
        orders = [*self._orders(brief=True), *verdicts.upsets(pairs, len(self.table.cases))]
        finding = [self._board.leaders(), *self._front(_MOST_IN_FRONT), *self._tested(brief=True)]
        # These put the whole answer in doubt, so they must not wait for the end.
        finding += [own for own in self.warnings if own.code in ("summary-column", "summary-row")]
        if self._only_front:
            every = len(best) * (len(best) - 1) // 2
            finding.append(
                f"The front took {len(self._comparisons):,} of the {every:,} pairs, and nothing "
                "was tested. To compare and test them all, add --pairs all."
            )
        trade_offs = verdicts.trade_offs(pairs)
        sections: list[Section | Details] = [
            self._board.section(self.front),
            Section("How to read this", explanation=[_READING]),
            Section("Dominance", paragraphs=orders),
            *([Section("Where neither dominates", paragraphs=trade_offs)] if trade_offs else []),
            self._diagrams,
            self._distribution,
            *([pair_section(pairs, self._settings)] if pairs else []),
            self._failures,
            *friedman_sections(self),
            Section("Assumptions", explanation=[_ASSUMPTIONS]),
        ]
        return Document(
            "Which items are better on every weighing of the criteria?",
            f"{self.table!r}\n{method_used(pairs, self._settings) if pairs else ''}".strip(),
            [*finding, _CAVEAT] if self._settings.permutations else finding,
            sections,
        )

    def _diagrams(self) -> Iterator[Section]:
        # With only a candidate's pairs, the others would look incomparable.
        if len(self.pairs) < len(self.names) * (len(self.names) - 1):
            return
        if len(self.names) > MOST_BOXES:
            return
        chart = dominance_chart(Order(self.names, self.dominates), "items")
        yield Section("The order in this sample", chart=chart)
        if self.significant:
            chart = hasse_chart(
                self.significant_order(),
                "The same, with only the orders that are significant. A path of two significant "
                "arrows need not be significant itself: the table has each pair.",
            )
            yield Section("Significant orders", chart=chart)

    def _distribution(self) -> Iterator[Section]:
        """Of the pair on which most hangs: a candidate's hardest rival, or the clearest order."""
        if not self._settings.permutations:
            return
        if self.front_test is not None:
            pair, which = max(self.pairs, key=lambda pair: pair.p_front or 1.0), "largest p_front"
        else:
            name = "p" if self.order else "p_front"
            pair, which = min(self.pairs, key=attrgetter(name)), f"smallest {name}"
        a, b = pair.a, pair.b
        vectors = len(self._comparison(a, b)[0].vectors.points)
        count = min(
            pair.resamples, 200, _AFFORDABLE // (len(self.table.cases) or vectors // 2 + 1) ** 2
        )
        if count >= _FEWEST_DRAWN:
            chart = Chart(
                lambda ax: idtprob.plots.permutation_test(self, a, b, permutations=count, ax=ax),
                "Grey bars are the margins when the two items' results are dealt out again at "
                "random. The further right the blue line lies, or the further left the red one, "
                f'the stronger the evidence against "{b} dominates {a}".',
            )
            yield Section(f"The test with the {which}", chart=chart)
        if not self.table.cases:
            count = max(count, min(pair.resamples, _FEWEST_FOR_A_CURVE))
            chart = Chart(
                lambda ax: idtprob.plots.contamination(self, a, b, permutations=count, ax=ax),
                f"That pair's p-values from {count:,} resamples, if a share of each sample had "
                "come from anywhere at all. They are not adjusted for the number of tests.",
            )
            yield Section("If the samples are contaminated", chart=chart)

    def _failures(self) -> Iterator[Section]:
        failed = sorted((p for p in self.pairs if not p.dominates), key=lambda p: -p.margin)
        rows = []
        for pair in failed[:_MOST_WITNESSES]:
            own, other = self._utilities(pair.a, pair.b)
            worst = [self.table.cases[int((own - other).argmin())]] if self.table.cases else []
            rows.append([pair.a, pair.b, f"{own.mean():.4f}", f"{other.mean():.4f}", *worst])
        if rows:
            text = (
                "Each row is a utility, from 0 to 1, that agrees with every criterion and prefers "
                "b to a. The narrowest failures come first. With --json, every failure has its "
                "utility on each case."
            )
            header = ["a", "b", "mean utility of a", "of b", "a loses most on"][: len(rows[0])]
            yield Section("Why dominance fails", Table(header, rows), explanation=[text])

    def _utilities(self, a: str, b: str) -> tuple[Floats, Floats]:
        """``witness`` as an array for a and one for b."""
        comparison, side = self._comparison(a, b)
        return comparison.utilities(side)

    def _indifferent(self) -> list[tuple[str, str]]:
        return [
            (self.names[comparison.items[0]], self.names[comparison.items[1]])
            for comparison in self._comparisons.values()
            if comparison.dominates(0) and comparison.dominates(1)
        ]

    def _comparison(self, a: str, b: str) -> tuple[PairComparison, int]:
        """The comparison of two items, and which side of it is a."""
        first, second = self.table.position(a), self.table.position(b)
        comparison = self._comparisons.get((min(first, second), max(first, second)))
        if comparison is None:
            raise InputError(
                f"{a!r} was not compared with {b!r}. Name two different items, one of them the "
                "candidate if there is one, and compare all pairs."
            )
        return comparison, comparison.items.index(first)
