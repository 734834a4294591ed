"""Runs every installed command, with a report, and reads every format. ``.ci/oldest`` calls it.

Each command has a process of its own, since compiled libraries can clash in one order of imports
and not in another.
"""

from __future__ import annotations

import http.client
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pyreadstat
import typer

from idtprob import examples
from idtprob.cli import app

LOG = "triage.csv --decision treated"
RANK = (
    "--item classifier --case dataset --criterion accuracy:max "
    "--criterion speed:max:ordinal=slow<ok<fast"
)
UTILITIES = "perfect=100,pleasant=92,cosy=65,damp=55,stuffy=25,washout=0"
RUNS = (
    f"fit {LOG} --risk risk --outcome ill --group pain",
    f"fit {LOG} --outcome ill --features age,marker,pain,day",
    f"fit {LOG} --risk risk --model boltzmann --method bayes --cost 'I(hour >= 20) + pain'",
    f"fit {LOG} --outcome ill --features age,marker --search linear --method minimax",
    f"fit {LOG} --risk risk --outcome ill --order day --model boltzmann+learned-base-rate",
    f"compare {LOG} --risk risk --model boltzmann --model noisy-observer",
    f"advise {LOG} --risk risk --outcome ill --threshold 0.1,0.5 --missing '?'",
    f"plan {LOG} --risk risk --precision 0.01",
    "threshold-test simulated_inspections.csv --group route --site depot --cases parcels "
    "--selected opened --hits found",
    f"rank simulated_classifiers.csv {RANK} --permutations 20 --jobs 2 --candidate linear "
    "--friedman",
    "decide picnic.toml",
    f"elicit party.toml --simulate {UTILITIES}",
    "solvers --model boltzmann",
)
REFUSALS = {
    "fit triage.csv --risk risk": "--decision",
    f"fit {LOG} --risk risk --risk age": "--risk",
}
WEB_REQUESTS = (
    ("GET", "/", None),
    ("GET", "/interview", None),
    ("POST", "/answer", "turn=0&choice=0&strength0=2"),
    ("POST", "/end", ""),
)
WRITERS = {
    **dict.fromkeys(("csv.gz", "csv.zip", "csv.bz2", "csv.xz"), pd.DataFrame.to_csv),
    "xlsx": pd.DataFrame.to_excel,
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    "dta": pd.DataFrame.to_stata,
    "sav": pyreadstat.write_sav,
}


def run(line: str, given: bytes = b"", code: int = 0) -> str:
    """The answer, or the message of a command that should be refused with this exit code."""
    command = [sys.executable, "-m", "idtprob", *shlex.split(line)]
    done = subprocess.run(command, input=given, capture_output=True)
    answer = done.stderr if code else done.stdout
    if done.returncode != code or not answer or b"Traceback" in done.stderr:
        said = done.stderr.decode()[-1500:]
        raise RuntimeError(f"idtprob {line}\nended with code {done.returncode}:\n{said}")
    return answer.decode()


def check_report(line: str) -> None:
    page = Path(f"report{RUNS.index(line)}.html")
    json.loads(run(f"{line} --json --report {page}"))
    if "</html>" not in page.read_text("utf-8"):
        raise RuntimeError(f"idtprob {line}\nwrote an incomplete report.")


def check_refusal(line: str, flag: str) -> None:
    if flag not in (said := run(line, code=2).splitlines()[-1]):
        raise RuntimeError(f"idtprob {line}\nshould name {flag}, but said: {said}")


def check_web() -> None:
    """Answer one question as a browser would, and end the interview."""
    line = "elicit party.toml --web --save web.json --json"
    command, pipe = [sys.executable, "-m", "idtprob", *line.split()], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            said = ""
            while "http://" not in said:
                if not (more := process.stderr.readline()):
                    raise RuntimeError(f"idtprob {line}\nprinted no address:\n{said[-1500:]}")
                said += more
            address = urlsplit(more.strip())
            connection = http.client.HTTPConnection(address.netloc, timeout=300)
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            for method, path, body in WEB_REQUESTS:
                connection.request(method, f"{path}?{address.query}", body, form)
                response = connection.getresponse()
                page = response.read().decode()
                if response.status >= 400:
                    raise RuntimeError(f"idtprob {line}\nrefused {path}:\n{page[-1500:]}")
            if len(json.loads(process.communicate(timeout=300)[0])["answers"]) != 1:
                raise RuntimeError(f"idtprob {line}\ndid not record the answer.")
        finally:
            process.kill()


def ranking(name: str) -> dict:
    given = examples.CLASSIFIERS.read_bytes() if name == "-" else b""
    return json.loads(run(f"rank {name} {RANK} --permutations 0 --jobs 1 --json", given))


def check_format(name: str, expected: Future[dict]) -> None:
    answer = ranking(name)
    if {key: answer[key] for key in expected.result()} != expected.result():
        raise RuntimeError(f"{name} gives another ranking than the CSV file.")


def main() -> int:
    names = list(typer.main.get_command(app).commands)
    if unrun := set(names) - {line.split()[0] for line in RUNS}:
        raise SystemExit(f"Add a line to RUNS for: {', '.join(sorted(unrun))}.")
    shutil.copytree(examples.TRIAGE.parent, ".", dirs_exist_ok=True)
    log = pd.read_csv(examples.TRIAGE).head(500)
    log.assign(day=pd.date_range("2024-01-01", periods=len(log))).to_csv("triage.csv", index=False)
    files = [f"results.{ending}" for ending in WRITERS]
    for name, write in zip(files, WRITERS.values(), strict=True):
        write(pd.read_csv(examples.CLASSIFIERS), name)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = [pool.submit(check_report, line) for line in RUNS]
        checks += [pool.submit(run, f"{name} --help") for name in ("", *names)]
        checks += [pool.submit(check_refusal, *each) for each in REFUSALS.items()]
        checks.append(pool.submit(check_web))
        expected = pool.submit(ranking, "simulated_classifiers.csv")
        checks += [pool.submit(check_format, name, expected) for name in ("-", *files)]
    failures = [error for check in checks if (error := check.exception())]
    for error in failures:
        print(f"FAILED: {error}\n", file=sys.stderr)
    print(f"{len(checks) - len(failures)} of {len(checks)} checks passed.")
    return int(bool(failures))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # the commands run side by side
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sys.exit(main())
