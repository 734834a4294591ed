"""The registry that the library's verbs consult."""

from idtprob.core.registry import Registry

registry = Registry(["idtprob.solvers.bayes.registered", "idtprob.solvers.minimax.registered"])
"""Print it to see the order in which solvers are tried; add to it with ``registry.register``."""
