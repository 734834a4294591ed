"""Whatever takes a table takes that of any library, and answers alike."""

import datetime
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import idtprob
from idtprob import DecisionLog, InputError, models, solvers
from idtprob.core.columns import as_pandas, identifiers
from idtprob.core.counts import Counts
from idtprob.solvers.inference.risk.estimate import estimate_risk

KINDS = {
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "batch": pa.RecordBatch.from_pydict,
    "arrow-backed": lambda own: pa.table(own).to_pandas(types_mapper=pd.ArrowDtype),
}
RNG = np.random.default_rng(0)
RISK = RNG.random(120).round(2)
LOG = {
    "p": RISK.tolist(),
    "yes": (RISK + RNG.normal(0, 0.1, 120) > 0.4).tolist(),
    "ill": (RNG.random(120) < RISK).tolist(),
    "site": ["a", "b", "c"] * 40,
    "ward": [1, 2] * 60,
}
CHANCES = {"well": (1 - RISK).tolist(), "ill": RISK.tolist()}
COSTS = {"action": ["wait", "treat"], "well": [0, 1], "ill": [3, 0]}
COUNTS = {"g": ["a", "b"] * 2, "s": [1, 1, 2, 2], "n": [90] * 4, "k": [30] * 4, "h": [5, 6, 7, 8]}
RESULTS = {"item": ["a", "b"] * 2, "case": [1, 1, 2, 2], "score": [0.1, 0.2, 0.4, 0.3]}
BELIEFS = models.CredalSet.precise({"well": 0.5, "ill": 0.5})


def logged(table):
    return DecisionLog.from_frame(table, decision="yes", risk="p", outcome="ill")


@cache
def fitted():
    return idtprob.fit(models.Boltzmann(beta=10), logged(pd.DataFrame(LOG)))


@cache
def replayed():
    return idtprob.posterior_predictive(fitted()).reset_index().to_dict("list")


def column(table, name):
    return (table.collect() if isinstance(table, pl.LazyFrame) else table)[name]


def some(*names):
    return {name: LOG[name] for name in names}


USES = {
    "from_frame": lambda of: logged(of(LOG)).to_frame().astype(str),
    "columns": lambda of: DecisionLog(
        column(of(LOG), "yes"),
        column(of(LOG), "p"),
        features=of(some("ward")),
        group=of(some("site", "ward")),
    ).group.tolist(),
    "predict": lambda of: idtprob.predict(fitted(), of(LOG)),
    "predict from a column": lambda of: idtprob.predict(fitted(), column(of(LOG), "p")),
    "risk": lambda of: estimate_risk(pd.DataFrame(some("p", "site")), LOG["ill"]).predict(of(LOG)),
    "simulate": lambda of: models.Optimal(0.3).simulate(of({"risk": RISK, "x": RISK})).to_frame(),
    "advise": lambda of: idtprob.advise(
        logged(pd.DataFrame(LOG)),
        rules=of({"high": RISK > 0.6}),
        thresholds=column(of({"at": [0.2, 0.5]}), "at"),
        cost=0.3,
    ).to_frame(),
    "counts": lambda of: Counts.from_frame(
        of(COUNTS), group="g", site="s", cases="n", selected="k", hits="h"
    ).to_frame(),
    "results": lambda of: (
        idtprob.ResultsTable(of(RESULTS), item="item", case="case", criteria="score:max").scores
    ),
    "cost matrix": lambda of: idtprob.cost_from_matrix(of(COSTS)),
    "chooser": lambda of: models.BoltzmannChooser(5).simulate(of(CHANCES), costs=of(COSTS)),
    "bounds on costs": lambda of: (
        solvers.cost_matrix_bounds(np.where(RISK > 0.3, "ill", "well"), of(CHANCES)).high
    ),
    "acts": lambda of: models.DecisionProblem(of(COSTS), BELIEFS).acts,
    "loss": lambda of: vars(
        models.StatisticalProblem(
            of({"state": ["well", "ill"], "-": [0.9, 0.2], "+": [0.1, 0.8]}), of(COSTS)
        )
    ),
    "beliefs": lambda of: models.CredalSet.precise(column(of({"p": [0.3, 0.7]}), "p")).lower,
    "population": lambda of: models.FiniteTable(RISK, features=of(some("site"))).risk_given(
        of(some("site"))
    ),
    "normal": lambda of: models.GaussianClasses([1.0]).risk_given(of({"x0": RISK})),
    "subset": lambda of: models.FeatureSubset("site").induced(of(LOG), RISK),
    "score": lambda of: models.LinearScore({"p": 1, "ward": 2}).score(of(LOG)),
    "rules": lambda of: models.RuleList({"a": lambda own: own.p > 0.5}).decisions(of(LOG)),
    "smoothness": lambda of: solvers.md_smoothness(of(CHANCES), "ill", 0.3).to_dict(),
    "program": lambda of: solvers.linear_weights_program(
        of(some("p", "ward")), column(of(LOG), "yes")
    ).solve(),
    "plot": lambda of: [
        own.get_text() for own in idtprob.plots.predictive(of(replayed())).get_xticklabels()
    ],
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_every_table_gives_the_result_of_pandas(use):
    def result(kind):
        found = use(kind)
        return found.to_dict() if isinstance(found, pd.DataFrame | pd.Series) else found

    expected = result(pd.DataFrame)
    for name, kind in KINDS.items():
        np.testing.assert_equal(result(kind), expected, name)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_one_column_of_another_name_is_no_risk(kind):
    with pytest.raises(InputError, match="no column 'p'"):
        idtprob.predict(fitted(), kind({"age": [0.2]}))


def test_rules_without_an_index_are_not_matched_to_sorted_rows():
    log = DecisionLog(LOG["yes"], RISK, order=-np.arange(120))
    with pytest.raises(InputError, match="'high' has no index"):
        idtprob.advise(log, rules=pl.DataFrame({"high": RISK > 0.6}), cost=0.3)


def test_a_first_column_of_text_names_the_rows():
    assert models.DecisionProblem(pl.DataFrame(COSTS), BELIEFS).names == ("wait", "treat")
    named = pl.DataFrame({"well": ["fine", "sore"], "ill": ["dead", "cured"]})
    assert models.DecisionProblem(named, BELIEFS).acts["1"] == ["sore", "cured"]


def test_each_type_keeps_its_meaning():
    frame = pl.DataFrame(
        {
            "yes": [True, None, False],
            "risk": [Decimal("0.7"), None, Decimal("0.1")],
            "level": pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a", "unused"])),
            "site": pl.Series(["1", "2", "3"], dtype=pl.Categorical),
            "day": [datetime.date(2023, 1, 2), None, datetime.date(2023, 1, 4)],
            "wait": [datetime.timedelta(hours=26), None, datetime.timedelta(minutes=30)],
            "id": [2**60, None, 2**60 + 1],
        }
    )
    log = DecisionLog.from_frame(
        frame, decision="yes", risk="risk", group="level", case="id", drop_missing=True
    )
    cases = models.Cases.of(log)
    assert (log.risk.tolist(), log.decision.tolist()) == ([0.7, 0.1], [True, False])
    assert (cases.groups, cases.levels("site")) == (("a", "b"), ("1", "3"))
    assert (cases.numbers("day").tolist(), cases.numbers("wait").tolist()) == ([0, 2], [26, 0.5])
    assert list(log.case) == [str(2**60), str(2**60 + 1)]
    assert list(identifiers(as_pandas(pa.chunked_array([[2], [1]])))) == ["2", "1"]
