"""Sums the cost out of a likelihood that is constant between neighbouring risks."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from idtprob.core.errors import SolverFailure

# Below this a difference of two values of a distribution function is mostly rounding error.
_SMALLEST_MASS = 1e-9


def padded_rows(group: Tensor | None, rows: int) -> Tensor:
    """A column of row positions per group, padded with ``rows`` and ending in one pad at least."""
    if group is None:
        return torch.arange(rows + 1)[:, None]
    order, sizes = group.argsort(stable=True), group.bincount()
    rank = torch.arange(rows) - (sizes.cumsum(0) - sizes)[group[order]]
    table = torch.full((int(sizes.max()) + 1, len(sizes)), rows)
    table[rank, group[order]] = order
    return table


class Gaps:
    """The posterior mass of each gap between sorted break points, in a column per group.

    Args:
        layout: From ``padded_rows``.
        breaks: The cost at which each row changes sides.
        above: Each row's log-likelihood if the cost is at most its break.
        below: The same if the cost exceeds its break.
        prior: Of the cost, with one entry per group.
    """

    def __init__(
        self, layout: Tensor, breaks: Tensor, above: Tensor, below: Tensor, prior: Any
    ) -> None:
        # No cost in (0, 1) puts a certain case on the other side, whatever the rule says there.
        above, below = (
            torch.where(breaks <= 0, below, above),
            torch.where(breaks >= 1, above, below),
        )
        self.high, order = _pad(breaks, 1.0)[layout].sort(dim=0, stable=True)
        self.low = torch.cat([torch.zeros_like(self.high[:1]), self.high[:-1]])
        rows = layout.gather(0, order)
        above, below = _pad(above, 0.0)[rows], _pad(below, 0.0)[rows]

        impossible = _split_sum(above.isneginf().long(), below.isneginf().long())
        finite = (torch.where(each.isneginf(), 0.0, each) for each in (above, below))
        self._prior = _with_cdf(prior)
        edges = self._prior.cdf(torch.cat([self.low[:1], self.high]).clamp(1e-300, 1 - 1e-16))
        self._start, self._mass = edges[:-1], edges[1:] - edges[:-1]
        width = self.high - self.low
        middle = ((self.low + self.high) / 2).clamp(1e-300, 1 - 1e-16)
        log_prior = torch.where(
            self._mass > _SMALLEST_MASS,
            self._mass.clamp_min(_SMALLEST_MASS).log(),
            prior.log_prob(middle) + width.clamp_min(1e-300).log(),
        )
        possible = (width > 0) & (impossible == 0)
        self.log_mass = torch.where(possible, log_prior + _split_sum(*finite), -torch.inf)

    def log_total(self) -> Tensor:
        """The log-likelihood with every group's cost integrated out."""
        return self.log_mass.logsumexp(0).sum()

    def quantile(self, share: Tensor) -> Tensor:
        """Each group's posterior quantiles at ``share``, of shape (draws, groups)."""
        chance = self.log_mass.softmax(0)
        reached = chance.cumsum(0)
        gap = torch.searchsorted(reached.T.contiguous(), share.T.contiguous()).T
        gap = gap.clamp_max(len(reached) - 1)
        chance, reached, start, mass, low, high = (
            each.gather(0, gap)
            for each in (chance, reached, self._start, self._mass, self.low, self.high)
        )
        within = (1 - (reached - share) / chance).clamp(0, 1)
        by_prior = self._prior.icdf((start + within * mass).clamp(0, 1))
        inside = torch.where(mass > _SMALLEST_MASS, by_prior, low + within * (high - low))
        return torch.minimum(torch.maximum(inside, low), high)


def _pad(values: Tensor, filler: float) -> Tensor:
    return torch.cat([values, torch.full((1,), filler)])


def _split_sum(above: Tensor, below: Tensor) -> Tensor:
    """For each gap, ``below`` summed over the rows before it and ``above`` over the rest."""
    change = below - above
    return above.sum(0) + change.cumsum(0) - change


def _with_cdf(prior: Any) -> Any:
    try:
        prior.icdf(prior.cdf(torch.tensor(0.5)))
    except NotImplementedError:
        return _Tabulated(prior)
    return prior


class _Tabulated:
    """The distribution function of a prior on (0, 1) for which torch has none, such as Beta."""

    def __init__(self, prior: Any) -> None:
        if prior.batch_shape:
            raise SolverFailure("the prior of each decider's cost has no distribution function")
        self._points = torch.linspace(-25, 25, 20_001).sigmoid()
        middle = (self._points[1:] + self._points[:-1]) / 2
        mass = (prior.log_prob(middle).exp() * self._points.diff()).cumsum(0)
        self._reached = torch.cat([torch.zeros(1), mass / mass[-1]])

    def cdf(self, cost: Tensor) -> Tensor:
        return _interpolate(cost, self._points, self._reached)

    def icdf(self, share: Tensor) -> Tensor:
        return _interpolate(share, self._reached, self._points)


def _interpolate(at: Tensor, x: Tensor, y: Tensor) -> Tensor:
    right = torch.searchsorted(x, at.contiguous()).clamp(1, len(x) - 1)
    fraction = (at - x[right - 1]) / (x[right] - x[right - 1]).clamp_min(1e-300)
    return torch.lerp(y[right - 1], y[right], fraction.clamp(0, 1))
