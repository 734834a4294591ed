"""Whose cost applies to each decision."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pyro.distributions as dist
from torch import Tensor

from idtprob.models.deciders.cases import Cases
from idtprob.models.deciders.priors import Prior, checked_prior, float64, parameter


class Costs(ABC):
    """Subclass this and define ``cost`` to say which cost applies to each decision.

    Attributes:
        assumption: Completes "The decider ..." in reports.
    """

    assumption = ""

    @abstractmethod
    def cost(self, cases: Cases) -> Tensor:
        """The cost of a false alarm: one number, or one per row.

        It must record a scalar Pyro site ``"c"``, sampled or deterministic, which is reported.
        """

    def around_choice(self, cases: Cases) -> AbstractContextManager[Any]:
        """A Pyro effect handler for the choice rule's sites, to vary them as the cost varies."""
        return nullcontext()


def cost_prior(c: Prior | None) -> Prior:
    """The user's prior or value for c, or the uniform default."""
    return dist.Uniform(float64(0), float64(1)) if c is None else checked_prior("c", c, 0, 1)


class OneCost(Costs):
    """Every decision is made with the same cost ``c``: a prior, by default uniform, or a number."""

    _in_name = False

    def __init__(self, c: Prior | None = None) -> None:
        self.c = cost_prior(c)

    def cost(self, cases: Cases) -> Tensor:
        return parameter("c", self.c)
