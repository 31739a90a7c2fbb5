"""How `--help` lays out a command: with placeholders that a user types, not Python's types."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

_PLACEHOLDERS = {"int": "N", "float": "X"}


class PlainCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(each.metavar) for each in self.params if _is_argument(each))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            usual = "Arguments" if _is_argument(parameter) else "Options"
            title = getattr(parameter, "rich_help_panel", None) or usual
            sections[title].append(described(parameter, ctx))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def described(parameter: Any, context: Any) -> tuple[str, str]:
    """How a parameter is typed, and what it means."""
    if _is_argument(parameter):
        return parameter.metavar, parameter.help
    usage, meaning = parameter.get_help_record(context)
    return re.sub("<(.*)>", lambda kind: _PLACEHOLDERS.get(kind[1], kind[1]), usage), meaning


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"
