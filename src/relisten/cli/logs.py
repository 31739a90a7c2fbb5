"""Commands that describe, convert and make logs."""

import dataclasses
import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import relisten as rl
from relisten.cli.options import Seed, reads_log

Destination = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .parquet or .json(l) file."),
]


@partial(reads_log, quietly=True)
def inspect(
    log: "rl.Log",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what a log holds, and what was left out.

    \b
    Examples:
      relisten inspect my_spotify_data.zip
      relisten inspect 'plays/*.csv.gz' --user uid --item song --json
    """
    summary = rl.inspect(log)
    if as_json:
        print(json.dumps(dataclasses.asdict(summary), indent=2, default=lambda t: t.isoformat()))
    else:
        print(summary)


@reads_log
def convert(log: "rl.Log", output: Destination) -> None:
    """Write logs as one clean table.

    \b
    Example:
      relisten convert scrobbles.csv loved.json -o plays.parquet
    """
    _write(log, output)


def simulate(
    output: Destination,
    users: Annotated[int, typer.Option(help="Listeners.")] = 1000,
    items: Annotated[int, typer.Option(help="Tracks.")] = 2000,
    events: Annotated[int, typer.Option(help="Plays and skips.")] = 200_000,
    seed: Seed = 0,
) -> None:
    """Write a simulated log of plays, skips and loves.

    \b
    Example:
      relisten simulate -o plays.csv --users 500 --items 2000 --events 100000 --seed 1
    """
    _write(rl.simulate(users=users, items=items, events=events, seed=seed), output)


def _write(log: "rl.Log", output: Path) -> None:
    from relisten.progress import note

    rl.write(log, output)
    note(f"Wrote {len(log):,} events to {output}.")
