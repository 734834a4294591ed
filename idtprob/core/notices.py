"""Warnings that carry a stable code."""

from __future__ import annotations

from collections.abc import Iterable

UNCODED = "other"


class Notice(str):
    """A warning: its sentence, which may be reworded, and its ``code``, which never changes.

    Whatever depends on a warning reads the code. ``docs/reference/warnings.md`` lists them all.
    """

    code: str

    def __new__(cls, code: str, sentence: str) -> Notice:
        notice = super().__new__(cls, sentence)
        notice.code = code
        return notice

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)

    def about(self, subject: str) -> Notice:
        """The same warning, said of a part such as one group."""
        return Notice(self.code, f"For {subject}: {self}")


def codes_of(warnings: Iterable[str]) -> tuple[str, ...]:
    """A plain sentence, as in a result that a user built by hand, has the code "other"."""
    return tuple(getattr(warning, "code", UNCODED) for warning in warnings)


def distinct(*warnings: Iterable[Notice]) -> tuple[Notice, ...]:
    """These lists joined, with each warning once."""
    return tuple(dict.fromkeys(notice for listed in warnings for notice in listed))
