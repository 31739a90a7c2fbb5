"""The Log."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeVar

import polars as pl

from relisten import checks
from relisten.caching import cached
from relisten.errors import ParameterError
from relisten.log.budget import MB, Budget
from relisten.log.clock import Clock
from relisten.log.partition import LazyPartitions, Partition, RemotePartitions
from relisten.log.skips import LISTEN_SECONDS, Thinning, label_by_gaps
from relisten.log.totals import Counts, Totals
from relisten.progress import track
from relisten.threads import map_threads

T = TypeVar("T")

THREAD_BYTES = 60 * MB
"""A usual partition that is being worked on, and a result that waits its turn."""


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
    coarse_clock: bool = False
    """Rows equal in user, item and time may be separate plays."""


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
    budget: Budget = field(default_factory=Budget)

    def __len__(self) -> int:
        return self.totals.events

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

    @property
    def in_memory(self) -> bool:
        """Whether the events are here, and not on disk or on Spark."""
        return not isinstance(self.partitions, LazyPartitions | RemotePartitions)

    @cached
    def totals(self) -> Totals:
        return Totals.of(self.map(Counts.of, "Counting"), len(self.items))

    def knowing(self, totals: Totals) -> "Log":
        """This log, spared the pass that would find its `totals`."""
        self.__dict__["totals"] = totals
        return self

    @property
    def threads(self) -> int:
        """How many partitions are worked on at once."""
        return self.budget.threads(THREAD_BYTES, isinstance(self.partitions, LazyPartitions))

    def frame(self, partition: Partition) -> pl.DataFrame:
        """The rows of `events` that are in `partition`."""
        return pl.DataFrame(
            [
                self.users.gather(partition.user),
                self.items.gather(partition.item),
                self.clock.times(partition.time),
                pl.Series("listened", partition.listened),
                pl.Series("playcount", partition.history.playcount),
                pl.Series("recency", partition.history.recency, nan_to_null=True),
                *(partition.details[name] for name in partition.context),
            ]
        )

    def map(
        self,
        function: Callable[[Partition], T],
        label: str = "Working",
        only: Sequence[int] | None = None,
    ) -> Iterator[T]:
        """Run `function` on every partition (or `only` some) and yield the results in order."""
        if isinstance(self.partitions, RemotePartitions):
            return self.partitions.map(function, only)
        indices = range(len(self.partitions)) if only is None else only
        results = map_threads(lambda index: function(self.partitions[index]), indices, self.threads)
        return iter(track(results, label, len(indices))) if len(indices) > 1 else results

    def total(
        self,
        summarise: Callable[[Partition], T],
        label: str = "Working",
        merge: Callable[[T, T], T] = operator.add,
    ) -> T:
        """The summaries of all partitions, merged into one."""
        if isinstance(self.partitions, RemotePartitions):
            return self.partitions.total(summarise, merge)
        return reduce(merge, self.map(summarise, label))

    def derive(self, change: Callable[[Partition], Partition]) -> "Log":
        """A log of changed partitions with the same codes. One on disk stays on disk."""
        if isinstance(self.partitions, RemotePartitions):
            return replace(self, partitions=self.partitions.derive(change))
        if isinstance(partitions := self.partitions, LazyPartitions):
            lazily = replace(partitions, load=lambda index: change(partitions[index]))
            return replace(self, partitions=lazily)
        return replace(self, partitions=list(self.map(change)))

    def between(self, start: int | None = None, stop: int | None = None) -> "Log":
        """What happened from `start` until just before `stop` (microseconds), with the same codes.

        Nothing outside that period shapes the result, except that undated feedback is kept.
        """
        low, high = -(2**63) if start is None else start, 2**63 - 1 if stop is None else stop
        by_gaps = self.provenance.gap_threshold is not None

        def cut(partition: Partition) -> Partition:
            inside = partition.select((low <= partition.time) & (partition.time < high))
            if not by_gaps:
                return inside
            # Gaps are not measured again, since a filter may have removed the events in them.
            listened = inside.listened.copy()
            listened[inside.last_events] = True
            return replace(inside, listened=listened)

        dated_inside = pl.col("time").is_between(low, high, closed="left")
        feedback = self.coded_feedback.filter(dated_inside.fill_null(True))
        return replace(self.derive(cut), coded_feedback=feedback)

    def with_gap_skips(self, threshold: float = LISTEN_SECONDS) -> "Log":
        """This log with the paper's rule for scrobbles, unless it has that rule already."""
        if self.provenance.gap_threshold is not None:
            return self
        if any(reason in self.provenance.dropped for reason in Thinning):
            raise ParameterError(
                "Skips cannot be told from gaps once a filter has widened them. Read the log with "
                '--skips gaps (in Python, skips="gaps"), and then filter it.'
            )
        threshold = checks.number("threshold", threshold, most=1e9)
        rule = f"the user's next event came within {threshold:g} s"
        return replace(
            self.derive(lambda partition: label_by_gaps(partition, threshold)),
            provenance=replace(self.provenance, skip_rule=rule, gap_threshold=threshold),
        )


def require_log(log: object) -> None:
    """Refuse a frame or a path where a Log is needed."""
    if not isinstance(log, Log):
        raise ParameterError(f"log must come from rl.read, not be a {type(log).__name__}.")
