"""The unit of all work: the whole histories of a run of users."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from relisten.caching import cached
from relisten.log.history import History, trace

T = TypeVar("T")

WORK_BYTES = 120
"""The memory for each event of a partition that is being worked on."""


@dataclass(frozen=True, eq=False)
class Partition:
    """The events of the users coded `first_user` onward, ordered by user and then by time."""

    first_user: int
    offsets: np.ndarray
    """Int64. The events of user `first_user + u` are `offsets[u]:offsets[u + 1]`, perhaps none."""
    item: np.ndarray
    """Int32 codes."""
    time: np.ndarray
    """Int64 microseconds: the start of play."""
    listened: np.ndarray
    details: dict[str, pl.Series]
    """What else the source has: `played` (seconds), `stamp` (its own timestamp, where that is not
    the start), `split`, and context columns."""

    def __post_init__(self) -> None:
        # Read-only arrays are safe to share, and give each kernel one signature to compile.
        for name in ("offsets", "item", "time", "listened"):
            getattr(self, name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.item)

    @property
    def size(self) -> int:
        """In bytes, without the history."""
        details = sum(column.estimated_size() for column in self.details.values())
        return int(self.item.nbytes + self.time.nbytes + self.listened.nbytes + details)

    @cached
    def history(self) -> History:
        return trace(self.offsets, self.item, self.time, self.listened)

    @property
    def context(self) -> list[str]:
        """The names of the context columns in `details`, sorted."""
        return sorted(self.details.keys() - {"played", "stamp", "split"})

    @property
    def users(self) -> np.ndarray:
        """The codes of the users."""
        return np.arange(self.first_user, self.first_user + len(self.offsets) - 1, dtype=np.int32)

    @property
    def user(self) -> np.ndarray:
        """Each event's user code."""
        return np.repeat(self.users, np.diff(self.offsets))

    @property
    def pair_user(self) -> np.ndarray:
        """Each pair's user code."""
        return np.repeat(self.users, np.diff(self.history.pair_offsets))

    @property
    def last_events(self) -> np.ndarray:
        """The row of each user's last event, for the users who have one."""
        return self.offsets[1:][np.diff(self.offsets) > 0] - 1

    def sum_by_pair(self, values: np.ndarray | None = None) -> np.ndarray:
        """Add up one value an event (by default 1) to one value a pair."""
        return np.bincount(self.history.pair, values, len(self.history.pair_item))

    def select(self, keep: np.ndarray) -> "Partition":
        """The events where `keep` is true. Play count and recency follow from those alone."""
        rows = np.flatnonzero(keep)
        if len(rows) == len(self):
            return self
        return replace(
            self,
            offsets=np.searchsorted(rows, self.offsets),
            item=self.item[rows],
            time=self.time[rows],
            listened=self.listened[rows],
            details={name: column.gather(rows) for name, column in self.details.items()},
        )


@dataclass(frozen=True)
class LazyPartitions(Sequence[Partition]):
    """Partitions that are made each time they are asked for, so that few are in memory at once."""

    length: int
    load: Callable[[int], Partition]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return self.load(range(self.length)[index])


class RemotePartitions(Sequence[Partition]):
    """Partitions in other processes, to which functions are sent. The methods are those of Log."""

    @abstractmethod
    def map(
        self, function: Callable[[Partition], T], only: Sequence[int] | None
    ) -> Iterator[T]: ...

    @abstractmethod
    def total(self, summarise: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T: ...

    @abstractmethod
    def derive(self, change: Callable[[Partition], Partition]) -> "RemotePartitions": ...
