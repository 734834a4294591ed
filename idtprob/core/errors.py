"""The library's errors. Each says what is wrong and, where one exists, the remedy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class IdtprobError(Exception):
    """Base of every error that the library raises on purpose."""


class InputError(IdtprobError, ValueError):
    """Data or arguments that cannot be used as given."""


class ModelError(IdtprobError, ValueError):
    """A decision maker that is not a valid model of yes/no decisions."""


class NoSolverError(IdtprobError):
    """No solver applies. The message lists each solver with its reason."""


class SolverFailure(IdtprobError):
    """A solver failed its own diagnostic, so it has no answer that can be trusted."""

    def __init__(self, reason: str, diagnostics: Mapping[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.diagnostics = dict(diagnostics or {})
