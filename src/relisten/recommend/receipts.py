"""Which events updates have brought, so that a late one can be told from one sent again."""

from dataclasses import dataclass

import numpy as np

from relisten.log.partition import Partition
from relisten.ragged import find


@dataclass(frozen=True, eq=False)
class Receipts:
    after: int
    """The end of the training log, in microseconds. Its events have no receipts."""
    hashes: np.ndarray
    """Int64, ascending."""

    def include(self, hashes: np.ndarray) -> np.ndarray:
        """For each event, a column of `hashes_of`, whether an update has brought it."""
        return np.any([find(self.hashes, row) >= 0 for row in hashes], axis=0)

    def extended(self, hashes: np.ndarray) -> "Receipts":
        return Receipts(self.after, np.sort(np.append(self.hashes, hashes), kind="stable"))


def hashes_of(partition: Partition, pair_keys: np.ndarray) -> np.ndarray:
    """Shaped (1 or 2, events): of each event's pair and start, and of its end if it is stamped.

    A start that is derived from the end can move with the event before it.
    """
    times = [partition.time]
    if (stamp := partition.details.get("stamp")) is not None:
        times.append(~np.where(stamp.is_null(), partition.time, stamp.fill_null(0)))
    return _mixed(_mixed(pair_keys)[partition.history.pair] ^ np.stack(times))


def _mixed(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64. Model files hold its results, so it must not change."""
    bits = values.astype(np.uint64)
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return (bits ^ (bits >> 31)).view(np.int64)
