"""Runs the manual as a reader would, by the conventions in docs/contributing/checks.md."""

import importlib
import json
import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.solvers import registry

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
MAPS = [ROOT / "README.md", *DOCS.rglob("README.md")]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh|toml)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```)?",
    re.M | re.S,
)
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?")


def pages(keep):
    return pytest.mark.parametrize(
        "page",
        [*filter(keep, PAGES)],
        ids=lambda page: page.relative_to(ROOT).with_suffix("").as_posix(),
    )


def words(text):
    return re.findall(rf"{NUMBER.pattern}|\w+", text.replace("−", "-"))


def agree(shown, printed):
    """Samplers differ a little between processors, so a number may be off by 5% or a last digit."""
    if not (NUMBER.fullmatch(shown) and NUMBER.fullmatch(printed)):
        return shown == printed
    first, second = (float(number.replace(",", "")) for number in (shown, printed))
    last_digit = 10.0 ** -len(shown.partition(".")[2]) if "." in shown else 0
    return abs(first - second) <= max(0.05 * abs(first), 1.5 * last_digit)


def is_excerpt(shown, printed):
    """Whether the passages between the ellipses are all printed, in order, however wrapped."""
    left = words(printed)
    for passage in map(words, shown.split("…")):
        starts = range(len(left) - len(passage) + 1)
        start = next((at for at in starts if all(map(agree, passage, left[at:]))), None)
        if start is None:
            return False
        left = left[start + len(passage) :]
    return True


@pytest.mark.parametrize(
    ("shown", "right"),
    [
        ("c is 0.251,\nfrom 1,500 rows", True),
        ("c is 0.252 … 3 readings", True),
        ("c is 0.300", False),
        ("c is -0.251", False),
        ("4 readings", False),
        ("c was 0.251", False),
        ("c is … readings … rows", False),
        ("c is 1,500", False),
    ],
)
def test_a_stale_output_is_noticed(shown, right):
    assert is_excerpt(shown, "Here c is 0.251, from 1,500 rows and 3 readings.") == right


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A stand-in for the repository's root, so that examples leave no file or solver behind."""
    (tmp_path / "docs").mkdir()
    (tmp_path / "idtprob").mkdir()
    (tmp_path / "idtprob" / "examples").symlink_to(ROOT / "idtprob" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(registry, "_solvers", dict(registry._load()))
    pyplot.switch_backend("agg")
    yield tmp_path
    pyplot.close("all")


def output_of_commands(code):
    printed = ""
    for line in code.replace("\\\n", " ").replace("&&", "\n").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if Path(program).name == "idtprob":
            result = CliRunner().invoke(app, arguments, prog_name="idtprob")
            assert result.exit_code == 0, (arguments, result.output, result.exception)
            assert result.stdout.strip()
            if "--json" in arguments:
                assert isinstance(json.loads(result.stdout)["warnings"], list)
            printed += result.output
    return printed


@pages(lambda page: EXAMPLE.search(page.read_text("utf-8")))
def test_the_examples_run_and_print_what_is_shown(page, scratch, capsys):
    namespace = {"__name__": "__main__"}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        printed = ""
        if file := re.match(r"# (\w+\.(?:py|toml))\n", code):
            (scratch / file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = output_of_commands(code)
        assert is_excerpt(shown, printed), f"{code}\nnow prints:\n\n{printed}"


@pages(lambda page: page not in MAPS)
def test_a_page_opens_with_its_question_and_an_example_with_its_output(page):
    text = page.read_text("utf-8")
    assert re.match(r"# .*\n\n\*[^*]+\?\*\n", text)
    opening = text.split("\n## ")[0]
    if page.parent.name == "figures":
        assert "python benchmarks/" in text
    elif page.parent.name == "contributing":
        assert "```console\n$ " in opening
    else:
        assert any(shown for _, _, shown in EXAMPLE.findall(opening))


@pytest.mark.parametrize("module", ["", ".models", ".solvers", ".plots", ".tables"])
def test_every_public_name_has_a_docstring_for_the_api_reference(module):
    public = importlib.import_module(f"idtprob{module}")
    assert public.__all__
    assert [name for name in public.__all__ if not getattr(public, name).__doc__] == []
