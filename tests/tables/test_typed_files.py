import datetime
import io
import re
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from idtprob.core.errors import InputError

HEADER = ["Decision", "risk", "case", "score", "seen"]
ROWS = [
    [1, 0.62, 7, 1.234, datetime.datetime(2024, 5, 1)],
    [0, None, 8, 2.5, datetime.datetime(2024, 5, 2, 9, 30)],
]
CSV = "decision,risk,case,score,seen\n1,0.62,7,1.234,2024-05-01\n0,,8,2.5,2024-05-02 09:30:00\n"


def workbook(*sheets, **states):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        sheet.sheet_state = states.get(sheet.title, "visible")
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_the_sheet_with_the_columns_is_read_and_named(read):
    notes, template = [["risk", "the chance of illness"]], [HEADER]
    content = workbook(notes, template, [[], ["Triage log"], HEADER, ROWS[0], [], ROWS[1]])
    table = read(content, "log.XLSX", text=["case"])
    pd.testing.assert_frame_equal(table, read(CSV, text=["case"]).set_axis(table.index))
    assert table.index.tolist() == [4, 6]
    assert table.attrs == {"sheet": "Sheet3"}


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(read, state):
    content = workbook([HEADER, [0, 0.9]], [HEADER, [1, 0.2]], Sheet1=state)
    assert read(content, "log.xlsx")["risk"].tolist() == [0.2]
    assert read(content, "log.xlsx", sheet="sheet1")["risk"].tolist() == [0.9]
    with pytest.raises(InputError, match="hidden one is read only by name"):
        read(workbook([HEADER, [0, 0.9]], Sheet1=state), "log.xlsx")


def test_several_matching_sheets_are_listed_and_one_can_be_named(read):
    content = workbook([HEADER, [0, 0.9]], [["notes"]], [HEADER, [1, 0.2]])
    with pytest.raises(InputError, match=r"'Sheet1' and 'Sheet3' each have .* --sheet"):
        read(content, "log.xlsx")
    assert read(content, "log.xlsx", sheet="Sheet3")["risk"].tolist() == [0.2]
    with pytest.raises(InputError, match=r"no sheet '2024'\. The sheets are 'Sheet', 'Sheet1'"):
        read(content, "log.xlsx", sheet="2024")
    with pytest.raises(InputError, match="Sheet 'Sheet2': There is no column 'decision'"):
        read(content, "log.xlsx", sheet="Sheet2")
    with pytest.raises(InputError, match="Only an Excel workbook"):
        read(CSV, sheet="Sheet1")


def test_stored_numbers_are_read_beside_typed_decimal_commas(read):
    rows = [["decision", "risk", "dose", "age"], [1, 0.125, 1.234, 1.5], [0, "0,5", 850, "2,5"]]
    table = read(workbook(rows), "log.xlsx", numeric=["risk", "dose"], columns=["decision"])
    assert table.to_numpy().tolist() == [[1, 0.125, 1.234, 1.5], [0, 0.5, 850, 2.5]]


def test_a_stored_number_is_neither_in_doubt_nor_evidence_for_a_decimal_mark(read):
    rows = [
        ["risk", "dose", "arm"],
        ["0,25", 1.234, 0.5],
        [0.5, 850, "none given"],
        [0.1, "NA", "x"],
    ]
    table = read(workbook(rows), "log.xlsx", columns=["risk", "dose", "arm"])
    assert table["dose"].fillna(0).tolist() == [1.234, 850, 0]
    assert table["arm"].tolist() == ["0.5", "none given", "x"]
    with pytest.raises(InputError, match="'1,500' may be a decimal"):
        read(workbook([["x"], [2.5], [1.75], ["1,500"]]), "log.xlsx", columns=["x"])


def test_a_formula_counts_only_with_its_saved_value(read):
    content = workbook([HEADER, [1, 0.5, "=1+1"], [0, "=1/4"], [0, '=""']])
    with pytest.raises(InputError, match=r"Row 3, column 'risk': the formula has no saved value"):
        read(content, "log.xlsx")

    saved = io.BytesIO()  # as a spreadsheet saves it
    with zipfile.ZipFile(io.BytesIO(content)) as before, zipfile.ZipFile(saved, "w") as after:
        for part in before.namelist():
            xml = re.sub(rb"(<f>1/4</f>)<v ?(/>|></v>)", rb"\1<v>0.25</v>", before.read(part))
            after.writestr(part, xml.replace(b'<c r="B4">', b'<c r="B4" t="str">'))
    assert read(saved.getvalue(), "log.xlsx")["risk"].fillna(-1).tolist() == [0.5, 0.25, -1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "file is empty"),
        ([["decision", "rsik"], [1, 0.5]], "Did you mean 'rsik'"),
        ([HEADER, [1, "#DIV/0!"]], "Row 2, column 'risk': '#DIV/0!'"),
        ([HEADER, *ROWS, ["Total", 0.62]], "Row 4 looks like a totals row"),
    ],
)
def test_faults_in_a_workbook(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(workbook(rows), "log.xlsx")


def test_parquet_gives_the_same_table_with_its_named_index(read):
    content = pd.DataFrame(ROWS, columns=HEADER).set_index("Decision").to_parquet()
    table = read(content, "log.parquet", text=["case"])
    pd.testing.assert_frame_equal(table, read(CSV, text=["case"]).set_axis(table.index))
    assert table.index.tolist() == [1, 2]


def test_parquet_keeps_long_identifiers_and_categories(read):
    frame = pd.DataFrame(
        {"case": pd.array([2**60 + 1, None]), "ward": pd.Categorical(["NA", "East"])}
    )
    table = read(frame.to_parquet(), "log.parquet", columns=["ward"], text=["case"])
    assert table.fillna("").to_numpy().tolist() == [[str(2**60 + 1), "NA"], ["", "East"]]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "not an Excel workbook"), ("a.parquet", "not a Parquet"), ("a.xls", "not read")],
)
def test_a_file_that_is_not_what_its_name_says(read, name, message):
    with pytest.raises(InputError, match=message):
        read(CSV, name)


def test_a_missing_package_is_named(read, monkeypatch):
    content = workbook([HEADER, *ROWS])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match="pip install openpyxl"):
        read(content, "log.xlsx")
