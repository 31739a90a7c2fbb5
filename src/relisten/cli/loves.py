"""Commands about loves, and about what a listener is tiring of."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

import relisten as rl
from relisten import checks
from relisten.cli.options import Output, Seed, User, names
from relisten.cli.output import deliver
from relisten.cli.reading import reads_log
from relisten.errors import InputError

Table = Literal[
    "summary",
    "love_distribution",
    "play_distribution",
    "profiles",
    "accumulation",
    "rate",
    "track_effects",
    "user_effects",
    "estimates",
    "prediction",
]


@reads_log
def loves(
    log: "rl.Log",
    table: Annotated[
        Table | None,
        typer.Option(metavar="NAME", help=f"Give one table in full: {', '.join(get_args(Table))}."),
    ] = None,
    output: Output = None,
    bans: Annotated[bool, typer.Option("--bans", help="Bans alone, also for --table.")] = False,
    user: User = None,
    cohort: Annotated[
        bool, typer.Option("--cohort", help="Users with 20 loves or more and 2,000 plays at most.")
    ] = False,
    window_days: Annotated[
        float, typer.Option(metavar="DAYS", help="The window on each side of a love.")
    ] = 30,
    interval: Annotated[
        int | None, typer.Option(metavar="N", help="Plays in each interval of the love rate.")
    ] = None,
    cut: Annotated[
        str | None, typer.Option(metavar="TIME", help="Predict loves from the plays before this.")
    ] = None,
    schemes: Annotated[
        list[str] | None,
        names("--schemes", "--scheme", help="The weightings to predict with."),
    ] = None,
    profiles: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The profiles.parquet of a harvest.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Set loves and bans against plays.

    With -o and no --table, the file gets the estimates and the overview is still printed.

    \b
    Examples:
      relisten loves plays.csv loved.csv
      relisten loves harvest --profiles harvest/profiles.parquet --cohort
      relisten loves harvest --table rate -o rate.csv
    """
    found = rl.loves(
        log,
        user=user,
        cohort=cohort,
        window_days=window_days,
        interval=interval,
        cut=cut,
        schemes=schemes,
        profiles=profiles,
        seed=seed,
    )
    if bans:
        if found.bans is None:
            raise InputError("There are no bans to analyse. Leave out --bans.")
        found = found.bans
    if table is None:
        print(found)
    if table or output:
        deliver(getattr(found, table or "estimates"), output)


@reads_log
def tracks(
    log: "rl.Log",
    by: Annotated[Literal["track", "artist"], typer.Option(help="What to judge.")] = "track",
    user: User = None,
    window_days: Annotated[
        int | None, typer.Option(metavar="DAYS", help="The recent period.  [default: 30]")
    ] = None,
    n: Annotated[int, typer.Option("-n", metavar="N", help="Rows to print for each status.")] = 10,
    output: Output = None,
) -> None:
    """Show what is rising, steady, tiring or dormant.

    With -o, the file gets every track, the unjudged ones too.

    \b
    Examples:
      relisten tracks my_spotify_data.zip
      relisten tracks plays.csv --user 42 --by artist -o artists.csv
    """
    n = checks.integer("n", n, most=10**9)
    found = rl.tracks(log, by=by, user=user, window_days=window_days)
    if output:
        deliver(found.table, output)
    else:
        print(replace(found, printed_rows=n))
