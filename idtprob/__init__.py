"""Infer the trade-off between false alarms and misses from a log of yes/no decisions."""

import pathlib as _pathlib

import lazy_loader

# Where git cannot make symlinks, as on Windows, it leaves plain files in place of the links to
# models/ and solvers/. Those folders are then found where they lie, beside this one.
if _pathlib.Path(__file__).with_name("models").is_file():
    __path__.append(str(_pathlib.Path(__file__).parents[1]))

# Names are listed in the stub beside this file and load on first use: torch takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
