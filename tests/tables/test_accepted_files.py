import numpy as np
import pandas as pd
import pytest

CLEAN = "decision,risk,age,clinic\n1,0.62,54,North\n0,0.125,,São Paulo\n1,0.5,47,None\n"
EXPECTED = pd.DataFrame(
    {
        "decision": [1, 0, 1],
        "risk": [0.62, 0.125, 0.5],
        "age": [54, np.nan, 47],
        "clinic": ["North", "São Paulo", "None"],
    }
)
SEMICOLONS = CLEAN.replace(",", ";")
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line break": CLEAN.rstrip(),
    "title rows": "Triage, 2024, all sites, by day, final\n\n" + SEMICOLONS,
    "title that names a column": "Risk,,,\n,,,\n" + CLEAN,
    "title on two lines": '"Triage\nlog"\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty rows of full width": CLEAN.replace("\n", "\n,,,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator on the header": CLEAN.replace("clinic", "clinic,"),
    "trailing separator on one row": CLEAN.replace("North", "North,"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "letter case": CLEAN.replace("decision,risk", "DECISION,Risk"),
    "percentages": CLEAN.replace("0.62", "62%").replace("0.125", "12.5 %").replace("0.5", "50%"),
    "NA among numbers": CLEAN.replace(",,", ",NA,"),
    "whole numbers with decimals": CLEAN.replace("\n1,", "\n1.0,"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read, form):
    pd.testing.assert_frame_equal(
        read(SAME_TABLE[form]).reset_index(drop=True), EXPECTED, check_exact=True
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding).equals(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (CLEAN, [2, 3, 4]),
        ("Title\n\n" + CLEAN, [4, 5, 6]),
        ("sep=,\n" + CLEAN, [3, 4, 5]),
        (CLEAN.replace("North\n", "North\n\n,,,\n"), [2, 5, 6]),
        (CLEAN.replace("North", '"North\nwing"'), [2, 3, 4]),
    ],
)
def test_the_index_is_the_row_number(read, content, rows):
    assert read(content).index.tolist() == rows


def test_identifiers_stay_text(read):
    table = read("case,judge\n007,NA\n 7 ,\n7.0,None\n", columns=["case"], text=["case", "judge"])
    assert table["case"].tolist() == ["007", "7", "7.0"]
    assert table["judge"].fillna("missing").tolist() == ["NA", "missing", "None"]


def test_true_and_false_keep_their_spelling(read):
    assert read("decision,risk\nTRUE,0.1\nfalse,0.2\n")["decision"].tolist() == ["TRUE", "false"]


def test_an_exact_name_wins_over_another_case(read):
    table = read("decision,Risk,risk\n1,high,0.5\n")
    assert table.iloc[0].to_dict() == {"decision": 1, "Risk": "high", "risk": 0.5}


def test_columns_nobody_asked_for_never_raise(read):
    table = read('decision,risk,x,x,\n1,0.1,1,"1,234",a\n0,0.2,2,5,\n1,0.3,oops,6,\n')
    assert list(table) == ["decision", "risk", "x", "x (column 4)", "column 5"]
    assert table["x"].tolist() == ["1", "2", "oops"]
    assert table["x (column 4)"].tolist() == ["1,234", "5", "6"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;y\n1,234;a\n0,5;b", [1.234, 0.5]),
        ("x;y\n1,234;0,5\n2,345;0,25", [1.234, 2.345]),
        ("x;y\n1,2340;a\n2,345;b", [1.234, 2.345]),
        ("x,y\n1.234,a\n2.340,b", [1.234, 2.34]),
        ("x;y\n1.234,5;a\n2.000;b", [1234.5, 2000]),
        ("x;y\n1,234,567;a\n2,000;b", [1234567, 2000]),
        ("x;y\n1 234;a\n1'500;b", [1234, 1500]),
        ("x;y\n−1,5;a\n2,5E-1;b", [-1.5, 0.25]),
    ],
)
def test_numbers_that_the_file_itself_settles(read, content, expected):
    assert read(content, columns=["x"], numeric=["x"])["x"].tolist() == expected


@pytest.mark.parametrize("cells", [["0", "1", "2+", "2+"], ["total", "partial", "total", "total"]])
def test_categories_that_resemble_numbers_or_totals(read, cells):
    content = "kind,n\n" + "".join(f"{cell},1\n" for cell in cells)
    assert read(content, columns=["kind"])["kind"].tolist() == cells


def test_missing_values_are_left_to_the_caller(read):
    table = read("decision,risk\nyes,\n,0.2\nno,n/a\n")
    assert table.isna().to_numpy().tolist() == [[False, True], [True, False], [False, True]]


def test_a_long_file_is_typed_by_all_its_rows(read):
    table = read("decision,risk,late,odd\n" + "yes,0.5,,1\n" * 3000 + "no,25%,7,x\n")
    assert table.loc[3002].tolist() == ["no", 0.25, 7, "x"]
    assert table.loc[2, "odd"] == "1"


def test_a_row_of_nothing_but_na_is_not_an_empty_row(read):
    table = read("decision,risk\n1,0.5\nNA,NA\n\n0,0.25\n")
    assert table.index.tolist() == [2, 3, 5]
    assert table.loc[3].isna().all()


def test_a_cell_with_line_breaks_is_whole_wherever_a_long_file_is_split(read):
    row = 'yes,0.5,"a\n' + "b" * 500 + '"\n'
    table = read("decision,risk,note\n" + "no,0.5,c\n" * 400 + row * 2500)
    assert len(table) == 2900
    assert table["note"].nunique() == 2
