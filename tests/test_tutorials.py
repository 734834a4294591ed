import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

TUTORIALS = Path(__file__).parents[1] / "tutorials"
NOTEBOOKS = sorted(TUTORIALS.glob("*.ipynb"))
MACHINE_PATH = re.compile(r"site-packages|/(tmp|home|Users|root|usr|opt|var)/|\b[A-Z]:\\\\")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def prose(path):
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_the_readme_lists_exactly_the_notebooks():
    listed = re.findall(r"\]\((\S+\.ipynb)\)", (TUTORIALS / "README.md").read_text("utf-8"))
    assert listed
    assert listed == [path.name for path in NOTEBOOKS]


@each_notebook
def test_goes_from_a_question_to_a_solved_exercise(path):
    headings = re.findall(r"^#{1,2} (.*)", prose(path), re.MULTILINE)
    assert headings[0].endswith("?")
    assert headings[-2:] == ["Exercise", "Solution"]


@each_notebook
def test_reads_as_a_page_of_the_course(path):
    text = prose(path)
    assert len(re.findall(r"^# ", text, re.MULTILINE)) == 1
    assert "$" not in text  # the site does not typeset maths
    assert "**Read first:**" in text
    assert "**Next" in text
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (TUTORIALS / link).exists()] == []


@each_notebook
def test_is_saved_from_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert figures(notebook)
    assert path.stat().st_size < 300_000
    for output in outputs(notebook):
        output.get("data", {}).pop("image/png", None)
        assert output.output_type != "error"
        assert output.get("name") != "stderr"  # where progress is shown
        assert set(output.get("data", {})) <= {"text/plain", "text/html"}
    assert not MACHINE_PATH.findall(json.dumps(notebook))


@each_notebook
def test_runs_and_draws_its_figures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # it would displace the notebook's own
    notebook = nbformat.read(path, as_version=4)
    saved = figures(notebook)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert figures(notebook) == saved
