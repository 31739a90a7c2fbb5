"""Commands for surfaces by group, and for how users differ."""

from typing import Annotated

import typer

import relisten as rl
from relisten.cli.options import Bins, By, MaxPlaycount, Output, Preset, Seed, Timezone
from relisten.cli.output import deliver
from relisten.cli.reading import reads_log


@reads_log
def groups(
    log: "rl.Log",
    by: By = None,
    timezone: Timezone = "UTC",
    cells: Annotated[bool, typer.Option("--cells", help="Give each group's surface.")] = False,
    output: Output = None,
    preset: Preset = None,
    bins: Bins = None,
    max_playcount: MaxPlaycount = None,
) -> None:
    """Show how the chance of a listen differs by context.

    Groups are compared at equal play count and recency. They are dayparts unless --by is given.

    \b
    Examples:
      relisten groups plays.csv --by weekday --timezone Europe/Paris
      relisten groups plays.csv --context device --by device --cells -o surfaces.csv
    """
    overall = rl.Surface.fit(log, preset=preset, bins=bins, max_playcount=max_playcount)
    grouped = rl.GroupedSurface.fit(log, by or "daypart", surface=overall, timezone=timezone)
    if cells or output:
        deliver(grouped.cells if cells else grouped.groups, output)
    else:
        print(grouped)


@reads_log
def typicality(
    log: "rl.Log",
    clusters: Annotated[
        int | None, typer.Option(metavar="N", help="By default, as many as the log supports.")
    ] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Give each user a typicality score and a cluster.

    The least typical users come first.

    \b
    Example:
      relisten typicality plays.csv -o users.csv
    """
    cluster = rl.cluster_users(log, clusters, seed=seed)["cluster"]
    deliver(rl.typicality(log).with_columns(cluster).sort("typicality", "user"), output)
