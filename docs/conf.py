"""The site's settings. Build it from the repository's root, with the ``docs`` extra installed:

    sphinx-build -E -W -c docs . build/site

The root is the source folder, so that a relative link means the same on the site and in a clone.
"""

from __future__ import annotations

import inspect
import posixpath
import re
import shutil
from importlib.metadata import version as installed_version
from typing import Any

import typer
from sphinx.application import Sphinx

from idtprob.cli import app as command_line

project = html_title = "idtprob"
release = installed_version("idtprob")
extensions = ["myst_nb", "sphinx_copybutton"]
extensions += ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "docs/**", "tutorials/**"]
exclude_patterns = ["**/.ipynb_checkpoints"]

myst_heading_anchors = 4
nb_execution_mode = "off"  # the notebooks are saved with their outputs, and the tests run them
smartquotes = False  # it would turn the two hyphens of a flag into a dash

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autosummary_generate = False
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]  # it allows "low, high: ..."
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False


def toctree(pages: list[str], caption: str = "") -> str:
    options = f":hidden:\n:caption: {caption}" if caption else ":hidden:"
    return "\n".join(["", "```{toctree}", options, "", *pages, "```", ""]) if pages else ""


def mapped(text: str, folder: str) -> str:
    """A map's entries in the sidebar: the link that starts each row, under the row's heading."""
    trees = ""
    for section in re.split(r"^#+ ", text, flags=re.M):
        rows = re.findall(r"^\|(?: (\d+) \|)? \[(.*?)\]\(([\w./-]+)\.(?:md|ipynb)\)", section, re.M)
        pages = [
            f"{number and number + '. '}{name} <{posixpath.normpath(f'/{folder}/{path}')}>"
            for number, name, path in rows
        ]
        trees += toctree(pages, caption=section.partition("\n")[0])
    return trees


def flags() -> str:
    """Every command's help, as Sphinx describes programs."""
    text = ""
    for name, command in typer.main.get_command(command_line).commands.items():
        context = typer.Context(command, info_name=name)
        text += f"\n{name}\n{'-' * len(name)}\n\n.. program:: idtprob {name}\n\n{command.help}\n"
        for names, meaning in filter(
            None, (one.get_help_record(context) for one in command.params)
        ):
            text += f"\n.. option:: {names}\n\n   {meaning}\n"
    return text


def add_generated_parts(app: Sphinx, page: str, source: list[str]) -> None:
    """Keeps directives out of the Markdown, which must read well without the site."""
    folder, name = posixpath.split(page)
    if page == root_doc:
        manual = (app.srcdir / "docs" / "README.md").read_text("utf-8")
        source[0] += toctree(["docs/README"]) + mapped(manual, "docs")
    elif name == "README" and folder != "docs":
        source[0] += mapped(source[0], folder)
    elif page == "docs/reference/generated/flags":
        source[0] += flags()
    else:
        source[0] += toctree(re.findall(r"\]\((generated/\w+)\.rst\)", source[0]))


def add_overview(app: Sphinx, kind: str, name: str, module: Any, _: Any, lines: list[str]) -> None:
    """Opens a module's page with a line on each of its functions, and then on each class."""
    if kind == "module":
        for wanted in (inspect.isfunction, inspect.isclass):
            names = [own for own in getattr(module, "__all__", ()) if wanted(getattr(module, own))]
            if names:
                lines += ["", ".. autosummary::", "   :signatures: none", ""]
                lines += [f"   {own}" for own in names]


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_generated_parts)
    app.connect("autodoc-process-docstring", add_overview)
    app.connect("build-finished", add_index)
