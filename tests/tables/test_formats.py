import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest

from idtprob.core.errors import InputError
from idtprob.tables import read_table, unpacking

CSV = b"""decision,risk,name,ward,dose,day
1,0.7,007,East,1.234,2024-05-01
0,,8,West,850,2024-05-02 09:30:00
1,0.2,9,,0.5,
"""
FRAME = pd.read_csv(io.BytesIO(CSV), dtype={"name": str}).astype({"risk": "float32"})
FRAME["day"] = pd.to_datetime(FRAME["day"], format="ISO8601")
ASKED = {"columns": ["decision"], "numeric": ["risk", "dose"], "text": ["name"]}


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def as_json_lines(path):
    frame = FRAME.assign(risk=[0.7, None, 0.2], day=["2024-05-01", "2024-05-02 09:30:00", None])
    frame.to_json(path, orient="records", lines=True)


def as_spss(path):
    frame = FRAME.assign(risk=[0.7, None, 0.2], ward=FRAME["ward"].fillna(""))
    pyreadstat.write_sav(frame, path, compress=path.suffix == ".zsav")


WRITERS = {
    "parquet": FRAME.to_parquet,
    "feather": FRAME.to_feather,
    "dta": lambda path: FRAME.fillna({"ward": ""}).to_stata(path, write_index=False, version=118),
    "sav": as_spss,
    "zsav": as_spss,
    "jsonl": as_json_lines,
    "ndjson.gz": as_json_lines,
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "CSV.BZ2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "tsv.xz": lambda path: path.write_bytes(lzma.compress(CSV.replace(b",", b"\t") + b"\n")),
    "csv.zst": lambda path: path.write_bytes(pa.compress(CSV, "zstd", asbytes=True)),
    "zip": lambda path: path.write_bytes(zipped(**{"a/log.csv": CSV, "__MACOSX/._log.csv": b"?"})),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_each_format_gives_the_table_of_the_csv(ending, read, tmp_path):
    WRITERS[ending](path := tmp_path / f"log.{ending}")
    table = read_table(path, **ASKED)
    pd.testing.assert_frame_equal(table, read(CSV, **ASKED).set_axis(table.index), check_exact=True)


def test_value_labels_stand_for_their_codes_and_declared_gaps_are_missing(tmp_path):
    frame = pd.DataFrame({"decision": [1, 2, 1], "risk": [0.5, 0.25, 9.0]})
    labels = {"decision": {1: "yes", 2: "no"}}
    frame.to_stata(tmp_path / "a.dta", value_labels=labels, write_index=False)
    pyreadstat.write_sav(
        frame, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"risk": [9]}
    )
    stata, spss = (read_table(tmp_path / name, columns=["risk"]) for name in ("a.dta", "a.sav"))
    assert stata["decision"].tolist() == spss["decision"].tolist() == ["yes", "no", "yes"]
    assert spss["risk"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("ending", ["dta", "sav"])
def test_codes_stay_within_reach_of_their_labels(ending, tmp_path):
    frame = pd.DataFrame({"site": [1, 2, 9, 3], "scale": [1, 4, 7, 99]})
    labels = {"site": {1: "a", 2: "other", 3: "other", 9: "?"}, "scale": {1: "low", 99: "Refused"}}
    if (path := tmp_path / f"a.{ending}").suffix == ".dta":
        frame.to_stata(path, value_labels=labels, write_index=False)
    else:
        pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    table = read_table(path, columns=["scale"], text=["site"], missing=["9", "refused"])
    assert table["site"].fillna("").tolist() == ["a", "other", "", "other"]
    assert table["scale"].fillna(0).tolist() == [1, 4, 7, 0]


def test_an_spss_duration_keeps_its_days(tmp_path):
    frame = pd.DataFrame({"stay": [59 * 3600.0, 1800.0]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format={"stay": "DTIME23.2"})
    stay = pd.to_timedelta(read_table(tmp_path / "a.sav", columns=["stay"])["stay"])
    assert (stay / pd.Timedelta(hours=1)).tolist() == [59, 0.5]


def test_a_column_of_lists_does_not_spoil_a_feather_file(tmp_path):
    pl.DataFrame({"risk": [0.5, 0.25], "tags": [["a"], None]}).write_ipc(tmp_path / "a.feather")
    assert read_table(tmp_path / "a.feather", columns=["risk"])["risk"].tolist() == [0.5, 0.25]


def test_json_records_may_differ_in_keys_and_keep_their_line_numbers(read):
    lines = '{"decision": true, "risk": NaN}\n\n{"risk": "0.5", "id": 9007199254740993}\n'
    table = read(lines, "log.jsonl", text=["id"])
    assert table.index.tolist() == [1, 3]
    assert table["risk"].fillna(-1).tolist() == [-1, 0.5]
    assert table.loc[3, "id"] == "9007199254740993"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dta", CSV, "not a Stata file"),
        ("a.sav", CSV, "not an SPSS file"),
        ("a.feather", CSV, "not a Feather file"),
        ("a.csv.gz", CSV, r"not a \.gz file"),
        ("a.csv.gz", gzip.compress(CSV)[:-12], "damaged"),
        ("a.gz.gz", gzip.compress(gzip.compress(CSV)), "compressed twice"),
        ("a.zip", zipped(**{"a.csv": CSV, "b.csv": CSV}), r"holds 'a\.csv' and 'b\.csv'"),
        ("a.jsonl", '{"risk": 1}\n{"risk":\n', "Row 2 is not one JSON object"),
        ("a.jsonl", "[1, 2]", "Row 1 is not one JSON object"),
        ("a.jsonl", "", "file is empty"),
        ("a.json", "[]", r"end its name in \.jsonl"),
        ("a.rds", b"\x1f\x8b", "Export the table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_gets_its_own_remedy(read, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(content, name)
    assert "--encoding" not in str(error.value)


def test_the_missing_reader_of_spss_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="pip install pyreadstat"):
        read(b"", "log.sav")


def far_flung_cell(path):
    book = openpyxl.Workbook()
    book.active.append(["decision", "risk"])
    book.active["ZZ9000"] = 1
    book.save(path)


ZEROS = pa.table({"decision": np.zeros(10**6, np.int8), "risk": np.zeros(10**6, np.int8)})
REPEATED = pa.table({"decision": ["x" * 10**4] * 500, "risk": [0.5] * 500})
SWELLING = {
    "csv.gz": lambda path: path.write_bytes(gzip.compress(CSV * 20_000)),
    "zip": lambda path: path.write_bytes(zipped(**{"a.csv": CSV * 20_000})),
    "xlsx": lambda path: path.write_bytes(zipped(**{"xl/sharedStrings.xml": CSV * 20_000})),
    "far.xlsx": far_flung_cell,
    "parquet": lambda path: pyarrow.parquet.write_table(ZEROS, path),
    "text.parquet": lambda path: pyarrow.parquet.write_table(REPEATED, path),
    "list.parquet": lambda path: pyarrow.parquet.write_table(pa.table({"a": [[0] * 10**6]}), path),
    "feather": lambda path: pyarrow.feather.write_feather(ZEROS, path),
    "text.feather": lambda path: pyarrow.feather.write_feather(REPEATED, path),
    "zsav": lambda path: pyreadstat.write_sav(ZEROS[: 10**5].to_pandas(), path, compress=True),
    "jsonl": lambda path: path.write_text("".join(f'{{"{n}": 1}}\n' for n in range(1000))),
}


@pytest.mark.parametrize("ending", SWELLING)
def test_every_packed_format_is_held_to_the_limit(ending, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MOST_BYTES", 10**6)
    SWELLING[ending](path := tmp_path / f"log.{ending}")
    with pytest.raises(InputError, match="expands past the limit: 1 MB"):
        read_table(path, columns=["decision", "risk"])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of memory")
def test_a_file_of_20_gigabytes_is_refused_without_holding_it(tmp_path):
    (path := tmp_path / "log.csv.gz").write_bytes(gzip.compress(b"0,0.5\n" * 10**6) * 3400)
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from idtprob.cli import main
try:
    main()
finally:
    print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""
    flags = ["fit", path, "--decision", "a", "--risk", "b"]
    done = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True)
    assert (done.returncode, "expands past the limit: 500 MB" in done.stderr) == (1, True)
    assert int(done.stdout) < 400_000  # kB, less than the part that it had to expand
