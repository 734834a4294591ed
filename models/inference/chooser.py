"""A noisy decider with unordered actions, several outcomes and a matrix of costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, final

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from idtprob.core.arguments import between, checked_seed, float_array
from idtprob.core.errors import InputError
from idtprob.core.frames import with_row_labels
from idtprob.core.outcome_table import outcome_table, rescaled
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.models.inference.deciders.parts import Prior, checked_prior, float64, parameter

# Costs sum to 1, so beta must grow with their number to mean the same. Two give Boltzmann's 10.
_BETA_PER_COST = 5.0


@final
@dataclass(frozen=True)
class BoltzmannChooser:
    """Takes each action with probability proportional to exp(−beta × its expected loss).

    It is a Pyro model with the sites ``"beta"``, ``"costs"`` and ``"decision"``, and the noisy form
    of the decider of ``solvers.cost_matrix_bounds``: each outcome's best action costs 0, and the
    other costs are positive and sum to 1. With two actions and two outcomes it is ``Boltzmann``.
    Fit it with ``solvers.fit_cost_matrix``.

    Attributes:
        beta: A prior, or a number to simulate with. By default it is log-normal, with a median of 5
            for each cost that is not 0, and reaches from near guessing to near optimal.
        concentration: Of the costs' Dirichlet prior. At 1, every matrix is equally likely.
    """

    beta: Prior | None = None
    concentration: float = 1.0

    def __post_init__(self) -> None:
        between("The concentration", self.concentration, 0, math.inf, 1.0)
        if self.beta is not None:
            vars(self)["beta"] = checked_prior("beta", self.beta, 0, math.inf)

    def __call__(self, probability: Tensor, free: Tensor, decision: Tensor | None = None) -> Tensor:
        """Score each row's ``decision``, a position among the actions, or draw one.

        Args:
            probability: Of each outcome, with a row for each case.
            free: Booleans indexed [action, outcome], false for each outcome's best action. The site
                ``"costs"`` holds the true entries, row by row. Sites may have batch dimensions.
            decision: The actions taken, if they are known.
        """
        count = int(free.sum())
        usual = dist.LogNormal(float64(math.log(_BETA_PER_COST * count)), 2.0)
        beta = parameter("beta", usual if self.beta is None else self.beta)
        costs = pyro.sample("costs", dist.Dirichlet(float64([self.concentration] * count)))
        places = torch.eye(free.numel(), dtype=torch.float64)[free.flatten()]
        matrix = (beta[..., None] * costs @ places).unflatten(-1, tuple(free.shape))
        choice = dist.Categorical(logits=(-matrix @ probability.T).mT)
        return pyro.sample("decision", choice.to_event(1), obs=decision)

    def simulate(self, probabilities: Any, costs: Any, *, seed: int = 0) -> pd.Series:
        """The action that this chooser might take in each row.

        Args:
            probabilities: The probability of each outcome, with a column per outcome.
            costs: A table with a row per action and a column per outcome, in any units. It is
                normalised first, so that ``beta`` means what it does in a fit.
            seed: Fixes the result, and ``beta`` if that is a prior.
        """
        table = outcome_table(probabilities)
        matrix, actions = _checked_costs(costs, table.columns)
        free = np.arange(len(matrix))[:, None] != matrix.argmin(axis=0)
        given = {"costs": float64(matrix[free] / matrix.sum())}
        with isolated(checked_seed(seed)), pyro.condition(data=given):
            chosen = self(float64(rescaled(table)), torch.as_tensor(free))
        return pd.Series(actions[chosen.numpy()], index=table.index, name="decision")


def _checked_costs(costs: Any, outcomes: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """The costs less each outcome's least, and the names of the actions."""
    costs = with_row_labels(costs)
    labelled = isinstance(costs, pd.DataFrame)
    matches = not labelled or set(costs.columns) == set(outcomes)
    matrix = float_array("costs", costs[outcomes] if labelled and matches else costs)
    if not matches or matrix.ndim != 2 or matrix.shape[1] != len(outcomes) or len(matrix) < 2:
        raise InputError(
            "costs must have a row for each of at least two actions, and a column for each of the "
            f"outcomes {list(outcomes)}."
        )
    if not np.ptp(matrix, axis=0).any():
        raise InputError("Every action has the same costs, so there is nothing to choose by.")
    return matrix - matrix.min(axis=0), costs.index if labelled else pd.RangeIndex(len(matrix))
