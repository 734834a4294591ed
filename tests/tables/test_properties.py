import csv
import io

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from idtprob.core.errors import InputError

AWKWARD_CELLS = [
    *[
        "",
        " ",
        "0",
        "1",
        "007",
        "0.5",
        "0,5",
        "1.234",
        "1,234",
        "1.200",
        "2.000",
        "-3",
        "1e3",
        "1e999",
    ],
    *["9" * 25, "12%", "inf", "NA", "nan", "None", "True", "yes", "Total", "a note", "decision"],
    *["risk", "é", "\u00a0", "\ufeff", "a;b", "1_0", "0x1", "٣"],
    *["-nan", "+1", "9007199254740993", "2020-01-02", "\x1f", '"', ' "a"', "a\nb", "1\n"],
]
cells = st.sampled_from(AWKWARD_CELLS)
separators = st.sampled_from(",;\t|")
fragments = st.sampled_from([*AWKWARD_CELLS, *',,,;\t|""\n\n\n\r', "sep=;\n"])
headers = st.sampled_from(["", "decision,risk\n", "Title\nrisk;x;decision;\n"])
files = st.binary() | st.builds(
    lambda header, rest: header + "".join(rest), headers, st.lists(fragments | st.text(max_size=2))
)


def written(rows, separator):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


def table_or_message(read, content, **options):
    try:
        return read(content, **options)
    except InputError as error:
        return str(error)


@given(files, st.sampled_from(["log.csv", "log.csv", "log.csv", "log.xlsx", "log.parquet"]))
def test_any_input_gives_a_table_or_an_input_error(read, content, name):
    result = table_or_message(read, content, name=name)
    if isinstance(result, str):
        assert result.endswith((".", "?"))
    else:
        assert "decision" in result
        assert result["risk"].dtype.kind in "if"
        assert result.index.is_unique


@settings(max_examples=40)
@given(st.lists(st.tuples(cells, cells, cells) | st.just(()), min_size=1, max_size=4), separators)
def test_the_fast_and_the_careful_parser_agree(read, rows, separator):
    content = written([["a", "b", "c"], *rows], separator)
    fast = table_or_message(read, content, columns=["a", "b"], text=["a"])
    # A last line with only a space changes nothing except that the file is no longer regular.
    careful = table_or_message(read, content + " \n", columns=["a", "b"], text=["a"])
    if isinstance(fast, str):
        assert fast == careful
    else:
        pd.testing.assert_frame_equal(fast, careful)


@settings(max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=3), separators)
def test_the_parsers_agree_on_cells_as_typed_after_a_long_regular_start(read, rows, separator):
    start = [("a", "b"), *[("x", "7")] * 320]
    content = "".join(separator.join(row) + "\n" for row in [*start, *rows])
    fast, careful = (
        table_or_message(read, content + end, columns=["a", "b"]) for end in ("", " \n")
    )
    if isinstance(fast, str):
        assert isinstance(careful, str)
    else:
        pd.testing.assert_frame_equal(fast, careful)


@settings(max_examples=25)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10), separators, st.sampled_from(".,"))
def test_risks_survive_any_separator_and_decimal_mark(read, risks, separator, mark):
    rows = [["yes", repr(risk).replace(".", mark)] for risk in risks]
    table = read(written([["decision", "risk"], *rows], separator))
    assert (table["risk"] - risks).abs().max() < 1e-15
