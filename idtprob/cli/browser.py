"""What ``idtprob elicit --web`` adds to the command. The server is imported only for that flag."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from idtprob.cli import options
from idtprob.core.errors import InputError

if TYPE_CHECKING:
    from idtprob import Elicitation, Interview

Web = Annotated[
    bool, typer.Option("--web", help="Ask in a browser on this computer, at the address printed.")
]
Port = Annotated[int | None, options.option("N", "The port for --web. Default: any free one.")]


def prepared(
    web: bool, port: int | None, simulate: str | None
) -> Callable[[Interview, int | None], Elicitation] | None:
    """With --web, what runs the interview. It has its port already, before any file is written."""
    if not web:
        if port is not None:
            raise InputError("--port applies only with --web. Add --web, or leave --port out.")
        return None
    if simulate is not None:
        raise InputError("--simulate answers in place of a person, so it cannot go with --web.")
    from idtprob.web.server import listen, serve_on

    return partial(serve_on, listen(port), command=options.command_line())
