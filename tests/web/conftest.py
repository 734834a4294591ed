import http.client
import json
import queue
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest

import idtprob
from idtprob.web import server

PROBLEM = """
title = "<i>Tea</i> or a risk?"
description = "<script>document.title = 'ran'</script>"
states = ["dry", "wet"]
[acts]
safe = ["tea", "tea"]
"<u>risky</u>" = ["<b>x</b>", "water"]
[beliefs]
probabilities = [0.5, 0.5]
[descriptions]
tea = "<img src=x> A_word_that_is_much_too_long_to_fit_on_one_line_of_a_phone."
"""


class Page(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Site:
    """A server that the test started, as a plain HTTP client sees it."""

    def __init__(self, said, file):
        self.address, self.file = re.search(r"http://\S+", said)[0], file
        self.port, self.query = urlsplit(self.address).port, urlsplit(self.address).query

    def request(self, method, target, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        try:
            connection.request(method, target, body, kind | dict(headers))
            response = connection.getresponse()
            return Page(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path="/interview", headers=()):
        return self.request("GET", f"{path}?{self.query}", headers=headers)

    def post(self, path, headers=(), **fields):
        return self.request("POST", f"{path}?{self.query}", urlencode(fields), headers)

    @property
    def saved(self):
        return json.loads(self.file.read_bytes())["answers"]


@pytest.fixture
def problem(tmp_path):
    (tmp_path / "p.toml").write_text(PROBLEM)
    return tmp_path / "p.toml"


@pytest.fixture
def serve(problem, monkeypatch):
    """Starts ``idtprob.serve`` in a thread, which is much quicker than a process."""
    said, sites = queue.Queue(), []
    monkeypatch.setattr(server, "print", lambda text, **_: said.put(text), raising=False)

    def start(path=problem, most_questions=None, **settings):
        file = path.with_suffix(".interview.json")
        interview = idtprob.Interview(idtprob.read_problem(path), save=file, **settings)
        result = pool.submit(idtprob.serve, interview, most_questions=most_questions)
        sites.append(site := Site(said.get(timeout=60), file))
        site.interview, site.result = interview, result
        return site

    with ThreadPoolExecutor() as pool:
        yield start
        for site in sites:
            if not site.result.done():
                site.post("/end")
            site.result.result(timeout=60)


@pytest.fixture
def command():
    """Starts ``idtprob elicit --web`` as a user would."""
    processes = []

    def start(path, *flags):
        line = [sys.executable, "-m", "idtprob", "elicit", path, "--web", *map(str, flags)]
        # Tests run in the background inherit an ignored Ctrl-C, and would pass that on.
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        pipe = subprocess.PIPE
        process = subprocess.Popen(line, stdout=pipe, stderr=pipe, text=True, preexec_fn=listen)
        processes.append(process)
        said = ""
        while "http://" not in said:
            said += (more := process.stderr.readline())
            assert more, said
        site = Site(said, path.with_suffix(".interview.json"))
        site.process = process
        return site

    yield start
    for process in processes:
        with process:
            process.kill()
