import pytest

from idtprob.models import CredalSet, DecisionProblem, PreferenceSystem, SimulatedRespondent


@pytest.fixture
def slides():
    """The small example of Jansen (2022), before any question."""
    acts = {"X1": ["a8", "a5", "a2", "a3"], "X2": ["a7", "a6", "a4", "a1"]}
    unknown = PreferenceSystem([f"a{at}" for at in range(1, 9)])
    return DecisionProblem(acts, CredalSet.precise([0.25] * 4), unknown)


@pytest.fixture
def utility():
    """One utility that satisfies the example's whole chain of strengths."""
    return {f"a{at}": u for at, u in enumerate((0, 7, 13, 14, 18, 21, 22, 28), 1)}


@pytest.fixture
def respondent(utility):
    return SimulatedRespondent(utility)


@pytest.fixture
def gamble():
    """Nothing short of strengths can settle this."""
    acts = {"safe": ["tea", "tea"], "risky": ["cake", "water"]}
    unknown = PreferenceSystem(["cake", "tea", "water", "toast"])
    return DecisionProblem(acts, CredalSet.precise([0.5, 0.5]), unknown)
