"""Self-contained HTML reports, for the command line."""

import lazy_loader

# Checking a path must not wait for matplotlib, nor a general page for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
