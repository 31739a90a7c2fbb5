"""The Log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import polars as pl

from relisten import checks
from relisten.caching import cached
from relisten.log.clock import Clock
from relisten.log.partition import LazyPartitions, Partition
from relisten.log.skips import LISTEN_SECONDS, label_by_gaps
from relisten.progress import track
from relisten.threads import map_threads

T = TypeVar("T")


@dataclass(frozen=True)
class Provenance:
    """How a log was read."""

    format: str
    skip_rule: str
    """What makes an event a skip, in words."""
    dropped: dict[str, int]
    """Rows left out, by reason."""
    gap_threshold: float | None = None
    """Set if skips come from the gap to the next event."""


@dataclass(frozen=True)
class Totals:
    """Counts over a whole log. The arrays have one value for each user code or item code."""

    user_events: np.ndarray
    item_events: np.ndarray
    item_listens: np.ndarray
    first: int | None
    """In microseconds, like `last`; None if there are no events."""
    last: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Cleaned plays and feedback. Make one with `rl.read` or `rl.simulate`; it never changes.

    >>> import relisten as rl
    >>> rl.simulate(users=20, items=50, events=1000).events.columns
    ['user', 'item', 'time', 'listened', 'playcount', 'recency']
    """

    partitions: Sequence[Partition]
    """At least one. Together they cover the user codes in order."""
    users: pl.Series
    """The raw ids, sorted. A user's code is its position here."""
    catalogue: pl.DataFrame
    """One row for each item code: `item`, and `artist` and `title` if the log has them."""
    coded_feedback: pl.DataFrame
    """`feedback` with codes and microseconds, ordered by user and time, undated rows first."""
    clock: Clock
    provenance: Provenance

    def __len__(self) -> int:
        return int(self.totals.user_events.sum())

    def __repr__(self) -> str:
        return f"<Log: {len(self):,} events, {len(self.users):,} users, {len(self.items):,} items>"

    @property
    def items(self) -> pl.Series:
        """The raw ids, sorted. An item's code is its position here."""
        return self.catalogue["item"]

    @property
    def dropped(self) -> dict[str, int]:
        """Rows left out, by reason."""
        return dict(self.provenance.dropped)

    @property
    def events(self) -> pl.DataFrame:
        """user, item, time, listened, playcount, recency (seconds), and any context columns."""
        return pl.concat(self.map(self.frame))

    @property
    def feedback(self) -> pl.DataFrame:
        """user, item, time (null if unknown) and kind (love, unlove, ban or unban)."""
        rows = self.coded_feedback
        return rows.with_columns(
            self.users.gather(rows["user"]),
            self.items.gather(rows["item"]),
            self.clock.times(rows["time"]),
        )

    @cached
    def totals(self) -> Totals:
        def count(part: Partition) -> tuple[np.ndarray, np.ndarray, list[int]]:
            outcomes = np.bincount(2 * part.item + part.listened, minlength=2 * len(self.items))
            ends = [int(part.time.min()), int(part.time.max())] if len(part) else []
            return np.diff(part.offsets), outcomes.reshape(-1, 2), ends

        user_events, outcomes, times = [], np.zeros((len(self.items), 2), np.int64), []
        for own_events, own_outcomes, ends in self.map(count):
            user_events.append(own_events)
            outcomes += own_outcomes
            times += ends
        first, last = min(times, default=None), max(times, default=None)
        return Totals(np.concatenate(user_events), outcomes.sum(1), outcomes[:, 1], first, last)

    def frame(self, partition: Partition) -> pl.DataFrame:
        """The rows of `events` that are in `partition`."""
        context = partition.details.keys() - {"played", "stamp", "split"}
        return pl.DataFrame(
            [
                self.users.gather(partition.user),
                self.items.gather(partition.item),
                self.clock.times(partition.time),
                pl.Series("listened", partition.listened),
                pl.Series("playcount", partition.history.playcount),
                pl.Series("recency", partition.history.recency, nan_to_null=True),
                *(partition.details[name] for name in sorted(context)),
            ]
        )

    def map(self, function: Callable[[Partition], T], label: str = "Working") -> Iterator[T]:
        """Run `function` on every partition, on threads, and yield the results in order."""
        count = len(self.partitions)
        results = map_threads(lambda index: function(self.partitions[index]), range(count))
        return iter(track(results, label, count)) if count > 1 else results

    def derive(self, change: Callable[[Partition], Partition]) -> "Log":
        """A log of changed partitions with the same codes. One on disk stays on disk."""
        if isinstance(partitions := self.partitions, LazyPartitions):
            lazily = replace(partitions, load=lambda index: change(partitions[index]))
            return replace(self, partitions=lazily)
        return replace(self, partitions=list(self.map(change)))

    def between(self, start: int | None = None, stop: int | None = None) -> "Log":
        """What happened from `start` until just before `stop` (microseconds), with the same codes.

        Nothing outside that period shapes the result, except that undated feedback is kept.
        """
        low, high = -(2**63) if start is None else start, 2**63 - 1 if stop is None else stop
        gap = self.provenance.gap_threshold

        def cut(partition: Partition) -> Partition:
            inside = partition.select((low <= partition.time) & (partition.time < high))
            return inside if gap is None else label_by_gaps(inside, gap)

        dated_inside = pl.col("time").is_between(low, high, closed="left")
        feedback = self.coded_feedback.filter(dated_inside.fill_null(True))
        return replace(self.derive(cut), coded_feedback=feedback)

    def with_gap_skips(self, threshold: float = LISTEN_SECONDS) -> "Log":
        """This log with the paper's rule for scrobbles, unless it has that rule already."""
        if self.provenance.gap_threshold is not None:
            return self
        threshold = checks.number("threshold", threshold, most=1e9)
        rule = f"the user's next event came within {threshold:g} s"
        return replace(
            self.derive(lambda partition: label_by_gaps(partition, threshold)),
            provenance=replace(self.provenance, skip_rule=rule, gap_threshold=threshold),
        )
