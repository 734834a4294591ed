"""Reads a file, and writes one so that a failure or a kill leaves the previous one as it was."""

from __future__ import annotations

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from idtprob.core.errors import InputError

STANDARD_INPUT = "-"


def file_bytes(path: Path, kind: str) -> bytes:
    """What a file holds, or standard input. ``kind`` says what it should be, such as "table"."""
    try:
        if str(path) == STANDARD_INPUT:
            return sys.stdin.buffer.read() if sys.stdin else b""
        if path.is_dir():
            raise InputError(f"This is a folder. Name the {kind} file inside it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}. Check the path.") from error


def decoded(data: bytes, encoding: str, unit: str, remedy: str) -> str:
    """Text without its byte order mark. An error names the ``unit``, "Line" or "Row", at fault."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as cp1252."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{unit} {line} is not {encoding} text. {remedy}") from None


def check_replaceable(path: str | Path) -> None:
    """Raise ``InputError`` now if the file could not be written. It leaves nothing behind."""
    with _draft(path) as (draft, _):
        draft.touch(exist_ok=False)


def replace_file(path: str | Path, data: bytes) -> None:
    """Write beside the file, flush to the disk, and only then rename over it."""
    with _draft(path) as (draft, target):
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def _draft(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """A free name beside the file, which is gone afterwards, and the file's real path."""

    def refusal(why: str) -> InputError:
        return InputError(
            f"Cannot write {str(path)!r}: {why}. Anything saved before is intact. Put that right, "
            "or choose another path."
        )

    try:
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise refusal("its folder does not exist")
        if target.exists() and not target.is_file():
            raise refusal("it is a folder or a device")
        if target.exists() and not os.access(target, os.W_OK):
            raise refusal("it is read-only")
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            yield draft, target
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise refusal(str(error.strerror or error)) from error
