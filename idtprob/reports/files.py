"""Writes a report so that a failure leaves the previous one as it was."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from idtprob.core.errors import InputError


def check_writable(path: str | Path) -> None:
    """Raise ``InputError`` now if a report could not be written here. It leaves nothing behind."""
    with _draft(path) as (draft, _):
        draft.touch(exist_ok=False)


def write_atomically(path: str | Path, text: str) -> None:
    with _draft(path) as (draft, target):
        with draft.open("xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """A free name beside the report, which is gone afterwards, and the report's real path."""

    def refusal(why: str) -> InputError:
        return InputError(f"Cannot write the report {str(path)!r}: {why}")

    # The ending also keeps a slip of the hand from replacing the log.
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise refusal("its name must end in .html, as in --report report.html.")
    try:
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise refusal("its folder does not exist. Create it, or choose another path.")
        if target.exists() and not target.is_file():
            raise refusal("that is a folder or a device. Name a file.")
        if target.exists() and not os.access(target, os.W_OK):
            raise refusal("the file is read-only. Choose another path.")
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            yield draft, target
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise refusal(f"{error.strerror or error}. Choose another path.") from error
