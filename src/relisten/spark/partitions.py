"""The partitions of a Log, kept by Spark's executors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame, SparkSession

from relisten.errors import RelistenError
from relisten.log.partition import Partition, RemotePartitions
from relisten.spark.arrow import to_rows

T = TypeVar("T")

CACHED = StorageLevel.MEMORY_AND_DISK_DESER
"""Python's values are bytes already, which Java need not serialise again."""


@dataclass(frozen=True)
class SparkPartitions(RemotePartitions):
    spark: SparkSession
    numbered: "RDD[tuple[int, Partition]]"
    step: int
    """So many of them, in order, are in each of Spark's own partitions."""
    length: int
    nobody: Partition
    """No users, but every column."""

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        raise RelistenError(
            "The events of this log stay on Spark, and this needs them here. "
            "Bring some with rl.sample_users(log, events=...)."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # A function that goes to the executors may hold the Log, for its ids and settings.
        return SparkPartitions, (None, None, self.step, self.length, self.nobody)

    def map(self, function: Callable[[Partition], T], only: Sequence[int] | None) -> Iterator[T]:
        if only is not None:
            chosen = self.numbered.filter(lambda it: it[0] in only).mapValues(function)
            holders = sorted({index // self.step for index in only})
            found = dict(chosen.context.runJob(chosen, list, holders))
            yield from (found[index] for index in only)
            return
        results = self.numbered.values().map(function).persist(CACHED)
        try:
            # Computed side by side, then fetched a piece at a time, as the driver has room.
            results.count()
            yield from results.toLocalIterator(prefetchPartitions=True)
        finally:
            results.unpersist()

    def total(self, summarise: Callable[[Partition], T], merge: Callable[[T, T], T]) -> T:
        return self.numbered.values().map(summarise).treeReduce(merge)

    def derive(self, change: Callable[[Partition], Partition]) -> "SparkPartitions":
        return replace(self, numbered=self.numbered.mapValues(change))

    def rows(self, function: Callable[[Partition], pl.DataFrame]) -> DataFrame:
        """The frames that `function` makes of the partitions, left on the executors."""
        return to_rows(self.spark, self.numbered.values().map(function), function(self.nobody))
