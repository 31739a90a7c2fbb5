"""When each event is predicted, and when its outcome is known.

Time is cut into stages. An event predicted in a stage may learn from other users' events, and from
fitted models, only through outcomes that were known before that stage began.
"""

from dataclasses import dataclass

import numpy as np

from relisten.caching import cached
from relisten.log.arrange import group
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.ragged import keys_of
from relisten.threads import map_threads
from relisten.units import DAY_SECONDS, HOUR_SECONDS, SECOND

_GROWTH = 1.05
"""Stages begin at fixed counts of events, so later events cannot move them."""
_LONGEST_PLAY = DAY_SECONDS
_LEAD = HOUR_SECONDS * SECOND
"""A user's first event has no previous one, so it is predicted this long before an end stamp."""


def stamps(partition: Partition) -> np.ndarray:
    """The source's own timestamps. They order a user's events, whatever the times played."""
    stamp = partition.details.get("stamp")
    return partition.time if stamp is None else stamp.to_numpy()


def seconds_played(partition: Partition) -> np.ndarray:
    """NaN where the source does not say."""
    if (played := partition.details.get("played")) is None:
        return np.full(len(partition), np.nan, np.float32)
    return played.to_numpy().astype(np.float32).clip(0, _LONGEST_PLAY)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The events of a whole log, in the order of `log.events`."""

    listened: np.ndarray
    item: np.ndarray
    stamp: np.ndarray
    stage: np.ndarray
    """The stage in which each event is predicted."""
    known_order: np.ndarray
    known_counts: np.ndarray
    """The events `known_order[: known_counts[s]]` have a known outcome when stage `s` begins."""

    @classmethod
    def of(cls, log: Log) -> "Timeline":
        gaps = log.provenance.gap_threshold is not None
        columns = log.map(lambda part: (part.listened, part.item, *_moments(part, gaps)))
        listened, item, stamp, asked, known = map(np.concatenate, zip(*columns, strict=True))
        counts = np.unique((_GROWTH ** np.arange(500)).astype(np.int64))
        starts = np.unique(np.sort(stamp)[counts[counts < len(stamp)]])
        stage, known_in = map_threads(
            lambda time: starts.searchsorted(time, "right").astype(np.int16), (asked, known)
        )
        order, offsets = group(known_in, len(starts) + 1)
        return cls(listened, item, stamp, stage, order, offsets[:-1])

    def known(self, stage: int) -> np.ndarray:
        """The events whose outcome is known when `stage` begins, roughly from the oldest."""
        return self.known_order[: self.known_counts[stage]]

    @cached
    def predicted(self) -> list[np.ndarray]:
        """The events that are predicted in each stage."""
        order, offsets = group(self.stage, len(self.known_counts))
        return np.split(order, offsets[1:-1])

    @cached
    def known_listens(self) -> np.ndarray:
        """The listens among the outcomes known at each stage."""
        return np.append(0, np.cumsum(self.listened.take(self.known_order)))[self.known_counts]

    @cached
    def base_rate(self) -> np.ndarray:
        """The smoothed listen rate at each stage."""
        return (self.known_listens + 0.5) / (self.known_counts + 1)

    @cached
    def item_record(self) -> np.ndarray:
        """For each event, its item's known events and listens among all users, as `keys_of`."""
        totals = np.zeros(self.item.max(initial=0) + 1, np.int64)
        record, counted = np.empty(len(self.item), np.int64), 0
        for stage, rows in enumerate(self.predicted):
            fresh = self.known(stage)[counted:]
            counted += len(fresh)
            counts = keys_of(np.ones_like(fresh), self.listened.take(fresh))
            np.add.at(totals, self.item.take(fresh), counts)
            record[rows] = totals.take(self.item.take(rows))
        return record


def _moments(partition: Partition, gaps: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's stamp, when it is predicted, and when its outcome is known."""
    stamp, last = stamps(partition), partition.last_events
    first = partition.offsets[:-1][np.diff(partition.offsets) > 0]
    asked = np.roll(stamp, 1)
    asked[first] = stamp[first] - _LEAD * ("stamp" in partition.details)
    if gaps:
        known = np.roll(stamp, -1)
        known[last] = np.iinfo(np.int64).max
    else:
        played = (np.fmax(seconds_played(partition), 0, dtype=float) * SECOND).astype(np.int64)
        known = np.maximum(stamp, partition.time + played)
    return stamp, asked, known
