"""What a solver returns: a posterior, an interval, or evidence against the assumption."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from idtprob.core.arrays import Floats


@dataclass(frozen=True)
class Posterior:
    """Equally weighted draws of each site of a model, the cost ``"c"`` among them.

    The first axis runs over draws. Draws from several chains lie one whole chain after another.
    """

    draws: Mapping[str, Floats]
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    chains: int = 1

    def __post_init__(self) -> None:
        arrays = {name: _as_array(values) for name, values in self.draws.items()}
        object.__setattr__(self, "draws", arrays)

    def __len__(self) -> int:
        return len(self.draws["c"])

    def __repr__(self) -> str:
        return f"<Posterior: {len(self):,} draws of {', '.join(self.draws)}>"


@dataclass(frozen=True)
class Interval:
    """Limits on c that hold under ``assumption``, and a best value between them.

    ``assumption`` completes "The decider ...", and stands in for the choice rule's own.
    ``witness`` holds the positions of the rows that pin the limits, where single rows do.
    """

    c: float
    low: float
    high: float
    assumption: str = ""
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    witness: tuple[int, ...] = ()


@dataclass(frozen=True)
class Refutation:
    """No cost explains the log under ``assumption``.

    ``low`` and ``high`` span the risks on which the evidence conflicts. They stand in for the
    interval when only some draws of an estimated risk are refuted, so that none is dropped.
    """

    reason: str
    low: float = 0.0
    high: float = 1.0
    assumption: str = ""
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    witness: tuple[int, ...] = ()


Solution = Posterior | Interval | Refutation


def _as_array(values: Any) -> np.ndarray:
    """Without importing torch."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    values = values.detach().cpu()
    return (values.double() if values.is_floating_point() else values).numpy()
