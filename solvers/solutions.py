"""What solvers return. Results hold these too, so core defines them."""

from idtprob.core.solutions import Interval, Posterior, Refutation

__all__ = ["Interval", "Posterior", "Refutation"]
