"""Keeps an interview on disk, so that a kill at any moment loses no recorded answer."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from idtprob.choice.eliciting.file_format import SavedInterview, changes, decoded, encoded
from idtprob.choice.eliciting.validity import ReplyValidator, check_size, is_consistent
from idtprob.core.errors import InputError
from idtprob.core.files import replace_file
from idtprob.core.names import in_words
from idtprob.models.choice.elicitation.questions import Reply

_MOST_BYTES = 100_000_000
_UNTOUCHED = "The file was left as it is. To start afresh, save under another name."


class InterviewFile:
    """One file, which is replaced only while it holds what was last read from it or written."""

    def __init__(self, path: str | Path) -> None:
        self.path, self._real = Path(path), Path(os.path.realpath(path))
        self._seen = self._contents()

    def read(self) -> SavedInterview | None:
        """None if there is no file yet."""
        try:
            return None if self._seen is None else decoded(self._seen)
        except InputError as error:
            raise self.refusal(str(error)) from None

    def opened(self) -> SavedInterview | None:
        """What the file holds, once its answers are found to fit together."""
        if (saved := self.read()) is None:
            return None
        check_size(saved.problem)
        for number, _, fault in _faults(saved):
            raise self.refusal(f"is damaged in answer {number}: {fault.rstrip('.?')}")
        if not is_consistent(saved.transcript):
            raise self.refusal("is damaged: its answers contradict each other")
        return saved

    def resumed(
        self, fresh: SavedInterview, asked_for: dict[str, Any], problem_changed: bool
    ) -> SavedInterview:
        """The saved answers under the problem of ``fresh``, if they mean the same there.

        ``asked_for`` has the settings that were given. With no file yet, ``fresh`` is saved.
        """
        if (saved := self.opened()) is None:
            self.write(fresh)
            return fresh
        was, now = saved.procedure, replace(saved.procedure, **asked_for)
        # The hierarchical procedure's first round is the procedure by labels.
        continues = was.name == now.name or (was.name, now.name) == ("labels", "hierarchical")
        if saved.replies and not (continues and was.scale == now.scale):
            scale = f" with {was.labels} labels" if was.scale else ""
            raise self.refusal(
                f"holds answers by the procedure {was.name!r}{scale}. Leave out the procedure and "
                "the labels to resume it"
            )
        kept = replace(saved, problem=fresh.problem, procedure=now)
        parts = changes(saved.problem, kept.problem)
        if parts and saved.replies and not problem_changed:
            raise self.refusal(
                f"holds answers to a problem with other {in_words(parts)}. If each consequence "
                "still means the same, keep them with --problem-changed (problem_changed=True)"
            )
        for number, reply, _ in _faults(kept):
            raise self.refusal(
                f"has answer {number} ({reply}) about a consequence that the problem no longer "
                "has. List it under the problem's consequences to keep the answers"
            )
        if not is_consistent(kept.transcript):
            same = was.tolerance == now.tolerance
            cause = "the problem's preferences" if same else "this tolerance"
            if was.tolerant and not now.tolerant:
                cause = "a reading that is not tolerant"
            raise self.refusal(f"holds answers that no utility satisfies under {cause}")
        if problem_changed or now != was:
            self.write(kept)
        return kept

    def write(self, saved: SavedInterview) -> None:
        if self._contents() != self._seen:
            raise self.refusal(
                "was changed by something else during this interview, so the last change was not "
                "recorded. Start again to resume from what it holds now"
            )
        data = encoded(saved)
        replace_file(self._real, data)
        self._seen = data

    def refusal(self, why: str) -> InputError:
        return InputError(f"{str(self.path)!r} {why}. {_UNTOUCHED}")

    def _contents(self) -> bytes | None:
        try:
            if not self._real.exists():
                return None
            if not self._real.is_file() or self._real.stat().st_size > _MOST_BYTES:
                raise self.refusal("is not an interview file, but a folder, a device or too large")
            return self._real.read_bytes()
        except OSError as error:
            raise self.refusal(f"cannot be read: {error.strerror}") from None


def _faults(saved: SavedInterview) -> Iterator[tuple[int, Reply, str]]:
    """Each reply that cannot be admitted, with its number and the reason."""
    validator = ReplyValidator(saved)
    for number, reply in enumerate(saved.replies, 1):
        if (fault := validator.admit(reply)) is not None:
            yield number, reply, fault
