"""Which question is likeliest to settle the decision.

By Farkas' lemma, an act dominates a rival at a probability exactly when its expected gain is a
non-negative combination of known statements. Each sampled utility predicts the missing
answers, and a linear program finds the combination that leans least on those. The question that
carries the most weight in these proofs, over all samples, is asked. It is only a heuristic: the
samples order the questions, and never enter a conclusion.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import linalg

from idtprob.core.arrays import Floats, Integers
from idtprob.core.errors import SolverFailure
from idtprob.models.choice.elicitation.questions import Question
from idtprob.models.choice.elicitation.transcript import Transcript
from idtprob.models.choice.preferences import PreferenceSystem, UtilityPolytope
from idtprob.solvers.choice.dominance.consistency import centre
from idtprob.solvers.choice.dominance.linear import LinearProgram
from idtprob.solvers.choice.elicitation.dominance_check import DominanceCheck

_SAMPLES = 20
_TIME_LEVELS, _FINE_LEVELS = 10, 60

# What a proof pays to lean on something. The less predictable an answer, the dearer.
_DIRECTION, _LABEL, _TIE_BROKEN, _UNPROVED = 0.9, 1.0, 2.0, 8.0

_SWEEPS = 8
_FLAT = 10.0  # a spread under which [0, 1] is all but uniform
_UNLIKE_ANY = 0.15  # the share of samples that take after no earlier respondent
_ODDS_PER_DISAGREEMENT = 0.3
_PROFILE_DRAWS = 64


class Profile(NamedTuple):
    """Roughly where one earlier respondent's utility lies."""

    location: Floats
    spread: Floats


class Guidance(NamedTuple):
    """Each question's share of the weight in the proofs, and the share of them that are whole."""

    votes: Floats
    hope: float


def question_scores(
    check: DominanceCheck,
    transcript: Transcript,
    questions: Sequence[Question],
    earlier: Sequence[Profile],
    rng: np.random.Generator,
) -> Guidance:
    """What the shortest proofs that an act dominates lean on."""
    proofs, votes, whole = _Proofs(transcript, questions), np.zeros(len(questions)), 0
    samples = sampled_utilities(transcript.system, check.extremes.centre, earlier, _SAMPLES, rng)
    for utility in samples:
        # A failed sample costs a little guidance, which is no reason to end an interview.
        with suppress(SolverFailure):
            if (weights := check.unproved_gain(check.best_act(utility), utility)) is not None:
                used, is_whole = proofs.shortest(utility, weights)
                votes += used / (used.sum() or 1.0)
                whole += is_whole
    return Guidance(votes, whole / _SAMPLES)


class _Proofs:
    """Steps are those asked about in the open questions, followed by those already measured."""

    def __init__(self, transcript: Transcript, questions: Sequence[Question]) -> None:
        self.transcript, self.count = transcript, len(questions)
        asked = [(at, q) for at, q in enumerate(questions) if q.kind != "equal"]
        owned = [(at, (q.first, q.second)) for at, q in asked]
        owned += [(at, s) for at, q in enumerate(questions) if q.kind == "equal" for s in q.among]
        measured = [*transcript.labels, *transcript.seconds]
        self.pairs = transcript.positions([step for _, step in owned] + measured)
        self.owner = np.array([at for at, _ in owned] + [self.count] * len(measured))
        self.measured = self.owner == self.count
        self.fresh = np.array([not q.within for q in questions] + [False])[self.owner]
        ties = {step for at, step in owned if questions[at].within}
        self.untied = np.array([False] * len(owned) + [step not in ties for step in measured])
        utilities, count = transcript.system.polytope, len(transcript.consequences)
        equalities = utilities.equalities.toarray()
        self.known = np.vstack([utilities.inequalities.toarray(), equalities, -equalities])
        if transcript.system.utilities:
            # Ranges compare utilities with numbers, which a last column, for the number 1, holds.
            self.known = np.vstack([self.known, np.eye(count), -np.eye(count)])
            floors = [utilities.at_least, np.zeros(2 * len(equalities) + count), -np.ones(count)]
            self.known = np.column_stack([self.known, -np.concatenate(floors)])

    def shortest(self, utility: Floats, weights: Floats) -> tuple[Floats, bool]:
        """The weight on each question in the cheapest proof that ``weights @ u >= 0``.

        Also whether that proof is whole: it leans only on statements and predicted answers.
        """
        unit = np.eye(self.known.shape[1])
        utility = np.append(utility, 1.0)[: len(unit)]
        steps = unit[self.pairs[:, 0]] - unit[self.pairs[:, 1]]
        steps[steps @ utility < 0] *= -1
        sizes, procedure = steps @ utility, self.transcript.procedure
        free = np.vstack([self.known, unit, -unit])
        rows = [np.vstack([free, steps[self.fresh]])]
        owners = [np.full(len(free), self.count), self.owner[self.fresh]]
        costs = [np.zeros(len(self.known)), np.full(2 * len(unit), _UNPROVED)]
        costs.append(np.full(self.fresh.sum(), _DIRECTION))
        clear = procedure.clear if procedure.scale else 1
        ladders = [(self.fresh | self.measured, self._levels(sizes) / clear, _LABEL * self.fresh)]
        if procedure.name == "hierarchical":
            price = np.where(self.measured, _TIE_BROKEN / 4, _TIE_BROKEN) + _LABEL * self.fresh
            ladders.append((~self.measured | self.untied, _binned(sizes, _FINE_LEVELS), price))
        rungs = [np.zeros((len(rows[0]), 0))]
        for kept, levels, price in ladders:
            if kept.any():
                on_steps, on_rungs, source = _ladder(steps[kept], levels[kept])
                rows.append(on_steps)
                rungs.append(on_rungs)
                owners.append(np.append(self.owner[kept], self.count)[source])
                costs.append(np.append(price[kept], 0.0)[source])
        matrix = np.hstack([np.vstack(rows), linalg.block_diag(*rungs)]).T
        target = np.pad(weights, (0, matrix.shape[0] - len(weights)))
        proof = LinearProgram(matrix, target, target, 0, np.inf).optimum(np.concatenate(costs))
        used = np.bincount(np.concatenate(owners), proof.round(9), self.count + 1)
        return used[:-1].astype(float), not proof[len(self.known) : len(free)].round(9).any()

    def _levels(self, sizes: Floats) -> Floats:
        """The first label that each step would get, in line with the labels already given."""
        top, scale = sizes.max() + 1e-9, self.transcript.procedure.scale
        if not scale:
            return _binned(sizes, _TIME_LEVELS)
        given = np.array([labels[0] for labels in self.transcript.labels.values()])
        order = np.argsort(sizes[self.measured])
        known = [0, *sizes[self.measured][order], top], [0.5, *given[order], scale + 0.5]
        return np.clip(np.interp(sizes, *known).round(), 1, scale)


def _binned(sizes: Floats, bins: int) -> Floats:
    return np.floor(bins * sizes / (sizes.max() + 1e-9))


def _ladder(steps: Floats, levels: Floats) -> tuple[Floats, Floats, Integers]:
    """Rows that put each step between two unknown rungs, and the rungs in order.

    That takes two rows a step, where comparing steps directly would take one for each pair of them.
    A step is above those whose level is less by 1 or more.
    Returns the rows' parts on utilities and on rungs, and the step behind each row, or -1.
    """
    distinct, level = np.unique(levels, return_inverse=True)
    above = np.searchsorted(distinct, levels + 1 - 1e-9)
    rung = np.eye(level.max() + 2)
    on_rungs = np.vstack([-rung[level], rung[above], rung[1:] - rung[:-1], rung[:1]])
    order = np.zeros((rung.shape[0], steps.shape[1]))
    source = np.append(np.tile(np.arange(len(steps)), 2), np.full(len(order), -1))
    return np.vstack([steps, -steps, order]), on_rungs, source


def profile(system: PreferenceSystem, consequences: Sequence[str]) -> Profile:
    """That of a respondent with these preferences, on another interview's consequences."""
    flat = np.full((len(system.consequences), _PROFILE_DRAWS), _FLAT)
    start, _ = centre(system)
    draws = _draws(system.polytope, start, flat * 0 + 0.5, flat, np.random.default_rng(0))
    found = Profile(np.full(len(consequences), 0.5), np.full(len(consequences), _FLAT))
    stated = {system.consequences[at] for rows in system.indices.values() for at in rows.flat}
    for at, name in enumerate(consequences):
        if name in stated:
            column = draws[:, system.consequences.index(name)]
            found.location[at], found.spread[at] = column.mean(), column.std() / 4 + 0.01
    return found


def sampled_utilities(
    system: PreferenceSystem,
    start: Floats,
    earlier: Sequence[Profile],
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Utilities that agree with ``system``, a row each, drawn near those of like-minded people."""
    location, spread = np.full((len(start), count), 0.5), np.full((len(start), count), _FLAT)
    if earlier:
        better, worse = system.indices["better"].T
        clashes = np.array([(p.location[better] < p.location[worse]).sum() for p in earlier])
        odds = _ODDS_PER_DISAGREEMENT ** (clashes - clashes.min())
        picked = rng.choice(len(earlier), round(count * (1 - _UNLIKE_ANY)), p=odds / odds.sum())
        for column, at in enumerate(picked):
            location[:, column], spread[:, column] = earlier[at]
    return _draws(system.polytope, start, location, spread, rng)


def _draws(
    utilities: UtilityPolytope,
    start: Floats,
    location: Floats,
    spread: Floats,
    rng: np.random.Generator,
) -> Floats:
    """A short Gibbs chain for each column of ``location``, with Cauchy densities cut to fit."""
    unit = np.eye(len(start))
    ties = utilities.equalities.toarray()
    axes = linalg.null_space(ties) if len(ties) else unit
    # Statements survive a change of scale, so the chain can start away from the faces of the cube.
    # Ranges do not, and a utility that they fix has no axis.
    if ranged := utilities.at_least.any():
        axes = linalg.null_space(np.vstack([ties, unit[utilities.lower == utilities.upper]]))
    points = np.tile((start if ranged else 0.1 + 0.8 * start)[:, None], location.shape[1])
    rows = np.vstack([utilities.inequalities.toarray(), unit, -unit])
    room = rows @ points
    room[-len(start) :] += 1
    room[: len(utilities.at_least)] -= utilities.at_least[:, None]
    moves = []
    for axis in axes.T:
        rate = rows @ axis
        touched = np.flatnonzero(np.abs(rate) > 1e-12)
        moves.append((axis, touched, rate[touched, None], axis @ location, axis**2 @ spread))
    for axis, touched, rate, middle, width in moves * _SWEEPS:
        reach, rising = -np.maximum(room[touched], 0) / rate, rate[:, 0] > 0
        offset = middle - axis @ points
        low, high = (
            np.arctan((end - offset) / width)
            for end in (reach[rising].max(axis=0), reach[~rising].min(axis=0))
        )
        step = offset + width * np.tan(low + (high - low) * rng.random(len(low)))
        points += axis[:, None] * step
        room[touched] += rate * step
    return points.T
