"""Commands that ask a model for lists and explanations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import relisten as rl
from relisten.checks import expanded
from relisten.cli.options import ModelFile, Output
from relisten.cli.output import deliver, protect_inputs
from relisten.cli.reading import load_log, note_dropped
from relisten.progress import note, warn

if TYPE_CHECKING:
    import polars as pl

PRINTED_USERS = 20

Count = Annotated[int, typer.Option("-n", "--n", help="The length of a list.")]


def _ids(text: str) -> Any:
    return typer.Option(metavar="ID", help=f"{text} Repeatable; @FILE reads one id a line.")


def recommend(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="MODEL|LOG...", help="A file from `relisten train`, or logs and exports."
        ),
    ],
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Repeatable.  [default: all]")
    ] = None,
    n: Count = 10,
    kind: Annotated[
        Literal["new", "repeat", "forgotten", "all"] | None,
        typer.Option(help="[default: new; for one listener, repeat]"),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the list is for.  [default: the end]")
    ] = None,
    allow: Annotated[list[str] | None, _ids("List only these items.")] = None,
    deny: Annotated[list[str] | None, _ids("Never list these items.")] = None,
    per_artist: Annotated[
        int | None, typer.Option(metavar="N", help="The most items of one artist in a list.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="LOG", help="Recommend for the users of this log instead.")
    ] = None,
    output: Output = None,
) -> None:
    """List new, repeat or forgotten items for users.

    An unknown user gets trending items, marked so. Given a log in place of a model, this trains on
    it first.

    \b
    Examples:
      relisten recommend music.relisten --user 42 --kind all --per-artist 2
      relisten recommend music.relisten -n 20 -o lists.parquet
      relisten recommend my_spotify_data.zip --kind forgotten
    """
    protect_inputs([*sources, history], output)
    allowed, denied = _with_listed(allow), _with_listed(deny)
    if allowed == []:
        warn("The file for --allow holds no ids. Put one on each line.")
    model, users = _model_or_log(sources, at), user or None
    if users is None and history is None and output is None and len(model.users) > PRINTED_USERS:
        note(f"Showing {PRINTED_USERS} of {len(model.users):,} users. Use --user, or -o for all.")
        users = model.users.head(PRINTED_USERS).to_list()
    lists = model.recommend(
        users,
        n,
        kind,
        at=at,
        allow=allowed,
        deny=denied,
        per_artist=per_artist,
        history=history,
    )
    if lists.is_empty() and kind == "new" and len(model.users) == 1:
        note("New items need other listeners' plays.")
    elif lists.is_empty():
        note(f"No {'allowed ' if allow or deny else ''}item is of that kind.")
    elif "trending" in lists["source"]:
        note("A user with no listens in the model gets trending items.")
    _deliver(lists, output)


def similar(
    model: ModelFile,
    item: Annotated[list[str], typer.Option(metavar="ID", help='Or "Artist - Title". Repeatable.')],
    n: Count = 10,
    output: Output = None,
) -> None:
    """List the items most like an item.

    \b
    Example:
      relisten similar music.relisten --item "Portishead - Roads" -n 5
    """
    _deliver(rl.load(model).similar(item, n), output)


def explain(
    model: ModelFile,
    item: Annotated[str, typer.Option(metavar="ID", help='By id or as "Artist - Title".')],
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Not needed for one listener.")
    ] = None,
    n: Count = 10,
    output: Output = None,
) -> None:
    """Show which past plays lead to an item, and how reliable each was.

    \b
    Example:
      relisten explain music.relisten --user 42 --item 1017
    """
    causes = rl.load(model).explain(user, item, n)
    if causes.is_empty():
        note("None of this user's plays speaks for this item.")
    _deliver(causes, output)


def _model_or_log(sources: list[Path], at: str | None) -> "rl.Recommender":
    from relisten.recommend.file import is_model

    if any(source.suffix == ".relisten" or is_model(source) for source in sources):
        if len(sources) > 1:
            raise rl.ParameterError(
                "Name one model, or logs alone. To add events to a model, use `relisten update`."
            )
        return rl.load(sources[0])
    log = load_log([str(source) for source in sources], until=at)
    note_dropped(log)
    return rl.Recommender().fit(log)


def _with_listed(ids: list[str] | None) -> list[str] | None:
    """`ids`, with the lines of FILE in place of each @FILE. @@ stands for a leading @."""
    if not ids:
        return None
    listed = []
    for id_ in ids:
        if not id_.startswith("@") or id_.startswith("@@"):
            listed.append(id_.removeprefix("@"))
            continue
        try:
            lines = expanded(id_[1:]).read_text("utf-8-sig").splitlines()
        except (OSError, ValueError) as error:
            raise rl.InputError(
                f"Cannot read UTF-8 ids from {id_[1:]}. For an id that starts with @, write @@."
            ) from error
        listed += filter(None, map(str.strip, lines))
    return listed


def _deliver(table: "pl.DataFrame", output: Path | None) -> None:
    """On a screen, leave out an id that only repeats the artist and title."""
    if output is None and {"artist", "title"} <= {*table.columns}:
        rows = table.select("item", "artist", "title").iter_rows()
        if all(item == f"{artist} - {title}" for item, artist, title in rows):
            table = table.drop("item")
    deliver(table, output)
