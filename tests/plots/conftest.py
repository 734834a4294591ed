import pytest
from matplotlib.figure import Figure

import idtprob
from idtprob.models import BetaRisk, Boltzmann


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="session")
def log():
    return Boltzmann(0.3, beta=15).simulate(BetaRisk(), 800)


@pytest.fixture(scope="session")
def bayes(log):
    return idtprob.fit(Boltzmann(), log)


@pytest.fixture(scope="session")
def minimax(log):
    return idtprob.fit(Boltzmann(), log, "minimax")
