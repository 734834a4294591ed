"""Names that users give to states, acts and consequences, and numbers listed by those names."""

from __future__ import annotations

import difflib
import inspect
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from idtprob.core.arrays import Floats
from idtprob.core.errors import InputError

LARGEST_NUMBER = 1e100


def as_read(text: str) -> str:
    """Without the differences that a reader cannot see."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def folded(name: object) -> str:
    """The form in which names are matched: without letter case or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def is_list(value: Any) -> bool:
    """Whether this holds several things in an order, as text and mappings do not."""
    if isinstance(value, str | bytes | Mapping | set | frozenset):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _entries(given: Any) -> list[Any]:
    """As plain values, whichever library holds them."""
    if hasattr(given, "to_pandas") or hasattr(given, "iloc"):
        from idtprob.core.frames import as_pandas  # loads pandas

        given = as_pandas(given)
    return list(given)


def as_list(given: Any) -> list[Any]:
    """Several things, or one, or None for none."""
    return [] if given is None else _entries(given) if is_list(given) else [given]


def distinct_names(given: Any, what: str) -> tuple[str, ...]:
    """At least one name, as text, and none twice. ``what`` is a plural, such as "states"."""
    names = tuple(map(str, _entries(given))) if is_list(given) else ()
    if not names:
        raise InputError(f"The {what} must be a list of at least one name.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {what} list {repeated[0]!r} twice. Give each its own name.")
    return names


def nearest(name: str, known: Iterable[str], cutoff: float = 0.5) -> str | None:
    """The known name most like this one, if any is at least as similar as ``cutoff``."""
    by_folded = {own.casefold(): own for own in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A question to add to an error that lists the names anyway, so only a close one is offered."""
    close = nearest(name, known, 0.6)
    return "" if close is None else f" Did you mean {close!r}?"


def unknown(name: str, known: Iterable[str], what: str, where: str = "") -> InputError:
    """The error for a name that is not among ``known``, with the nearest that is."""
    known = list(known)
    close = nearest(name, known)
    remedy = f"Choose from {in_words(known)}." if close is None else f"Did you mean {close!r}?"
    return InputError(f"Unknown {what} {name!r}{f' in {where}' if where else ''}. {remedy}")


def position(name: str, known: Sequence[str], what: str, where: str = "") -> int:
    """Where a name is among ``known``, or else the error that ``unknown`` words."""
    if name not in known:
        raise unknown(str(name), known, what, where)
    return known.index(name)


def in_words(names: Sequence[str], most: int = 12) -> str:
    """As in "a, b and c". A long list is cut short."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def by_name(values: Any) -> dict[str, Any] | None:
    """A dict or a pandas Series with text labels, as a dict. None for anything else."""
    if isinstance(values, Mapping):
        return {str(key): own for key, own in values.items()}
    labelled = hasattr(values, "items") and all(isinstance(key, str) for key in values.index)
    if labelled and values.ndim == 1:
        return dict(zip(values.index, _entries(values), strict=True))
    return dict(values.items()) if labelled else None


def per_name(values: Any, names: Sequence[str], what: str, kind: str, default: Any = None) -> list:
    """One value for each name, from a list in their order or from a mapping."""
    if (named := by_name(values)) is not None:
        if strangers := sorted(set(named) - set(names)):
            raise unknown(strangers[0], names, kind, what)
        if default is None and (absent := [name for name in names if name not in named]):
            raise InputError(f"{what} has nothing for {in_words(absent)}. Give every {kind}.")
        return [named.get(name, default) for name in names]
    if not is_list(values):
        raise InputError(f"{what} must be a list with one entry per {kind}.")
    listed = _entries(values)
    if len(listed) != len(names):
        raise InputError(
            f"{what} has {len(listed):,} entries, but needs one per {kind}: {len(names):,}."
        )
    return listed


def finite(value: Any, what: str) -> float:
    """One number, small enough that sums and products of such numbers stay finite."""
    if isinstance(value, np.float16 | np.float32):
        value = float(str(value))  # the decimal that it stands for
    try:
        number = np.nan if isinstance(value, str | bool) or is_list(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = np.nan
    if not abs(number) <= LARGEST_NUMBER:
        raise InputError(f"{what} must be a finite number (within ±1e100), not {value!r:.60}.")
    return number


def proportion(value: Any, what: str) -> float:
    """One number from 0 to 1."""
    if not 0 <= (number := finite(value, what)) <= 1:
        raise InputError(f"{what} must lie between 0 and 1, not {number:g}.")
    return number


def numbers_per_name(
    values: Any, names: Sequence[str], what: str, kind: str, default: float | None = None
) -> Floats:
    listed = per_name(values, names, what, kind, default)
    pairs = zip(names, listed, strict=True)
    return np.array([finite(own, f"{what} for {name!r}") for name, own in pairs])


def keywords_for(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a caller's ``locals()`` that ``function`` takes as keywords of the same names."""
    parameters = inspect.signature(function).parameters.values()
    keywords = {own.name for own in parameters if own.kind is own.KEYWORD_ONLY}
    return {name: value for name, value in arguments.items() if name in keywords}
