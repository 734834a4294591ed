"""``idtprob.serve``: an interview on this machine's loopback address, until it is ended."""

from __future__ import annotations

import errno
import logging
import os
import secrets
import socket
import sys
from contextlib import suppress
from typing import Any

from waitress import create_server, wasyncore

from idtprob.choice.eliciting.interview import Interview
from idtprob.choice.eliciting.result import Elicitation
from idtprob.core.arguments import whole
from idtprob.core.errors import InputError
from idtprob.web.guards import LOOPBACK
from idtprob.web.pages import application
from idtprob.web.sitting import Sitting

_MOST_BODY_BYTES = 4096  # an answer is a few numbers and a word, whatever the names
_MOST_HEADER_BYTES = 65_536  # room for the cookies of other programs on this host


def serve(
    interview: Interview, *, port: int | None = None, most_questions: int | None = None
) -> Elicitation:
    """Hold an interview in a browser on this machine. Its address is printed on standard error.

    It returns when the respondent ends the interview, or at Ctrl+C.

    Args:
        interview: One that was given a file to ``save`` to.
        port: By default, any free one.
        most_questions: Pause after this many more answers.

    Raises:
        InputError: The port cannot be used, or the interview has no file.
    """
    with listen(port) as listener:
        return serve_on(listener, interview, most_questions)


def listen(port: int | None) -> socket.socket:
    """Take the port, which a caller can do before it writes any file."""
    port = whole("The port", 0 if port is None else port, 0, 65_535)
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        why = "is in use" if taken else f"cannot be used: {os.strerror(error.errno or 0)}"
        raise InputError(
            f"Port {port} {why}. Choose another, or leave the port out to take any free one."
        ) from None


def serve_on(
    listener: socket.socket, interview: Interview, most_questions: int | None, command: str = ""
) -> Elicitation:
    """``command`` is what the report gives to reproduce the result."""
    sitting = Sitting(interview, most_questions)
    port, token = listener.getsockname()[1], secrets.token_hex(16)
    # Requests take turns on purpose, so a queue of them is no news.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server = create_server(
        application(sitting, port, token, command),
        map=channels,
        sockets=[listener],
        threads=1,  # which is all that keeps two requests from changing the interview at once
        max_request_body_size=_MOST_BODY_BYTES,
        max_request_header_size=_MOST_HEADER_BYTES,
    )
    try:
        with suppress(KeyboardInterrupt):
            print(
                "Open this address in a browser on this computer:\n\n"
                f"  http://{LOOPBACK}:{port}/?token={token}\n\n"
                "The result appears here once the interview is ended, there or with Ctrl+C.",
                file=sys.stderr,
                flush=True,
            )
            # Waitress's own run() has no way to be stopped by a request.
            while not sitting.ended:
                wasyncore.loop(timeout=1, map=channels, count=1)
    finally:
        server.task_dispatcher.shutdown(timeout=60)  # lets an answer that is under way be saved
        wasyncore.close_all(channels)
    return interview.result()
