"""The flags that say how to read a table, declared once for every command that reads one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from idtprob.cli.options import Encoding, option, with_parameters
from idtprob.cli.output import Output
from idtprob.core.errors import IdtprobError
from idtprob.core.files import STANDARD_INPUT

if TYPE_CHECKING:
    import pandas as pd

FORMATS = "CSV, Excel, Parquet, Feather, Stata, SPSS or JSON Lines; - for standard input."
_Command = Callable[..., Output]


@dataclass(frozen=True)
class TableFlags:
    """A file, and how to read it."""

    log: Path | None = None
    sheet: Annotated[
        str | None, option("NAME", "The Excel sheet. By default, the visible one with the columns.")
    ] = None
    missing: Annotated[
        list[str] | None, option("TEXT", "This also marks a missing value, as ? may. Repeatable.")
    ] = None
    encoding: Encoding = "utf-8"
    # Filled by reading, and shared with any copy of these flags.
    _found: dict[str, str] = field(default_factory=dict)

    def table(self, **columns: Any) -> pd.DataFrame:
        """``read_table`` of the file."""
        from idtprob.tables import read_table

        assert self.log is not None
        table = read_table(
            self.log,
            sheet=self.sheet,
            missing=self.missing or (),
            encoding=self.encoding,
            **columns,
        )
        self._found.update(table.attrs)
        return table


def reads_table(
    metavar: str,
    help_text: str,
    *,
    kind: type[TableFlags] = TableFlags,
    required: Collection[str] = ("log",),
    without: Collection[str] = (),
) -> Callable[[_Command], _Command]:
    """Gives a command the fields of ``kind`` as flags, in place of its first parameter.

    Its answer then names the sheet that was read, and its errors name the file too.
    """
    hints = get_type_hints(kind, include_extras=True)
    hints["log"] = Annotated[Path | None, typer.Argument(metavar=metavar, help=help_text)]
    added = [
        flag.replace(
            annotation=hints[name], default=flag.empty if name in required else flag.default
        )
        for name, flag in inspect.signature(kind).parameters.items()
        if name not in without and not name.startswith("_")
    ]
    of_file = [flag for flag in added if flag.name in vars(TableFlags)]
    of_columns = [flag for flag in added if flag not in of_file]

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Output:
            flags = kind(**{flag.name: arguments.pop(flag.name) for flag in added})
            try:
                output = command(flags, **arguments)
            except IdtprobError as error:
                if flags.log is None:
                    raise
                file = "standard input" if str(flags.log) == STANDARD_INPUT else flags.log
                sheet = f"Sheet {flags._found['sheet']!r}: " if flags._found else ""
                raise IdtprobError(f"{file}: {sheet}{error}") from error
            if not flags._found:
                return output
            summary = f"Sheet {flags._found['sheet']!r}. {output.summary}"
            return replace(
                output, summary=summary.strip(), fields={**output.fields, **flags._found}
            )

        _, *own = inspect.signature(command, eval_str=True).parameters.values()
        return with_parameters(run, [*of_columns, *own, *of_file])

    return decorate
