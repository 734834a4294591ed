"""Which replies an interview can hold, and the few earlier ones that a new reply contradicts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from idtprob.choice.eliciting.file_format import SavedInterview, stated_in
from idtprob.core import names
from idtprob.core.arrays import Integers
from idtprob.core.errors import InputError
from idtprob.models.choice.decision_problem import DecisionProblem
from idtprob.models.choice.elicitation.questions import Question, Reply
from idtprob.models.choice.elicitation.transcript import Transcript
from idtprob.models.choice.preferences import Pair
from idtprob.solvers.choice.dominance.consistency import conflicting_statements
from idtprob.solvers.choice.dominance.linear import irreducible
from idtprob.solvers.choice.elicitation.dominance_check import representation

MOST_CONSEQUENCES = 50  # they make 1,225 pairs, which is more than anyone would answer


class ReplyValidator:
    """Admits replies one at a time, each once and only after those that it builds on."""

    def __init__(self, saved: SavedInterview) -> None:
        self.consequences, self.procedure = stated_in(saved.problem).consequences, saved.procedure
        self._asked: set[tuple[frozenset[str], tuple[int, ...]]] = set()
        self._gambles: set[Question] = set()
        self._labelled: set[tuple[Pair, tuple[int, ...]]] = set()

    def fault(self, question: Question) -> str | None:
        """Why this question cannot be answered now."""
        pair = question.first, question.second
        steps = question.among if question.kind == "equal" else (pair,)
        for name in (name for name in question.consequences if name not in self.consequences):
            return str(names.unknown(str(name), self.consequences, "consequence"))
        if question.kind == "gamble":
            if len(set(question.consequences)) < 3 or not 0 < question.chance < 1:
                return "A gamble needs three different consequences, and a chance inside 0 to 1."
            again = question in self._gambles
            return "This gamble was answered already. Undo that answer first." if again else None
        if question.first == question.second:
            return f"{question.first!r} cannot be compared with itself."
        if question.kind != "equal" and (frozenset(pair), question.within) in self._asked:
            return f"{pair[0]!r} and {pair[1]!r} were compared already. Undo that answer first."
        if question.within or question.kind == "equal":
            if self.procedure.name != "hierarchical":
                return "Only the hierarchical procedure asks about ties."
            if not steps or any((step, question.within) not in self._labelled for step in steps):
                return "It refines a label that no earlier answer gave."
        return None

    def admit(self, reply: Reply) -> str | None:
        """Take the reply in, or say why not."""
        question, answer = reply
        if (fault := self.fault(question)) is None and question.kind == "gamble":
            self._gambles.add(question)
        elif fault is None and question.kind != "equal":
            self._asked.add((frozenset((question.first, question.second)), question.within))
            if reply.step is not None and answer.strength is not None:
                self._labelled.add((reply.step, (*question.within, answer.strength)))
        return fault

    def admitted(self, replies: Iterable[Reply]) -> tuple[Reply, ...]:
        return tuple(reply for reply in replies if self.admit(reply) is None)


def check_size(problem: DecisionProblem) -> None:
    if (count := len(stated_in(problem).consequences)) > MOST_CONSEQUENCES:
        raise InputError(
            f"There are {count:,} consequences, past an interview's limit of {MOST_CONSEQUENCES}. "
            "Merge similar ones."
        )


class Contradiction(InputError):
    """No utility agrees with an answer and what came before, so it was not recorded.

    Attributes:
        reply: The new answer with its question.
        earlier: By number, the earlier answers that it contradicts. None of them can be left out.
        statements: What these say that cannot all hold, with any of the problem's own preferences.
    """

    def __init__(self, reply: Reply, earlier: Mapping[int, Reply], statements: list[str]) -> None:
        self.reply, self.earlier, self.statements = reply, dict(earlier), statements
        lines = [f"This answer contradicts what was said before: {reply}."]
        lines += [f"  Answer {number}: {answer}." for number, answer in earlier.items()]
        lines += ["No utility satisfies all of these:", *(f"  {text}" for text in statements)]
        super().__init__("\n".join(lines))

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.reply, self.earlier, self.statements)


def worth_retrying(clash: Contradiction, number: int | None, undone: Iterable[Reply]) -> bool:
    """Whether to record the refused reply, now that the answer with this number is undone."""
    # An answer that refined a label just undone has lost its meaning.
    refined = clash.reply.question
    return number in clash.earlier and not any(
        reply.step in refined.among and reply.question.round <= len(refined.within)
        for reply in undone
    )


def is_consistent(transcript: Transcript) -> bool:
    return representation(transcript.system.polytope) is not None


def contradiction(transcript: Transcript) -> Contradiction:
    """For a transcript that its last reply made inconsistent."""
    *before, last = transcript.replies

    def only(kept: Integers | list[int]) -> Transcript:
        replies = [*(before[at] for at in sorted(kept)), last]
        return Transcript(transcript.stated, transcript.procedure, replies)

    # The last reply takes part in the search, since a conflict may need no other.
    kept = irreducible(
        len(before) + 1,
        lambda kept: len(before) in kept and not is_consistent(only(kept[kept < len(before)])),
    ).tolist()[:-1]
    earlier = {at + 1: before[at] for at in kept}
    return Contradiction(last, earlier, conflicting_statements(only(kept).system))
