"""Whose cost applies to each decision."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import pyro.distributions as dist
import torch
from torch import Tensor

from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import ModelError
from idtprob.core.precision import settled_cut
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.parts import (
    Part,
    Prior,
    checked_prior,
    float64,
    log_odds,
    parameter,
)


class Coefficient(NamedTuple):
    """A scalar ``site`` that results should report as an effect. See ``Effect`` for the rest."""

    site: str
    term: str
    level: str | None = None
    moves: str = "c"
    kind: str = "fixed"
    unit: str | None = None


class Condition(NamedTuple):
    """Rows with a cost of their own, whose log-odds lie ``shift`` from c's at each draw.

    ``at`` gives the level of each column that defines them, and ``rows`` their positions.
    """

    at: Mapping[str, str]
    rows: Integers
    shift: Floats


class Costs(Part, ABC):
    """Subclass this and define ``cost`` to say which cost applies to each decision.

    Attributes:
        assumption: Completes "The decider ..." in reports.
        separate_groups: Set it if each group has a cost of its own, and ``"c"`` only sums them up.
            Where the costs do differ, ``fit`` then declines and points to ``audit``.
    """

    separate_groups = False

    @abstractmethod
    def cost(self, cases: Cases) -> Tensor:
        """The cost of a false alarm: one number, or one per row.

        It must record a scalar Pyro site ``"c"``, sampled or deterministic, which is reported.
        """

    def around_choice(self, cases: Cases) -> AbstractContextManager[Any]:
        """A Pyro effect handler for the choice rule's sites, to vary them as the cost varies."""
        return nullcontext()

    def coefficients(self, cases: Cases) -> Sequence[Coefficient]:
        """The sites that a Bayesian estimate should list among its ``effects``."""
        return ()

    def conditions(self, draws: Mapping[str, Floats], cases: Cases) -> Sequence[Condition]:
        """The conditions that it should list among its ``costs``, given the posterior's draws."""
        return ()


def cost_prior(c: Prior | None) -> Prior:
    """The user's prior or value for c, or the uniform default."""
    if c is None:
        return dist.Uniform(float64(0), float64(1))
    prior = checked_prior("c", c, 0, 1)
    return settled_cut(prior) if isinstance(prior, float) else prior


class OneCost(Costs):
    """Every decision is made with the same cost ``c``: a prior, by default uniform, or a number."""

    name = ""

    def __init__(self, c: Prior | None = None) -> None:
        self.c = cost_prior(c)

    def cost(self, cases: Cases) -> Tensor:
        return parameter("c", self.c)


class CovariateCost(Costs):
    """A cost whose log-odds follow a column, such as the trial number or the time of day.

    Args:
        column: The covariate. The site ``"slope"`` is the change in the cost's log-odds per
            standard deviation of it, and ``"c"`` is the cost at its mean.
        c: A prior, by default uniform, or a number.
        slope: A prior, by default Normal(0, 1), or a number.
        period: For a covariate that wraps around, such as 24 for the hour. The log-odds then follow
            a wave around those of c, with the sites ``"slope_cos"`` and ``"slope_sin"``.
            It is in days for dates, and in hours for durations and times of day.
    """

    def __init__(
        self,
        column: str,
        c: Prior | None = None,
        *,
        slope: Prior | None = None,
        period: float | None = None,
    ) -> None:
        if period is not None and not 0 < period < math.inf:
            raise ModelError(f"The period must be a number above 0, not {period}.")
        self.column, self.c, self.period = column, cost_prior(c), period
        slope = dist.Normal(0.0, 1.0) if slope is None else slope
        self.slope = checked_prior("slope", slope, -math.inf, math.inf)
        at = f"at the mean {column}" if period is None else "in the middle of its swing"
        self.assumption = f"has a cost that varies with {column}, and is c {at}"

    def cost(self, cases: Cases) -> Tensor:
        centre = log_odds(parameter("c", self.c))
        if self.period is None:
            shift = parameter("slope", self.slope) * cases.standardised(self.column)
        else:
            angle = cases.numbers(self.column) * (2 * math.pi / self.period)
            shift = parameter("slope_cos", self.slope) * angle.cos()
            shift = shift + parameter("slope_sin", self.slope) * angle.sin()
        return torch.sigmoid(centre + shift)
