"""Runs against a real Dask scheduler and two workers, each a process on 127.0.0.1."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import types
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, WorkerPlugin
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app
from idtprob.core import dask_backend
from idtprob.core.workers import workers
from idtprob.models import Boltzmann, FeatureSubset, GaussianClasses, Lapse

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.scheduler, self.client, self.workers = folder, None, None, {}

    def start(self, command, *arguments):
        words = [sys.executable, "-m", "dask", command, *LOCAL, *map(str, arguments)]
        # One death must not condemn a task, and a second should, so that few workers are spent.
        settings = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        settings["DASK_TEMPORARY_DIRECTORY"] = str(self.folder)
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(words, stderr=log, env=os.environ | settings)

    def mend(self, size):
        """Replaces whatever an earlier test killed."""
        if self.scheduler is None or self.scheduler.poll() is not None:
            self.close()
            file = self.folder / "scheduler.json"
            file.unlink(missing_ok=True)
            self.scheduler = self.start("scheduler", "--port", 0, "--scheduler-file", file)
            until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
        self.workers = {pid: each for pid, each in self.workers.items() if each.poll() is None}
        while len(self.workers) > size:
            stop(self.workers.popitem()[1])
        while len(self.workers) < size:
            # Two threads, as Dask gives by default, would share torch's seed if tasks let them.
            worker = self.start("worker", self.address, "--no-nanny", "--nthreads", 2)
            self.workers[worker.pid] = worker
        until(
            lambda: set(self.client.run(os.getpid, on_error="ignore").values()) == {*self.workers}
        )
        return self

    @contextmanager
    def losing_a_worker(self):
        """One worker is killed as it ends its first task, whose result is lost with it."""

        class Fatal(WorkerPlugin):
            def transition(self, key, start, finish, **details):
                if start == "executing":
                    os.kill(os.getpid(), signal.SIGKILL)

        def arm(dask_worker):
            dask_worker.plugins["fatal"] = Fatal()

        address, pid = max(self.client.run(os.getpid).items(), key=lambda each: each[1])
        self.client.run(arm, workers=[address])
        yield
        assert self.workers[pid].wait(10) == -signal.SIGKILL

    def close(self):
        if self.client is not None:
            self.client.close()
        for each in filter(None, [*self.workers.values(), self.scheduler]):
            stop(each)


def stop(process):
    process.kill()
    process.wait()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the cluster did not get there"
        time.sleep(0.1)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    made.close()


@pytest.fixture
def cluster(machines):
    return machines.mend(2)


def answer(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_ranking_survives_the_loss_of_a_worker(cluster, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"item": np.repeat(list("abcd"), 12), "case": np.tile(range(12), 4)})
    lead = np.repeat(range(4), 12)
    table = table.assign(x=rng.normal(lead), y=rng.integers(3, size=48) + lead)
    table.to_csv(tmp_path / "results.csv", index=False)
    command = ["rank", tmp_path / "results.csv", "--item", "item", "--case", "case"]
    command += ["--criterion", "x:max", "--criterion", "y:max:ordinal", "--permutations", 600]
    with cluster.losing_a_worker():
        found = answer(*command, "--scheduler", cluster.address)
    assert found == answer(*command, "--jobs", 1)
    assert len({each["p"] for each in found["pairs"]}) > 3


def test_a_study_survives_the_loss_of_a_worker(cluster):
    def midpoint(log):  # a user's own function travels too
        return idtprob.fit(Lapse(), log, "minimax")

    arguments = (Boltzmann(beta=10.0), [(Boltzmann(), "bayes"), midpoint], 200)
    with cluster.losing_a_worker():
        found = idtprob.study(*arguments, runs=4, scheduler=cluster.client)
    alone = idtprob.study(*arguments, runs=4)
    pd.testing.assert_frame_equal(found.runs, alone.runs, check_exact=True)
    assert cluster.client.status == "running"


def test_a_search_survives_the_loss_of_a_worker(cluster, tmp_path):
    population = GaussianClasses([1.0, 0.8, 0.6])
    belief = FeatureSubset(["x0"], population=population)
    log = Boltzmann(0.3, beta=15.0, belief=belief).simulate(population, 400)
    log.features.assign(d=log.decision, y=log.outcome).to_csv(tmp_path / "log.csv", index=False)
    command = ["fit", tmp_path / "log.csv", "--decision", "d", "--outcome", "y"]
    command += ["--features", "x0,x1,x2", "--search", "subsets", "--max-features", 1]
    with cluster.losing_a_worker():
        found = answer(*command, "--scheduler", cluster.address)
    assert found == answer(*command)
    assert found["classes"][0]["features"] == ["x0"]


def test_joblibs_own_backend_also_survives_with_large_arguments(cluster):
    tasks = [(np.arange(10_000) + each,) for each in range(8)]
    backend = joblib.parallel_config("dask", client=cluster.client)
    with cluster.losing_a_worker(), backend, workers(-1) as pool:
        assert list(pool.spread(np.min, tasks, 8, "")) == list(range(8))


def test_threads_of_one_worker_take_turns(cluster):
    def span(_):
        start = time.monotonic()
        time.sleep(0.05)
        return os.getpid(), start, time.monotonic()

    with workers(scheduler=cluster.client) as pool:
        spans = pd.DataFrame(sorted(pool.map(span, range(12), "")), columns=["pid", "from", "to"])
    assert set(spans.pid) == set(cluster.workers)
    assert not (spans["from"] < spans.groupby("pid")["to"].shift()).any()


def test_errors_arrive_and_cancel_the_rest(cluster, monkeypatch):
    def refuse(x):
        if x == 1:
            raise idtprob.InputError("Row 1 is wrong.")

    absent = types.ModuleType("absent_from_workers")
    absent.Model = type("Model", (), {"__module__": absent.__name__})
    monkeypatch.setitem(sys.modules, absent.__name__, absent)
    # The lock comes late, so that it is submitted from a callback.
    for work, items, words in [
        (refuse, range(40), "Row 1 is wrong"),
        (id, [*range(30), threading.Lock()], "cannot be sent"),
        (id, [absent.Model()] * 2, "absent_from_workers.*Install that module"),
    ]:
        with pytest.raises(idtprob.InputError, match=words), workers(1, cluster.client) as pool:
            list(pool.spread(work, zip(items), len(items), ""))
        until(lambda: not any(cluster.client.processing().values()))


def test_workers_with_another_version_are_refused(cluster, monkeypatch):
    here = os.getpid()
    monkeypatch.setattr(dask_backend, "version", lambda _: "2" if os.getpid() == here else "1")
    words = "has idtprob 1. Install idtprob 2"
    with pytest.raises(idtprob.InputError, match=words), workers(1, cluster.client):
        pass


def test_a_task_that_kills_its_workers_ends_the_run(cluster, monkeypatch):
    words = "killed several workers"
    with pytest.raises(idtprob.IdtprobError, match=words), workers(1, cluster.client) as pool:
        list(pool.spread(os._exit, [(1,)], 1, ""))
    cluster.mend(0)
    monkeypatch.setattr(dask_backend, "WORKER_SECONDS", 0.2)
    with pytest.raises(idtprob.InputError, match="no worker"), workers(1, cluster.client):
        pass


def test_losing_the_scheduler_ends_the_run(machines):
    cluster = machines.mend(1)
    with workers(scheduler=cluster.address) as pool:
        results = pool.spread(time.sleep, [(0.1,)] * 100, 100, "")
        next(results)
        stop(cluster.scheduler)
        with pytest.raises(idtprob.IdtprobError, match="went away"):
            list(results)
