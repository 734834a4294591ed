"""A decider who sees less than the log holds, knows it, and decides optimally."""

from __future__ import annotations

import math
from collections.abc import Mapping
from weakref import WeakKeyDictionary

import numpy as np
import pyro.distributions as dist
import torch
from torch import Tensor
from torch.distributions import Distribution

from idtprob.core.arrays import Floats
from idtprob.core.columns import spelled
from idtprob.core.errors import InputError, ModelError
from idtprob.models.inference.classes.base import HypothesisClass
from idtprob.models.inference.deciders.beliefs import Belief, TrueRisk
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.costs import Costs
from idtprob.models.inference.deciders.criterion import Criterion
from idtprob.models.inference.deciders.maker import DecisionMaker
from idtprob.models.inference.deciders.parts import (
    Prior,
    float64,
    log_odds,
    parameter,
)
from idtprob.models.inference.deciders.pooling import rowwise
from idtprob.models.inference.deciders.rules import _noise_prior, _probit_as_logit

# Each level needs a population of its own, and a column with more is seldom a condition.
MOST_LEVELS = 30

# A population's criteria serve every run on it, and are forgotten with it.
_SOLVED: WeakKeyDictionary[Cases, dict[tuple, _Levels]] = WeakKeyDictionary()


class _NothingMore(TrueRisk):
    assumption = "knows nothing that the log lacks"


class NoisyObserver(DecisionMaker):
    """Sees the risk's log-odds plus normal noise, allows for that noise, and never errs.

    This is the standard observer of psychophysics, and the optimal decider of Laidlaw and Russell
    (2021, Lemma 4.1) on a poorer observation than the log's. Its decisions follow the same curve
    as those of ``NoisyPerception``, so one log cannot tell the two apart. But its cost is not the
    risk at which decisions switch: c is the outcome rate among its borderline cases. The log's
    rows stand for the cases that it expects, and intervals allow for their sampling error.

    Args:
        sigma: The noise's standard deviation: a prior, by default LogNormal(log ½, 1.5), or a
            number. At 0 this is ``Optimal``. With ``by``, it may also be a dict by level.
        by: A column whose levels the observer knows, such as the clarity of a cue. Each level has
            its own cases and its own noise, at the site ``sigma[level]``, under the same cost.

    The other arguments are those of ``DecisionMaker``.
    """

    belief = _NothingMore()

    @property
    def assumption(self) -> str:  # type: ignore[override]
        if self.sigma == 0:
            return "sees the risk without any noise, and never errs"
        noise = "normal noise" if self.by is None else f"normal noise that differs by {self.by}"
        return f"sees the risk's log-odds only through {noise}, allows for that, and never errs"

    def __init__(
        self,
        c: Prior | None = None,
        *,
        sigma: Prior | Mapping[str, Prior] | None = None,
        by: str | None = None,
        belief: Belief | None = None,
        costs: Costs | None = None,
    ) -> None:
        super().__init__(c, belief=belief, costs=costs)
        self.by = by
        self.sigma: Prior | dict[str, Prior]
        if not isinstance(sigma, Mapping):
            self.sigma = _noise_prior(sigma)
        elif by is None:
            raise ModelError("A sigma for each level needs the levels' column: give by= too.")
        else:
            self.sigma = {spelled(level): _noise_prior(own) for level, own in sigma.items()}

    def choose(self, risk: Tensor, cost: Tensor, cases: Cases) -> Distribution | Tensor:
        if self.sigma == 0:
            return risk >= cost
        levels, seen, margin = self._levels(cases), log_odds(risk), torch.zeros(())
        for level, (site, prior, criterion) in enumerate(self._sites(levels)):
            sigma = parameter(site, prior)
            own = (seen - rowwise(criterion.at, cases, cost, sigma)) / sigma.clamp_min(1e-300)
            margin = torch.where(levels.of(cases) == level, own, margin) if level else own
        return dist.Bernoulli(logits=_probit_as_logit(margin))

    def cost_error(self, values: Mapping[str, Tensor], cases: Cases) -> float:
        """The borderline cases are a sample, so their outcome rate has a standard error."""
        sites = self._sites(self._levels(cases))
        errors = [own.size * own.error(values["c"], values[site]) for site, _, own in sites]
        return math.hypot(*errors) / sum(own.size for *_, own in sites)

    def _sites(self, levels: _Levels) -> list[tuple[str, Prior, Criterion]]:
        sites = []
        for name, criterion in levels.criteria.items():
            prior = self.sigma.get(name) if isinstance(self.sigma, dict) else self.sigma
            if prior is None:
                raise InputError(f"No sigma is given for the level {name!r} of {self.by!r}.")
            sites.append(("sigma" if self.by is None else f"sigma[{name}]", prior, criterion))
        return sites

    def _levels(self, cases: Cases) -> _Levels:
        population = cases.population
        # A restricted decider expects the risks that their class induces.
        restriction = self.belief if isinstance(self.belief, HypothesisClass) else None
        solved = _SOLVED.setdefault(population, {})
        if (key := (self.by, restriction)) not in solved:
            risk = population.risk if restriction is None else restriction.believe(population)
            solved[key] = _Levels(population, risk.cpu().numpy(), self.by)
        return solved[key]


class _Levels:
    """The levels of a column, each with the criterion that its own cases call for."""

    def __init__(self, population: Cases, risk: Floats, column: str | None) -> None:
        weight = None if population.weight is None else population.weight.cpu().numpy()
        self._column = column
        if column is None:
            self.criteria = {"": Criterion(risk, weight)}
            return
        self._values, code = np.unique(population[column].cpu().numpy(), return_inverse=True)
        if len(self._values) > MOST_LEVELS:
            raise InputError(
                f"Column {column!r} holds {len(self._values):,} different values, and an "
                f"observer's noise can differ by at most {MOST_LEVELS}. Cut it into bands."
            )
        names = population._spelled(column, self._values.tolist())
        self.criteria = {
            name: Criterion(risk[code == at], None if weight is None else weight[code == at])
            for at, name in enumerate(names)
        }

    def of(self, cases: Cases) -> Tensor:
        """Each row's position among the levels. A number that is no level takes the nearest."""
        assert self._column is not None
        between = float64((self._values[1:] + self._values[:-1]) / 2).to(cases.risk.device)
        return torch.searchsorted(between, cases[self._column].to(torch.float64))
