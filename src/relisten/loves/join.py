"""Each love beside the listens of its user and of its track. Bans go the same way."""

import numpy as np
import polars as pl

from relisten.log.log import Log
from relisten.log.lookup import with_pairs
from relisten.log.partition import Partition
from relisten.loves.listens import DURING_PLAY, NEVER, count_until, index_listens, match


def first_loves(log: Log) -> pl.DataFrame:
    """user, item, kind and time, in that order: each pair's first love and first ban."""
    given = log.coded_feedback.filter(pl.col("kind").is_in(["love", "ban"]))
    keys = "user", "item", "kind"
    return given.group_by(keys).agg(pl.col("time").min()).sort(keys)


def join_listens(log: Log, loves: pl.DataFrame, window: int) -> pl.DataFrame:
    """`loves` with these columns, null where they cannot be known:

    - `plays`: the user's listens; `position`: those up to the love;
    - `inside`: whether the love falls within the user's history;
    - `before`, `after`: the listens of the track on each side of the love;
    - the fields of `Matches`.
    """

    def join(partition: Partition) -> pl.DataFrame:
        own = with_pairs(loves, partition, heard_only=True).with_row_index("row")
        listens, candidates = index_listens(partition)
        plays = np.diff(listens.user_offsets)
        own = own.with_columns(plays=plays[own["user"].to_numpy() - partition.first_user])

        dated = own.filter(pl.col("time").is_not_null(), pl.col("plays") > 0)
        user, time = dated["user"].to_numpy() - partition.first_user, dated["time"].to_numpy()
        first = partition.time[partition.offsets[user]]
        last = partition.time[partition.offsets[user + 1] - 1]
        positions = dated.select(
            "row",
            position=count_until(listens.by_user, listens.user_offsets, user, time),
            inside=(first <= time) & (time <= last + DURING_PLAY),
        )

        def effects(kind: str) -> pl.DataFrame:
            heard = own.filter(pl.col("kind") == kind).drop_nulls("pair")
            joined = heard.drop_nulls("time")
            pair, time = np.array(joined["pair"]), joined["time"].to_numpy()
            before = count_until(listens.by_pair, listens.pair_offsets, pair, time)
            # Dating a love from the start of its play keeps the track's length out of the match.
            last_listen = listens.by_pair[listens.pair_offsets[pair] + before - 1]
            date = np.where((before > 0) & (time - last_listen <= DURING_PLAY), last_listen, time)
            loved_at = np.full(len(partition.history.pair_item), NEVER)
            loved_at[heard["pair"].to_numpy()] = -NEVER
            loved_at[pair] = date
            matches = match(partition, listens, candidates, loved_at, pair, date, window)
            return joined.select(
                "row",
                before=before,
                after=partition.history.pair_listens[pair] - before,
                **matches._asdict(),
            )

        for more in (positions, pl.concat([effects("love"), effects("ban")])):
            own = own.join(more, on="row", how="left", maintain_order="left")
        return own.drop("row", "pair")

    return pl.concat(log.map(join, "Joining loves to plays"), rechunk=True)
