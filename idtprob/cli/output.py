"""What every command prints: the answer on standard output, and the rest on standard error."""

from __future__ import annotations

import functools
import inspect
import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import typer

from idtprob.cli import options, repeats
from idtprob.core.errors import IdtprobError
from idtprob.core.notices import Notice, distinct
from idtprob.core.progress import reported
from idtprob.core.result import Result, plain, warning_fields, warning_line, write_report
from idtprob.reports.document import Section, printable
from idtprob.reports.text import WIDTH, as_text


@dataclass(frozen=True)
class Output:
    """A result, and what its command adds to it.

    Attributes:
        summary: What was read. It goes before the result's own summary.
        fields: Further keys for JSON.
        warnings: These go before the result's own.
        closing: Sections for the terminal alone, such as what to type next.
        command: The command line that reproduces the result.
    """

    result: Result
    summary: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()
    closing: Sequence[Section] = ()
    command: str = field(default_factory=options.command_line)


def as_command(command: Callable[..., Output]) -> Callable[..., None]:
    """Adds --report and --json, shows progress, and turns our errors into a message and code 1."""
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with reported():
                output = command(**{name: arguments[name] for name in own})
            repeated = arguments["context"].meta[repeats.WARNINGS]
            output = replace(output, warnings=[*repeated, *output.warnings])
            _emit(output, arguments["report"], arguments["as_json"])
        except IdtprobError as error:
            print(printable(f"Error: {error}"), file=sys.stderr)
            raise typer.Exit(1) from None

    def shared(
        context: typer.Context, report: options.Report = None, as_json: options.Json = False
    ) -> None: ...

    flags = {**own, **inspect.signature(shared, eval_str=True).parameters}
    return options.with_parameters(run, list(flags.values()))


def _emit(output: Output, report: Path | None, as_json: bool) -> None:
    result = output.result
    warnings, document = distinct(output.warnings, result.warnings), result._document()
    document = replace(document, summary=f"{output.summary} {document.summary}".strip())
    if report is not None:
        write_report(report, document, warnings, output.command)
    if as_json:
        answer = plain({**result._fields(), **output.fields, **warning_fields(warnings)})
        print(json.dumps(answer, allow_nan=False, indent=2, default=str), flush=True)
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDTH
        document = replace(document, sections=[*document.sections, *output.closing])
        print(as_text(document, width), flush=True)
    for warning in warnings:
        print(warning_line(warning), file=sys.stderr)
