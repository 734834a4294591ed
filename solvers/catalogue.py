"""The registry that the library's verbs consult."""

from idtprob.core.registry import Need, Registry

_FOR_LOGS = {
    "bayes": "idtprob.solvers.inference.bayes.registered",
    "minimax": "idtprob.solvers.inference.minimax.registered",
    "bounds": "idtprob.solvers.inference.bounds.registered",
}
_FOR_OTHER_PROBLEMS = {
    "ranking": "idtprob.solvers.choice.ranking.registered",
    "dominance": "idtprob.solvers.choice.dominance.registered",
    "statistical": "idtprob.solvers.choice.statistical",
    "threshold-test": "idtprob.solvers.inference.threshold_test.registered",
    "risk-estimation": "idtprob.solvers.inference.risk.estimate",
    "induced-risk": "idtprob.solvers.inference.induced",
    "class-search": "idtprob.inference.searching.registered",
    "near-optimal": "idtprob.solvers.inference.near_optimal.excess",
    "cost-matrix": "idtprob.solvers.inference.near_optimal.matrix",
    "noisy-cost-matrix": "idtprob.solvers.inference.near_optimal.noisy",
    "regret": "idtprob.solvers.choice.dominance.regret",
}

registry = Registry(_FOR_LOGS | _FOR_OTHER_PROBLEMS)
"""Print it to see the order in which solvers are tried; add to it with ``registry.register``."""


def fits_logs(method: str) -> bool:
    """Whether a method's solvers take a log of decisions, as those of a user's own method do."""
    return method not in _FOR_OTHER_PROBLEMS


def posed_as(kind: type, description: str) -> Need:
    """The need for one type of problem."""
    return lambda problem: None if isinstance(problem, kind) else f"it needs {description}"
