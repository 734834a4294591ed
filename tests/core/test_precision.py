"""Rounding in floats changes no answer."""

import io

import numpy as np
import pandas as pd
import pytest
import torch

import idtprob
from idtprob import DecisionLog, models
from idtprob.core.columns import as_pandas
from idtprob.core.precision import settled

TENTHS = np.tile(np.arange(1, 10) / 10, 20)
ILL = np.random.default_rng(0).random(len(TENTHS)) < TENTHS
ROUNDED = {
    "float32": TENTHS.astype(np.float32),
    "float16": TENTHS.astype(np.float16),
    "nullable": pd.Series(TENTHS, dtype="Float32"),
    "arrow-backed": pd.Series(TENTHS.astype(np.float32), dtype="float32[pyarrow]"),
    "tensor": torch.tensor(TENTHS, dtype=torch.float32),
    "widened": TENTHS.astype(np.float32).astype(float),
    "widened and printed": [f"{own:.15g}" for own in TENTHS.astype(np.float32).tolist()],
    "computed": 1 - (1 - TENTHS).round(1),
}


@pytest.mark.parametrize("risk", ROUNDED.values(), ids=ROUNDED)
def test_a_risk_is_the_decimal_that_it_stands_for(risk):
    assert DecisionLog(ILL, risk).risk.tolist() == TENTHS.tolist()


@pytest.mark.parametrize(
    ("risk", "cut", "given"),
    [("float32", 0.7, 0.7), ("computed", 0.2, 0.2), ("widened", 0.3, np.float32(0.3))],
)
def test_advice_is_that_for_the_decimals(risk, cut, given):
    found, expected = (
        idtprob.advise(DecisionLog(cut <= TENTHS, own, outcome=ILL), thresholds=at, cost=(0.2, 0.3))
        for own, at in ((ROUNDED[risk], given), (TENTHS, cut))
    )
    assert found.to_dict() == expected.to_dict()


def test_a_stated_cost_is_read_as_the_risks_are():
    assert models.Optimal(0.1 + 0.2).simulate([0.3, 0.29]).decision.tolist() == [True, False]


def test_no_threshold_is_found_between_two_roundings_of_one_risk():
    log = DecisionLog([0, 0, 1, 1], [0.1, 1 / 3, 1 - 2 / 3, 0.9])
    assert 1 / 3 < 1 - 2 / 3
    assert log.risk[1] == log.risk[2]


def test_risks_that_differ_stay_as_they_are():
    risks = np.array([0, 1e-30, 1e-17, 2e-17, 0.2, 0.2 + 1e-12, 1023 / 1024, 1 - 1e-12, 1])
    assert settled(risks).tolist() == risks.tolist()
    many = np.random.default_rng(0).random(200_000)
    assert settled(np.append(many, 1 - 0.8)).tolist() == [*many, 0.2]


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float32[pyarrow]"])
def test_a_table_has_the_values_of_its_csv(dtype):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=500) * 10.0 ** rng.integers(-6, 4, 500), np.nan)
    narrow = pd.DataFrame({"x": values.astype(dtype.lower()[:7])})
    text = io.StringIO(narrow.to_csv())
    expected = pd.read_csv(text, index_col=0, dtype=str).map(float)
    frame = narrow.astype(dtype)
    np.testing.assert_array_equal(as_pandas(frame)["x"], expected["x"])
    assert frame["x"].dtype == dtype
