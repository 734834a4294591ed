"""Maps a function over classes, with a result that does not depend on the number of workers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

from idtprob.core.progress import track

T = TypeVar("T")
# Each chunk takes a copy of the family to its worker.
_CHUNKS_A_JOB = 4


def mapped(work: Callable[[Any], T], items: Sequence[Any], description: str, jobs: int) -> list[T]:
    """``work`` on each item, in order, with progress."""
    results = map(work, items) if jobs == 1 or len(items) < 2 else _fanned_out(work, items, jobs)
    return list(track(results, description, len(items)))


def _fanned_out(work: Callable[[Any], T], items: Sequence[Any], jobs: int) -> Iterator[T]:
    step = -(-len(items) // (jobs * _CHUNKS_A_JOB))
    chunks = (items[start : start + step] for start in range(0, len(items), step))
    pool = Parallel(jobs, return_as="generator")
    for results in pool(delayed(_on_one_thread)(work, chunk) for chunk in chunks):
        yield from results


def _on_one_thread(work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    with one_thread():
        return [work(item) for item in items]


def one_thread() -> Any:
    """Threads would change the order of sums, and so the last digits of the result."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
