"""Counts over a whole log, merged from those of its partitions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from relisten.log.partition import Partition


@dataclass(frozen=True)
class Counts:
    """The share of one partition. Its size does not depend on the number of items in the log."""

    user_events: np.ndarray
    outcomes: np.ndarray
    """The values of `2 * item + listened` that occur."""
    outcome_events: np.ndarray
    ends: list[int]

    @classmethod
    def of(cls, part: Partition) -> "Counts":
        outcomes = np.unique(2 * part.item.view(np.uint32) + part.listened, return_counts=True)
        ends = [int(part.time.min()), int(part.time.max())] if len(part) else []
        return cls(np.diff(part.offsets), outcomes[0], outcomes[1], ends)


@dataclass(frozen=True)
class Totals:
    """Counts over a whole log. The arrays have one value for each user code or item code."""

    user_events: np.ndarray
    item_events: np.ndarray
    item_listens: np.ndarray
    first: int | None
    """In microseconds, like `last`; None if there are no events."""
    last: int | None

    @classmethod
    def of(cls, partitions: Iterable[Counts], items: int) -> "Totals":
        user_events, outcomes, times = [], np.zeros((items, 2), np.int64), []
        for counts in partitions:
            user_events.append(counts.user_events)
            np.add.at(outcomes.reshape(-1), counts.outcomes, counts.outcome_events)
            times += counts.ends
        first, last = min(times, default=None), max(times, default=None)
        return cls(np.concatenate(user_events), outcomes.sum(1), outcomes[:, 1], first, last)

    @property
    def events(self) -> int:
        return int(self.user_events.sum())

    @property
    def listens(self) -> int:
        return int(self.item_listens.sum())

    @property
    def skips(self) -> int:
        return self.events - self.listens

    @property
    def users(self) -> int:
        """Those with an event, like `items`."""
        return int(np.count_nonzero(self.user_events))

    @property
    def items(self) -> int:
        return int(np.count_nonzero(self.item_events))
