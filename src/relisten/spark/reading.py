"""From a Spark DataFrame to a Log whose events stay on the executors."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import add, itemgetter
from typing import Any

import polars as pl
from pyspark import RDD, Broadcast
from pyspark.sql import DataFrame
from pyspark.sql.classic.dataframe import DataFrame as ClassicDataFrame

from relisten import checks
from relisten.errors import InputError, RelistenError
from relisten.formats import Columns, columnar, recognise
from relisten.formats.batch import Batch
from relisten.formats.plan import plan
from relisten.formats.reading import Reading
from relisten.formats.table import Chunk
from relisten.log import build
from relisten.log.arrange import arrange
from relisten.log.budget import Budget
from relisten.log.build import Intake, deal, join, user_ranges
from relisten.log.clock import Clock
from relisten.log.ids import LONE_LISTENER, NAME_COLUMNS
from relisten.log.log import Log, Provenance
from relisten.log.partition import Partition
from relisten.log.read import columns_of
from relisten.log.skips import LISTEN_SECONDS, NO_SKIPS, listened_rule
from relisten.spark.arrow import to_frames
from relisten.spark.partitions import CACHED, SparkPartitions

SAMPLE_ROWS = 20_000
BUCKET_EVENTS = 4_000_000
"""The most that a task arranges at once, in about 600 MB."""

_ORIGIN = "the Spark DataFrame"


def read(
    rows: DataFrame,
    *,
    skips: str = "auto",
    threshold: float = LISTEN_SECONDS,
    duplicates: str = "collapse",
    memory: int | str | None = None,
    **columns: Any,
) -> Log:
    """Clean `rows` and order them by user, as `rl.read` does and with its options.

    Spark caches the result. The driver gets the ids, and any loves and bans, but no events.
    `memory` is the driver's.
    """
    if not isinstance(rows, ClassicDataFrame):
        raise InputError(
            f"Give a DataFrame of a classic Spark session, not a {type(rows).__module__}."
            f"{type(rows).__name__}. Spark Connect cannot run relisten; rl.read takes the rest."
        )
    checks.one_of("skips", skips, ["auto", "gaps"])
    intake, budget = Intake(threshold, duplicates), Budget.of(memory)
    reading = _settle_reading(rows, columns_of(columns))
    wanted = dict.fromkeys([*reading.roles.values(), *reading.context.values()])
    chunks = to_frames(rows, wanted).map(partial(_clean, reading=reading, threshold=threshold))
    chunks.persist(CACHED)
    try:
        survey = chunks.map(_Survey.of).treeReduce(add)
        lookups = survey.number_ids(intake)
        repeatable = reading.clock.coarse or intake.keep_equal
        partitions, dropped = _arrange(rows, chunks, lookups, intake, survey, repeatable)
    finally:
        chunks.unpersist()
    intake.dropped += dropped
    log = intake.log(partitions)
    rule = "; ".join(survey.skip_rules) or NO_SKIPS
    provenance = Provenance("spark", rule, log.dropped, coarse_clock=reading.clock.coarse)
    log = replace(log, clock=Clock(reading.clock.calendar), provenance=provenance, budget=budget)
    return log.with_gap_skips(threshold) if skips == "gaps" else log


def _settle_reading(rows: DataFrame, columns: Columns) -> Reading:
    """Have an executor decide for all rows what the columns are, and how times are spelled."""

    def settle(sample: pl.DataFrame) -> Reading | RelistenError:
        try:
            table = columnar.open_frame(sample, _ORIGIN)
            return plan(table, recognise.layout_of(table, columns), columns)[0]
        except RelistenError as error:
            return error  # Raised here, it would reach the user inside a Java stack trace.

    settled = to_frames(rows.limit(SAMPLE_ROWS)).map(settle).collect()
    if not settled:
        raise InputError("The Spark DataFrame has no rows.")
    if isinstance(settled[0], RelistenError):
        raise settled[0]
    return settled[0]


def _clean(rows: pl.DataFrame, reading: Reading, threshold: float) -> tuple[Batch, list[str]]:
    """A batch whose events say whether they were listened to, and the rule for that."""
    batch = replace(reading, user=reading.user or LONE_LISTENER).batch(Chunk(rows.rechunk()))
    if batch.events is None or batch.events.is_empty():
        return replace(batch, events=None), []
    listened, rule = listened_rule(batch.events, threshold)
    events = batch.events.with_columns(listened=listened).drop("skipped", strict=False)
    return replace(batch, events=events), [rule]


@dataclass(frozen=True)
class _Survey:
    """What the driver needs to know of some chunks. Surveys add up."""

    spellings: dict[str, pl.DataFrame]
    """For "user" and "item", each distinct way in which events name one, with its `count`."""
    empty: list[pl.DataFrame]
    rest: list[Batch]
    """The feedback, and the counts of dropped rows."""
    skip_rules: dict[str, None]

    @classmethod
    def of(cls, chunk: tuple[Batch, list[str]]) -> "_Survey":
        batch, rules = chunk
        rest = [replace(batch, events=None)]
        if (events := batch.events) is None:
            return cls({}, [], rest, {})
        keys = {"user": ["user"], "item": [n for n in ("item", *NAME_COLUMNS) if n in events]}
        spellings = {role: events.group_by(names).len("count") for role, names in keys.items()}
        return cls(spellings, [events.clear()], rest, dict.fromkeys(rules))

    def __add__(self, other: "_Survey") -> "_Survey":
        spellings = self.spellings | other.spellings
        for role in self.spellings.keys() & other.spellings.keys():
            both = join([self.spellings[role], other.spellings[role]]).cast({"count": pl.Int64})
            spellings[role] = both.group_by(pl.exclude("count")).sum()
        rules = self.skip_rules | other.skip_rules
        return _Survey(spellings, self.empty + other.empty, self.rest + other.rest, rules)

    def number_ids(self, intake: Intake) -> dict[str, pl.DataFrame]:
        """Settle the ids of `intake`, and give each spelling its `code`."""
        list(intake.drafts(self.rest))
        coders = {"user": intake.users, "item": intake.items}
        drafted = {
            role: coders[role].encode(rows, untyped=False, counts=rows["count"].to_numpy())
            for role, rows in self.spellings.items()
        }
        ids = dict(zip(coders, intake.ids, strict=True))
        return {
            role: self.spellings[role]
            .drop("count")
            .with_columns(code=ids[role].codes[book][numbers])
            for role, (book, numbers) in drafted.items()
        }


def _arrange(
    rows: DataFrame,
    chunks: "RDD[tuple[Batch, list[str]]]",
    lookups: dict[str, pl.DataFrame],
    intake: Intake,
    survey: _Survey,
    repeatable: bool,
) -> tuple[SparkPartitions, Counter[str]]:
    """Shuffle the chunks into buckets of users, and make partitions of those."""
    context, counts = chunks.context, intake.ids[0].counts
    ranges = user_ranges(counts, build.PARTITION_EVENTS)
    even = math.ceil(len(ranges) / (2 * context.defaultParallelism))
    step = min(even, BUCKET_EVENTS // build.PARTITION_EVENTS)
    buckets = [ranges[start : start + step] for start in range(0, len(ranges), step)]
    spans = [range(own[0].start, own[-1].stop) for own in buckets]
    uncoded = [frame.drop("user", "item", *NAME_COLUMNS, strict=False) for frame in survey.empty]
    empty, shared = join([intake.empty, *uncoded]), context.broadcast(lookups)

    def scatter(task: int, own: Iterable[tuple[Batch, list[str]]]) -> Iterator[tuple[int, Any]]:
        for place, (batch, _) in enumerate(own):
            if batch.events is not None:
                for bucket, piece in deal(_coded(batch.events, shared), spans).items():
                    yield bucket, ((task, place), piece)

    def gather(bucket: int, own: Iterable[Any]) -> Iterator[tuple[int, Partition, Counter[str]]]:
        # The order of the input settles ties in time.
        pieces = [piece for _, piece in sorted(map(itemgetter(1), own), key=itemgetter(0))]
        taken = join([empty, *pieces])
        if repeatable:
            taken = taken.with_columns(origin=0)
        pieces.clear()
        dealt = deal(taken, buckets[bucket])
        for place, users in enumerate(buckets[bucket]):
            yield bucket * step + place, *arrange(dealt.pop(place, empty), users)

    scattered = chunks.mapPartitionsWithIndex(scatter).partitionBy(len(buckets), int)
    arranged = scattered.mapPartitionsWithIndex(gather).persist(CACHED)
    dropped = arranged.map(itemgetter(2)).fold(Counter(), add)
    # A fresh Partition makes its arrays read-only again, as the kernels were compiled for.
    numbered = arranged.map(lambda it: (it[0], replace(it[1])))
    nobody = arrange(empty, range(0))[0]
    return SparkPartitions(rows.sparkSession, numbered, step, len(ranges), nobody), dropped


def _coded(events: pl.DataFrame, lookups: "Broadcast[dict[str, pl.DataFrame]]") -> pl.DataFrame:
    codes = {}
    for role, lookup in lookups.value.items():
        keys = lookup.drop("code").schema
        own = events.select(keys.names()).cast(keys)
        found = own.join(lookup, keys.names(), "left", nulls_equal=True, maintain_order="left")
        codes[role] = found["code"]
        if codes[role].has_nulls():
            raise InputError("The Spark DataFrame changed while it was read. Save it first.")
    return events.drop(NAME_COLUMNS, strict=False).with_columns(**codes)
