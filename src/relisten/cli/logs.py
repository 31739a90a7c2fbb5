"""Commands that describe, convert and make logs."""

import dataclasses
import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import relisten as rl
from relisten.checks import resolved
from relisten.cli.options import Seed
from relisten.cli.reading import reads_log
from relisten.progress import note

Destination = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE|FOLDER",
        help="A .csv, .tsv, .parquet or .json(l) file; or a folder, for a store.",
    ),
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


def _prepare_output(options: dict[str, Any]) -> None:
    options["spill"] = options["spill"] or _checked_folder(options["output"])


@partial(reads_log, prepare=_prepare_output)
def convert(log: "rl.Log", output: Destination) -> None:
    """Write logs as one clean table, or as a store for work in little memory.

    \b
    Examples:
      relisten convert scrobbles.csv loved.json -o plays.parquet
      relisten convert 'plays/*.csv.gz' -o store --memory 4GB
    """
    _write(log, output)


def simulate(
    output: Destination,
    users: Annotated[int, typer.Option(help="Listeners.")] = 1000,
    items: Annotated[int, typer.Option(help="Tracks.")] = 2000,
    events: Annotated[int, typer.Option(help="Plays and skips.")] = 200_000,
    seed: Seed = 0,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="A limit such as 4GB.")] = None,
) -> None:
    """Write a simulated log of plays, skips and loves.

    \b
    Example:
      relisten simulate -o plays.csv --users 500 --items 2000 --events 100000 --seed 1
    """
    from relisten.log.budget import Budget
    from relisten.log.build import Intake
    from relisten.log.spill import build_within
    from relisten.simulation import simulate_batches, simulator_bytes

    folder = _checked_folder(output)
    budget = Budget.of(memory).beside("The simulator", simulator_bytes(users, items, events))
    batches = simulate_batches(users, items, events, seed=seed)
    _write(build_within(batches, Intake(), budget, folder), output)


def _checked_folder(output: str) -> Path:
    """Refuse a bad `output` before the work, and give a folder on its disk for temporary files."""
    from relisten.formats.write import check_writable
    from relisten.log.store import check_store_writable, names_store

    (check_store_writable if names_store(output) else check_writable)(output)
    target = resolved(output)
    return target if target.is_dir() else target.parent


def _write(log: "rl.Log", output: str) -> None:
    rl.write(log, output)
    note(f"Wrote {len(log):,} events to {output}.")
