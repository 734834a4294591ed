import socket

import psutil
import pytest
from typer.testing import CliRunner

from idtprob.cli import app

PAGES = "/", "/interview", "/answers", "/paused", "/report"
CHANGES = "/answer", "/undo", "/again", "/end"
ANSWER = {"turn": 0, "choice": 0, "strength0": 2}


def test_it_listens_on_the_loopback_address_only(serve):
    site = serve()
    own = psutil.Process().net_connections()
    listening = {c.laddr.ip for c in own if c.status == "LISTEN" and c.laddr.port == site.port}
    assert listening == {"127.0.0.1"}
    assert site.address.startswith(f"http://127.0.0.1:{site.port}/?token=")
    assert site.get("/").status == 200


def test_everything_needs_the_token_and_a_refusal_gives_nothing_away(serve):
    site, other = serve(), serve()
    token = site.query.removeprefix("token=")
    requests = [*(("GET", path) for path in PAGES), *(("POST", path) for path in CHANGES)]
    for query in ("", "token=", site.query[:-1], f"{site.query}0", "token=%C3%A9", other.query):
        for method, path in [*requests, ("GET", "/nothing"), ("OPTIONS", "/")]:
            page = site.request(method, f"{path}?{query}", "turn=0&choice=2")
            assert page.status == 403, (method, path, query)
            assert "Tea" not in page.text
            assert token not in f"{page.headers}{page.text}"
    assert site.saved == []
    assert site.get().status == 200


def test_other_hosts_and_origins_are_refused(serve):
    site = serve()
    foreign = [
        {"Host": f"example.invalid:{site.port}"},
        {"Host": "127.0.0.1"},
        {"Host": "example.invalid", "X-Forwarded-Host": f"127.0.0.1:{site.port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{site.port + 1}"},
        {"Origin": "null"},
        {"Origin": "null", "Sec-Fetch-Site": "same-site"},
    ]
    for headers in foreign:
        assert site.get(headers=headers).status == 403, headers
        assert site.post("/answer", headers, **ANSWER).status == 403, headers
    assert site.saved == []
    own = {"Host": f"localhost:{site.port}", "Origin": f"http://localhost:{site.port}"}
    assert site.post("/answer", own, **ANSWER).status == 303
    assert len(site.saved) == 1


def test_a_large_request_is_refused(serve):
    site = serve()
    assert site.post("/answer", **ANSWER, padding="x" * 4096).status == 413
    assert site.saved == []
    assert site.post("/answer", **ANSWER, padding="x" * 4000).status == 303


def test_no_address_leads_to_a_file(serve, problem):
    site = serve()
    for path in (str(problem), "/p.interview.json", "/static/page.js", "/templates/../pages.py"):
        assert site.get(path).status == 404


def test_every_page_has_strict_headers_and_shows_names_as_text(serve):
    site = serve(stop=False)
    for turn in range(2):
        site.post("/answer", turn=turn, choice=2)
    pages = [*map(site.get, PAGES), site.post("/end")]
    for page in pages:
        assert page.status == 200
        policy = page.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert page.headers["Cache-Control"] == "no-store"
        assert page.headers["Referrer-Policy"] == "no-referrer"
        for markup in ("<b>", "<i>", "<u>", "<img src=x", "<script>"):
            assert markup not in page.text
    shown = "".join(page.text for page in pages)
    for text in ("&lt;b&gt;x", "&lt;i&gt;Tea", "&lt;u&gt;risky", "&lt;img", "&lt;script"):
        assert text in shown
    site.result.result(timeout=60)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--web --port {taken}", "Port {taken} is in use"),
        ("--web --port 65536", "65,535"),
        ("--web --port -1", "The port must be"),
        ("--port {taken}", "only with --web"),
        ("--web --simulate tea=1", "cannot go with --web"),
    ],
)
def test_a_bad_port_or_flag_is_refused_before_anything_is_written(problem, flags, message):
    with socket.create_server(("127.0.0.1", 0)) as held:
        taken = held.getsockname()[1]
        done = CliRunner().invoke(app, ["elicit", str(problem), *flags.format(taken=taken).split()])
    assert done.exit_code == 1
    assert message.format(taken=taken) in done.stderr
    assert list(problem.parent.iterdir()) == [problem]
