"""Splits names typed with commas between them, where a name may hold a comma itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from idtprob.core.names import folded


def split_names(texts: Iterable[str], known: Iterable[object] = ()) -> list[str]:
    """The names that these texts list. Neighbours that spell a ``known`` name stay together."""
    with_commas = {folded(name) for name in known if "," in str(name)}
    return [name for text in texts for name in _split(text.split(","), with_commas) if name]


def _split(pieces: list[str], with_commas: set[str]) -> Iterator[str]:
    start, longest = 0, 1 + max((name.count(",") for name in with_commas), default=0)
    while start < len(pieces):
        name, stop = pieces[start].strip(), start + 1
        for end in range(start + 2, min(start + longest, len(pieces)) + 1):
            typed = ",".join(pieces[start:end]).strip()
            for joined in (typed.strip("\"'`"), typed):
                if folded(joined) in with_commas:
                    name, stop = joined, end
        yield name
        start = stop
