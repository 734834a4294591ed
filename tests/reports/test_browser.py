import html
import json
import os
import re
import shutil
import subprocess

import pytest

# A report runs no script, so a page of the test's own frames it and measures what was drawn.
MEASURING_PAGE = """<!doctype html>
<script>
function measure(frame) {
  const page = frame.contentDocument, top = (e) => e.getBoundingClientRect().top;
  document.querySelector("output").textContent = JSON.stringify({
    finding: page.querySelector("#finding").innerText,
    finding_top: top(page.querySelector("#finding")),
    text: page.body.innerText,
    images: [...page.images].map((e) => ({width: e.naturalWidth, top: top(e)})),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
  });
}
</script>
<output></output>
<iframe width="400" height="700" onload="measure(this)" srcdoc="REPORT"></iframe>
"""

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def chromium():
    if found := shutil.which("chromium") or shutil.which("chromium-browser"):
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        return [found, *FLAGS, *["--no-sandbox"] * as_root]
    reason = "chromium is not on PATH"
    if os.environ.get("IDTPROB_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


def test_a_report_renders_on_a_narrow_screen(chromium, page_of_deciders, name, tmp_path):
    report = html.escape(page_of_deciders.read_text(encoding="utf-8"))
    frame = tmp_path / "frame.html"
    frame.write_text(MEASURING_PAGE.replace("REPORT", report), encoding="utf-8-sig")
    shown = subprocess.run(
        [*chromium, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", frame.as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    seen = json.loads(html.unescape(re.search("<output>(.*?)</output>", shown.stdout)[1]))
    assert "acts as if" in seen["finding"]
    assert seen["finding_top"] < 400
    assert len(seen["images"]) == 4
    assert all(each["width"] > 300 and each["top"] > seen["finding_top"] for each in seen["images"])
    assert name in seen["text"]
    assert seen["overflow"] == seen["fetched"] == 0
