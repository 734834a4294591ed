"""What the readers of packed files share: a limit on their size, and their libraries' errors."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from idtprob.core.errors import InputError

MOST_BYTES = 500 * 10**6
# Real tables seldom shrink further, so a large file is not refused for its size alone.
MOST_TIMES = 20
BYTES_PER_CELL = 8


def check_expansion(expanded: int, size: int = 0) -> None:
    """Refuse a file of ``size`` bytes whose contents, of ``expanded`` bytes, are far larger."""
    if expanded > max(MOST_BYTES, MOST_TIMES * size):
        raise InputError(
            f"The file expands past the limit: {MOST_BYTES // 10**6} MB, or {MOST_TIMES} times its "
            "own size if that is more. If the table really is that large, unpack or export it as "
            "plain CSV, or keep only the rows and columns that you need."
        )


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turns whatever a library raises into an error that names the ``kind`` of file expected."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        package = (error.name or "").partition(".")[0]
        raise InputError(
            f"Reading {kind} needs {package}. Run `pip install {package}`, or save it as CSV."
        ) from error
    except Exception as error:  # a damaged file can fail in the zip, XML or Arrow layer, in any way
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"The file is not {kind}, or is damaged or protected by a password ({cause}). Save it "
            "again or, if it is text, end its name in .csv."
        ) from error
