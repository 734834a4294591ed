"""The theorems of Jansen (2022, Project I), against truths worked out here from a utility."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

from idtprob import Interview, decide, elicit
from idtprob.models import (
    Answer,
    CredalSet,
    DecisionProblem,
    PreferenceSystem,
    Question,
    SimulatedRespondent,
)
from idtprob.solvers import extreme_points, largest_delta


class Truth:
    """A seeded problem and respondent. Small whole utilities make ties of both kinds common."""

    def __init__(self, seed, most=6, partial=True):
        rng = np.random.default_rng(seed)
        self.names = [f"c{at}" for at in range(rng.integers(3, most + 1))]
        self.u = {name: int(rng.integers(0, 13)) for name in self.names}
        # Intersecting with a second order leaves a partial one that is still transitive.
        other = (rng.integers(0, 2, 13) + np.arange(13) // 4) * (partial and seed % 2)
        pairs = [(a, b) for a, b in itertools.permutations(self.names, 2) if self.u[a] > self.u[b]]
        self.better = {(a, b) for a, b in pairs if other[self.u[a]] >= other[self.u[b]]}
        vague = rng.random((13, 13)) < 0.2 * partial
        unsure = {(a, b) for a, b in self.better if vague[self.u[a], self.u[b]]}
        self.size = {(a, b): self.u[a] - self.u[b] for a, b in self.better - unsure}
        self.respondent = SimulatedRespondent(
            self.u, incomparable=set(pairs) - self.better, unsure=unsure
        )
        acts = {f"X{at}": rng.choice(self.names, 3).tolist() for at in range(3)}
        beliefs = CredalSet.contamination(rng.dirichlet([4] * 3), 0.1 * (seed % 3 == 0))
        self.problem = DecisionProblem(acts, beliefs, PreferenceSystem(self.names))

    def contains(self, system):
        said = system.statements()
        return (
            set(said["better"]) <= self.better
            and all(self.u[a] == self.u[b] for a, b in said["same"])
            and all(self.size[p] > self.size[q] for p, q in said["stronger"])
            and all(self.size[p] == self.size[q] for p, q in said["equally_strong"])
        )

    def relations(self, system):
        """The transitive hulls of R1 and R2, where a consequence may stand in for its equals."""
        said = system.statements()
        first, second = nx.DiGraph(), nx.DiGraph()
        first.add_nodes_from(self.names)
        first.add_edges_from([*said["better"], *said["same"], *(p[::-1] for p in said["same"])])
        first = nx.transitive_closure(first, reflexive=True)
        second.add_nodes_from(self.size)
        ties = said["equally_strong"]
        second.add_edges_from([*said["stronger"], *ties, *(p[::-1] for p in ties)])
        second.add_edges_from(
            (p, q)
            for p, q in itertools.permutations(self.size, 2)
            if all(first.has_edge(a, b) and first.has_edge(b, a) for a, b in zip(p, q, strict=True))
        )
        return set(first.edges), set(nx.transitive_closure(second, reflexive=True).edges)

    def whole(self):
        """The true R1 and R2."""
        equal = {(a, b) for a in self.u for b in self.u if self.u[a] == self.u[b]}
        sizes = self.size.items()
        return self.better | equal, {(p, q) for p, x in sizes for q, y in sizes if x >= y}

    def least_gain(self, act):
        """Over every rival, probability and utility of the true system, by SciPy alone."""
        unit = dict(zip(self.names, np.eye(len(self.names)), strict=True))
        first, second = self.whole()
        rows = [unit[b] - unit[a] for a, b in first]
        rows += [unit[c] - unit[d] - unit[a] + unit[b] for (a, b), (c, d) in second]
        own = self.problem.payoffs[self.problem.names.index(act)]
        return min(
            linprog(p @ (own - rival), rows, np.zeros(len(rows)), bounds=(0, 1)).fun
            for rival in self.problem.payoffs
            for p in extreme_points(self.problem.beliefs)
        )


@pytest.mark.parametrize("procedure", ["labels", "hierarchical", "times"])
@pytest.mark.parametrize("seed", range(8))
def test_every_step_gives_a_sub_system_and_an_early_choice_stays_optimal(procedure, seed):
    truth = Truth(seed)
    order = "guided" if seed < 2 else "random"
    interview = Interview(
        truth.problem, procedure=procedure, labels=2 + seed % 3, order=order, stop=False, seed=seed
    )
    chosen, hopeless = set(), False
    while question := interview.question:
        interview.answer(truth.respondent(question))
        found = interview.result()
        assert truth.contains(found.preferences)
        assert chosen <= set(found.dominant)
        assert not (hopeless and found.dominant)
        chosen, hopeless = set(found.dominant), hopeless or found.status == "unsettleable"
    assert interview.replies
    for act in chosen:
        assert truth.least_gain(act) >= -1e-9


def test_a_guided_interview_stops_at_an_act_that_is_optimal_under_the_true_system():
    early = 0
    for seed in range(100, 112):
        truth = Truth(seed)
        found = elicit(truth.problem, truth.respondent, procedure="hierarchical", labels=3)
        assert truth.contains(found.preferences)
        assert found.dominant == decide(found.problem).choice["dominant"]
        optimal = [act for act in truth.problem.names if truth.least_gain(act) >= -1e-9]
        assert set(found.dominant) <= set(optimal)
        assert bool(found.dominant) == bool(optimal)
        early += bool(found.dominant) and len(found.replies) < math.comb(len(truth.names), 2)
    assert early >= 6


@pytest.mark.parametrize("seed", range(200, 224))
def test_hierarchical_labels_end_in_the_true_system_within_the_round_bound(seed):
    truth, r = Truth(seed, partial=seed % 4 > 1), 2 + seed % 3
    found = elicit(
        truth.problem,
        truth.respondent,
        procedure="hierarchical",
        labels=r,
        order="guided" if seed < 202 else "random",
        stop=False,
    )
    assert truth.relations(found.preferences) == truth.whole()
    n = len(truth.names)
    assert found.rounds <= max(1, math.ceil((n * n - r) / (r - 1)) + 1)
    # Evenly spread labels divide the distinct strengths by r in each round.
    assert r ** (found.rounds - 2) <= max(1, len(set(truth.size.values())))


@pytest.mark.parametrize("seed", range(300, 306))
def test_enough_plain_labels_give_the_true_system_but_for_equal_strengths(seed):
    truth = Truth(seed)
    found = elicit(truth.problem, truth.respondent, labels=13, order="random", stop=False)
    first, second = truth.relations(found.preferences)
    assert first == truth.whole()[0]
    strict = {(p, q) for p, q in second if (q, p) not in second}
    assert strict == {(p, q) for p, q in truth.whole()[1] if truth.size[p] > truth.size[q]}
    assert not found.preferences.statements()["equally_strong"]


@pytest.mark.parametrize("seed", range(400, 406))
def test_skipping_and_pruning_lose_nothing_that_the_printed_procedure_records(seed):
    truth = Truth(seed, most=7, partial=False)
    found = elicit(truth.problem, truth.respondent, labels=3, order="random", stop=False, seed=seed)
    label = {step: truth.respondent(Question(*step, labels=3)).strength for step in truth.size}
    unit = dict(zip(truth.names, np.eye(len(truth.names)), strict=True))
    known = found.preferences.polytope
    ties = known.equalities.toarray()
    rows = np.vstack([-known.inequalities.toarray(), ties, -ties])
    claims = {
        tuple(unit[a] - unit[b] - unit[c] + unit[d])
        for (a, b), (c, d) in itertools.permutations(label, 2)
        if label[a, b] == label[c, d] + 1
    }
    for claim in sorted(claims)[::3]:
        assert linprog(claim, rows, np.zeros(len(rows)), bounds=(0, 1)).fun >= -1e-9


def test_the_example_is_settled_by_its_four_answers_and_by_no_three(slides):
    given = {("a8", "a7"): 2, ("a6", "a5"): 1, ("a3", "a1"): 3, ("a4", "a2"): 2}
    for size, dominant in ((3, ()), (4, ("X1",))):
        for pairs in itertools.combinations(given, size):
            interview = Interview(slides)
            for pair in pairs:
                interview.answer(Answer("first", given[pair]), pair)
            assert interview.result().dominant == dominant
    assert interview.question is None
    assert decide(interview.result().problem).choice["maximal"] == ("X1",)


def test_hierarchical_labels_recover_the_examples_whole_chain(slides, utility):
    chain = ["31", "52", "74", "21", "64", "42", "86", "87", "53", "75", "65", "43"]
    steps = [(f"a{a}", f"a{b}") for a, b in chain]
    ranked = set(nx.transitive_closure(nx.DiGraph(steps)).edges)
    unranked = {(b, a) for a, b in itertools.combinations(utility, 2)} - ranked
    respondent = SimulatedRespondent(utility, incomparable=unranked, unsure=ranked - set(steps))
    found = elicit(slides, respondent, procedure="hierarchical", order="random", stop=False)
    ties = found.preferences.statements()["equally_strong"]
    assert {step for tie in ties for step in tie} == set(steps[3:7])
    assert largest_delta(found.preferences) == pytest.approx(1 / 28)
