"""The risk P(Y = 1 | x) estimated from features and outcomes, with its uncertainty."""

from idtprob.solvers.risk.estimate import estimate_risk
from idtprob.solvers.risk.result import RiskFit

__all__ = ["RiskFit", "estimate_risk"]
