"""Where a report may be written."""

from __future__ import annotations

from pathlib import Path

from idtprob.core.errors import InputError
from idtprob.core.files import check_replaceable


def check_writable(path: str | Path) -> None:
    """Raise ``InputError`` now if a report could not be written here. It leaves nothing behind."""
    # The ending also keeps a slip of the hand from replacing the log.
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"Cannot write the report {str(path)!r}: its name must end in .html, as in --report "
            "report.html."
        )
    check_replaceable(path)
