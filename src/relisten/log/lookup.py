"""Finding codes: of a user that a person named, of artists, and of the pairs of feedback."""

from typing import Any

import numpy as np
import polars as pl

from relisten.errors import ParameterError
from relisten.formats.values import fold
from relisten.log.log import Log
from relisten.log.partition import Partition


def user_code(log: Log, user: Any) -> int:
    """The code of `user`. Ids are compared as text, so that "42" finds 42."""
    code = log.users.cast(pl.String).index_of(str(user))
    if code is None:
        some = ", ".join(map(repr, log.users.head(3)))
        raise ParameterError(f"The log has no user {user!r}. Its first users are: {some}.")
    return code


def artist_codes(log: Log) -> np.ndarray | None:
    """For each item, a number that all spellings of its artist share, or -1 if it has none."""
    if "artist" not in log.catalogue.columns:
        return None
    rank = fold(pl.col("artist").cast(pl.String)).rank("dense").cast(pl.Int32)
    return log.catalogue.select(rank.fill_null(0) - 1).to_series().to_numpy()


def artist_names(log: Log) -> pl.Series:
    """For each of `artist_codes`, the spelling of its most played track."""
    artist = pl.col("artist").cast(pl.String)
    items = log.catalogue.select(artist, events=log.totals.item_events, code=artist_codes(log))
    names = items.drop_nulls().sort("code", "events", "artist").unique("code", keep="last")
    return names.sort("code")["artist"]


def with_pairs(rows: pl.DataFrame, partition: Partition, heard_only: bool = False) -> pl.DataFrame:
    """The `rows` of the users of `partition`, each with its `pair` there, or null.

    `rows` has codes in `user` and `item`, and is ordered by user.
    """
    history, first = partition.history, partition.first_user
    bounds = np.array([first, first + len(partition.users)], np.int32)
    start, stop = np.searchsorted(rows["user"].to_numpy(), bounds)
    pairs = pl.DataFrame({"user": partition.pair_user, "item": history.pair_item})
    pairs = pairs.with_columns(pair=np.arange(pairs.height))
    if heard_only:
        pairs = pairs.filter(history.pair_listens > 0)
    return rows[start:stop].join(pairs, on=["user", "item"], how="left", maintain_order="left")
