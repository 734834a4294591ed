"""The addresses of an interview, and the page or the change behind each."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import jinja2
from flask import Flask, abort, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from idtprob.choice.eliciting import prompts
from idtprob.core.errors import IdtprobError
from idtprob.reports.document import printable
from idtprob.reports.html import as_page
from idtprob.web.forms import QuestionForm, place, seconds
from idtprob.web.guards import REPORT_POLICY, guard
from idtprob.web.sitting import Sitting

_INTACT = "Every answer that was saved before is safe."
_REFUSALS = {
    400: ("That answer is not complete", "Choose an answer to each part, and try again."),
    403: (
        "This address no longer works, or is not complete",
        "The interview gets a new address each time that it is started, so nothing on this page "
        f"can be recorded. {_INTACT} To go on, open the whole address that the program printed "
        "last, or ask the person who set this up.",
    ),
    404: ("There is no such page", _INTACT),
    405: ("There is no such page", _INTACT),
    409: (
        "This page is out of date",
        "The interview has moved on since this page was shown, perhaps in another tab, so what you "
        f"just chose was not recorded. {_INTACT}",
    ),
    500: ("Something went wrong", f"{_INTACT} Please tell the person who set this up."),
    507: (
        "That could not be saved",
        f"{_INTACT} Please tell the person who set this up, and then try again.",
    ),
}


def application(sitting: Sitting, port: int, token: str, command: str) -> Flask:
    """Style and script are part of each page, so no address leads to a file."""
    app = Flask(__name__, static_folder=None)
    app.jinja_options = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "finalize": _visible,
    }
    guard(app, port, token)
    _add_pages(app, sitting, command)
    _add_changes(app, sitting)

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return _refusal(error.code or 500)

    @app.errorhandler(IdtprobError)
    def fail(error: IdtprobError) -> ResponseReturnValue:
        return _refusal(507 if request.method == "POST" else 500, str(error))

    return app


def _add_pages(app: Flask, sitting: Sitting, command: str) -> None:
    interview = sitting.interview

    def page(name: str, **values: Any) -> str:
        return render_template(
            f"{name}.html",
            sitting=sitting,
            count=len(interview.replies),
            introduction=prompts.introduction(interview.problem),
            **values,
        )

    @app.get("/")
    def start() -> str:
        return page("start")

    @app.get("/interview")
    def current() -> str:
        if sitting.clash is not None:
            conflict = prompts.conflict_in_words(interview.problem, sitting.clash)
            return page("conflict", conflict=conflict)
        if (question := sitting.question) is None:
            found = interview.result()
            return page("result", sentences=prompts.result_in_words(found), warned=found.warnings)
        sitting.note_showing(question)
        anew = "anew" in request.args
        return page(
            "question",
            question=question,
            anew=anew,
            form=QuestionForm.of(interview.problem, question, anew=anew),
            progress=prompts.progress_in_words(interview),
        )

    @app.get("/answers")
    def answers() -> str:
        return page("answers", sentences=list(map(prompts.reply_in_words, interview.replies)))

    @app.get("/paused")
    def paused() -> str:
        return page("paused")

    @app.get("/report")
    def report() -> ResponseReturnValue:
        found = interview.result()
        response = make_response(as_page(found._document(), found.warnings, command))
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response

    @app.post("/end")
    def end() -> str:
        over = interview.question is None
        shown = page("ended", sentences=prompts.result_in_words(interview.result()) if over else ())
        sitting.ended = True
        return shown


def _add_changes(app: Flask, sitting: Sitting) -> None:
    interview = sitting.interview
    last: tuple[str, dict[str, str]] | None = None

    def once(change: Callable[[], None]) -> Callable[[], ResponseReturnValue]:
        """Makes a change only from a page that is up to date. Its repeat does nothing."""

        @wraps(change)
        def view() -> ResponseReturnValue:
            nonlocal last
            posted = request.path, {k: v for k, v in request.form.items() if k != "seconds"}
            if request.form.get("turn") == str(sitting.turn):
                change()
                last = posted
            elif posted != last:
                abort(409)
            return redirect(url_for("current"), 303)

        return view

    @app.post("/answer")
    @once
    def answer() -> None:
        if sitting.clash is not None or (question := sitting.question) is None:
            abort(409)
        form = QuestionForm.of(interview.problem, question, anew="anew" in request.form)
        sitting.answer(question, form.answer(request.form), seconds(request.form))

    @app.post("/undo")
    @once
    def undo() -> None:
        sitting.undo(place(request.form.get("number"), range(1, len(interview.replies) + 1)))

    @app.post("/again")
    @once
    def again() -> None:
        sitting.answer_again()


def _refusal(status: int, reason: str = "") -> tuple[str, int]:
    heading, explanation = _REFUSALS.get(status, _REFUSALS[500])
    shown = render_template("refusal.html", heading=heading, explanation=explanation, reason=reason)
    return shown, status


def _visible(value: Any) -> Any:
    """Control characters in a name show, as in a report. What a macro made is HTML already."""
    return value if hasattr(value, "__html__") else printable(value)
