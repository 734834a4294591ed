"""One run of the server: what the pages need to know that the interview's file does not hold."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from idtprob.choice.eliciting import prompts
from idtprob.choice.eliciting.interview import Interview
from idtprob.choice.eliciting.validity import Contradiction, worth_retrying
from idtprob.core.arguments import whole
from idtprob.core.errors import InputError
from idtprob.models.choice.elicitation.questions import Answer, Question, Reply


class Sitting:
    """An interview as one respondent sees it, in however many tabs.

    Attributes:
        turn: Rises with each change, so it names the question that a page showed. It need not
            outlive the server, because the token of that page does not.
        clash: A contradiction that the respondent has yet to resolve.
        news: Sentences on what the last change did, where that is more than the obvious.
    """

    def __init__(self, interview: Interview, most_questions: int | None) -> None:
        if interview._file is None:
            raise InputError("The page promises to save each answer. Give the Interview a save=.")
        more = math.inf if most_questions is None else whole("most_questions", most_questions, 0)
        self.interview, self._limit = interview, len(interview.replies) + more
        self.turn, self.ended = 0, False
        self.clash: Contradiction | None = None
        self.news: list[str] = []
        self._showings: Counter[frozenset[str]] = Counter()
        # These were read in an earlier sitting, and the open question may have been.
        if interview.replies:
            asked = [*(reply.question for reply in interview.replies), interview.question]
            self._showings.update(_subject(question) for question in asked if question)

    @property
    def question(self) -> Question | None:
        return self.interview.question if len(self.interview.replies) < self._limit else None

    def note_showing(self, question: Question) -> None:
        self._showings[_subject(question)] += 1

    def answer(self, question: Question, answer: Answer, seconds: float | None) -> None:
        """Save the answer. Its time counts only if the question was never seen before that page."""
        reply = Reply(question, answer)
        if not question.labels and reply.step and self._showings[_subject(question)] == 1:
            reply = Reply(question, replace(answer, seconds=seconds))
        self._record(reply, [])

    def undo(self, number: int) -> None:
        """Withdraw an answer, and record the one that it stood in the way of."""
        clash, undone = self.clash, self.interview.undo(number)
        self._move_on([f"Withdrawn: {prompts.reply_in_words(reply)}" for reply in undone])
        if clash is not None and worth_retrying(clash, number, undone):
            self._record(clash.reply, self.news)
            if self.clash is None:
                self.news.append(f"Recorded: {prompts.reply_in_words(clash.reply)}")

    def answer_again(self) -> None:
        self._move_on([])

    def _record(self, reply: Reply, news: list[str]) -> None:
        try:
            # A time that is dropped is reported with the result. The respondent cannot mend it.
            self.interview.record_or_untime(reply)
        except Contradiction as clash:
            self._move_on(news, clash)
        else:
            self._move_on(news)

    def _move_on(self, news: list[str], clash: Contradiction | None = None) -> None:
        self.turn, self.news, self.clash = self.turn + 1, news, clash


def _subject(question: Question) -> frozenset[str]:
    return frozenset(question.consequences)
