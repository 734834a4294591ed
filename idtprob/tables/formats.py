"""Picks a file's reader by the ending of its name, and opens it if it is compressed."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from idtprob.core.errors import InputError
from idtprob.core.files import file_bytes
from idtprob.core.names import in_words
from idtprob.tables import typed_files
from idtprob.tables.cells import Cells, quote
from idtprob.tables.delimited import read_delimited
from idtprob.tables.unpacking import check_expansion, reading
from idtprob.tables.workbooks import read_workbook

_FRAMES = {
    ".parquet": typed_files.read_parquet,
    ".pq": typed_files.read_parquet,
    ".feather": typed_files.read_feather,
    ".arrow": typed_files.read_feather,
    ".dta": typed_files.read_stata,
    ".sav": typed_files.read_spss,
    ".zsav": typed_files.read_spss,
}
_COMPRESSED: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}
_EXPORT = "Export the table as .csv, .xlsx or .parquet."
_UNREADABLE = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers", ".sas7bdat", ".xpt", ".por"), _EXPORT),
    **dict.fromkeys((".rds", ".rda", ".rdata", ".mat", ".h5", ".pkl", ".pickle", ".npz"), _EXPORT),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "Unpack it, and name the table inside."),
    ".json": "If each line is one record, end its name in .jsonl. " + _EXPORT,
}
_CHUNK_BYTES = 2**22


def read_cells(
    path: Path, columns: Sequence[str], text: Sequence[str], encoding: str, sheet: str | None
) -> Cells:
    """The cells of a file that should have ``columns``, of which ``text`` are identifiers."""
    data, name = file_bytes(path, "table"), PurePath(path.name.lower())
    size = len(data)
    if name.suffix == ".zip" or name.suffix in _COMPRESSED:
        data, name = _unpacked(data, name)
    if name.suffix in (".xlsx", ".xlsm"):
        return read_workbook(data, size, columns, text, sheet)
    if sheet is not None:
        raise InputError("Only an Excel workbook (.xlsx) has sheets. Leave out --sheet.")
    if name.suffix in _FRAMES:
        return typed_files.frame_cells(_FRAMES[name.suffix](data, size), size, columns, text)
    if name.suffix in (".jsonl", ".ndjson"):
        return typed_files.read_json_lines(data, columns, text, encoding)
    if name.suffix in _UNREADABLE:
        raise InputError(f"{name.suffix} files are not read. {_UNREADABLE[name.suffix]}")
    if name.suffix == ".zip" or name.suffix in _COMPRESSED:
        raise InputError("The file is compressed twice. Unpack it, and name the table inside.")
    return read_delimited(data, columns, text, encoding)


def _unpacked(data: bytes, name: PurePath) -> tuple[bytes, PurePath]:
    """What a compressed file holds, and the name of that."""
    with reading(f"a {name.suffix} file"):
        # It is measured first and kept only later, so that a refusal takes no memory.
        stream, inner = _opened(data, name)
        expanded = 0
        while chunk := stream.read(_CHUNK_BYTES):
            expanded += len(chunk)
            check_expansion(expanded, len(data))
        return _opened(data, name)[0].read(), inner


def _opened(data: bytes, name: PurePath) -> tuple[IO[bytes], PurePath]:
    if name.suffix in _COMPRESSED:
        return _COMPRESSED[name.suffix](io.BytesIO(data)), name.with_suffix("")
    archive = zipfile.ZipFile(io.BytesIO(data))
    # macOS adds hidden files of its own.
    members = [
        member
        for member in archive.namelist()
        if not member.endswith("/") and not PurePath(member).name.startswith(".")
    ]
    if len(members) != 1:
        held = in_words(list(map(quote, members))) or "nothing"
        raise InputError(f"The archive holds {held}. Unpack it, and name the one table to read.")
    return archive.open(members[0]), PurePath(members[0].lower())
