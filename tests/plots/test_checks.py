from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import idtprob
from idtprob import InputError, plots
from idtprob.models import Boltzmann
from idtprob.solvers import Posterior


@pytest.mark.parametrize("site", ["c", "beta"])
def test_posterior_marks_the_reported_median(ax, bayes, site):
    assert plots.posterior(bayes, site, ax=ax) is ax
    (dot,) = [line for line in ax.lines if line.get_gid() == "estimate"]
    heights, edges, _ = ax.patches[0].get_data()
    mean = np.average((edges[1:] + edges[:-1]) / 2, weights=heights)
    assert dot.get_xdata()[0] == bayes.parameters[site].median
    assert mean == pytest.approx(bayes.posterior.draws[site].mean(), rel=0.01)


@pytest.mark.parametrize(
    ("values", "scale", "bins"),
    [
        (np.geomspace(1, 1e6, 100), "log", 40),
        ([0, 1] * 50, "linear", 2),
        ([0.5] * 100, "linear", 40),
    ],
)
def test_posterior_suits_its_bins_to_the_site(ax, bayes, values, scale, bins):
    plots.posterior(replace(bayes, posterior=Posterior({"x": np.array(values)})), "x", ax=ax)
    assert ax.get_xscale() == scale
    assert len(ax.patches[0].get_data().values) == bins


def test_posterior_says_what_is_missing(ax, bayes, minimax):
    with pytest.raises(InputError, match="method='bayes'"):
        plots.posterior(minimax, ax=ax)
    with pytest.raises(InputError, match=r"Choose from: .*beta"):
        plots.posterior(bayes, "bta", ax=ax)
    with pytest.raises(InputError, match="one matplotlib Axes"):
        plots.posterior(bayes, ax=[ax])


def test_predictive_crosses_out_what_the_model_does_not_expect(ax):
    table = pd.DataFrame(
        {"observed": [0.1, 0.5, 0.9], "predicted": 0.5, "low": 0.4, "high": 0.6},
        index=pd.Index(["$a$", "b", "c"], name="ward"),
    )
    plots.predictive(table, ax=ax)
    (crosses,) = [line for line in ax.lines if line.get_gid() == "outside"]
    assert crosses.get_xydata().tolist() == [[0, 0.1], [2, 0.9]]
    assert not any(each.get_parse_math() for each in ax.get_xticklabels())
    with pytest.raises(InputError, match="posterior_predictive"):
        plots.predictive(table.drop(columns="low"), ax=ax)


def test_each_plot_makes_one_figure_and_leaves_the_settings_alone(log, bayes):
    tables = [idtprob.prior_predictive(Boltzmann(), log), idtprob.posterior_predictive(bayes)]
    pyplot.close(pyplot.figure())  # settles the back end, which is itself a setting
    settings, before = dict(matplotlib.rcParams), len(pyplot.get_fignums())
    made = [plot(bayes) for plot in (plots.decisions, plots.posterior, plots.forest)]
    made += [plots.predictive(each) for each in tables]
    opened = len(pyplot.get_fignums()) - before
    for each in made:
        pyplot.close(each.figure)
    assert opened == len(made)
    assert dict(matplotlib.rcParams) == settings
