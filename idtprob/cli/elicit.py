"""``idtprob elicit``."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from idtprob.cli import browser, options
from idtprob.cli.options import option
from idtprob.cli.output import Output
from idtprob.core.errors import IdtprobError, InputError
from idtprob.core.notices import Notice
from idtprob.reports.document import Section

if TYPE_CHECKING:
    from idtprob.models import DecisionProblem, SimulatedRespondent

_INTERRUPTED = 130
_MARK = b"# Written by idtprob elicit, which may replace it. To keep your edits, delete this line."


def elicit(
    problem: Annotated[
        Path, typer.Argument(metavar="PROBLEM.toml", help="As for decide, with named consequences.")
    ],
    save: Annotated[
        Path | None,
        option("FILE.json", "Save to and resume from this. Default: PROBLEM.interview.json."),
    ] = None,
    output: Annotated[
        Path | None, option("FILE.toml", "Write the problem with the answers, for decide.")
    ] = None,
    procedure: Annotated[
        str | None, option("NAME", "labels (the default), hierarchical or times.")
    ] = None,
    labels: Annotated[
        int | None, option("N", "Labels of strength; 5 by default. 1 asks only for the order.")
    ] = None,
    tolerance: Annotated[
        float | None, option("SECONDS", "Times this close say nothing; 1 by default.")
    ] = None,
    tolerant: Annotated[
        bool | None,
        typer.Option(help="Allow for slips in strengths and gambles, and conclude less from them."),
    ] = None,
    gambles: Annotated[
        bool | None,
        typer.Option(
            help="Ask about gambles if strengths cannot settle it. Default: unless piped."
        ),
    ] = None,
    order: Annotated[str, option("NAME", "guided or random.")] = "guided",
    earlier: Annotated[
        list[Path] | None,
        option("FILE.json", "An earlier respondent's interview, to guide the order. Repeatable."),
    ] = None,
    ask_all: Annotated[
        bool, typer.Option("--all", help="Ask everything, even once an act dominates.")
    ] = False,
    most_questions: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Pause after this many more answers.")
    ] = None,
    undo: Annotated[int | None, option("N", "First withdraw the answer with this number.")] = None,
    problem_changed: Annotated[
        bool, typer.Option("--problem-changed", help="Keep saved answers for an edited problem.")
    ] = False,
    simulate: Annotated[
        str | None, option("A=1,B=0.4,...", "A simulated respondent with these utilities answers.")
    ] = None,
    web: browser.Web = False,
    port: browser.Port = None,
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = 0,
    report: options.Report = None,
) -> Output:
    """Ask about preferences until one act dominates. Every answer is saved as it is given."""
    import idtprob
    from idtprob.choice.deciding.problem_file import problem_to_toml
    from idtprob.choice.eliciting.prompts import result_in_words
    from idtprob.cli.dialogue import Dialogue, at_terminal, tell
    from idtprob.core.files import replace_file
    from idtprob.core.names import keywords_for

    earlier = earlier or []
    in_browser = browser.prepared(web, port, simulate)
    try:
        stated = idtprob.read_problem(problem, encoding=encoding)
        if save is None and simulate is None:
            save = problem.with_suffix(".interview.json")
        _check_targets(output, report, [problem, *filter(None, [save]), *earlier])
        respondent = None if simulate is None else _simulated(simulate, stated, save)
        # Piped lines were written for questions known in advance, and a gamble would misread them.
        if gambles is None and respondent is None and (web or at_terminal()) and labels != 1:
            gambles = True
        settings = keywords_for(idtprob.Interview, locals())
        interview = idtprob.Interview(stated, stop=not ask_all, **settings)
    except IdtprobError as error:
        raise IdtprobError(f"{problem}: {error}") from None

    if save is not None:
        count = len(interview.replies)
        resumed = f"Resuming after answer {count:,}. " if count else ""
        tell(f"{resumed}Every answer is saved in {save}.")
    for reply in () if undo is None else interview.undo(undo):
        tell(f"Undone: {reply}.")
    dialogue = Dialogue(interview)
    resume = f"Run the same command{'' if undo is None else ' without --undo'} to resume."
    try:
        if in_browser is not None:
            in_browser(interview, most_questions)
        elif respondent is None:
            dialogue.run(most_questions)
        found = interview.run(respondent, most_questions) if respondent else interview.result()
    except KeyboardInterrupt:
        tell("\nInterrupted." if save is None else f"\nInterrupted. {resume}")
        raise typer.Exit(_INTERRUPTED) from None

    warnings, next_steps = [], []
    if dialogue.refused and not at_terminal():
        sentence = (
            f"Of the piped lines, {dialogue.refused:,} could not be recorded, and the next line "
            "answered the same question. Check that the answers are the ones meant."
        )
        warnings.append(Notice("piped-lines-refused", sentence))
    if save is not None and found.replies:
        lead = f"{resume} " if found.status == "paused" else ""
        next_steps.append(f"{lead}To correct an answer, add --undo with its number.")
    plainly = []
    if respondent is None and found.status != "paused":
        plainly = [Section("In plain words", None, result_in_words(found))]
    how = ", add --output FILE.toml and give that file to decide."
    if output is not None:
        replace_file(output, _MARK + b"\n" + problem_to_toml(found.problem).encode())
        how = f": idtprob decide {shlex.quote(str(output))}"
    return Output(
        found,
        fields={"saved": save, "output": output},
        warnings=warnings,
        closing=[
            *plainly,
            Section("Next", None, [*next_steps, f"For every criterion of choice{how}"]),
        ],
        # Repeating --undo would withdraw another answer.
        command=re.sub(r" --undo[ =]\d+", "", options.command_line()),
    )


def _check_targets(output: Path | None, report: Path | None, inputs: list[Path]) -> None:
    """Refuses before the interview, and not after it."""
    taken = [Path(os.path.realpath(path)) for path in inputs]
    if report is not None and Path(os.path.realpath(report)) in taken:
        raise InputError(f"--report must name a file of its own, not {str(report)!r}.")
    if output is None:
        return
    real = Path(os.path.realpath(output))
    if output.suffix.lower() != ".toml" or real in taken:
        raise InputError(f"--output must name a .toml file of its own, not {str(output)!r}.")
    if not os.access(real.parent, os.W_OK) or (real.exists() and not real.is_file()):
        raise InputError(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    # Problems are typed by hand and share the ending, so a slip of the name must not cost one.
    held = real.read_bytes() if os.access(real, os.R_OK) else None
    if real.exists() and held != b"" and _MARK not in (held or b""):
        raise InputError(
            f"--output would replace {str(output)!r}, which is not marked as written by elicit. "
            "Name another file, or delete that one first."
        )


def _simulated(given: str, problem: DecisionProblem, save: Path | None) -> SimulatedRespondent:
    from idtprob.choice.deciding.problem_file import number
    from idtprob.choice.eliciting.file_format import stated_in
    from idtprob.choice.eliciting.storage import InterviewFile
    from idtprob.core import names
    from idtprob.models import SimulatedRespondent

    consequences = stated_in(problem).consequences
    # A consequence's name may hold commas, so only one after a utility ends an entry.
    entries = re.findall(r"[,\s]*([^=]*=[^,]*|[^,\s][^=]*)", given)
    parts = [entry.strip().rpartition("=") for entry in entries]
    if not parts or not all(equals for _, equals, _ in parts):
        raise InputError(
            f"--simulate needs a utility for each consequence: {consequences[0]}=1,..."
        )
    listed = names.distinct_names([names.as_read(name) for name, _, _ in parts], "utilities")
    utility = dict(zip(listed, (number(value) for _, _, value in parts), strict=True))
    numbers = names.numbers_per_name(utility, consequences, "--simulate", "consequence")
    file = None if save is None else InterviewFile(save)
    if file and (saved := file.read()) and saved.replies and not saved.simulated:
        raise file.refusal("holds real answers, which must not be mixed with simulated ones")
    return SimulatedRespondent(dict(zip(consequences, numbers, strict=True)))
