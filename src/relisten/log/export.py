"""A Log as one plain table that reads back as the same log."""

import os
from collections.abc import Iterator

import numpy as np
import polars as pl

from relisten.formats.write import write_table
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.log.store import names_store, write_store


def write(log: Log, path: str | os.PathLike[str]) -> None:
    """Write `log` as CSV, TSV, Parquet, JSON or JSON Lines, by the extension of `path`.

    The columns are user, item, any artist and title, time, listened, and what else the log has.
    Feedback follows the events, told apart by a `kind` column. If some events are equal in user,
    item and time, an `occurrence` column numbers them, so that they are not read as duplicates.

    A folder, or a name with no extension, becomes a store, which `rl.read` opens without loading.
    """
    require_log(log)
    if names_store(path):
        write_store(log, path)
    else:
        write_table(_tables(log), path)


def _has_equal_events(part: Partition) -> bool:
    if np.all(part.time[1:] != part.time[:-1]):
        return False
    return bool(pl.DataFrame([part.user, part.item, part.time]).is_duplicated().any())


def _tables(log: Log) -> Iterator[pl.DataFrame]:
    feedback = log.coded_feedback
    has_equal_events = any(log.map(_has_equal_events))

    def named(user: pl.Series, item: pl.Series, time: pl.Series) -> pl.DataFrame:
        return pl.DataFrame([log.users.gather(user), *log.catalogue[item], log.clock.times(time)])

    def events(part: Partition) -> pl.DataFrame:
        details = {name: column for name, column in part.details.items() if name != "stamp"}
        rows = named(*map(pl.Series, (part.user, part.item, part.time)))
        rows = rows.with_columns(listened=part.listened, **details)
        if has_equal_events:
            nth = pl.int_range(1, pl.len() + 1).over("user", "item", "time")
            rows = rows.with_columns(occurrence=nth)
        return rows.with_columns(kind=pl.lit("play")) if feedback.height else rows

    for rows in log.map(events, "Writing"):
        yield rows
    if feedback.height:
        given = named(feedback["user"], feedback["item"], feedback["time"])
        yield pl.concat([rows.clear(), given.with_columns(feedback["kind"])], how="diagonal")
