"""Lets long work announce its steps, so that they can be shown and held to a time limit."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from idtprob.core.errors import SolverFailure

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int], Iterable[Any]]

_QUIET_SECONDS = 2.0

_display: ContextVar[Display | None] = ContextVar("progress display")
_limit: ContextVar[tuple[float, float] | None] = ContextVar("deadline and limit", default=None)


def track(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Iterate over ``steps``, through the active display, until any active time limit."""
    if (limit := _limit.get()) is not None:
        steps = _until(steps, description, limit[1])
    display = _display.get(None)
    return steps if display is None else display(steps, description, total)


def is_shown() -> bool:
    """Whether a person sees the progress, and so what ``announce`` says."""
    return isinstance(_display.get(None), _ProgressLine)


def announce(sentence: str) -> None:
    """Say at once what someone should know before they wait."""
    if isinstance(line := _display.get(None), _ProgressLine):
        line.clear()
        print(sentence, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """An expected time, in round words."""
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return f"about {max(5, 5 * round(seconds / 5))} seconds"


@contextmanager
def displayed(display: Display | None) -> Iterator[None]:
    """Send the steps tracked inside the block through ``display``."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def reported(wanted: bool = True) -> Iterator[None]:
    """Show the block's progress on standard error, unless a caller has chosen a display."""
    line = _ProgressLine()
    try:
        with displayed(_display.get(line) if wanted else None):
            yield
    finally:
        line.clear()


@contextmanager
def limited(seconds: float | None) -> Iterator[None]:
    """Raise ``SolverFailure`` at the first tracked step after this long, or an enclosing limit."""
    own = None if seconds is None else (time.monotonic() + seconds, seconds)
    token = _limit.set(_limit.get() or own)
    try:
        yield
    finally:
        _limit.reset(token)


def out_of_time() -> bool:
    """Whether an active time limit has passed."""
    return (limit := _limit.get()) is not None and time.monotonic() > limit[0]


def _until(steps: Iterable[T], description: str, seconds: float) -> Iterator[T]:
    for step in steps:
        if out_of_time():
            raise SolverFailure(
                f"the time limit of {seconds:g} s passed while {description.lower()}; raise it, or "
                "simplify the model",
                {"time_limit": seconds},
            )
        yield step


class _ProgressLine:
    """A line every few seconds, rewritten in place on a screen. Quick work shows nothing.

    One clock serves all loops, so that many short ones show as a long one does.
    """

    def __init__(self) -> None:
        self._due, self._width = time.monotonic() + _QUIET_SECONDS, 0
        self._in_place = sys.stderr.isatty() or "ipykernel" in sys.modules

    def __call__(self, steps: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        for done, step in enumerate(steps):
            if time.monotonic() > self._due:
                self._show(f"{description}: {done:,} of {total:,}")
            yield step

    def _show(self, line: str) -> None:
        if self._in_place:
            self._width = max(self._width, len(line))
        text = f"\r{line:{self._width}}" if self._in_place else f"{line}\n"
        print(text, end="", file=sys.stderr, flush=True)
        self._due = time.monotonic() + (0.2 if self._in_place else 2 * _QUIET_SECONDS)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
