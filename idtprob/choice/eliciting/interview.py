"""``idtprob.elicit``, and the interview that it runs one question at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from idtprob.choice.eliciting import validity
from idtprob.choice.eliciting.file_format import SavedInterview, stated_in
from idtprob.choice.eliciting.result import Elicitation
from idtprob.choice.eliciting.state import State
from idtprob.choice.eliciting.storage import InterviewFile
from idtprob.choice.eliciting.validity import Contradiction
from idtprob.core import names
from idtprob.core.arguments import checked_seed, one_of, whole
from idtprob.core.errors import InputError
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation.questions import (
    Answer,
    Procedure,
    Question,
    Reply,
    checked_reply,
)
from idtprob.models.choice.elicitation.respondent import SimulatedRespondent
from idtprob.models.choice.elicitation.transcript import priority
from idtprob.models.choice.preferences import PreferenceSystem
from idtprob.solvers.choice.elicitation.guidance import Profile, profile, question_scores

Respondent = Callable[[Question], Answer | None]
Earlier = Elicitation | PreferenceSystem | str | Path

# Gambles take over once strengths would settle the choice for less than this share of the sampled
# utilities. Strengths are the easier questions, so they get the benefit of the doubt.
_LEAST_HOPE = 0.1


def elicit(
    problem: DecisionProblem,
    respondent: Respondent,
    *,
    procedure: str | None = None,
    labels: int | None = None,
    tolerance: float | None = None,
    order: str = "guided",
    stop: bool = True,
    earlier: Iterable[Earlier] = (),
    save: str | Path | None = None,
    problem_changed: bool = False,
    seed: int = 0,
    most_questions: int | None = None,
    gambles: bool | None = None,
    tolerant: bool | None = None,
) -> Elicitation:
    """Ask a respondent about the problem's consequences until one act dominates (Jansen 2022).

    ``Interview`` gives the assumptions, and the arguments that are not listed here.

    Args:
        problem: Acts with named consequences, beliefs, and any preferences known already.
        respondent: A ``SimulatedRespondent``, or any function that takes a ``Question`` and returns
            an ``Answer``, or None to pause.
        most_questions: Pause after this many.
    """
    interview = Interview(problem, **names.keywords_for(Interview, locals()))
    return interview.run(respondent, most_questions)


class Interview:
    """Asks about consequences until an act dominates (Jansen 2022, Project I).

    Read ``question``, give ``answer``, and repeat until ``question`` is None; or let ``run`` do so.
    An act that dominates now does so under the respondent's whole preference system, provided that
    the answers are true and that the labels keep one meaning throughout.

    Args:
        problem: Acts with named consequences. Preferences that it states are not asked again.
        procedure: How strengths are learned: "labels" (the default), "hierarchical", which relabels
            ties, or "times", which takes a quicker answer for a stronger preference.
        labels: The number of labels of strength, 5 by default. With 1, only the order is asked.
        tolerance: Times at most this many seconds apart say nothing. The default is 1.
        order: "guided" asks the question likeliest to settle the decision; "random" any open one.
        stop: Whether to stop once an act dominates, or none can. If not, everything is asked.
        earlier: Earlier respondents: their results, preference systems or interview files. They
            guide the order of the questions, and add nothing to this respondent's preferences.
        save: A file that receives every answer. If it exists, the interview resumes from it, with
            its procedure, labels and tolerance.
        problem_changed: Keep saved answers although the problem is no longer the same.
        seed: With the answers so far, it fixes the next question.
        gambles: Whether to ask questions of the kind "gamble" once strengths can no longer settle
            the choice. By default they go only to a plain ``SimulatedRespondent`` that ``run``
            asks by "labels", so that no other respondent meets a kind that it does not expect.
            An interview that has had one goes on with them.
        tolerant: Allow for slips: count only clearly different labels as a stronger preference,
            and let the chance in a gamble be misjudged by 0.1. A resumed interview keeps its own.

    Raises:
        InputError: The problem or a setting cannot be used, or the file cannot be resumed.
    """

    def __init__(
        self,
        problem: DecisionProblem,
        *,
        procedure: str | None = None,
        labels: int | None = None,
        tolerance: float | None = None,
        order: str = "guided",
        stop: bool = True,
        earlier: Iterable[Earlier] = (),
        save: str | Path | None = None,
        problem_changed: bool = False,
        seed: int = 0,
        gambles: bool | None = None,
        tolerant: bool | None = None,
    ) -> None:
        validity.check_size(problem)
        self._order = one_of("order", order, ("guided", "random"))
        self._stop, self._seed = stop, checked_seed(seed, math.inf)
        given: dict[str, Any] = {"name": procedure, "labels": labels, "tolerance": tolerance}
        given = {k: v for k, v in (given | {"tolerant": tolerant}).items() if v is not None}
        self._gambles = gambles
        self._state = self._state_of(SavedInterview(problem, Procedure(**given)))
        _ = self._state.check  # refuses a problem that contradicts itself before any file is made
        listed = earlier if names.is_list(earlier) else [earlier]
        self._earlier = [_profile(source, stated_in(problem).consequences) for source in listed]
        self._file = None if save is None else InterviewFile(save)
        if self._file is not None:
            self._state = self._state_of(
                self._file.resumed(self._state.saved, given, problem_changed)
            )

    @classmethod
    def load(cls, path: str | Path, **settings: Any) -> Interview:
        """Resume from a file alone, which holds its problem. ``settings`` are the constructor's."""
        return cls(_existing(path).problem, save=path, **settings)

    @property
    def problem(self) -> DecisionProblem:
        """The problem before any answer."""
        return self._state.saved.problem

    @property
    def progress(self) -> float:
        """Roughly how far the interview has come: 0 at the start, and 1 once it is over.

        It follows the least regret that any act risks, which answers can only reduce.
        """
        if self.question is None:
            return 1.0
        now, first = self._state, self._first_regret
        if self._stop and first and now.least_regret is not None:
            # The first answers remove most of the regret, which the root evens out.
            return min(max(1 - math.sqrt(now.least_regret / first), 0.0), 0.95)
        return len(self.replies) / (len(self.replies) + max(len(now.questions), 1))

    @property
    def replies(self) -> tuple[Reply, ...]:
        """The questions answered so far, with their answers."""
        return self._state.saved.replies

    @property
    def question(self) -> Question | None:
        """The next question, or None if the interview is over."""
        now = self._state
        if self._stop and now.status != "paused":
            return None
        if now.chosen is None and (now.questions or now.gamble):
            now.chosen = self._choose()
        return now.chosen

    def answer(self, answer: Answer, pair: tuple[str, str] | None = None) -> None:
        """Record and save the answer to ``question``, or to the comparison of any other ``pair``.

        Raises:
            Contradiction: No utility agrees with it and the earlier answers. Nothing is recorded.
        """
        if pair is None and self.question is None:
            raise InputError("The interview is over, so there is no question to answer.")
        if pair is not None and (not names.is_list(pair) or len(pair) != 2):
            raise InputError(f'The pair must be two names, as in ("a", "b"), not {pair!r:.60}.')
        question = self.question if pair is None else Question(str(pair[0]), str(pair[1]))
        self.record(Reply(question, answer))  # type: ignore[arg-type]

    def record(self, reply: Reply) -> None:
        """The same for a whole reply, such as a ``Contradiction``'s once its cause is undone."""
        saved, validator = self._state.saved, validity.ReplyValidator(self._state.saved)
        validator.admitted(saved.replies)
        reply = checked_reply(replace(reply.question, labels=saved.procedure.scale), reply.answer)
        if (fault := validator.admit(reply)) is not None:
            raise InputError(fault)
        after = self._state_of(replace(saved, replies=(*saved.replies, reply)))
        if not validity.is_consistent(after.transcript):
            raise validity.contradiction(after.transcript)
        self._save_and_adopt(after)

    def undo(self, number: int | None = None) -> tuple[Reply, ...]:
        """Withdraw the last answer, or the one with this number, counting from 1.

        Answers that refine its label go with it. Returns all that were withdrawn.
        """
        if not (replies := self.replies):
            raise InputError("There is no answer to undo.")
        count = len(replies)
        at = whole("The answer's number", count if number is None else number, 1, count) - 1
        kept = validity.ReplyValidator(self._state.saved).admitted(replies[:at] + replies[at + 1 :])
        self._save_and_adopt(self._state_of(replace(self._state.saved, replies=kept)))
        return tuple(reply for reply in replies if reply not in kept)

    def run(self, respondent: Respondent, most_questions: int | None = None) -> Elicitation:
        """Put questions to a function until the end, until it returns None, or ``most_questions``.

        A contradiction ends the run, and the result holds it with every answer before it. If only
        the time is at fault, the choice is recorded without it and the run goes on.
        """
        if not callable(respondent):
            raise InputError("The respondent must be a function from a Question to an Answer.")
        left = math.inf if most_questions is None else whole("most_questions", most_questions, 0)
        if isinstance(respondent, SimulatedRespondent) and not self._state.saved.simulated:
            self._state = self._state_of(replace(self._state.saved, simulated=True))
        with self._gambling(respondent):
            return self._run(respondent, left)

    @contextmanager
    def _gambling(self, respondent: Respondent) -> Iterator[None]:
        """Settles the default of ``gambles`` while this respondent answers."""
        before, procedure = self._gambles, self._state.saved.procedure
        # A subclass may answer in its own way, and know nothing of gambles.
        able = type(respondent) is SimulatedRespondent and respondent.complete
        if before is None and able and procedure.name == "labels" and procedure.labels > 1:
            self._gambles = True
            self._state = self._state_of(self._state.saved)
        try:
            yield
        finally:
            if self._gambles != before:
                self._gambles = before
                self._state = self._state_of(self._state.saved)

    def _run(self, respondent: Respondent, left: float) -> Elicitation:
        while left and (question := self.question) and (answer := respondent(question)) is not None:
            try:
                self.record_or_untime(checked_reply(question, answer))
            except Contradiction as error:
                return replace(self.result(), contradiction=error)
            left -= 1
        return self.result()

    def record_or_untime(self, reply: Reply) -> Contradiction | None:
        """Record the reply; without its time, if that alone causes the contradiction returned."""
        try:
            self.record(reply)
        except Contradiction as error:
            if self._state.saved.procedure.scale or reply.answer.seconds is None:
                raise
            self.record(Reply(reply.question, replace(reply.answer, seconds=None)))
            return error
        return None

    def result(self) -> Elicitation:
        """What the answers so far show."""
        now = self._state
        return Elicitation(
            problem=now.check.problem,
            status=now.status,
            dominant=tuple(now.saved.problem.names[at] for at in now.check.dominant),
            replies=self.replies,
            procedure=now.saved.procedure,
            simulated=now.saved.simulated,
            undetermined=now.check.undetermined and not now.check.dominant,
            seed=self._seed,
            _stated=now.saved.problem,
        )

    def __repr__(self) -> str:
        return f"<Interview by {self._state.saved.procedure.name}: {len(self.replies):,} answers>"

    def _could_be_a_slip(self, reply: Reply) -> bool:
        """Whether a tolerant interview would record this reply."""
        saved = self._state.saved
        lenient = replace(saved.procedure, tolerant=True)
        return validity.is_consistent(
            replace(saved, procedure=lenient, replies=(*saved.replies, reply)).transcript
        )

    def _state_of(self, saved: SavedInterview) -> State:
        begun = any(question.kind == "gamble" for question, _ in saved.replies)
        gambles = begun if self._gambles is None else self._gambles
        return State(saved, gambles=gambles, everything=not self._stop)

    @cached_property
    def _first_regret(self) -> float | None:
        return self._state_of(replace(self._state.saved, replies=())).least_regret

    def _save_and_adopt(self, state: State) -> None:
        if self._file is not None:
            self._file.write(state.saved)
        self._state = state

    def _choose(self) -> Question:
        now, rng = self._state, np.random.default_rng([self._seed, len(self.replies)])
        if not now.questions and now.gamble:
            return now.gamble
        soonest = min(map(priority, now.questions))
        due = [question for question in now.questions if priority(question) == soonest]
        if self._order == "guided" and now.status == "paused":
            # To settle a decision it pays to break a tie early. A full interview goes by rounds.
            allowed = now.questions if self._stop else due
            votes, hope = question_scores(now.check, now.transcript, allowed, self._earlier, rng)
            if self._stop and hope < _LEAST_HOPE and now.gamble:
                return now.gamble
            if votes.any():
                return allowed[int(votes.round(6).argmax())]
        return due[rng.integers(len(due))]


def _existing(path: str | Path) -> SavedInterview:
    if (saved := InterviewFile(path).opened()) is None:
        raise InputError(f"There is no interview file {str(path)!r}. Check its path.")
    return saved


def _profile(earlier: Any, consequences: tuple[str, ...]) -> Profile:
    if isinstance(earlier, str | Path):
        system = _existing(earlier).transcript.system
    else:
        system = earlier.preferences if isinstance(earlier, Elicitation) else earlier
    if not isinstance(system, PreferenceSystem):
        raise InputError("earlier must list results, preference systems or interview files.")
    if len(set(system.consequences) & set(consequences)) < min(2, len(consequences)):
        whose = repr(str(earlier)) if isinstance(earlier, str | Path) else "An earlier interview"
        raise InputError(f"{whose} shares no two consequences with this problem. Leave it out.")
    return profile(system, consequences)
