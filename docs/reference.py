"""Write api.md and commands.md from the code: `python -m docs.reference`."""

import ast
import dataclasses
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

import relisten as rl
from relisten.cli import app
from relisten.cli.usage import described
from relisten.formats.options import Columns

FOLDER = Path(__file__).parent
# heading: (the packages whose public names it lists, the pages that explain them)
TOPICS = {
    "Logs": ("formats log simulation services", "reading logs simulation fetching scale"),
    "Uncertainty": ("uncertainty", "uncertainty groups listen-probability"),
    "Weighting": ("weights", "weights"),
    "Factorisation": ("als", "als"),
    "Recommending": ("recommend scorers server", "recommending serving"),
    "Comparing": ("compare", "compare"),
    "Loves and tracks": ("loves tracks", "loves tracks"),
    "Reports": ("report", "report"),
    "Spark": ("spark", "spark"),
    "Errors": ("errors", ""),
}
MODULES = ("relisten.als", "relisten.server", "relisten.simulation", "relisten.spark")
# Classes that users make themselves. The others come back from a call.
CONSTRUCTED = {"ALS", "Columns", "Confidence", "Effects", "FoldIn", "Recommender", "Settings"}
# Members that only relisten's own packages use.
INTERNAL = {
    "": "blocks labelled named read scored",
    "Log": "partitions coded_feedback clock provenance budget in_memory totals knowing threads "
    "frame map total derive between with_gap_skips",
    "Surface": "grid tally gap_skips positions values",
    "GroupedSurface": "grouping counts shifts",
    "Evidence": "partition context has_unplayed rows",
    "Figure": "draw height projection origin",
    "Tracks": "printed_rows",
    "Settings": "of_surface",
}
NOTICE = "<!-- Written by `python -m docs.reference`. Edit the code, not this file. -->"


def call(name: str, function: Any) -> str:
    """A signature with defaults but no types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def prose(thing: Any) -> str:
    """A docstring as Markdown, up to its example."""
    text = re.split(r">>>|\nExample\b", inspect.cleandoc(thing.__doc__ or ""))[0].strip()
    text = re.sub(r"Args:\n((?:    .*\n?)+)", _bullets, text)
    return re.sub(r"Returns:\n +", "Returns: ", text)


def _bullets(section: re.Match[str]) -> str:
    return re.sub(r"(?m)^(\S+): ", r"- `\1`: ", textwrap.dedent(section[1]))


def field_notes(kind: type) -> dict[str, str]:
    """The strings that follow the fields of a class."""
    body = ast.parse(inspect.getsource(kind)).body[0].body
    return {
        field.target.id: inspect.cleandoc(note.value.value)
        for field, note in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
    }


def members(kind: type) -> Iterator[str]:
    """A bullet for each public field, property and method."""
    found = field_notes(kind) if dataclasses.is_dataclass(kind) else {}
    if dataclasses.is_dataclass(kind) and kind.__name__ not in CONSTRUCTED:
        found = {each.name: "" for each in dataclasses.fields(kind)} | found
    for owner in kind.__mro__:
        if owner.__module__.startswith("relisten"):
            names = (name for name, member in vars(owner).items() if hasattr(member, "__get__"))
            found |= {name: prose(getattr(kind, name)) for name in names if name not in found}
    hidden = f"{INTERNAL['']} {INTERNAL.get(kind.__name__, '')}".split()
    unexplained = []
    for name, text in found.items():
        if name not in hidden and not name.startswith("_"):
            member = getattr(kind, name, None)
            label = (
                call(name, member)
                if inspect.ismethod(member) or inspect.isfunction(member)
                else name
            )
            if text:
                yield f"- `{label}`: {textwrap.indent(text, '  ').lstrip()}"
            else:
                unexplained.append(f"`{label}`")
    if unexplained:
        yield f"- {', '.join(unexplained)}"


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing) or thing.__name__ in CONSTRUCTED:
        lines = textwrap.wrap(call(name, thing), 96, subsequent_indent="    ")
        yield "\n".join(["```text", *lines, "```"])
    yield prose(thing)
    if inspect.ismodule(thing):
        calls = ((each, getattr(thing, each)) for each in thing.__all__)
        yield "\n".join(f"- `{call(name, each)}`: {prose(each)}" for name, each in calls)
    elif inspect.isclass(thing) and (bullets := list(members(thing))):
        yield "Members:"
        yield "\n".join(bullets)


def public_names() -> dict[str, Any]:
    """What `rl` and the public modules export, and the classes that their functions return."""
    names = {f"rl.{name}": getattr(rl, name) for name in sorted(rl.__all__, key=str.swapcase)}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if (thing := getattr(module, name)) not in names.values():
                names[f"{module.__name__}.{name}"] = thing
    names["Columns"] = Columns  # The keywords of rl.read.
    for function in filter(inspect.isfunction, list(names.values())):
        result = function.__annotations__["return"]
        if dataclasses.is_dataclass(result) and result not in names.values():
            names[result.__name__] = result
    return names


def link(page: str) -> str:
    title = (FOLDER / f"{page}.md").read_text(encoding="utf-8").partition("\n")[0]
    return f"[{title.removeprefix('# ')}]({page}.md)"


def api() -> Iterator[str]:
    yield "# Python reference"
    yield NOTICE
    yield "Every public name, after `import relisten as rl`. `help` adds types and examples."
    yield " · ".join(f"[{topic}](#{topic.lower().replace(' ', '-')})" for topic in TOPICS)
    topic_of = {name: topic for topic, (names, _) in TOPICS.items() for name in names.split()}
    entries: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name, thing in public_names().items():
        package = inspect.getmodule(thing).__name__.split(".")[1]
        entries[topic_of[package]] += entry(name, thing)
    for topic, (_, pages) in TOPICS.items():
        yield f"## {topic}"
        if pages:
            yield f"See {', '.join(map(link, pages.split()))}."
        yield from entries[topic]


def leaves(group: Any, path: str = "relisten") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def is_reading(parameter: Any) -> bool:
    """Whether `reads_log` added this option."""
    return parameter.rich_help_panel is not None


def options(command: Any, parameters: Iterable[Any]) -> str:
    """A table of what `--help` says about these parameters."""
    context = typer.Context(command)
    rows = ["| Takes | Meaning |", "|---|---|"]
    for usage, text in (described(each, context) for each in parameters):
        cells = (f"`{usage}`", " ".join(text.split()))
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def commands() -> Iterator[str]:
    found = dict(leaves(typer.main.get_command(app)))
    yield "# Command reference"
    yield NOTICE
    yield (
        "`relisten COMMAND --help` adds examples. Results go to stdout, and progress and notes\n"
        "to stderr. The exit status is 1 for bad input and 2 for bad usage.\n"
        "`relisten --version` gives the version, and `RELISTEN_THREADS` limits the cores used."
    )
    yield " · ".join(
        f"[{name.removeprefix('relisten ')}](#{name.replace(' ', '-')})" for name in found
    )
    for name, command in found.items():
        reading = [each for each in command.params if is_reading(each)]
        yield f"## {name}"
        yield inspect.cleandoc(command.help).split("\b")[0].strip()
        yield options(command, (each for each in command.params if each not in reading))
        if reading:
            renamed = [f"`{each.opts[0]}`" for each in reading if each.name.endswith("_column")]
            spelled = f", with the spelling {' and '.join(renamed)}" if renamed else ""
            yield f"Also the [reading options](#reading-options){spelled}."
    yield "## Reading options"
    yield "See [Reading files](reading.md) and [Filters](logs.md#filters)."
    plain = found["relisten inspect"]
    yield options(plain, filter(is_reading, plain.params))


def pages() -> dict[Path, str]:
    parts = {"api.md": api(), "commands.md": commands()}
    return {FOLDER / name: "\n\n".join(blocks) + "\n" for name, blocks in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
