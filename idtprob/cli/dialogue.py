"""Interviews a person. It speaks on standard error, which leaves standard output to the result."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
import time
from dataclasses import replace

from idtprob.choice.eliciting import prompts
from idtprob.choice.eliciting.interview import Interview
from idtprob.choice.eliciting.validity import Contradiction, worth_retrying
from idtprob.models.choice.elicitation.questions import (
    Answer,
    Question,
    Reply,
    checked_reply,
)
from idtprob.reports.document import printable

_COMMANDS = "At any time: u undoes the last answer, u 3 undoes answer 3, l lists them, q pauses."
_WIDEST = 100
_CHOICES = {"1": "first", "2": "second", "=": "same", "?": "incomparable"}
_VERDICTS = {"y": "same", "yes": "same", "n": "different", "no": "different"}
_WHOLE_ANSWER = re.compile(r"([12]) (\?|\d{1,6}(?:\.\d+)?)")
_COMMAND = re.compile(r"(?:u|undo)(?: ?\d{1,6})?|q|quit")


class _Command(Exception):
    """The person typed a command in place of an answer."""


class Dialogue:
    """Reads answers from standard input. ``refused`` counts the lines that were not taken."""

    def __init__(self, interview: Interview) -> None:
        self.interview, self.refused = interview, 0
        self._at_terminal = at_terminal()
        self._clash: Contradiction | None = None
        self._lines_read, self._explained = 0, False

    def run(self, most_questions: int | None) -> None:
        """Until the interview is over, the person pauses or the input ends."""
        limit = None if most_questions is None else len(self.interview.replies) + most_questions
        while len(self.interview.replies) != limit and (question := self.interview.question):
            if not self._lines_read:
                self._introduce()
            try:
                self._record(Reply(question, self._ask(question)))
            except _Command as command:
                if str(command).startswith("q"):
                    return
                digits = re.sub(r"\D", "", str(command))
                self._undo(int(digits) if digits else None)

    def _introduce(self) -> None:
        title, paragraphs, terms = prompts.introduction(self.interview.problem)
        _say("", title, *(line for text in paragraphs for line in ("", text)))
        for heading, described in terms.items():
            lines = (
                f"  {name}: {text}" if text else f"  {name}" for name, text in described.items()
            )
            _say("", heading, *lines)
        _say("", _COMMANDS)

    def _record(self, reply: Reply) -> None:
        self._clash = None
        try:
            if (untimed := self.interview.record_or_untime(reply)) is not None:
                tell(f"\n{untimed}\nYour choice was recorded without its time.")
        except Contradiction as clash:
            self._clash, self.refused = clash, self.refused + 1
            conflict = prompts.conflict_in_words(self.interview.problem, clash)
            earlier = [f"  Answer {number}: {text}" for number, text in conflict.earlier.items()]
            stated = [f"  Stated: {text}." for text in conflict.stated]
            how = (
                f" To withdraw answer {max(clash.earlier)}, type: u {max(clash.earlier)}"
                if earlier
                else ""
            )
            _say("", conflict.text, f"  Just now: {conflict.new}", *earlier, *stated)
            _say(conflict.way_out + how)
            if self.interview._could_be_a_slip(reply):
                _say("To allow for small slips, type q and start again with --tolerant.")

    def _undo(self, number: int | None) -> None:
        count = len(self.interview.replies)
        if not 1 <= (count if number is None else number) <= count:
            tell(
                f"The answers are numbered 1 to {count}." if count else "There is nothing to undo."
            )
            return
        undone = self.interview.undo(number)
        for reply in undone:
            _say(f"Undone: {prompts.reply_in_words(reply)}")
        clash, self._clash = self._clash, None
        if clash is None or not worth_retrying(clash, number, undone):
            return
        self._record(clash.reply)
        if self._clash is None:
            _say(f"Recorded: {prompts.reply_in_words(self.interview.replies[-1])}")

    def _ask(self, question: Question) -> Answer:
        _say("", prompts.progress_in_words(self.interview))
        if question.kind == "equal":
            text, (lead, *steps), _ = prompts.question_prompt(self.interview.problem, question)
            _say(lead, *(f"  {step}" for step in steps))
            while (line := self._read(f"{text} y or n")) not in _VERDICTS:
                self._refuse(line)
            return Answer(_VERDICTS[line])
        if question.kind == "strength":
            return self._strength(question, "first")
        return self._compare(question)

    def _compare(self, question: Question) -> Answer:
        asked = question if question.kind == "gamble" else replace(question, kind="compare")
        text, notes, options = prompts.question_prompt(self.interview.problem, asked)
        _say(" ".join([text, *notes]))
        for number, option in enumerate(options[:2], 1):
            _say(f"  {number}  {option.label}", *(f"       {line}" for line in option.details))
        start, lines = time.monotonic(), self._lines_read
        while True:
            line = self._read("1 or 2, = if equally good, ? if you cannot say")
            if (answer := _whole_answer(question, line)) is not None:
                return answer
            if line in _CHOICES:
                break
            self._refuse(line)
        if line in "=?" or question.labels == 1 or question.kind == "gamble":
            return Answer(_CHOICES[line])
        if question.labels:
            return self._strength(question, _CHOICES[line])
        # Piped lines take no time, and a slip of the fingers takes some that is not deliberation.
        measured = self._at_terminal and self._lines_read == lines + 1
        seconds = round(time.monotonic() - start, 3) if measured else None
        return Answer(_CHOICES[line], seconds=seconds)

    def _strength(self, question: Question, choice: str) -> Answer:
        text, notes, options = prompts.strength_prompt(question, choice)
        # The scale is explained when it is first met, and its words are shown every time.
        scale = prompts.scale_in_words(question.labels)
        _say(*(note for note in notes if note != scale), text)
        if scale in notes and not self._explained:
            self._explained = True
            _say(scale)
        worded = [option for option in options[:-1] if option.label != prompts.BETWEEN]
        _say(*(f"  {option.answer.strength}  {option.label}" for option in worded))
        if question.within:
            self._show_block(question)
        prompt = f"1 to {question.labels}, ? if you cannot say, n if it is not better"
        while (line := self._read(prompt)) != "n":
            typed = line if " " in line else f"{1 if choice == 'first' else 2} {line}"
            if (answer := _whole_answer(question, typed)) is not None:
                return answer
            self._refuse(line)
        return self._compare(question)

    def _show_block(self, question: Question) -> None:
        for reply in self.interview.replies:
            if reply.question.within == question.within and reply.step and reply.answer.strength:
                _say("  So far, {} over {}: {}".format(*reply.step, reply.answer.strength))

    def _read(self, prompt: str) -> str:
        while True:
            print(printable(f"{prompt} > "), end="", file=sys.stderr, flush=True)
            raw = sys.stdin.buffer.readline() if sys.stdin is not None else b""
            line = " ".join(raw.decode("utf-8-sig", "replace").casefold().split())
            self._lines_read += 1
            if not self._at_terminal or not raw:
                tell(line)
            if not raw or _COMMAND.fullmatch(line):
                raise _Command(line or "q")
            if line in ("l", "list"):
                for number, reply in enumerate(self.interview.replies, 1):
                    _say(f"  {number}. {prompts.reply_in_words(reply)}")
            elif line in ("h", "help"):
                tell(_COMMANDS)
            elif line:
                return line

    def _refuse(self, line: str) -> None:
        self.refused += 1
        tell(f"{line!r:.40} is not an answer to this. {_COMMANDS}")


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _say(*lines: str) -> None:
    """Each line is wrapped between words, and keeps its indent."""
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    for line in lines:
        indent = "     " if line.startswith(" ") else ""
        wrapped = textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False)
        tell(wrapped)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _whole_answer(question: Question, line: str) -> Answer | None:
    """A choice followed by its strength, or by its time in seconds."""
    if (found := _WHOLE_ANSWER.fullmatch(line)) is None:
        return None
    choice, amount = _CHOICES[found[1]], found[2]
    if amount == "?":
        return Answer(choice)
    if not question.labels:
        return Answer(choice, seconds=float(amount))
    try:
        return checked_reply(question, Answer(choice, int(amount))).answer
    except ValueError:
        return None
