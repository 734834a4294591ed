"""What an interview says to a clinician or a patient, in plain words, for any front end.

Everything here is plain text that may hold a user's names, so a web page must escape it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from idtprob.choice.eliciting.interview import Interview
from idtprob.choice.eliciting.result import Elicitation
from idtprob.choice.eliciting.validity import Contradiction
from idtprob.core import names
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation.questions import Answer, Question, Reply, dotted

BETWEEN = "in between"
"""The words for a strength that has none of its own."""

_WORDS = {
    2: ("a little", "much"),
    3: ("a little", "moderately", "much"),
    4: ("slightly", "somewhat", "much", "very much"),
    5: ("slightly", "somewhat", "moderately", "much", "very much"),
    6: ("barely", "slightly", "somewhat", "moderately", "much", "very much"),
    7: ("barely", "slightly", "somewhat", "moderately", "much", "very much", "vastly"),
}
_HOW = (
    "You will be asked to compare possible outcomes, one question at a time. There are no right or "
    "wrong answers: say what matters to you. The questions stop once your answers point to one "
    "option, or no further question would help."
)
_UNSURE = "I cannot say"


class Option(NamedTuple):
    """One possible answer, its words, and any lines that explain them."""

    answer: Answer
    label: str
    details: tuple[str, ...] = ()


class Prompt(NamedTuple):
    """A question's words, the ``notes`` to read before answering, and the options."""

    text: str
    notes: tuple[str, ...]
    options: tuple[Option, ...]


class Introduction(NamedTuple):
    """What comes before the first question. ``terms`` has names and descriptions by heading."""

    title: str
    paragraphs: tuple[str, ...]
    terms: dict[str, dict[str, str]]


class Conflict(NamedTuple):
    """A contradiction: the ``new`` answer, and by number the ``earlier`` ones that could go."""

    text: str
    new: str
    earlier: dict[int, str]
    stated: tuple[str, ...]
    way_out: str


def introduction(problem: DecisionProblem) -> Introduction:
    """The title, the description, how the interview works, and the names that are described."""
    groups = {
        "The options": problem.names,
        "What is not yet known": problem.beliefs.states,
        "The possible outcomes": problem.utilities.consequences,
    }
    terms = {
        heading: {name: problem.descriptions.get(name, "") for name in group}
        for heading, group in groups.items()
        if any(name in problem.descriptions for name in group)
    }
    paragraphs = tuple(filter(None, [problem.description, _HOW]))
    return Introduction(problem.title or "What matters to you?", paragraphs, terms)


def question_prompt(problem: DecisionProblem, question: Question) -> Prompt:
    """Any question. ``strength_prompt`` follows an option for which ``needs_strength`` holds."""
    if question.kind == "strength":
        return strength_prompt(question, "first")
    if question.kind == "equal":
        steps = tuple(
            f"{_quoted(better)} over {_quoted(worse)}" for better, worse in question.among
        )
        options = Option(Answer("same"), "Yes"), Option(Answer("different"), "No")
        notes = ("You gave these preferences the same strength:", *steps)
        return Prompt("Are they all exactly as strong?", notes, options)

    def described(name: str) -> tuple[str, ...]:
        return tuple(filter(None, [problem.descriptions.get(name)]))

    rest = Option(Answer("same"), "They are equally good"), Option(Answer("incomparable"), _UNSURE)
    if question.kind == "compare":
        first = Option(Answer("first"), question.first, described(question.first))
        second = Option(Answer("second"), question.second, described(question.second))
        return Prompt("Which is better?", (), (first, second, *rest))
    first = Option(Answer("first"), f"For certain: {question.first}", described(question.first))
    second = Option(Answer("second"), "A gamble", _odds(question))
    note = "This choice is imaginary. Its chances are not those of any real option."
    return Prompt("Which would you rather have?", (note,), (first, second, *rest))


def needs_strength(question: Question, answer: Answer) -> bool:
    """Whether this option of ``question_prompt`` is only half of an answer."""
    chose = answer.choice in ("first", "second") and answer.strength is None
    return chose and question.kind == "compare" and question.labels > 1


def strength_prompt(question: Question, choice: str) -> Prompt:
    """How much better the "first" or the "second" is. Each option is a whole answer."""
    pair = question.first, question.second
    better, worse = pair if choice == "first" else pair[::-1]
    notes = [scale_in_words(question.labels)] if question.labels > 1 else []
    if question.within:
        notes = [
            f"These all have strength {dotted(question.within)}. Use the whole scale again to tell "
            "them apart; more may join them.",
            *(" over ".join(map(_quoted, step)) for step in question.among),
        ]
    elif question.kind == "strength":
        notes.insert(0, f"It follows that {_quoted(better)} is better than {_quoted(worse)}.")
    options = [
        Option(Answer(choice, label), _strength(question, label))
        for label in range(1, question.labels + 1)
    ]
    text = f"How much better is {_quoted(better)} than {_quoted(worse)}?"
    return Prompt(text, tuple(notes), (*options, Option(Answer(choice), _UNSURE)))


def scale_in_words(labels: int) -> str:
    """What the two ends of the scale of strengths mean."""
    return (
        f"On this scale, 1 is a difference that hardly matters to you, and {labels} is about as "
        "large as that between the best and the worst outcome. Use it in the same way each time."
    )


def progress_in_words(interview: Interview) -> str:
    """The number of the question, and roughly how far the interview has come."""
    number, percent = len(interview.replies) + 1, 5 * int(20 * interview.progress)
    return f"Question {number}" + (f" (roughly {percent}% of the way)" if percent else "")


def reply_in_words(reply: Reply) -> str:
    """An answer as a sentence."""
    question, answer = reply
    first, second = _quoted(question.first), _quoted(question.second)
    if question.kind == "equal":
        return f"{reply}."
    if question.kind == "gamble":
        first, second = f"{first} for certain", f"a gamble ({'; '.join(_odds(question))})"
    if answer.choice == "same":
        return f"You find {first} and {second} equally good."
    if answer.choice == "incomparable":
        return f"You could not choose between {first} and {second}."
    better, worse = (first, second) if answer.choice == "first" else (second, first)
    how = ""
    if answer.strength is not None and question.labels > 1:
        how = f": {_strength(question, answer.strength)}, {answer.strength} of {question.labels}"
        how += f" among those of strength {dotted(question.within)}" if question.within else ""
    return f"You prefer {better} to {worse}{how}."


def conflict_in_words(problem: DecisionProblem, clash: Contradiction) -> Conflict:
    """``stated`` holds what the problem itself says that takes part in the contradiction."""
    polytope = problem.utilities
    own = set(map(polytope.describe, range(len(polytope.at_least) + len(polytope.equal_to))))
    stated = tuple(sentence for sentence in clash.statements if sentence in own)
    earlier = {number: reply_in_words(reply) for number, reply in clash.earlier.items()}
    source = "what you said before" if earlier else "what was set down before the interview"
    text = f"This answer does not fit with {source}, so it was not recorded. That happens easily."
    if len(clash.statements) > len(stated) and any(
        r.answer.strength for r in clash.earlier.values()
    ):
        text += (
            " Remember that a gap between two outcomes is larger than any gap that lies within it."
        )
    way_out = "Answer differently, or ask whoever set up the interview to correct the problem file."
    if earlier:
        way_out = "Answer differently, or keep this answer and withdraw one of the earlier ones."
    return Conflict(text, reply_in_words(clash.reply), earlier, stated, way_out)


def result_in_words(found: Elicitation) -> tuple[str, ...]:
    """The result in a few sentences. The first is the finding."""
    acts = names.in_words([_quoted(act) for act in found.minimax_regret])
    if found.dominant:
        each = "it is" if len(found.dominant) == 1 else "each is"
        sentences = [
            f"Your answers point to {acts}.",
            f"Weighing what you said against the chances of each outcome, {each} at least as good "
            "as every other option.",
        ]
    elif found.status == "paused":
        sentences = ["Your answers so far do not settle the choice.", "More questions may."]
    else:
        why = "No question is left that could settle it."
        if found.status == "unsettleable":
            why = "It depends on chances that are not known closely enough."
        sentences = ["Your answers do not settle the choice.", why]
        if found.minimax_regret:
            # An upper limit is rounded up.
            points = math.ceil(1000 * (found.regret[found.minimax_regret[0]] or 0.0) - 1e-6) / 10
            sentences.append(
                f"The choice that leaves least to regret is {acts}. On a scale of outcomes from 0 "
                f"to 100, another option could be better on average by at most {points:g}."
            )
    closing = "This rests on your answers and on the chances that were set down for this choice."
    return tuple(filter(None, [*sentences, found.assumption, closing]))


def _strength(question: Question, label: int) -> str:
    if question.labels in _WORDS and not question.within:
        return f"{_WORDS[question.labels][label - 1]} better"
    ends = {1: "the smallest difference", question.labels: "the largest difference"}
    return ends.get(label, BETWEEN)


def _odds(question: Question) -> tuple[str, str]:
    wins = 100 * question.chance
    return f"{wins:.6g} in 100: {question.second}", f"{100 - wins:.6g} in 100: {question.otherwise}"


def _quoted(name: str) -> str:
    """Names may hold commas, which would run into the sentence."""
    return f'"{name}"'
