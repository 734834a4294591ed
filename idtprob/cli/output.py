"""What every command prints: the answer on standard output, and the rest on standard error."""

from __future__ import annotations

import functools
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import typer

from idtprob.core.errors import IdtprobError
from idtprob.core.progress import displayed

_QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class Findings:
    """A command's result as JSON, its warnings, and how to print it and to write its report."""

    answer: dict[str, Any]
    warnings: list[str]
    show: Callable[[], None]
    report: Callable[..., None]


def user_errors(command: Callable[..., None]) -> Callable[..., None]:
    """The command with progress shown, and the library's errors as one message and exit code 1."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with displayed(_progress):
                command(**arguments)
        except IdtprobError as error:
            source = f"{arguments['log']}: " if arguments.get("log") else ""
            print(printable(f"Error: {source}{error}"), file=sys.stderr)
            raise typer.Exit(1) from None

    return run


def printable(text: str) -> str:
    """Text in which a user's control characters cannot drive the terminal."""
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text
    )


def say(text: str = "") -> None:
    print(printable(text))


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 100).print(table)


def finish(
    answer: Mapping[str, Any], warnings: Iterable[str], show: Callable[[], None] | None
) -> None:
    """Print the answer with ``show``, or as JSON without it, and then each warning once."""
    distinct = list(dict.fromkeys(warnings))
    if show is None:
        print(json.dumps(_plain({**answer, "warnings": distinct}), allow_nan=False, indent=2))
    else:
        show()
    sys.stdout.flush()
    for warning in distinct:
        print(printable(f"Warning: {warning}"), file=sys.stderr)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def _progress(steps: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """A line every few seconds, rewritten in place on a terminal. Quick work shows nothing."""
    terminal, shown = sys.stderr.isatty(), False
    due = time.monotonic() + _QUIET_SECONDS
    try:
        for done, step in enumerate(steps):
            if time.monotonic() > due:
                line = f"{description}: {done:,} of {total:,}"
                print(
                    f"\r{line}\x1b[K" if terminal else f"{line}\n",
                    end="",
                    file=sys.stderr,
                    flush=True,
                )
                shown, due = True, time.monotonic() + (0.2 if terminal else 2 * _QUIET_SECONDS)
            yield step
    finally:
        if terminal and shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
