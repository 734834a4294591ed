"""The form for a question, and the answer that a posted form means."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from flask import abort

from idtprob.choice.eliciting import prompts
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation.questions import Answer, Question


class QuestionForm(NamedTuple):
    """A prompt, and by the place of each option that needs one, the prompt for its strength."""

    prompt: prompts.Prompt
    scales: dict[int, prompts.Prompt]

    @classmethod
    def of(cls, problem: DecisionProblem, question: Question, *, anew: bool) -> QuestionForm:
        """``anew`` asks which is better, even where that follows from earlier answers."""
        if anew and question.kind == "strength":
            question = replace(question, kind="compare")
        prompt = prompts.question_prompt(problem, question)
        scales = {
            at: prompts.strength_prompt(question, option.answer.choice)
            for at, option in enumerate(prompt.options)
            if prompts.needs_strength(question, option.answer)
        }
        return cls(prompt, scales)

    def answer(self, posted: Mapping[str, str]) -> Answer:
        """Fields hold only the places of options, so nothing can be posted that was not offered."""
        at = place(posted.get("choice"), range(len(self.prompt.options)))
        if at not in self.scales:
            return self.prompt.options[at].answer
        options = self.scales[at].options
        return options[place(posted.get(f"strength{at}"), range(len(options)))].answer


def place(posted: str | None, offered: range) -> int:
    if posted is None or posted not in map(str, offered):
        abort(400)
    return int(posted)


def seconds(posted: Mapping[str, str]) -> float | None:
    """The time that the page measured, if it did."""
    if "seconds" not in posted:
        return None
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", posted["seconds"]):
        abort(400)
    return float(posted["seconds"])
