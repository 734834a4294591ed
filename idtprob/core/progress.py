"""Lets long work announce itself without printing; a front end decides what is shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("progress display", default=None)


def track(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Iterate over ``steps``, through the active display if there is one."""
    display = _display.get()
    return steps if display is None else display(steps, description, total)


@contextmanager
def displayed(display: Display | None) -> Iterator[None]:
    """Send the steps tracked inside the block through ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
