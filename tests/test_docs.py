"""Each page of the manual is followed from top to bottom, as a reader would, in a folder with a copy of the examples.

| block | what happens |
| --- | --- |
| python | It runs, in one namespace for the page. |
| yaml with `agents:` and `run:` | It is saved as model.yaml, and simulated. Other yaml must parse. |
| sh | Its `sbmlabm` lines run, but for those that need a cluster. |
| any whose first line is `# name.ext` | It is saved under that name first. |
"""

import inspect
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from typer.main import get_command

import sbmlabm
from sbmlabm.cli.commands import app

ROOT = Path(__file__).parents[1]
pages = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def saved(text, default=None):
    named = re.match(r"# ([\w-]+\.\w+)\n", text)
    if name := named[1] if named else default:
        Path(name).write_text(text, encoding="utf-8")
    return name


def run_yaml(text):
    content = YAML(typ="safe").load(text)
    if isinstance(content, dict) and {"agents", "run"} <= set(content):
        assert sbmlabm.load(saved(text, "model.yaml")).simulate(progress=False).complete


def run_commands(text):
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    for line in text.replace("\\\n", "").splitlines():
        if line.startswith("sbmlabm ") and "--scheduler" not in line:
            done = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"{line}\n{done.stderr}"


def run_block(page, block, namespace):
    saved(block.content)
    if block.info == "python":
        exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), namespace)  # with the page's lines
    elif block.info == "yaml":
        run_yaml(block.content)
    elif block.info == "sh":
        run_commands(block.content)


@pages
def test_the_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    for block in (token for token in tokens(page) if token.type == "fence"):
        try:
            run_block(page, block, namespace)
        except Exception as error:
            error.add_note(f"In the block at {page.name}, line {block.map[0] + 1}")
            raise
        finally:
            plt.close("all")


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[i + 1].content for i, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (
        not link.fragment or target.suffix != ".md" or unquote(link.fragment) in anchors(target)
    )


@pages
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [urlsplit(child.attrs[key]) for child in inline for key in ("href", "src") if key in child.attrs]
    assert not [link.geturl() for link in links if not link.scheme and not resolves(page, link)]


def test_the_first_tree_takes_at_most_15_lines():
    blocks = [token.content for token in tokens(ROOT / "docs/start.md") if token.type == "fence"]
    last = next(i for i, text in enumerate(blocks) if "plot.tree" in text)
    assert "pip install" in blocks[0]
    assert len("".join(blocks[: last + 1]).splitlines()) <= 15


def test_the_api_page_names_every_option():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    names = [name for name in (*dir(sbmlabm.Result), *sbmlabm.__all__) if not name.startswith("_")]
    for method in (sbmlabm.Model.simulate, sbmlabm.Model.check):
        names += list(inspect.signature(method).parameters)[1:]
    for name, command in get_command(app).commands.items():
        names += [name, *(text for option in command.params for text in option.opts if text.startswith("--"))]
    assert not [name for name in names if name not in ("space", "whole") and not re.search(rf"{name}\b", page)]


def test_images_are_small():
    assert max(path.stat().st_size for path in ROOT.glob("docs/images/*")) < 150_000
