import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from idtprob.core.errors import InputError
from idtprob.solvers.inference.risk.estimate import estimate_risk


def simulated(rows, seed):
    rng = np.random.default_rng(seed)
    day = rng.integers(0, 400, rows)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "site": rng.choice(list("abc"), rows),
            "sex": rng.choice(["f", "m"], rows),
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
            "constant": 1,
        }
    )
    site = table.site.map({"a": -2.0, "b": -1.0, "c": 0.0})
    truth = expit(table.x + site + (table.sex == "m") + (day - 200) / 150).to_numpy(float)
    return table, rng.random(rows) < truth, truth


@pytest.fixture(scope="module")
def fitted():
    table, outcome, _ = simulated(3000, 0)
    return table, estimate_risk(table, outcome)


def test_any_part_of_the_fitted_table_gets_its_fitted_risks(fitted):
    table, fit = fitted
    # Other first dates, labels and ranges than the whole table has, in another column order.
    part = table[(table.site == "c") & (table.sex == "m") & (table.date > "2020-06-01")]
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.predict(part.iloc[:, ::-1].assign(other=0)) == pytest.approx(
        fit.risk[part.index]
    )
    assert fit.predict(table.iloc[:0]).shape == (0,)


def test_the_risk_is_level_beyond_the_values_seen(fitted):
    table, fit = fitted
    edge = table.loc[[table.x.idxmax()]]
    assert fit.predict(edge.assign(x=1e6)) == pytest.approx(fit.predict(edge))


@pytest.mark.parametrize("kind", ["default", "classifier", "pipeline"])
def test_new_cases_get_their_true_risk(kind):
    table, outcome, _ = simulated(3000, 0)
    new, _, truth = simulated(500, 1)
    if kind != "default":
        table, new = (
            each.assign(date=(each.date - pd.Timestamp("2020-01-01")).dt.days / 100)
            for each in (table, new)
        )
    encoder = make_column_transformer((OneHotEncoder(), ["site", "sex"]), remainder="passthrough")
    classifier = {
        "classifier": LogisticRegression(class_weight={0: 1, 1: 10}),
        "pipeline": make_pipeline(encoder, LogisticRegression()),
    }.get(kind)
    fit = pickle.loads(pickle.dumps(estimate_risk(table, outcome, classifier=classifier)))
    assert np.abs(fit.predict(new.iloc[:, ::-1]) - truth).mean() < 0.03


def test_a_classifier_that_is_certain_is_still_recalibrated():
    table, outcome, _ = simulated(500, 0)
    fit = estimate_risk(table, outcome, classifier=DecisionTreeClassifier())
    risk = fit.predict(simulated(200, 1)[0])
    assert fit.risk.min() - 1e-9 <= risk.min() < risk.max() <= fit.risk.max() + 1e-9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"site": ["a", "z"]}, "Row 1, column 'site': 'z' does not occur"),
        ({"site": ["a", None]}, "Row 1, column 'site': the value is missing"),
        ({"x": [np.nan, 1]}, "Row 0, column 'x': the value is missing"),
        ({"x": ["1", "high"]}, "Row 1, column 'x': 'high' is not a number"),
        ({"x": [1, np.inf]}, "'x' has an infinite value"),
        ({"date": [pd.NaT, pd.Timestamp("2020-01-01")]}, "Row 0, column 'date'"),
        ({"date": [3, 4]}, "'date' held dates .* holds numbers"),
        ({"date": "soon"}, "'date' held dates .* holds text"),
    ],
)
def test_unusable_cells_are_named(fitted, change, message):
    table, fit = fitted
    with pytest.raises(InputError, match=message):
        fit.predict(table.iloc[:2].assign(**change))


def test_an_absent_feature_is_named(fitted):
    table, fit = fitted
    with pytest.raises(InputError, match="no column 'x'"):
        fit.predict(table.drop(columns="x"))
