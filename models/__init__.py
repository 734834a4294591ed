"""What is assumed: decision makers as Pyro models, and populations to simulate from."""

import lazy_loader

# Names are listed in the stub beside this file and load on first use: torch takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
