"""Groups that several columns name."""

import numpy as np
import pandas as pd
import pytest

import idtprob
from idtprob import DecisionLog, InputError
from idtprob.inference.fitting.causes import _unused
from idtprob.models import Boltzmann


def logged(columns, **options):
    frame = pd.DataFrame(columns)
    frame = frame.assign(yes=np.arange(len(frame)) % 2, risk=0.5)
    options = {"group": list(columns), **options}
    return DecisionLog.from_frame(frame, decision="yes", risk="risk", **options)


def test_the_combinations_that_occur_are_in_natural_order():
    log = logged({"ward": [10, 2, 2, 10], "shift": ["day", "night", "day", "day"]})
    assert list(log.group.categories) == ["2, day", "2, night", "10, day"]
    assert list(log.group) == ["10, day", "2, night", "2, day", "10, day"]
    assert log.take(np.array([1, 3])).to_frame()["ward"].tolist() == ["2", "10"]


def test_no_two_combinations_share_a_label():
    log = logged({"a": ["x, y", "x", '"x', "x"], "b": ["z", "y, z", 'y", z', "z"]})
    assert len(log.group.categories) == 4
    assert list(log.group[:2]) == ['"x, y", z', 'x, "y, z"']


def test_spellings_are_merged_in_each_column():
    log = logged({"area": ["north", "north", "North "], "shift": ["day", "DAY", "day"]})
    assert list(log.group.categories) == ["north, day"]
    assert [own.split()[2] for own in log.notes] == ["'area',", "'shift',"]


def test_faults_name_the_real_column():
    columns = {"area": ["n", "n", "s"], "shift": ["day", "N/A", "day"]}
    with pytest.raises(InputError, match="Row 1, column 'shift': the value is missing"):
        logged(columns)
    assert logged(columns, drop_missing=True).dropped == 1
    with pytest.raises(InputError, match="Row 1, column 'shift': 'night' differs"):
        logged({"id": [1, 1], "shift": ["day", "night"]}, case="id")
    with pytest.raises(InputError, match="'yes' is named for the decision"):
        logged(columns, group=["area", "yes"])
    with pytest.raises(InputError, match="columns 'a' and 'b' make 36"):
        idtprob.audit(Boltzmann(), logged({"a": np.arange(36) // 6, "b": np.arange(36) % 6}))


@pytest.mark.parametrize("group", [["area"], ["area", "area"]])
def test_a_list_of_one_name_is_that_name(group):
    columns = {"area": ["a, b", "c"]}
    one, listed = logged(columns, group="area"), logged(columns, group=group)
    pd.testing.assert_frame_equal(one.to_frame(), listed.to_frame())
    assert list(listed.group) == ["a, b", "c"]


def test_an_audit_is_that_of_a_column_of_the_combinations():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"area": rng.choice(["n", "s"], 400), "ward": rng.choice([2, 10], 400)})
    risk = rng.random(400)
    yes = risk > np.where(table["ward"] == 2, 0.3, 0.6)
    log = DecisionLog(yes, risk, group=table, columns=table.assign(other=np.arange(400) % 2))
    assert [name for name, _ in _unused(log)] == ["other"]
    joined = DecisionLog(yes, risk, group=table["area"] + ", " + table["ward"].astype(str))
    found, expected = (
        {own.group: own.c for own in idtprob.audit(Boltzmann(), of, method="minimax").estimates}
        for of in (log, joined)
    )
    assert found == expected
    assert list(found) == ["n, 2", "n, 10", "s, 2", "s, 10"]
