"""The smallest alpha for which a rule and a family of classes are MD-smooth."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.frames import as_pandas
from idtprob.solvers.inference.smoothness.disagreement import (
    RESOLUTION,
    ROUND_OFF,
    Levels,
    OwnRules,
    checked_posterior,
    disagreement_curve,
    nearest_rule,
)


@dataclass(frozen=True, kw_only=True)
class Smoothness:
    """Whether other classes stay about as far from the decider's rule when its cost shifts.

    Attributes:
        own: The decider's class.
        c: The decider's cost.
        alpha: The smallest alpha of Definition 4.9; None if there is none.
        bound: Lemma E.2's M / zeta, which is at least ``alpha``; None if there is no alpha.
        confused_with: If there is no alpha, a class that has the decider's rule at c but not at
            every cost. Of several, the one that has it at the cost furthest from c.
        confused_costs: The costs (low, high] at which that class has the decider's rule.
        limited_by: The class that makes ``alpha`` as large as it is, if it is above 0.
        disagreement: The minimum disagreement of the decider's rule with each other class.
        resolution: A cost nearer to c than this counts as this far away.
    """

    own: str
    c: float
    alpha: float | None
    bound: float | None
    confused_with: str | None = None
    confused_costs: tuple[float, float] | None = None
    limited_by: str | None = None
    disagreement: Mapping[str, float] = field(repr=False)
    resolution: float

    @property
    def sentence(self) -> str:
        """The finding in words."""
        if self.confused_costs is not None:
            low, high = self.confused_costs
            costs = " to ".join(dict.fromkeys([f"{low:.3g}", f"{high:.3g}"]))
            return (
                f"Not MD-smooth: {self.own} with c = {self.c:.3g} cannot be told from "
                f"{self.confused_with} with c = {costs}. They decide all these cases alike."
            )
        apart = {name: share for name, share in self.disagreement.items() if share}
        if not apart:
            return f"MD-smooth with alpha = 0: no other class lacks any best rule of {self.own}."
        nearest = min(apart, key=apart.__getitem__)
        return (
            f"MD-smooth with alpha = {self.alpha:,.1f} (Lemma E.2's bound: {self.bound:,.1f}), "
            f"telling costs apart to {self.resolution:g}. The nearest class that differs from "
            f"{self.own} is {nearest}, on {100 * apart[nearest]:.3g}% of cases."
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything but the disagreements, of which there may be thousands, ready for JSON."""
        fields = {name: value for name, value in vars(self).items() if name != "disagreement"}
        return fields | {"sentence": self.sentence}

    def __str__(self) -> str:
        return self.sentence


def md_smoothness(
    induced: Mapping[str, Floats],
    own: str,
    c: float,
    weight: Floats | None = None,
    *,
    resolution: float = RESOLUTION,
) -> Smoothness:
    """Check the condition under which c is identified although the decider's class is unknown.

    Finds the smallest alpha ≥ 0 with MD(h_c', H) ≤ (1 + alpha abs(c' − c)) MD(h_c, H) for every
    cost c' and class H (Laidlaw and Russell 2021, Definition 4.9), taking the rows for the
    population. The decisions that Theorem 4.10 needs grow with alpha. A class that has every best
    rule of ``own``, as one with a duplicate or constant feature added does, meets this for any
    alpha.

    Args:
        induced: Each class's induced posterior at the same rows. Each is read once and not kept,
            so the mapping may compute them on demand.
        own: The name of the decider's class.
        c: The decider's cost.
        weight: How common each row is, in any proportional units.
        resolution: The least that abs(c' − c) counts for. Each row is an atom, so without it the
            nearest row to c alone would set alpha. Lemma E.2's density M is measured over
            stretches of this width too.
    """
    induced = as_pandas(induced)
    rules = OwnRules.of(induced, own, c, weight, resolution)
    decision = rules.accepting > rules.at
    refused = np.cumsum(np.bincount(rules.accepting, rules.share, len(rules.distance) + 1))[:-1]
    changed = np.abs(refused - refused[rules.at])

    disagreement: dict[str, float] = {}
    alpha, limited_by = 0.0, None
    furthest, confused_with, confused_costs = -np.inf, None, None
    for name in (name for name in induced if name != own):
        posterior = checked_posterior(name, induced[name], rules.kept)
        rival = Levels.of(posterior)
        least, nearest = nearest_rule(decision, rival, rules.share)
        disagreement[name] = least
        if not least:
            low, high = float(rival.low[nearest]), float(rival.high[nearest])
            away = max(c - low, high - c)
            if away > furthest and _lacks_a_rule(rules, posterior, rival):
                furthest, confused_with, confused_costs = away, name, (low, high)
        elif confused_with is None:
            # Two of the rival's rules cap its whole curve: the nearest at c, and the most extreme.
            never = 1 - refused + rules.share[rival.order[rival.cuts[-1] :]].sum()
            always = refused + rules.share[rival.order[: rival.cuts[0]]].sum()
            cap = np.minimum(least + changed, np.minimum(never, always))
            if _growth(cap, least, rules) > alpha:
                growth = _growth(disagreement_curve(rules, rival), least, rules)
                if growth > alpha:
                    alpha, limited_by = growth, name

    bound = None
    if confused_with is None:
        zeta = min(filter(None, disagreement.values()), default=np.inf)
        density = max(_peak_density(rules, resolution), float((changed / rules.distance).max()))
        bound = density / zeta
    return Smoothness(
        own=own,
        c=float(c),
        alpha=None if bound is None else alpha,
        bound=bound,
        confused_with=confused_with,
        confused_costs=confused_costs,
        limited_by=None if bound is None else limited_by,
        disagreement=disagreement,
        resolution=float(resolution),
    )


def _lacks_a_rule(rules: OwnRules, posterior: Floats, rival: Levels) -> bool:
    same = np.abs(posterior - rules.posterior).max() <= ROUND_OFF
    return not same and bool(disagreement_curve(rules, rival).any())


def _growth(curve: Floats, least: float, rules: OwnRules) -> float:
    """The alpha that this curve of disagreements calls for."""
    return float(((curve - least - ROUND_OFF) / rules.distance).max() / least)


def _peak_density(rules: OwnRules, width: float) -> float:
    """The most probability in any stretch of this width, over the width. No rule splits 0 or 1."""
    rows = rules.levels.order[rules.levels.cuts[0] : rules.levels.cuts[-1]]
    values, below = rules.posterior[rows], np.append(0, np.cumsum(rules.share[rows]))
    inside = below[np.searchsorted(values, values + width - ROUND_OFF)] - below[:-1]
    return float(inside.max(initial=0.0) / width)
