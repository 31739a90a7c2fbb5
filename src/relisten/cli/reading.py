"""LOG..., and the options that read and filter it, for each command that takes a log."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import relisten as rl
from relisten.cli.options import given_only
from relisten.cli.output import protect_inputs
from relisten.progress import note

Command = Callable[..., None]


def _column(holds: str) -> tuple[Any, str, str]:
    return str | None, "COLUMN", f"The column of {holds}."


# name: (type, placeholder, help). An option that is not given is left to the Python default.
READ_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "user": _column("user ids"),
    "item": _column("item ids; 'artist' gives a log by artist"),
    "artist": _column("artist names"),
    "title": _column("track titles"),
    "time": _column("times"),
    "listened": _column("true for a listen, false for a skip"),
    "played": _column("time played"),
    "skipped": _column("true for a skip"),
    "kind": _column("play, love, unlove, ban or unban; or the kind of every row"),
    "split": _column("train, validation or test"),
    "context": (list[str] | None, "COLUMN", "Another column to keep. Repeatable."),
    "time_unit": (str | None, "UNIT", "The unit of numeric times, such as s, ms or excel."),
    "played_unit": (str | None, "UNIT", "The unit of the time played, such as s or ms."),
    "date_order": (str | None, "ORDER", "dmy, mdy or ymd, where the dates do not settle it."),
    "format": (str | None, "NAME", "The format, where the content does not settle it."),
    "user_per_file": (bool, None, "Take each file as another listener."),
    "one_listener": (bool, None, "Take exports as one listener's, even if they disagree."),
    "encoding": (str | None, "NAME", "The encoding of text that is not UTF-8, such as cp1252."),
    "sheet": (str | None, "NAME", "The sheet of a workbook.  [default: all that hold a log]"),
    "skips": (str | None, "RULE", "auto, or gaps: a skip is soon followed by another event."),
    "threshold": (float | None, "SECONDS", "The time played that makes a listen.  [default: 30]"),
    "duplicates": (str | None, "RULE", "collapse rows equal in user, item and time, or keep."),
    "memory": (str | None, "SIZE", "A limit such as 4GB. A log that is large for it goes to disk."),
    "spill": (str | None, "FOLDER", "Where such a log waits.  [default: TMPDIR]"),
}
FILTER_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "since": (str | None, "TIME", "Drop events before this."),
    "until": (str | None, "TIME", "Drop events from this onward."),
    "burn_in": (str | None, "TIME", "Drop items that anyone played before this."),
    "min_user_items": (int | None, "N", "Drop users with fewer items."),
    "min_item_users": (int | None, "N", "Drop items with fewer users."),
    "max_listens": (int | None, "N", "Drop pairs with more listens. Biases the curves."),
    "drop_single_listens": (bool, None, "Drop pairs with just one listen. Biases the curves."),
}


def load_log(sources: list[str], preset: str | None = None, **options: Any) -> "rl.Log":
    """Read and filter `sources` as the options say."""
    from relisten.uncertainty.presets import PRESETS

    given = given_only(**options)
    filters = {name: given.pop(name) for name in FILTER_OPTIONS if name in given}
    log = rl.read(*sources, **given)
    # Before the filters, which would widen the gaps that the preset may take skips from.
    return rl.filter_log(PRESETS[preset].labelled(log) if preset in PRESETS else log, **filters)


def note_dropped(log: "rl.Log") -> None:
    for reason, rows in log.dropped.items():
        note(f"Left out {rows:,} of the rows: {reason}.")


def reads_log(
    command: Command,
    *,
    quietly: bool = False,
    prepare: Callable[[dict[str, Any]], None] | None = None,
) -> Command:
    """Replace the first parameter of `command`, a Log, with LOG... and the options that read it.

    Where the command has a parameter of the same name, the reading option ends in `-column`.
    `prepare` may check and complete the values of all options before the log is read.
    """
    _, *own = inspect.signature(command).parameters.values()
    taken = {parameter.name for parameter in own}
    shared = READ_OPTIONS | FILTER_OPTIONS
    spelled = {name: f"{name}_column" if name in taken else name for name in shared}

    @functools.wraps(command)
    def run(sources: list[str], **values: Any) -> None:
        if prepare:
            prepare(values)
        inputs = [*sources, values.get("profiles")]
        outputs = values.get("output")
        protect_inputs(inputs, *(outputs if isinstance(outputs, list) else [outputs]))
        reading = {name: values.pop(spelled[name]) for name in shared}
        log = load_log(sources, values.get("preset"), **reading)
        if not quietly:
            note_dropped(log)
        command(log, **values)

    keyword = inspect.Parameter.KEYWORD_ONLY
    files = typer.Argument(metavar="LOG...", help="Files, folders, globs or archives.")
    parameters = [
        inspect.Parameter("sources", keyword, annotation=Annotated[list[str], files]),
        *(parameter.replace(kind=keyword) for parameter in own),
    ]
    for name, (kind, metavar, text) in shared.items():
        flag = f"--{spelled[name].replace('_', '-')}"
        section = "Filters" if name in FILTER_OPTIONS else "Reading"
        option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel=section)
        parameters.append(
            inspect.Parameter(
                spelled[name],
                keyword,
                default=False if kind is bool else None,
                annotation=Annotated[kind, option],
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
