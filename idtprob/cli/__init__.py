"""The command line. Commands import the library only when they run, so that --help is quick."""

from __future__ import annotations

import errno
import io
import os
import sys

import typer

from idtprob.cli.advise import advise
from idtprob.cli.compare import compare
from idtprob.cli.decide import decide
from idtprob.cli.elicit import elicit
from idtprob.cli.fit import fit
from idtprob.cli.output import as_command
from idtprob.cli.plan import plan
from idtprob.cli.rank import rank
from idtprob.cli.repeats import CheckedCommand
from idtprob.cli.solvers import solvers
from idtprob.cli.threshold_test import threshold_test

app = typer.Typer(
    help="Infer the trade-off between false alarms and misses from a log of yes/no decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (fit, compare, threshold_test, plan, advise, rank, decide, elicit, solvers):
    app.command(cls=CheckedCommand)(as_command(command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="idtprob")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        # Python would try to write the rest once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(
            f"Error: The output is incomplete: {error.strerror}. Free some space, or send the "
            "output elsewhere, and run the command again."
        )
