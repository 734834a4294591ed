import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from idtprob import DecisionLog, InputError, advise, plots
from idtprob.examples import TRIAGE


def test_regret_curves_are_the_gaps_between_losses():
    stated = {"keen": (0.9, 0.7), "wary": (0.7, 0.9)}
    advice = advise(stated=stated, cost=(0.1, 0.5), prevalence=(0.2, 0.3))
    (c, keen), (_, wary), _, (_, none) = (
        line.get_data() for line in plots.regrets(advice, ax=Figure().subplots()).lines
    )
    rates = np.array([*stated.values(), (1, 0), (0, 1)])[..., None, None]
    share = np.array([[0.2], [0.3]])
    loss = (1 - c) * share * (1 - rates[:, 0]) + c * (1 - share) * (1 - rates[:, 1])
    expected = 1000 * (loss - loss.min(axis=0)).max(axis=1)
    assert np.array([keen, wary, none]) == pytest.approx(expected[[0, 1, 3]])
    with pytest.raises(InputError, match="no log"):
        plots.gains(advice)


def test_gains_are_drawn_with_their_limits():
    log = DecisionLog.from_frame(pd.read_csv(TRIAGE), decision="treated", risk="risk")
    advice = advise(log, thresholds=0.5, cost=(0.2, 0.3))
    ax, rule = plots.gains(advice, ax=Figure().subplots()), advice.rules["risk >= 0.5"]
    drawn = np.array([line.get_xdata() for line in ax.lines[1:3]])
    assert drawn == pytest.approx(1000 * np.array([rule.gain_limits, rule.gain]))
    assert ax.get_yticklabels()[0].get_text() == "risk >= 0.5 (worse)"
