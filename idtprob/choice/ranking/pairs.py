"""One item set against another, and the table of all such pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from idtprob.choice.deciding.wording import span
from idtprob.choice.ranking.comparisons import RankSettings
from idtprob.reports.document import Section, Table

_MOST_LISTED = 30  # all ordered pairs of six items, which fill a screen


@dataclass(frozen=True)
class Pair:
    """One item set against another. P-values are None where they were not computed.

    Attributes:
        max_delta: The largest δ of their preference system; None if all its results are equal.
        margin: The least mean utility of a, less that of b, over every utility.
        dominates: Whether the margin is at least −1e-9.
        p: Against "b dominates a", by a large margin of a over b. Unadjusted.
        p_front: Against the same, by a small margin of b over a. Unadjusted.
        exhaustive: Whether the ``resamples`` were all that there are. If tests stop early, both
            are about ``p``.
        wins, ties, losses, mixed: The cases on which a is better on some criterion and worse on
            none; equal; the reverse; or better on one and worse on another. None without cases.
        leads: The criteria on which a is ahead: by its mean if metric, and otherwise by winning
            more often or, without cases, by its mean rank.
        carried_by: If a strictly dominates b, the fewest cases whose gains make up for its losses
            under the utility least favourable to it.
    """

    a: str
    b: str
    delta: float
    max_delta: float | None
    margin: float
    dominates: bool
    p: float | None = None
    p_front: float | None = None
    p_holm: float | None = None
    p_bonferroni: float | None = None
    p_front_holm: float | None = None
    p_front_bonferroni: float | None = None
    resamples: int = 0
    exhaustive: bool = False
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    mixed: int | None = None
    leads: tuple[str, ...] = ()
    carried_by: tuple[str, ...] | None = None

    def adjusted(self, name: str, adjust: str) -> float | None:
        """``p`` or ``p_front`` under an adjustment, which may be "none"."""
        return getattr(self, name if adjust == "none" else f"{name}_{adjust}")


def method_used(pairs: Sequence[Pair], settings: RankSettings) -> str:
    """Which δ, preference systems and resamples were used."""
    systems = "one preference system" if settings.scope == "all" else "a preference system per pair"
    text = f"δ = {span([pair.delta for pair in pairs])}, in {systems}"
    if largest := [pair.max_delta for pair in pairs if pair.max_delta is not None]:
        text += f"; the largest δ is {span(largest)}"
    if not settings.permutations:
        return f"{text}."
    if settings.stop_early:
        most = max(pair.resamples for pair in pairs)
        return (
            f"{text}. {settings.scheme.title()} resamples per pair: up to {most:,}, stopping early."
        )
    every = ", which is all there are" if all(pair.exhaustive for pair in pairs) else ""
    count = span([pair.resamples for pair in pairs], "{:,}".format)
    return f"{text}. {settings.scheme.title()} resamples per pair: {count}{every}."


def pair_section(pairs: Sequence[Pair], settings: RankSettings) -> Section:
    """The wins, the margins, the p-values that were computed, and how to read them."""
    legend = "The margin is a's mean utility less b's, under the utility least favourable to a."
    counts = [name for name in ("wins", "ties", "losses") if pairs[0].wins is not None]
    counts += ["mixed"] if any(pair.mixed for pair in pairs) else []
    if counts:
        legend += " a wins a case if it is better on some criterion and worse on none."
    meanings = {"p": "a large margin of a over b", "p_front": "a small margin of b over a"}
    tests = [name for name in meanings if getattr(pairs[0], name) is not None]
    if settings.stop_early:
        tests.remove("p_front")  # it gets too few resamples to survive an adjustment
    if tests:
        how = ", ".join(f"{name} by {meanings[name]}" for name in tests)
        legend += f' The null hypothesis "b dominates a" is tested: {how}.'
    brief = None
    if len(pairs) > _MOST_LISTED:
        pairs = sorted(pairs, key=lambda pair: not pair.dominates)
        brief = min(sum(pair.dominates for pair in pairs), _MOST_LISTED) or _MOST_LISTED
        legend = f"Pairs in which a dominates b come first; --json has every pair. {legend}"
    columns = [(name, how) for name in tests for how in dict.fromkeys(["none", settings.adjust])]
    header = [name if how == "none" else f"{name}, {how.title()}" for name, how in columns]
    rows = [
        [pair.a, pair.b, f"{pair.margin:.4g}", "yes" if pair.dominates else "no"]
        + (["/".join(str(getattr(pair, name)) for name in counts)] if counts else [])
        + [f"{pair.adjusted(*column):.3g}" for column in columns]
        for pair in pairs
    ]
    record = [" / ".join(counts)] if counts else []
    table = Table(["a", "b", "margin", "a dominates", *record, *header], rows, brief)
    return Section("Pair by pair", table, [legend])
