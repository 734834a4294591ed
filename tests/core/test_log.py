import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from idtprob import DecisionLog, InputError

DECISION, RISK = [0, 1, 1], [0.25, 0.5, 0.75]


@pytest.fixture
def table():
    columns = {"act": DECISION, "q": RISK, "y": [0, 0, 1], "x": [1.0, 2.0, 3.0], "n": [2, 0, 5]}
    return pd.DataFrame(columns, index=[10, 11, 12])


CONTAINERS = {
    "tuple": tuple,
    "iterator": iter,
    "array": np.array,
    "column vector": lambda values: np.array(values)[:, None],
    "series": pd.Series,
    "one-column frame": pd.DataFrame,
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "arrow series": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "arrow array": pa.array,
    "categorical": pd.Categorical,
    "text": lambda values: pd.Series(values).astype("string"),
    "tensor with gradient": lambda values: torch.tensor(values).float().requires_grad_(),
    "bfloat16": lambda values: torch.tensor(values).bfloat16(),
    "list of tensors": lambda values: list(torch.tensor(values)),
}


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_log(wrap):
    log = DecisionLog(
        wrap(DECISION),
        wrap(RISK),
        outcome=wrap([0, 0, 1]),
        weight=wrap([1, 2, 3]),
        case=wrap([7, 8, 10]),
    )
    assert log.decision.tolist() == [False, True, True]
    assert log.risk.dtype == np.float64
    assert log.risk.tolist() == RISK
    assert log.outcome.tolist() == [0, 0, 1]
    assert log.total == 6
    assert list(log.case.categories) == ["7", "8", "10"]


def test_the_log_does_not_follow_later_changes_to_its_input():
    decision, risk = np.array(DECISION, dtype=bool), np.array(RISK)
    log = DecisionLog(decision, risk)
    decision[0], risk[0] = True, 0.9
    assert (log.decision[0], log.risk[0]) == (False, 0.25)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("act", None, "missing"),
        ("act", "NA", "missing"),
        ("act", "maybe", "third label"),
        ("q", np.nan, "missing"),
        ("q", " ", "missing"),
        ("q", 1.2, "not a probability"),
        ("q", -1e-9, "not a probability"),
        ("q", np.inf, "not a finite number"),
        ("q", "high", "not a number"),
        ("n", 0.5, "not a count"),
        ("n", -1, "not a count"),
        ("x", pd.NA, "missing"),
        ("x", np.inf, "not a finite number"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(table, column, value, message):
    table = table.astype({column: object})
    table.loc[12, column] = value
    with pytest.raises(InputError, match=f"Row 12, column '{column}'.*{message}"):
        DecisionLog.from_frame(table, decision="act", risk="q", weight="n", features=["x"])


@pytest.mark.parametrize("dtype", ["Float64", "double[pyarrow]", "category", object])
def test_rows_are_dropped_only_on_request_and_counted(table, dtype):
    table["q"] = pd.Series([0.25, None, 0.75], index=table.index).astype(dtype)
    with pytest.raises(InputError, match=r"Row 11, column 'q'.*--drop-missing"):
        DecisionLog.from_frame(table, decision="act", risk="q")
    log = DecisionLog.from_frame(table, decision="act", risk="q", drop_missing=True)
    assert (log.dropped, log.rows.tolist(), log.risk.tolist()) == (1, [10, 12], [0.25, 0.75])
    assert "1 of 3 rows" in log.notes[0]


def test_an_outcome_may_be_blank_only_if_the_risk_is_known(table):
    table["y"] = [0, None, 1]
    log = DecisionLog.from_frame(table, decision="act", risk="q", outcome="y")
    np.testing.assert_array_equal(log.outcome, [0, np.nan, 1])
    with pytest.raises(InputError, match="Row 11, column 'y'"):
        DecisionLog.from_frame(table, decision="act", outcome="y", features=["x"])


def test_a_row_of_weight_zero_is_no_row(table):
    log = DecisionLog.from_frame(table, decision="act", risk="q", weight="n")
    assert (log.rows.tolist(), log.total, log.dropped) == ([10, 12], 7, 0)


@pytest.mark.parametrize("names", ["x", ["x", "x"], pd.Index(["x"]), np.array(["x", "x"])])
def test_features_are_named_in_any_sequence(table, names):
    log = DecisionLog.from_frame(table, decision="act", outcome="y", features=names)
    assert log.features.to_dict("list") == {"x": [1.0, 2.0, 3.0]}


def test_an_arrow_table_serves_as_a_frame():
    log = DecisionLog.from_frame(pa.table({"d": DECISION, "q": RISK}), decision="d", risk="q")
    assert log.risk.tolist() == RISK


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"risk": "qq"}, "no column 'qq'. Did you mean 'q'"),
        ({"risk": RISK}, "name of a column"),
        ({"risk": "act"}, "another role"),
        ({"risk": "q", "weight": "act"}, "another role"),
        ({"risk": "q", "outcome": "y", "weight": "y"}, "another role"),
        ({"outcome": "y", "features": ["x", "y"]}, "is the outcome, so it cannot be a feature"),
        ({}, "Decisions alone reveal no cost"),
    ],
)
def test_misnamed_columns_are_refused(table, roles, message):
    with pytest.raises(InputError, match=message):
        DecisionLog.from_frame(table, decision="act", **roles)


@pytest.mark.parametrize(
    ("decision", "risk", "message"),
    [
        ([], [], "no decisions"),
        (DECISION, RISK[:2], "3 decisions, but risk has 2 rows"),
        (DECISION, 0.5, "one value per row"),
        (DECISION, np.eye(3), "one-dimensional"),
        (DECISION, set(RISK), "one value per row"),
        (DECISION, dict.fromkeys(RISK), "one value per row"),
        (DECISION, np.array(RISK) + 1j, "not a real number"),
        ("act", "q", "from_frame"),
        (pd.Series(DECISION), pd.Series(RISK, index=[2, 1, 0]), "different indexes"),
    ],
)
def test_misshapen_columns_are_refused(decision, risk, message):
    with pytest.raises(InputError, match=message):
        DecisionLog(decision, risk)


@pytest.mark.parametrize("dtype", [float, "Float64", "double[pyarrow]", "category", "string"])
def test_the_rows_of_one_case_must_agree(dtype):
    features = pd.DataFrame({"x": [1.0, 2.0, 1.0]}).astype(dtype)
    log = DecisionLog(DECISION, outcome=[0, 1, 0], features=features, case=["a", "b", "a"])
    assert log.case.codes.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match=r"Row 1, column 'x'.*same 'case'"):
        DecisionLog(DECISION, outcome=[0, 0, 0], features=features, case=["a", "a", "b"])
    with pytest.raises(InputError, match=r"Row 2, column 'outcome'.*same 'case'"):
        DecisionLog(DECISION, outcome=[0, 1, 1], features=features, case=["a", "b", "a"])


@pytest.mark.parametrize("role", ["case", "decider", "group", "cluster"])
def test_a_name_is_one_however_its_accents_and_spaces_are_encoded(role):
    names = ["caf\u00e9 1", "cafe\u0301 1", " caf\u00e9\u00a01"]
    log = DecisionLog(DECISION, [0.5] * 3, **{role: names})
    assert list(getattr(log, role).categories) == ["caf\u00e9 1"]


@pytest.mark.parametrize("table", ["features", "columns"])
@pytest.mark.parametrize("name", ["age", "decision"])
def test_a_decision_made_from_a_column_does_not_replace_it(table, name):
    frame = pd.DataFrame({name: [50.0, 70.0, 65.0]})
    log = DecisionLog(frame[name] > 60, frame[name] / 100, **{table: frame})
    columns = log.to_frame().to_dict("list")
    assert columns.pop(name) == [50, 70, 65]
    assert sorted(columns.values()) == [[0, 1, 1], [0.5, 0.7, 0.65]]
