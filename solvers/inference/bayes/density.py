"""The posterior density of a model's continuous sites, with everything else summed out exactly."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from idtprob.core.arrays import Floats
from idtprob.core.progress import track
from idtprob.models.inference.deciders.cases import Cases
from idtprob.solvers.inference.bayes.coordinates import Anchor, Coordinates, Point
from idtprob.solvers.inference.bayes.steps import Gaps, padded_rows
from idtprob.solvers.inference.bayes.tracing import Traced
from idtprob.solvers.probing.execution import Run, batched, row_log_likelihood
from idtprob.solvers.probing.traits import Traits
from idtprob.solvers.probing.validity import check_run

# Rows times distinct points at which a stepped cost's conditional posterior is worked out.
_STEP_BUDGET = 4_000_000
_FEWEST_STEP_POINTS = 250
_BATCH = 2**16  # rows times points in one replay, which stays in the cache
_WORTH_TRACING = 40  # batches


class Density:
    """The unnormalised log posterior on the unconstrained scale.

    ``tilt`` adds a linear term and ``bend`` a function of the point, which correct for merged rows.
    """

    def __init__(self, traits: Traits, cases: Cases) -> None:
        assert cases._action is not None
        self.traits, self.cases, self.size = traits, cases, traits.size
        self.coordinates = Coordinates(traits)
        self.tilt: Tensor | None = None
        self.bend: Callable[[Tensor], Tensor] | None = None
        self._action = cases._action
        self._work = len(cases)
        if traits.stepped is not None:
            self._layout = padded_rows(cases.decider if traits.per_decider else None, len(cases))
            self._work = self._layout.numel()

    @property
    def cost(self) -> int:
        """Roughly the arithmetic of one evaluation."""
        traits = self.traits
        runs = len(traits.shared_assignments) * len(traits.row_assignments)
        return self._work * runs * (1 if traits.stepped is None else 6)

    def on(self, cases: Cases) -> Density:
        """The density in the same coordinates, given other rows."""
        other = Density(self.traits, cases)
        other.coordinates = self.coordinates
        return other

    def anchored(self, anchors: Mapping[str, Anchor]) -> Density:
        """The same posterior in coordinates with other anchors."""
        other = copy.copy(self)
        other.coordinates = Coordinates(self.traits, anchors)
        return other

    def __call__(self, points: Floats) -> Floats:
        """At each row of ``points``."""
        batch = max(1, _BATCH // self._work)
        with torch.no_grad():
            if len(points) < _WORTH_TRACING * batch or not self.size:
                values = self.at_each(torch.as_tensor(points)).cpu().numpy()
            else:
                values = self._replayed(points, batch)
        invalid = np.isnan(values)
        if invalid.any():
            self._check_model_at(points[invalid])
        return np.where(invalid | np.isposinf(values), -np.inf, values)

    def at_each(self, points: Tensor) -> Tensor:
        """At each row of ``points``, differentiably."""
        return batched(self.at, self._work, points)

    def at(self, point: Tensor) -> Tensor:
        """At one point, differentiably."""
        terms = [self._joint(point, fixed)[0] for fixed in self.traits.shared_assignments]
        total = terms[0] if len(terms) == 1 else torch.stack(terms).logsumexp(0)
        total = total if self.tilt is None else total + point @ self.tilt
        return total if self.bend is None else total + self.bend(point)

    def with_gradient(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Values and gradients at each row of ``points``; -inf and 0 where they do not exist."""
        values, gradients = [], []
        # The graph of one chunk is freed before the next is built.
        for chunk in points.detach().split(max(1, 2**21 // self.cost)):
            chunk = chunk.clone().requires_grad_()
            value = self.at_each(chunk) if len(chunk) > 1 else self.at(chunk[0])[None]
            gradients.append(torch.autograd.grad(value.sum(), chunk)[0])
            values.append(value.detach())
        value, gradient = torch.cat(values), torch.cat(gradients)
        usable = value.isfinite() & gradient.isfinite().all(1)
        return torch.where(usable, value, -torch.inf), torch.where(usable[:, None], gradient, 0.0)

    def point(self, vector: Tensor) -> Point:
        """The site values that one vector stands for."""
        point = Point(self.coordinates, vector, self.traits.shared_assignments[0])
        self._rows(point)
        return point

    def log_odds(self, vector: Floats) -> Floats:
        """Of each row's own action against its likeliest rival, at one point."""
        point = Point(self.coordinates, torch.as_tensor(vector), self.traits.shared_assignments[0])
        run = self._rows(point)[1]
        chances = torch.stack([run.log_probability(one) for one in self.cases._each_action()])
        taken = torch.arange(len(chances))[:, None] == self._action
        own, others = (chances.masked_fill(rows, -torch.inf).amax(0) for rows in (~taken, taken))
        return (own - others).detach().cpu().numpy()

    def draws(self, points: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Every recorded site at each point, with the summed sites drawn given the rest."""
        traits, count = self.traits, len(points)
        repeats = 1
        if traits.stepped is not None:
            distinct = max(_FEWEST_STEP_POINTS, _STEP_BUDGET // self._work) if self.size else 1
            repeats = -(-count // distinct)
        if not self.size and len(traits.shared_assignments) > 1:
            repeats = min(repeats, 8)
        thinned = torch.as_tensor(
            points[np.minimum(np.arange(repeats // 2, count + repeats // 2, repeats), count - 1)]
        )
        with torch.no_grad():
            chosen = self._choose_assignments(thinned, rng)
            values: dict[str, Tensor] = {}
            groups = self._layout.shape[1] if traits.stepped is not None else 0
            shares = torch.as_tensor(_stratified(len(thinned) * repeats, groups, rng))
            shares = shares.reshape(len(thinned), repeats, groups)
            for index in chosen.unique().tolist():
                mine = chosen == index
                fixed = traits.shared_assignments[index]
                for name, value in self._complete(thinned[mine], shares[mine], fixed).items():
                    shape = (len(thinned), *value.shape[1:])
                    values.setdefault(name, value.new_empty(shape))[mine] = value
        return {name: own.flatten(0, 1)[:count].cpu().numpy() for name, own in values.items()}

    def _replayed(self, points: Floats, batch: int) -> Floats:
        parts = list(np.resize(points, (-(-len(points) // batch), batch, self.size)))
        traced = Traced(lambda own: [self.at_each(own)], torch.as_tensor(parts[len(parts) // 2]))
        if not traced.replays:  # fewer, larger runs then hide Pyro's overhead
            parts = np.array_split(points, len(parts) // 8)
        steps = track(parts, "Evaluating the posterior", len(parts))
        return np.concatenate([traced(part)[0] for part in steps])[: len(points)]

    def _rows(self, supply: Any, cost: float | None = None) -> tuple[Tensor, Run]:
        traits = self.traits
        forced = None if cost is None else torch.tensor(cost)
        terms, run = row_log_likelihood(
            traits.model,
            self.cases,
            supply,
            traits.row_assignments,
            self._action,
            cost=forced,
        )
        return terms if self.cases.weight is None else terms * self.cases.weight, run

    def _joint(self, vector: Tensor, fixed: Mapping[str, Tensor]) -> tuple[Tensor, Gaps | None]:
        point, stepped = Point(self.coordinates, vector, fixed), self.traits.stepped
        if stepped is None:
            terms, run = self._rows(point)
            return sum(run.shared_terms, terms.sum() + point.log_prior), None
        (above, run), (below, _) = self._rows(point, 0.0), self._rows(point, 1.0)
        # run.cost is the cost when the site is ½. This shift is exact where it is ½ too.
        for_belief, against = run.belief * (1 - run.cost), (1 - run.belief) * run.cost
        breaks = torch.where(run.cost == 0.5, run.belief, for_belief / (for_belief + against))
        gaps = Gaps(self._layout, breaks, above, below, run.priors[stepped.name])
        return sum(run.shared_terms, gaps.log_total() + point.log_prior), gaps

    def _choose_assignments(self, points: Tensor, rng: np.random.Generator) -> Tensor:
        options = self.traits.shared_assignments
        if len(options) == 1:
            return torch.zeros(len(points), dtype=torch.long)

        def reached(point: Tensor) -> Tensor:
            return (
                torch.stack([self._joint(point, fixed)[0] for fixed in options])
                .softmax(0)
                .cumsum(0)
            )

        share = torch.as_tensor((rng.permutation(len(points))[:, None] + 0.5) / len(points))
        cumulative = batched(reached, self._work, points if self.size else points[:1])
        return (cumulative < share).sum(1).clamp_max(len(options) - 1)

    def _complete(
        self, points: Tensor, shares: Tensor, fixed: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        """The recorded sites, shaped (points, repeats, ...)."""
        traits, repeats = self.traits, shares.shape[1]
        given = {}
        if traits.stepped is not None:

            def cost(point: Tensor, share: Tensor) -> Tensor:
                gaps = self._joint(point, fixed)[1]
                assert gaps is not None
                return gaps.quantile(share)

            costs = batched(cost, self._work, points, shares)
            given[traits.stepped.name] = costs.reshape(-1, *traits.stepped.shape)

        # Sites do not depend on the rows given, so two rows will do to record them.
        two_rows = torch.zeros(2, dtype=torch.long)
        few = self.cases if traits.latent_per_row else self.cases._take(two_rows)

        def record(vector: Tensor, given: dict[str, Tensor]) -> dict[str, Tensor]:
            point = Point(self.coordinates, vector, fixed)
            point.values |= given
            point.values |= {k: v.expand(len(few)) for k, v in traits.row_assignments[0].items()}
            values = Run(traits.model, few, point).values
            return {name: values[name] for name in traits.recorded}

        values = batched(record, len(few), points.repeat_interleave(repeats, 0), given)
        return {name: own.unflatten(0, (-1, repeats)) for name, own in values.items()}

    def _check_model_at(self, points: Floats) -> None:
        """Blame the model for a NaN where the prior has mass; far out it is only overflow."""
        sites = self.traits.continuous
        if sites:
            centre = torch.cat([site.centre.flatten() for site in sites]).cpu().numpy()
            spread = torch.cat([site.spread.flatten() for site in sites]).cpu().numpy()
            distance = np.abs((points - centre) / spread).max(axis=1)
            points = points[[distance.argmin()]] if distance.min() < 5 else points[:0]
        for vector in points[:1]:
            for fixed in self.traits.shared_assignments:
                run = self._rows(Point(self.coordinates, torch.as_tensor(vector), fixed))[1]
                check_run(run, self.traits.model, self.cases)


def _stratified(count: int, columns: int, rng: np.random.Generator) -> Floats:
    """Evenly spaced numbers in (0, 1) in each column, ordered so that every stretch is even too."""
    if not columns:
        return np.zeros((count, 0))
    from scipy.stats import qmc  # slow to import, and many models have no such columns

    order = qmc.Sobol(columns, seed=rng).random_base2((count - 1).bit_length())[:count]
    return (order.argsort(axis=0).argsort(axis=0) + 0.5) / count
