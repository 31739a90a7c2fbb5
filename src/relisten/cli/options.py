"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _writable(path: Path | None) -> Path | None:
    if path is not None:
        from relisten.formats.write import check_writable

        check_writable(path)
    return path


def names(*flags: str, help: str) -> Any:
    """An option for a list of names, which may be repeated, or separated by commas.

    Columns, ids, paths and numbers are only repeated, since a comma may be part of one.
    """
    return typer.Option(*flags, metavar="NAME,...", callback=_split, help=help)


def _split(values: list[str] | None) -> list[str] | None:
    return [name.strip() for value in values or [] for name in value.split(",")] or None


Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_writable,
        help="Write a .csv, .tsv, .parquet, .json or .jsonl file instead of printing.",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `relisten train`.")]
User = Annotated[str | None, typer.Option(metavar="ID", help="This listener alone.")]
Preset = Annotated[
    str | None, typer.Option(metavar="NAME", help="The paper's settings: paper, deezer or lastfm.")
]
WeightPreset = Annotated[
    Literal["paper", "deezer", "lastfm", "none"] | None,
    typer.Option(help="The surface's settings; none centres its prior on the listen rate."),
]
Prior = Annotated[tuple[float, float] | None, typer.Option(metavar="A B", help="The Beta prior.")]
Bins = Annotated[int | None, typer.Option(metavar="N", help="Bins of recency.")]
MinRecency = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Where the bins begin.  [default: 1]")
]
MaxPlaycount = Annotated[int | None, typer.Option(metavar="N", help="The last play count.")]
Outside = Annotated[
    str | None,
    typer.Option(metavar="RULE", help="Events outside the surface take the nearest cell or prior."),
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY",
        help="A surface for each daypart, hour, weekday, month, artist, cluster of users, or value "
        "of a --context column. Repeat it to cross them.",
    ),
]
Timezone = Annotated[str, typer.Option(metavar="NAME", help="Such as Europe/Paris, for --by.")]


def given_only(**options: Any) -> dict[str, Any]:
    """The options that the user gave. The others are left to their defaults in Python."""
    return {name: value for name, value in options.items() if value not in (None, [])}
