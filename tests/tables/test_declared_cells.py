import pandas as pd
import pytest

from idtprob.core.errors import InputError
from idtprob.core.listing import split_names

AGES = "".join(f"1,0.5,{age}\n" for age in range(20, 40))


@pytest.mark.parametrize("gaps", [1, 10, 300])
def test_a_mark_among_numbers_is_refused_with_the_flag_that_reads_it(read, gaps):
    content = "decision,risk,age\n" + AGES + "0,0.5,?\n" * gaps
    with pytest.raises(InputError, match=r"Row 22, column 'age': '\?' .* --missing '\?'"):
        read(content, columns=["age"])
    age = read(content, columns=["age"], missing="?")["age"]
    assert (age.isna().sum(), age.sum()) == (gaps, sum(range(20, 40)))


def test_missing_values_match_in_any_case_and_number_format_in_every_column(read):
    content = "decision;risk;ward;n\n1;-999,0;UNKNOWN;-999\n0;0,5;East;3\n-999;-999;unknown;-999\n"
    table = read(content, missing=["-999", "Unknown"])
    assert table.isna().astype(int).to_numpy().tolist() == [[0, 1, 1, 1], [0] * 4, [1] * 4]


def test_codes_are_categories_however_they_are_written(read):
    content = "risk,shape,code\n0.1,10,250.0\n0.2,2.0,250.00\n0.3,NA,250.1\n0.4,2,\n"
    table = read(content, columns=["risk"], categorical=["Shape", "code"])
    assert table["Shape"].cat.categories.tolist() == [2, 10]
    assert table["Shape"].cat.codes.tolist() == [1, 0, -1, 0]
    assert table["code"].cat.categories.tolist() == ["250.0", "250.00", "250.1"]
    stored = pd.DataFrame({"shape": [10, 2, None, 2], "n": 1}).to_parquet()
    shape = read(stored, "a.parquet", columns=[], categorical=["Shape"])["Shape"]
    pd.testing.assert_series_equal(shape, table["Shape"], check_index=False)
    with pytest.raises(InputError, match="'risk' must hold numbers"):
        read(content, columns=[], numeric=["risk"], categorical=["risk"])


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        (["weight, kg"], ["weight, kg"]),
        (["age,Weight, KG, x,y,z"], ["age", "Weight, KG", "x,y,z"]),
        (['"weight, kg",age,'], ["weight, kg", "age"]),
        (["weight,kg"], ["weight", "kg"]),
        (["weight", "kg"], ["weight", "kg"]),
    ],
)
def test_a_listed_name_may_hold_commas(typed, names):
    assert split_names(typed, ["age", "weight", "kg", "weight, kg", "x,y", "x,y,z"]) == names
