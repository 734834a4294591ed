"""The built-in choice rules."""

from __future__ import annotations

import math

import pyro.distributions as dist
from torch import Tensor
from torch.distributions import Distribution

from idtprob.models.deciders.beliefs import Belief
from idtprob.models.deciders.cases import Cases
from idtprob.models.deciders.costs import Costs
from idtprob.models.deciders.maker import DecisionMaker
from idtprob.models.deciders.priors import Prior, checked_prior, parameter


class Optimal(DecisionMaker):
    """Decides 1 exactly when the risk is at least c, which minimises the expected loss.

    One decision on the wrong side refutes it (Laidlaw and Russell 2021, Lemma 4.1).
    """

    assumption = "decides yes exactly when the risk is at least c"

    def choose(self, risk: Tensor, cost: Tensor, cases: Cases) -> Tensor:
        return risk >= cost


class Boltzmann(DecisionMaker):
    """Decides 1 with probability sigmoid(beta (risk − c)).

    The expected losses of the two decisions differ by risk − c, so mistakes are rarer the more
    they cost. ``beta`` is a prior or a number. The default, LogNormal(log 10, 2), reaches from
    near guessing to near optimal. The other arguments are those of ``DecisionMaker``.
    """

    assumption = "errs less often the more an error costs, along a logistic curve in the risk"

    def __init__(
        self,
        c: Prior | None = None,
        *,
        beta: Prior | None = None,
        belief: Belief | None = None,
        costs: Costs | None = None,
    ) -> None:
        super().__init__(c, belief=belief, costs=costs)
        beta = dist.LogNormal(math.log(10), 2.0) if beta is None else beta
        self.beta = checked_prior("beta", beta, 0, math.inf)

    def choose(self, risk: Tensor, cost: Tensor, cases: Cases) -> Distribution:
        return dist.Bernoulli(logits=parameter("beta", self.beta) * (risk - cost))
