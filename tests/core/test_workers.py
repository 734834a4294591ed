import os
import pickle
import socket
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from idtprob import InputError
from idtprob.core import dask_backend
from idtprob.core.progress import displayed
from idtprob.core.workers import Workers, workers


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_with_progress(jobs):
    announced = []

    def display(steps, description, total):
        announced.append((description, total))
        return steps

    with displayed(display), workers(jobs) as pool:
        assert pool.map(lambda x: x * x, range(21), "Squares") == [x * x for x in range(21)]
        assert list(pool.spread(pow, ((2, x) for x in range(5)), 5, "Powers")) == [1, 2, 4, 8, 16]
        assert pool.map(abs, [], "Nothing") == []
        (process,) = pool.spread(os.getpid, [()], 1, "Where")
    assert (process == os.getpid()) == (jobs == 1)
    assert announced[:2] == [("Squares", 21), ("Powers", 5)]


def test_a_task_gets_one_thread_and_the_limits_are_put_back():
    import numpy  # noqa: F401  it brings a thread pool

    def threads():
        return {each["num_threads"] for each in threadpool_info()}

    with threadpool_limits(2):
        before = threads()
        assert list(Workers().spread(threads, [()], 1, "")) == [{1}]
        assert threads() == before != {1}


def test_work_does_not_fan_out_again_from_a_worker():
    assert pickle.loads(pickle.dumps(Workers(4, backend=lambda: None))) == Workers()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *(({"jobs": each}, "-1 for every core") for each in (0, -2, 1.5, "2", True)),
        ({"scheduler": 8786}, "or a distributed.Client, not int"),
        ({"scheduler": " "}, "the address is empty"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(InputError, match=words), workers(**arguments):
        pass


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(dask_backend, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        words = f"No Dask scheduler answers at '{address}'.*dask scheduler"
        with pytest.raises(InputError, match=words), workers(scheduler=address):
            pass


def test_only_a_scheduler_needs_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, dask_backend.__name__)
    with workers() as pool:
        assert pool.map(abs, [-1], "") == [1]
    with pytest.raises(InputError, match=r"needs Dask.*pip install"), workers(scheduler=""):
        pass
