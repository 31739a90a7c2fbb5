"""How an event comes to count as a listen or a skip."""

from dataclasses import replace
from enum import StrEnum

import numpy as np
import polars as pl

from relisten.log.partition import Partition
from relisten.units import SECOND

LISTEN_SECONDS = 30.0
BY_TIME_PLAYED = "played for under"
NO_SKIPS = "none: the log does not record skips, so every event is a listen"


class Thinning(StrEnum):
    """The reasons for which filters take events out from between others, which widens the gaps."""

    BURN_IN = "item seen during burn_in"
    RARE_ITEM = "item under min_item_users"
    HEAVY_PAIR = "pair over max_listens"
    SINGLE_LISTEN = "pair with a single listen"


def listened_rule(events: pl.DataFrame, threshold: float) -> tuple[pl.Expr, str]:
    """The expression that labels `events`, and the same in words."""
    rules = {
        "listened": (pl.col("listened"), "the log's own listened column"),
        "played": (pl.col("played") >= threshold, f"{BY_TIME_PLAYED} {threshold:g} s"),
        "skipped": (~pl.col("skipped"), "the log's own skipped column"),
    }
    known = [
        rule
        for name, rule in rules.items()
        if name in events.columns and events[name].null_count() < events.height
    ]
    return pl.coalesce(*(rule[0] for rule in known), True), known[0][1] if known else NO_SKIPS


def label_by_gaps(partition: Partition, threshold: float) -> Partition:
    """The paper's rule for scrobbles: a listen is followed by over `threshold` seconds of nothing.

    A user's last event in each split is a listen.
    """
    listened = np.ones(len(partition), np.bool_)
    listened[:-1] = np.diff(partition.time) > threshold * SECOND
    listened[partition.last_events] = True
    if (split := partition.details.get("split")) is not None:
        listened |= split.ne_missing(split.shift(-1)).to_numpy()
    return replace(partition, listened=listened)
