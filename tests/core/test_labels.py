import numpy as np
import pandas as pd
import pytest

from idtprob import DecisionLog, InputError

RISK = [0.1, 0.5, 0.9]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([0, 1, 1], None),
        ([-0.0, 1.0, 1.0], None),
        ([False, True, True], None),
        (["no", " Yes", "YES "], None),
        (["N", "y", "yes"], None),
        (["F", "T", "true"], None),
        (["0", "1.0", "TRUE"], None),
        (["release", "detain", "Detain"], "detain"),
        (["release", "detain", "detain"], ["DETAIN"]),
        (["release", "detain", "detain"], {"decision": "detain"}),
        ([1, 2, 2], "2"),
        ([-1, 1, 1], 1),
        ([1, 0, 0], 0),
        ([0, 1, 1], "yes"),
        (["N", "F", "F"], "F"),
        (["Y", "T", "T"], "T"),
        (["libre", "arr\u00eat", "arre\u0302t"], "arr\u00eat"),
    ],
)
def test_two_labels_are_read(labels, positive):
    assert DecisionLog(labels, RISK, positive=positive).decision.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        (["a", "b", "b"], None, "not clear which means 1"),
        ([1, 2, 2], None, "not clear which means 1"),
        (["N", "F", "F"], None, "not clear which means 1"),
        (["T", "F", "N"], None, "is a third label"),
        ([0, 2, 1], None, "Row 1, column 'decision': 2 is a third label"),
        (["a", "b", "b"], "c", "'c' never occurs"),
        (["a", "b", "b"], ["a", "b"], "Both labels"),
        (["a", "b", "b"], {"risk": "a"}, "'risk', which holds no labels"),
    ],
)
def test_unclear_labels_are_refused(labels, positive, message):
    with pytest.raises(InputError, match=message):
        DecisionLog(labels, RISK, positive=positive)


def test_the_rare_label_is_the_one_named():
    labels = pd.Series(["flga", "flag", "pass", "flag", "pass"], name="action", index=range(2, 7))
    with pytest.raises(InputError, match="Row 2, column 'action': 'flga'"):
        DecisionLog(labels, np.full(5, 0.5), positive="flag")


def test_a_label_turns_round_only_the_column_that_spells_it():
    log = DecisionLog(["yes", "no", "no"], RISK, outcome=[0, 0, 1], positive="no")
    assert log.decision.tolist() == [False, True, True]
    assert log.outcome.tolist() == [0, 0, 1]
    assert not log.notes


def test_turning_round_both_columns_is_noted():
    log = DecisionLog([1, 0, 0], RISK, outcome=[0, 0, 1], positive=0)
    assert log.outcome.tolist() == [1, 1, 0]
    assert "both 'decision' and 'outcome'" in log.notes[0]


def test_each_column_may_have_its_own_label():
    log = DecisionLog(
        ["a", "b", "b"], RISK, outcome=["a", "a", "b"], positive={"decision": "b", "outcome": "a"}
    )
    assert log.decision.tolist() == [False, True, True]
    assert log.outcome.tolist() == [1, 1, 0]


def test_a_column_without_the_positive_label_is_noted():
    log = DecisionLog(["pass"] * 3, RISK, positive="flag")
    assert not log.decision.any()
    assert "holds only 'pass'" in log.notes[0]


@pytest.mark.parametrize("stray", ["AIGU\u00cb", "aigue\u0308", " aigu\u00eb.", "\uff41igu\u00eb"])
def test_spellings_of_one_feature_label_are_merged_and_noted(stray):
    label = "aigu\u00eb"
    features = pd.DataFrame({"pain": [stray, label, label]}, index=[0, 0, 1])
    log = DecisionLog([0, 1, 1], outcome=[0, 0, 1], features=features)
    assert log.features["pain"].tolist() == [label] * 3
    assert repr(stray) in log.notes[0]


def test_declared_categories_stay_apart():
    features = {"allele": pd.Categorical(["A", "a", "a"])}
    log = DecisionLog([0, 1, 1], outcome=[0, 0, 1], features=features)
    assert (log.features["allele"].tolist(), log.notes) == (["A", "a", "a"], ())
