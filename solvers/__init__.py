"""How answers are computed: the solver registry, its problems and solutions, CVXPY programs."""

import lazy_loader

# Names are listed in the stub beside this file and load on first use: torch takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
