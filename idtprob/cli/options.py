"""The flags that commands share, besides those of a log."""

from __future__ import annotations

import inspect
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from idtprob.core.errors import InputError
from idtprob.core.result import check_report_path


def option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


def column(help_text: str) -> Any:
    return option("COL", help_text)


def flag_name(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def with_parameters(command: Any, parameters: Sequence[inspect.Parameter]) -> Any:
    """The command, with the signature from which Typer makes its flags."""
    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(named)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return command


def _writable(path: Path | None) -> Path | None:
    """Refuses a report that cannot be written before the work, not after it."""
    if path is not None:
        try:
            check_report_path(path)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
    return path


def command_line() -> str:
    return shlex.join(["idtprob", *sys.argv[1:]])


Report = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.html", help="Also write a self-contained report.", callback=_writable
    ),
]
Margin = Annotated[float, typer.Option(help="The difference in c that counts as equivalent.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text encoding of the file.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A built-in model (see 'idtprob solvers'), or your own as FILE.py:Name. Repeatable.",
    ),
]
Level = Annotated[float, typer.Option(help="The probability or coverage of each interval.")]
Seed = Annotated[int, typer.Option(help="Fixes the result.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Use this Dask cluster in place of --jobs. The result is the same."
    ),
]
TimeLimit = Annotated[
    float | None, option("SECONDS", "Give up on any one fit after this long, and say so.")
]
Device = Annotated[str, typer.Option(metavar="NAME", help="The torch device to compute on.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]


def listed(flag: Sequence[str] | None, known: Iterable[object] = ()) -> list[str]:
    """The names given to a flag that may be repeated, or list several with commas.

    A name that is among the ``known`` may hold commas itself.
    """
    from idtprob.core.listing import split_names

    return split_names(flag or [], known)
