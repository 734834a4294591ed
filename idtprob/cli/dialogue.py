"""Interviews a person. It speaks on standard error, which leaves standard output to the result."""

from __future__ import annotations

import re
import sys
import time

from idtprob.choice.eliciting.interview import Interview
from idtprob.choice.eliciting.validity import Contradiction, worth_retrying
from idtprob.models.choice.elicitation.questions import (
    Answer,
    Question,
    Reply,
    checked_reply,
    dotted,
)
from idtprob.reports.document import printable

_COMMANDS = "At any time: u undoes the last answer, u 3 undoes answer 3, l lists them, q pauses."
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
        self._at_terminal = sys.stdin is not None and sys.stdin.isatty()
        self._clash: Contradiction | None = None
        self._lines_read = 0

    def run(self, most_questions: int | None) -> None:
        """Until the interview is over, the person pauses or the input ends."""
        limit = None if most_questions is None else len(self.interview.replies) + most_questions
        while len(self.interview.replies) != limit and (question := self.interview.question):
            if not self._lines_read:
                tell(_COMMANDS)
            try:
                self._record(Reply(question, self._ask(question)))
            except _Command as command:
                if str(command).startswith("q"):
                    return
                digits = re.sub(r"\D", "", str(command))
                self._undo(int(digits) if digits else None)

    def _record(self, reply: Reply) -> None:
        self._clash = None
        try:
            if (untimed := self.interview.record_or_untime(reply)) is not None:
                tell(f"\n{untimed}\nYour choice was recorded without its time.")
        except Contradiction as clash:
            self._clash, self.refused = clash, self.refused + 1
            remedy = ", or correct the preferences in the problem file"
            if clash.earlier:
                example = max(clash.earlier)
                remedy = f", or keep it by undoing one of those answers, as in: u {example}"
            tell(f"\n{clash}\nIt was not recorded. Answer differently{remedy}.")

    def _undo(self, number: int | None) -> None:
        count = len(self.interview.replies)
        if not 1 <= (count if number is None else number) <= count:
            tell(
                f"The answers are numbered 1 to {count}." if count else "There is nothing to undo."
            )
            return
        undone = self.interview.undo(number)
        for reply in undone:
            tell(f"Undone: {reply}.")
        clash, self._clash = self._clash, None
        if clash is None or not worth_retrying(clash, number, undone):
            return
        self._record(clash.reply)
        if self._clash is None:
            tell(f"Recorded: {self.interview.replies[-1]}.")

    def _ask(self, question: Question) -> Answer:
        tell(f"\nQuestion {len(self.interview.replies) + 1}")
        if question.kind == "equal":
            tell("These preferences got the same label.")
            for better, worse in question.among:
                tell(f"  {better} over {worse}")
            while (line := self._read("Are they all exactly as strong? y or n")) not in _VERDICTS:
                self._refuse(line)
            return Answer(_VERDICTS[line])
        if question.kind == "compare":
            return self._compare(question)
        if question.within:
            self._show_block(question)
        else:
            tell(f"It follows that {question.first} is better than {question.second}.")
        return self._strength(question, "first")

    def _compare(self, question: Question) -> Answer:
        tell(f"Which is better?\n  1  {question.first}\n  2  {question.second}")
        start, lines = time.monotonic(), self._lines_read
        while True:
            line = self._read("1 or 2, = if equally good, ? if you cannot say")
            if (answer := _whole_answer(question, line)) is not None:
                return answer
            if line in _CHOICES:
                break
            self._refuse(line)
        if line in "=?" or question.labels == 1:
            return Answer(_CHOICES[line])
        if question.labels:
            return self._strength(question, _CHOICES[line])
        # Piped lines take no time, and a slip of the fingers takes some that is not deliberation.
        measured = self._at_terminal and self._lines_read == lines + 1
        seconds = round(time.monotonic() - start, 3) if measured else None
        return Answer(_CHOICES[line], seconds=seconds)

    def _strength(self, question: Question, choice: str) -> Answer:
        pair = question.first, question.second
        better, worse = pair if choice == "first" else pair[::-1]
        prompt = (
            f"How strongly do you prefer {better} to {worse}?\n"
            f"1 (least) to {question.labels} (most), ? if you cannot say, n if you do not prefer it"
        )
        while (line := self._read(prompt)) != "n":
            typed = line if " " in line else f"{1 if choice == 'first' else 2} {line}"
            if (answer := _whole_answer(question, typed)) is not None:
                return answer
            self._refuse(line)
        return self._compare(question)

    def _show_block(self, question: Question) -> None:
        tell(
            f"These all have strength {dotted(question.within)}. Use the whole scale again to "
            "tell them apart; more may join them."
        )
        given = {
            reply.step: reply.answer.strength
            for reply in self.interview.replies
            if reply.question.within == question.within
        }
        for step in question.among:
            tell("  {} over {}".format(*step) + (f": {given[step]}" if given.get(step) else ""))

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
                    tell(f"  {number}. {reply}")
            elif line in ("h", "help"):
                tell(_COMMANDS)
            elif line:
                return line

    def _refuse(self, line: str) -> None:
        self.refused += 1
        tell(f"{line!r:.40} is not an answer to this. {_COMMANDS}")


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
