import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAPPED = ("models", "solvers")
README = (ROOT / "README.md").read_text("utf-8")


def copy_of_source(target, symlinks):
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, target)
    for name in ("idtprob", *MAPPED):
        ignore = shutil.ignore_patterns("__pycache__", *MAPPED)
        shutil.copytree(ROOT / name, target / name, ignore=ignore)
    for name in MAPPED:
        link = target / "idtprob" / name
        if symlinks:
            link.symlink_to(f"../{name}", target_is_directory=True)
        else:
            link.write_text(f"../{name}")  # what git checks out where links are unsupported


def source_files(root):
    for folder in ("idtprob", *MAPPED):
        for file in (root / folder).rglob("*"):
            if file.suffix in (".py", ".pyi", ".typed", ".csv", ".html", ".css", ".js", ".toml"):
                name = file.relative_to(root).as_posix()
                yield name if folder == "idtprob" else f"idtprob/{name}"


@pytest.mark.parametrize("symlinks", [False] if sys.platform == "win32" else [True, False])
def test_the_wheel_holds_every_file_and_only_inside_idtprob(tmp_path, symlinks):
    copy_of_source(tmp_path, symlinks)
    expected = set(source_files(tmp_path))
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected
    assert held >= {
        "idtprob/py.typed",
        "idtprob/__init__.pyi",
        "idtprob/models/__init__.pyi",
        "idtprob/solvers/inference/bayes/quadrature.py",
        "idtprob/examples/simulated_triage.csv",
    }


def python_in(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


IN_A_WORKER = """
import importlib, pathlib
from idtprob.core.workers import Workers

def place(name):
    return pathlib.Path(importlib.import_module(name).__file__).parent

names = ["idtprob.models", "idtprob.solvers"]
assert Workers(2).map(place, names, "") == [*map(place, names)]
assert [*map(place, names)] == [pathlib.Path.cwd() / name for name in ("models", "solvers")]
"""


def test_the_readmes_python_example_and_workers_run_in_a_clone_without_symlinks(tmp_path):
    copy_of_source(tmp_path, symlinks=False)
    (example,) = re.findall(r"^```python\n(.*?)^```", README, re.M | re.S)
    printed = python_in(tmp_path, "-c", example + IN_A_WORKER)
    c, low, high = map(float, re.findall(r"\d\.\d+", printed))
    assert c == pytest.approx(0.25, abs=0.02)
    assert low < 1 < high


def test_the_readmes_first_command_imports_only_what_it_needs():
    arguments = re.findall(r"bin/idtprob (fit .*)", README)[0].split()
    script = (
        "import gc, sys; from idtprob.__main__ import main\n"
        "try: main()\n"
        "finally: print(gc.get_freeze_count(), *sys.modules)"
    )
    *answer, last = python_in(ROOT, "-c", script, *arguments).splitlines()
    frozen, *modules = last.split()
    assert answer[1] in " ".join(README.split())
    assert int(frozen) > 100_000
    slow = {"arviz_stats", "cvxpy", "formulae", "jinja2", "joblib", "matplotlib", "networkx"}
    slow |= {"scipy.signal", "scipy.stats", "sklearn", "sympy", "torch._dynamo", "xarray"}
    assert slow & set(modules) == set()


def test_the_command_still_collects_garbage_and_closes_files_that_a_model_left_open(tmp_path):
    script = """
import weakref
from idtprob.__main__ import spare_imports

spare_imports()
class Cycle:
    def __init__(self):
        self.own = self

kept = Cycle()
kept.file = open("notes.txt", "w")
kept.file.write("saved")
import numpy

dropped = [weakref.ref(Cycle()) for _ in range(100_000)]
print(sum(each() is not None for each in dropped))
"""
    assert int(python_in(tmp_path, "-c", script, "--model", "own.py:Own")) < 10_000
    assert (tmp_path / "notes.txt").read_text() == "saved"
