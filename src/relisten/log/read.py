"""`rl.read`: from whatever the user has to a Log."""

import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from relisten import atomic, checks
from relisten.errors import InputError, ParameterError
from relisten.formats import Columns, read_batches
from relisten.formats.batch import Batch
from relisten.log.budget import Budget
from relisten.log.build import Intake
from relisten.log.footprint import require_memory
from relisten.log.log import Log
from relisten.log.skips import BY_TIME_PLAYED, LISTEN_SECONDS
from relisten.log.spill import build_within
from relisten.log.store import batches_of, find_stores, open_store
from relisten.progress import track, warn


def read(
    *sources: Any,
    skips: str = "auto",
    threshold: float = LISTEN_SECONDS,
    duplicates: str = "collapse",
    memory: int | str | None = None,
    spill: str | os.PathLike[str] | None = None,
    **columns: Any,
) -> Log:
    """Read paths, globs, folders, archives, stores, or pandas, Polars or Arrow frames, as one Log.

    - `skips`: "auto" goes by a listened column, else the time played, else a skipped column.
      "gaps" goes by the time to the user's next event, as Sguerra et al. do for scrobbles.
    - `threshold`: the seconds of play that make a listen.
    - `duplicates`: "collapse" rows equal in user, item and time to the longest play, or "keep".
    - `memory`: a limit such as "4GB" for this and all later work on the log; by default the
      machine's. A log that is large for it is kept on disk, in the folder `spill` or else TMPDIR.
    - `columns`: the fields of `Columns`, such as `user="uid"`, for what is not recognised.

    >>> import polars as pl, relisten as rl
    >>> plays = pl.DataFrame({"song": ["a", "b", "a"], "at": [0, 200, 500]})
    >>> rl.read(plays, item="song", time="at").events["recency"].to_list()
    [None, None, 500.0]
    """
    checks.one_of("skips", skips, ["auto", "gaps"])
    named = columns_of(columns)
    listed = [
        source
        for given in sources
        for source in (given if isinstance(given, list | tuple) else [given])
    ]
    if not listed:
        raise ParameterError("Give at least one file, folder or frame to read.")
    budget, intake = Budget.of(memory), Intake(threshold, duplicates)
    stores, others = find_stores(listed)
    if not others:
        _refuse_settled(columns | {"threshold": skips != "gaps" and threshold != LISTEN_SECONDS})
    if len(stores) == 1 and not others:
        atomic.sweep_beside(atomic.temporary_root(spill))
        log = open_store(stores[0], budget)
    else:
        batches = _batches(stores, others, named, budget)
        log = build_within(track(batches, "Reading"), intake, budget, spill)
        rule = log.provenance.skip_rule
        if threshold != LISTEN_SECONDS and skips != "gaps" and BY_TIME_PLAYED not in rule:
            warn(f"threshold changes nothing here. Skips: {rule}.")
        # A table that may hold feedback alone was let off.
        if len(log) and (lacking := [name for name in named.context if name not in intake.empty]):
            raise InputError(f"No table has a column {lacking[0]!r}, which was named as context.")
    if memory is not None:
        require_memory(log, "Working on this log")
    return log.with_gap_skips(threshold) if skips == "gaps" else log


def columns_of(options: dict[str, Any]) -> Columns:
    for option in options:
        checks.one_of("An option of read", option, [field.name for field in fields(Columns)])
    return Columns(**options)


def _batches(
    stores: list[Path], others: list[Any], columns: Columns, budget: Budget
) -> Iterator[Batch]:
    for store in stores:
        yield from batches_of(open_store(store, budget), str(store))
    if others:
        yield from read_batches(others, columns)


def _refuse_settled(options: dict[str, Any]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise ParameterError(
            f"A store has been read already, so {given[0]} can no longer apply. Leave it out, or "
            "give it when the store is made."
        )
