"""What a decider takes the risk to be."""

from __future__ import annotations

from abc import ABC, abstractmethod

from torch import Tensor

from idtprob.models.deciders.cases import Cases


class Belief(ABC):
    """Subclass this and define ``believe`` to say what a decider takes the risk to be.

    Attributes:
        assumption: Completes "The decider ..." in reports.
        confounds_cost: Set it if the belief's free parameters can mimic another cost. Results then
            say that c is not separately identified.
    """

    assumption = ""
    confounds_cost = False

    @abstractmethod
    def believe(self, cases: Cases) -> Tensor:
        """The believed probability that the outcome is 1, for each row. It may sample sites."""


class TrueRisk(Belief):
    """The decider knows the true risk, and nothing more about the outcome."""

    assumption = "knows each case's risk and nothing more"
    _in_name = False

    def believe(self, cases: Cases) -> Tensor:
        return cases.risk
