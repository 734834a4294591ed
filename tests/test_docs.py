"""Runs the manual: a page's python blocks in order, and its sh commands that start with idtprob."""

import json
import re
import runpy
import shlex
import sys
import types
from pathlib import Path

import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.solvers import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = (shlex.split(line, comments=True) for line in lines)
    return [each[1:] for each in words if each and Path(each[0]).name == "idtprob"]


def pages(keep=bool):
    return pytest.mark.parametrize("page", [*filter(keep, PAGES)], ids=lambda page: page.stem)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A stand-in for the repository's root, so that examples leave no file or solver behind."""
    (tmp_path / "idtprob").mkdir()
    (tmp_path / "idtprob" / "examples").symlink_to(ROOT / "idtprob" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_solvers", dict(registry._load()))
    pyplot.switch_backend("agg")
    yield tmp_path
    pyplot.close("all")


@pages(lambda page: blocks(page, "python") or commands(page))
def test_the_examples_run(page, scratch):
    script = scratch / f"{page.stem}_page.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    runpy.run_path(str(script))
    for arguments in commands(page):
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0, (arguments, result.output, result.exception)
        assert result.stdout.strip()
        if "--json" in arguments:
            assert isinstance(json.loads(result.stdout)["warnings"], list)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pages()
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize(
    "module", ["idtprob", "idtprob.models", "idtprob.solvers", "idtprob.plots"]
)
def test_every_public_name_is_in_the_api_page_and_has_a_docstring(module):
    __import__(module)
    named = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    public = {name: getattr(sys.modules[module], name) for name in sys.modules[module].__all__}
    public = {name: each for name, each in public.items() if type(each) is not types.ModuleType}
    assert public.keys() - named == set()
    assert [name for name, each in public.items() if not each.__doc__] == []
