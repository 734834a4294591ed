"""Reads Parquet, Feather, Stata, SPSS and JSON Lines. Their first record is row 1.

A reader takes the bytes, and the size of the file that they came from, which limits their growth.
"""

from __future__ import annotations

import io
import json
import re
import warnings
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from idtprob.core.columns import as_pandas
from idtprob.core.errors import InputError
from idtprob.tables.cells import Cells, holds_numbers, locate_identifiers
from idtprob.tables.delimited import as_lines
from idtprob.tables.stored import as_text, stored_cells
from idtprob.tables.unpacking import BYTES_PER_CELL, check_expansion, reading

_LABELS = "value labels"


def read_parquet(data: bytes, size: int) -> pd.DataFrame:
    import pyarrow.parquet

    with reading("a Parquet file"):
        about = pyarrow.parquet.read_metadata(io.BytesIO(data))
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        check_expansion(sum(group.total_byte_size for group in groups), size)
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        check_expansion(sum(chunk.num_values for chunk in chunks) * BYTES_PER_CELL, size)
        # As categories, a long text that many rows repeat is held once until it is measured.
        text = [own.path for own in about.schema if own.physical_type == "BYTE_ARRAY"]
        return as_pandas(pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=text).read())


def read_feather(data: bytes, size: int) -> pd.DataFrame:
    import pyarrow.dataset

    with reading("a Feather file"):
        file = pyarrow.dataset.IpcFileFormat().make_fragment(pa.py_buffer(data))
        check_expansion(file.count_rows() * len(file.physical_schema) * BYTES_PER_CELL, size)
        stored, batches, expanded = pa.ipc.open_file(data), [], 0
        for at in range(stored.num_record_batches):
            batches.append(stored.get_batch(at))
            expanded += batches[-1].nbytes
            check_expansion(expanded, size)
        return as_pandas(pa.Table.from_batches(batches, stored.schema))


def read_stata(data: bytes, size: int) -> pd.DataFrame:
    with reading("a Stata file"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UnicodeWarning)  # it then reads the text as Stata would
        with pd.read_stata(io.BytesIO(data), iterator=True, convert_categoricals=False) as file:
            frame, sets = file.read(), file.value_labels()
            # pandas has no public name for the set of labels that each column uses.
            used = zip(frame.columns, file._lbllist, strict=True)
    frame.attrs = {_LABELS: {name: sets[own] for name, own in used if own in sets}}
    return frame


def read_spss(data: bytes, size: int) -> pd.DataFrame:
    with reading("an SPSS file"):
        import pyreadstat

        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
        check_expansion((about.number_rows or 0) * sum(about.variable_storage_width.values()), size)
        frame = pyreadstat.read_sav(io.BytesIO(data))[0]
        # pyreadstat makes times of day of these, which would lose a duration's whole days.
        formats = about.original_variable_types.items()
        if spans := [name for name, own in formats if re.match("[DM]?TIME", own or "")]:
            raw, _ = pyreadstat.read_sav(
                io.BytesIO(data), usecols=spans, disable_datetime_conversion=True
            )
            for name, seconds in raw.items():
                frame[name] = pd.to_timedelta(seconds, unit="s")
    frame.attrs = {_LABELS: about.variable_value_labels}
    return frame


def frame_cells(
    frame: pd.DataFrame, size: int, columns: Sequence[str], text: Sequence[str]
) -> Cells:
    """The cells of a frame that a reader above gave. A named index becomes a column."""
    by_name = frame.attrs.pop(_LABELS, {})
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = [str(name) for name in frame.columns]
    identifiers = locate_identifiers(header, columns, text)
    frame = as_pandas(frame).set_axis(pd.RangeIndex(1, len(frame) + 1))
    body, labels, expanded = {}, {}, 0
    for at, (name, column) in enumerate(frame.items()):
        if holds_numbers(column) and name in by_name:
            labels[at] = by_name[name]
        if holds_numbers(column) and (at not in identifiers or at in labels):
            body[at] = column.astype("float64")
            continue
        values = column.astype(object).where(column.notna(), None)
        cells = list(map(as_text, values))
        expanded += sum(map(len, cells))
        check_expansion(expanded, size)
        body[at] = pd.Series(cells, index=frame.index, dtype=str)
    return Cells(header, pd.DataFrame(body), expects_point=True, typed=True, labels=labels)


def read_json_lines(
    data: bytes, columns: Sequence[str], text: Sequence[str], encoding: str
) -> Cells:
    """Each line is a record, and a key that it lacks is a missing value."""
    places: dict[str, int] = {}
    rows, count = [], 0
    for number, line in enumerate(io.StringIO(as_lines(data, encoding)), 1):
        try:
            record = json.loads(line, parse_constant=_constant) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f'Row {number} is not one JSON object, such as {{"risk": 0.3, "treated": 1}}. '
                "In JSON Lines, each record is complete on a line of its own."
            )
        for key in record:
            places.setdefault(key, len(places))
        count += len(places) + 1
        check_expansion(count * BYTES_PER_CELL, len(data))
        rows.append([record.get(key) for key in places])
    header = list(places)
    with reading("JSON Lines"):  # an integer may be too long for a float
        return stored_cells(header, rows, 1, locate_identifiers(header, columns, text))


def _constant(word: str) -> float | None:
    return None if word == "NaN" else float(word)
