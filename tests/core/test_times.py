"""Dates and durations as quantities, and the matching of categories."""

import numpy as np
import pandas as pd
import pytest

import idtprob
from idtprob import DecisionLog, InputError, models
from idtprob.core.labels import names_among, positions
from idtprob.inference.checking.continuing import _sequences
from idtprob.inference.fitting.methods.bounds import _named_cells
from idtprob.solvers.inference.risk.estimate import estimate_risk

STEPS = np.arange(30) * 3.0
DAYS = pd.Timestamp("2023-01-02") + pd.to_timedelta(STEPS, "D")
SPANS = pd.to_timedelta(STEPS, "h")
RNG = np.random.default_rng(0)
STEP, RISK = RNG.choice(STEPS, 400), RNG.random(400)
TABLE = pd.DataFrame(
    {
        "risk": RISK,
        "yes": RISK + RNG.normal(0, 0.1, 400) > 0.25 + STEP / 200,
        "ill": RNG.random(400) < 0.1 + STEP / 110,
        "step": STEP,
        "day": (DAYS[0] + pd.to_timedelta(STEP, "D")).strftime("%d/%m/%Y"),
        "code": pd.Categorical(np.arange(400) % 3),
    }
)
LOG = DecisionLog.from_frame(TABLE, decision="yes", risk="risk")
# Alone, the first could be 2 March.
NEW = pd.DataFrame({"risk": 0.4, "day": ["03/02/2023", "01/05/2023"], "step": [32, 119]})


def cases_with(values):
    rows = np.arange(len(values))
    return models.Cases.of(DecisionLog(rows % 2, rows * 0 + 0.5, columns={"x": values}))


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        DAYS.date,
        DAYS.tz_localize("UTC").tz_convert("Europe/Berlin"),
        *map(DAYS.strftime, ["%Y-%m-%d", "%Y-%m-%dT01:00:00+01:00", "%d/%m/%Y", "%m/%d/%Y"]),
        *map(DAYS.strftime, ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y", "%d %b %Y"]),
        SPANS,
        list(SPANS.to_pytimedelta()),
        list(map(str, SPANS)),
        list(map(str, SPANS.to_pytimedelta())),
        [own.isoformat() for own in SPANS],
        [f"{own:.0f}:00:00" for own in STEPS],
    ],
    ids=lambda own: str(own[9]),
)
def test_dates_count_in_days_and_durations_in_hours(values):
    assert cases_with(values)["x"].tolist() == STEPS.tolist()
    log = DecisionLog(STEPS % 2, STEPS / 100, order=values[::-1])
    assert log.rows.tolist() == list(range(30))[::-1]


def test_spellings_that_pandas_misreads():
    texts = [
        "-1 day, 23:00:00",
        "-1 days +23:00:00",
        "PT1.5H",
        "P1W",
        "-0:30",
        "12:30 AM",
        "2 days",
    ]
    assert cases_with(texts).numbers("x").tolist() == [-1, -1, 1.5, 168, -0.5, 0.5, 48]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2023", "03/04/2023", "05/06/2023"], "day first or month first"),
        (["2023-01-02", "today", "2023-01-04"], "Row 1, column 'x': 'today'"),
        (["P1D", "P2D", "P1M"], "Row 2, column 'x': 'P1M'"),
        (pd.Categorical(DAYS), "holds categories"),
        (pd.Categorical([1, 2, 3]), "holds categories such as '1'.*--cost"),
    ],
)
def test_what_is_no_covariate_is_named(values, message):
    with pytest.raises(InputError, match=message):
        cases_with(values).standardised("x")


def test_a_few_dates_are_categories_until_numbers_are_needed():
    cases = cases_with(["2023-01-02", "2023-01-03", "2023-01-07"])
    assert cases.levels("x") == ("2023-01-02", "2023-01-03", "2023-01-07")
    assert cases.numbers("x").tolist() == [0, 1, 5]
    assert cases.standardised("x").tolist() == cases_with([0, 1, 5]).standardised("x").tolist()


def test_a_part_of_a_log_keeps_its_origin_and_spelling():
    part = LOG.take(np.flatnonzero(STEP == 30))
    assert set(models.Cases.of(part)["day"].tolist()) == {30}


@pytest.mark.parametrize(
    "costs",
    [
        lambda name: models.CovariateCost(name),
        lambda name: models.CovariateCost(name, period=7),
        models.CostFormula,
    ],
    ids=["covariate", "period", "formula"],
)
def test_a_fit_on_dates_is_that_on_their_days(costs):
    dated, counted = (
        idtprob.fit(models.Boltzmann(beta=10, costs=costs(name)), LOG) for name in ("day", "step")
    )
    assert "'day' counts in days since 2023-01-02; its mean is 2023-02-1" in dated.assumption
    assert [own.label for own in dated.effects] == ["day (per day)"] * len(counted.effects)
    expected = idtprob.predict(counted, NEW)
    for day in (NEW["day"], pd.to_datetime(NEW["day"], dayfirst=True)):
        pd.testing.assert_frame_equal(idtprob.predict(dated, NEW.assign(day=day)), expected)
    with pytest.raises(InputError, match=r"Row 0, column 'day'.*held dates"):
        idtprob.predict(dated, NEW.assign(day=5))
    assert idtprob.posterior_predictive(dated, by="day").index[0].startswith("2023-01-02 to 2023")


def test_a_risk_from_dates_is_that_from_their_days():
    dated, counted = (
        idtprob.fit(
            models.Boltzmann(beta=10),
            DecisionLog.from_frame(TABLE, decision="yes", outcome="ill", features=[name, "code"]),
        )
        for name in ("day", "step")
    )
    new = NEW.drop(columns="risk").assign(code=[1.0, 2.0])
    found, expected = (idtprob.predict(own, new)["risk"].tolist() for own in (dated, counted))
    assert found == pytest.approx(expected)


def test_scores_and_cells_take_dates():
    days = models.ScoreThreshold("day").score(TABLE)
    assert (days - days.min()).tolist() == STEP.tolist()
    assert _named_cells(LOG, ["day"], 4).tolist() == _named_cells(LOG, ["step"], 4).tolist()


@pytest.mark.parametrize(
    ("values", "levels", "expected"),
    [
        ([1.0, 2.5, 3.0], ["1", "2.5"], [0, 1, -1]),
        (["1", "1.0", " 2", "01"], ["1.0", "2.0"], [0, 0, 1, -1]),
        ([True, False], ["0", "1"], [1, 0]),
        ([1, 0, None], ["False", "True"], [1, 0, -1]),
        ([7, 8], ["007", "08", "008"], [0, -1]),
        (["1.10", "North "], ["1.1", "north"], [-1, 1]),
        ([2**60 + 1], [str(2**60)], [-1]),
        (DAYS[:1], ["2023-01-02"], [0]),
    ],
)
def test_a_category_is_found_however_it_is_typed(values, levels, expected):
    assert positions(pd.Series(values), levels).tolist() == expected


@pytest.mark.parametrize("values", [[1.0, 0.0], ["1", "0"], ["1.0", "0.0"], [True, False]])
def test_every_use_of_a_category_matches_it_alike(values):
    new, plain = pd.DataFrame({"code": values}), pd.DataFrame({"code": [1, 0]})
    risk = estimate_risk(TABLE[["code"]], TABLE["ill"])
    assert risk.predict(new).tolist() == risk.predict(plain).tolist()
    cases = models.Cases(np.full(2, 0.5), new.copy, like=models.Cases.of(LOG))
    assert cases["code"].tolist() == cases.factor("code").codes.tolist() == [1, 0]
    assert names_among(new, "code", ["0", "1", "2"]).tolist() == ["1", "0"]
    log = DecisionLog.from_frame(TABLE, decision="yes", risk="risk", sequence="code")
    assert _sequences(log, new, None).tolist() == [1, 0]
