import datetime
import io
import sys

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


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_the_first_sheet_with_the_columns_is_read(read):
    notes, later = [["risk", "the chance of illness"]], [HEADER, ROWS[0]]
    content = workbook(notes, [[], ["Triage log"], HEADER, ROWS[0], [], ROWS[1]], later)
    table = read(content, "log.XLSX", text=["case"])
    pd.testing.assert_frame_equal(table, read(CSV, text=["case"]).set_axis(table.index))
    assert table.index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "file is empty"),
        ([["decision", "rsik"], [1, 0.5]], "Did you mean 'rsik'"),
        ([HEADER, [1, "#DIV/0!"]], "Row 2, column 'risk': '#DIV/0!'"),
        ([HEADER, *ROWS, ["Total", "=SUM(B2:B3)"]], "Row 4 looks like a totals row"),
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
