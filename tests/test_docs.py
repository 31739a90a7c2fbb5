"""The manual is true: its code runs, its commands exist, its links lead somewhere.

A block that cannot run here follows the line `<!-- not run: REASON -->`.
"""

import doctest
import json
import re
import runpy
import shlex
import sys
import zipfile
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
import typer
from markdown_it import MarkdownIt

import relisten as rl
from docs import reference
from relisten.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*.py")) if "spark" not in path.name]
MODULES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("src/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [part for token in tokens(page) for part in token.children or () if part.type in kinds]


def blocks(page, *languages, marked_too=False):
    found = tokens(page)
    return [
        token
        for before, token in pairwise(found)
        if token.type == "fence" and token.info in languages
        if marked_too or not before.content.startswith("<!-- not run:")
    ]


def command_lines(page, **which):
    text = "".join(block.content for block in blocks(page, "sh", "console", **which))
    lines = re.findall(r"(?m)^(?:\$ )?relisten (.*?)(?: &)?$", text.replace("\\\n", ""))
    return [shlex.split(line, comments=True) for line in lines]


def run_python(page):
    names = {}
    for block in blocks(page, "python"):
        # The padding makes a traceback give the line in the page.
        exec(compile("\n" * (block.map[0] + 1) + block.content, str(page), "exec"), names)
    return names


def anchors(page):
    found = tokens(page)
    titles = [
        found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Keep what the pages write out of the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def named_files():
    """Small simulated files under the names that the pages use."""
    rl.write(rl.simulate(users=100, items=200, events=10_000), "plays.csv")
    own = rl.simulate(users=1, items=200, events=3000)
    plays = own.events.join(own.catalogue, on="item").select(
        endTime=pl.col("time").dt.strftime("%Y-%m-%d %H:%M"),
        artistName="artist",
        trackName="title",
        msPlayed=pl.when("listened").then(45_000).otherwise(5_000),
    )
    with zipfile.ZipFile("my_spotify_data.zip", "w") as archive:
        archive.writestr("StreamingHistory0.json", json.dumps(plays.to_dicts()))


@each([page for page in PAGES if blocks(page, "python") and page.name != "papers.md"])
def test_python_blocks_run(path, named_files):
    assert run_python(path)


def test_every_call_in_the_papers_tables_runs():
    page = ROOT / "docs/papers.md"
    names = run_python(page)
    spans = {span.content for span in inline(page, "code_inline")}
    calls = sorted(span for span in spans if re.match(r"(rl|log|found|surface)\.", span))
    assert len(calls) > 40
    for call in calls:
        assert eval(call, names) is not None, call


@each(sorted(ROOT.glob("docs/guide-*.md")))
def test_a_guide_can_be_followed(path, named_files, cli):
    lines = command_lines(path)
    assert lines
    for arguments in lines:
        cli(*arguments)


@each([page for page in PAGES if command_lines(page, marked_too=True)])
def test_commands_and_their_options_exist(path):
    commands = dict(reference.leaves(typer.main.get_command(app)))
    for arguments in command_lines(path, marked_too=True):
        line = " ".join(["relisten", *arguments, ""])
        (command,) = (found for name, found in commands.items() if line.startswith(f"{name} "))
        known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in arguments if word.startswith("-")} <= known | {"--help"}, line


@each(PAGES)
def test_links_and_anchors_resolve(path):
    for link in inline(path, "link_open", "image"):
        address = link.attrs.get("href") or link.attrs["src"]
        if not address.startswith(("http://", "https://")):
            name, _, anchor = address.partition("#")
            target = path.parent / name if name else path
            assert target.exists(), address
            assert not anchor or anchor in anchors(target), address


@each(EXAMPLES)
def test_examples_run(path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_hold(name):
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed


def test_the_reference_matches_the_code():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `python -m docs.reference`."
