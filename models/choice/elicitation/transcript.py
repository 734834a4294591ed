"""The preference system that some answers amount to, and the questions that they leave open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise, zip_longest

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from idtprob.core.arrays import Booleans, Integers
from idtprob.models.choice.elicitation.questions import Procedure, Question, Reply
from idtprob.models.choice.preferences import Pair, PreferenceSystem
from idtprob.models.choice.utility_bounds import Gamble

Labels = tuple[int, ...]

_ON_PAIRS = ("compare", "strength")


class Transcript:
    """Replies on top of the ``stated`` preferences. They need not be consistent.

    A higher label, or a time shorter by more than the tolerance, is a stronger preference. Equal
    labels say nothing until the respondent confirms that they are equally strong. A tolerant
    procedure needs labels to differ clearly, and widens what each gamble shows.

    Attributes:
        labels: For each labelled step (better, worse), its label in each round so far.
        seconds: For each timed step, its time.
        equal, unequal: The groups of steps said to be, and not to be, equally strong.
        at_least: Entry [a, b] says that, by transitivity or ranges, a is at least as good as b.
    """

    def __init__(
        self, stated: PreferenceSystem, procedure: Procedure, replies: Sequence[Reply] = ()
    ) -> None:
        self.stated, self.procedure, self.replies = stated, procedure, tuple(replies)
        self.consequences = stated.consequences
        self.position = {name: at for at, name in enumerate(self.consequences)}
        self.labels: dict[Pair, tuple[int, ...]] = {}
        self.seconds: dict[Pair, float] = {}
        self.equal: list[tuple[Pair, ...]] = []
        self.unequal: list[tuple[Pair, ...]] = []
        better, same = [], []
        for reply in self.replies:
            question, answer = reply
            if question.kind == "gamble":
                continue
            if question.kind == "equal":
                (self.equal if answer.choice == "same" else self.unequal).append(question.among)
            elif answer.choice == "same":
                same.append((question.first, question.second))
            elif (step := reply.step) is not None:
                better.append(step)
                if answer.strength is not None:
                    self.labels[step] = (*question.within, answer.strength)
                if answer.seconds is not None and not procedure.scale:
                    self.seconds[step] = answer.seconds
        self._better = self._with_stated("better", self.positions(better))
        self._same = self._with_stated("same", self.positions(same))
        low, high = stated.limits()
        alike = (low[:, None] >= high) & (high[:, None] <= low)
        direct = 1.0 * ((low[:, None] > high) | alike)
        direct[tuple(np.vstack([self._better, self._same, self._same[:, ::-1]]).T)] = 1
        self.at_least: Booleans = np.isfinite(csgraph.floyd_warshall(sparse.csr_array(direct)))

    def positions(self, pairs: Sequence[Pair]) -> Integers:
        found = [self.position[name] for pair in pairs for name in pair]
        return np.array(found, dtype=np.intp).reshape(-1, 2)

    def spans(self, wide: Integers, narrow: Integers) -> Booleans:
        """Entry [p, q] says that step p starts no lower than step q and ends no higher."""
        starts = self.at_least[np.ix_(wide[:, 0], narrow[:, 0])]
        return starts & self.at_least[np.ix_(narrow[:, 1], wide[:, 1])].T

    @cached_property
    def system(self) -> PreferenceSystem:
        """The stated preferences and the elicited ones."""
        links = [step for group in self.equal for link in pairwise(group) for step in link]
        return PreferenceSystem.from_indices(
            self.consequences,
            better=self._better,
            same=self._same,
            stronger=self._with_stated("stronger", self._stronger()),
            equally_strong=self._with_stated("equally_strong", self.positions(links)),
            utilities=self.stated.utilities,
            gambles=[*self.stated.gambles, *self._gambles()],
        )

    def _gambles(self) -> Iterator[Gamble]:
        """What the gambles show, less the answers that follow from the others."""
        lows: dict[tuple[str, ...], list[float]] = defaultdict(list)
        highs: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for question, answer in self.replies:
            if question.kind == "gamble":
                low, high = (round(question.chance + s * self.procedure.slack, 9) for s in (-1, 1))
                if answer.choice in ("first", "same") and low > 0:
                    lows[question.consequences].append(low)
                if answer.choice in ("second", "same") and high < 1:
                    highs[question.consequences].append(high)
        for certain, best, worst in lows | highs:
            below, above = (ends.get((certain, best, worst), []) for ends in (lows, highs))
            ranked = self.at_least[self.position[best], self.position[worst]]
            if ranked and max(below, default=0) <= min(above, default=1):
                tightest = max(below, default=None), min(above, default=None)
                yield Gamble(certain, best, worst, *tightest)
            else:
                yield from (Gamble(certain, best, worst, low=end) for end in below)
                yield from (Gamble(certain, best, worst, high=end) for end in above)

    def _with_stated(self, kind: str, rows: Integers) -> Integers:
        stated = self.stated.indices[kind]
        rows = np.vstack([stated, rows.reshape(-1, stated.shape[1])])
        return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]

    def _stronger(self) -> Integers:
        """Comparisons of strength, less those that follow from the others."""
        steps = self.positions([*self.labels, *self.seconds])
        above = self._by_label() if self.procedure.scale else self._by_time()
        spans = self.spans(steps, steps)
        known = (above | (spans & ~spans.T)).astype(np.float32)
        groups = csgraph.connected_components(sparse.csr_array(known), connection="strong")[0]
        # In a cycle every link follows from the others, and dropping them would hide it.
        if groups == len(steps):
            above &= known @ known == 0
        return steps[np.argwhere(above)]

    def _by_label(self) -> Booleans:
        above = np.zeros((len(self.labels),) * 2, dtype=bool)
        tied = ~above
        for labels in map(np.array, zip_longest(*self.labels.values(), fillvalue=0)):
            tied &= np.outer(labels, labels) > 0
            above |= tied & (labels[:, None] >= labels + self.procedure.clear)
            tied &= labels[:, None] == labels
        return above

    def _by_time(self) -> Booleans:
        seconds = np.array(list(self.seconds.values()))
        return np.round(seconds - seconds[:, None], 9) > self.procedure.tolerance


def open_questions(transcript: Transcript) -> list[Question]:
    """Every question that has not been asked, and whose answer does not follow from the others."""
    questions = list(_first_round(transcript))
    if transcript.procedure.name == "hierarchical":
        questions += _Blocks(transcript).questions((), complete=not questions)
    return questions


def priority(question: Question) -> tuple[int, bool]:
    """Rounds come in order. In each, what is partly known already comes last."""
    return question.round, question.implied or question.kind == "equal"


def _first_round(transcript: Transcript) -> Iterator[Question]:
    at_least, named = transcript.at_least, transcript.consequences
    scale = transcript.procedure.scale
    # One of several equally good consequences stands for them all.
    leader = (at_least & at_least.T).argmax(axis=1)
    done = [(q.first, q.second) for q, _ in transcript.replies if q.kind in _ON_PAIRS]
    asked = set(map(tuple, np.sort(leader[transcript.positions(done)]).tolist()))
    implied = []
    for a, b in combinations(np.unique(leader).tolist(), 2):
        if (a, b) in asked:
            continue
        known = bool(at_least[a, b] or at_least[b, a])
        if known and scale:
            implied.append((a, b) if at_least[a, b] else (b, a))
        else:
            yield Question(named[a], named[b], labels=scale, implied=known)
    steps = np.array(implied, dtype=np.intp).reshape(-1, 2)
    if transcript.procedure.name == "labels":
        # A step's label lies between those of the steps inside it and of the steps around it.
        labelled = transcript.positions(list(transcript.labels))
        labels = np.array([given[0] for given in transcript.labels.values()], dtype=int)
        least = np.where(transcript.spans(steps, labelled), labels, 1).max(axis=1, initial=1)
        most = np.where(transcript.spans(labelled, steps).T, labels, scale)
        steps = steps[least < most.min(axis=1, initial=scale)]
    for a, b in steps:
        yield Question(named[a], named[b], "strength", scale, implied=True)


class _Blocks:
    """The hierarchical procedure's tree. A block holds the steps that share their first labels."""

    def __init__(self, transcript: Transcript) -> None:
        self.scale = transcript.procedure.scale
        self.equal = [set(group) for group in transcript.equal]
        self.unequal = [set(group) for group in transcript.unequal]
        self.asked = {
            (q.first, q.second, q.within) for q, _ in transcript.replies if q.kind in _ON_PAIRS
        }
        self.members: dict[Labels, list[Pair]] = defaultdict(list)
        self.used: dict[Labels, set[int]] = defaultdict(set)
        for step, labels in transcript.labels.items():
            for depth, label in enumerate(labels):
                self.members[labels[: depth + 1]].append(step)
                self.used[labels[:depth]].add(label)

    def questions(self, block: Labels, complete: bool) -> Iterator[Question]:
        """Those about ties in ``block``, which is ``complete`` if nothing can join it any more."""
        split = len(self.used[block]) > 1
        # Whoever has a label to spare has no reason to tie different strengths (Assumption 3).
        suspect = (complete and len(self.used[block]) < self.scale) or (bool(block) and not split)
        # Two rounds that separate nothing end the matter, or a respondent could go on for ever.
        stuck = bool(block) and not split and len(self.used[block[:-1]]) == 1
        for label in sorted(self.used[block]):
            within = (*block, label)
            tied = tuple(self.members[within])
            if len(tied) < 2 or any(group.issuperset(tied) for group in self.equal):
                continue
            if suspect and not any(group.issubset(tied) for group in self.unequal):
                yield Question(*tied[0], "equal", self.scale, within, tied)
            elif not stuck:
                waiting = [step for step in tied if (*step, within) not in self.asked]
                for step in waiting:
                    yield Question(*step, "strength", self.scale, within, tied)
                yield from self.questions(within, complete and not waiting)
