"""Between Spark's rows and Polars frames."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import RDD
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

CHUNK_BYTES = 16 << 20
BATCH_ROWS = 32_768
_CELL = "frame binary"


def to_frames(rows: DataFrame, wanted: Iterable[str] | None = None) -> "RDD[pl.DataFrame]":
    """The rows of each of Spark's partitions, in order, as a few large frames."""
    names, most = list(rows.columns if wanted is None else wanted), CHUNK_BYTES
    # By position, since Spark would take a dot in a name for a path.
    numbered = rows.toDF(*(f"c{place}" for place in range(len(rows.columns))))
    chosen = numbered.select(*(f"c{rows.columns.index(name)}" for name in names))

    schema = to_arrow_schema(chosen.schema, timezone="UTC")

    def frames(messages: Iterable[bytes]) -> Iterator[pl.DataFrame]:
        batches = (pa.ipc.read_record_batch(pa.py_buffer(it), schema) for it in messages)
        for first in batches:
            run, size = [first], first.get_total_buffer_size()
            while size < most and (batch := next(batches, None)) is not None:
                run.append(batch)
                size += batch.get_total_buffer_size()
            yield pl.DataFrame(pa.Table.from_batches(run).rename_columns(names))

    return _arrow_messages(chosen).mapPartitions(frames)


def _arrow_messages(rows: DataFrame) -> "RDD[bytes]":
    """The rows as record batches, by calls that Spark 4 has but does not document.

    Its public way, `mapInArrow` and then `rdd`, takes twice as long and a second worker.
    """
    spark: Any = rows.sparkSession
    plan: Any = rows._jdf
    # Going by toRdd takes the session's settings along to the executors.
    settled = spark._jsparkSession.internalCreateDataFrame(
        plan.queryExecution().toRdd(), plan.schema(), False
    )
    messages = settled.toArrowBatchRdd(BATCH_ROWS, "UTC", False, False)
    return RDD(messages.toJavaRDD(), spark.sparkContext, NoOpSerializer())


def to_rows(spark: SparkSession, frames: "RDD[pl.DataFrame]", like: pl.DataFrame) -> DataFrame:
    """Frames with the columns of `like`, as one DataFrame. Each travels as one binary cell."""
    schema = from_arrow_schema(_table(like).schema)
    wanted, most = to_arrow_schema(schema, timezone="UTC"), BATCH_ROWS

    # Nested, so that it is sent by value and its worker imports only Arrow.
    def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for cell in (cell for batch in batches for cell in batch["frame"]):
            yield from pa.ipc.open_stream(cell.as_buffer()).read_all().cast(wanted).to_batches(most)

    cells = spark.createDataFrame(frames.map(lambda frame: (_packed(frame),)), _CELL)
    return cells.mapInArrow(unpack, schema)


def local_rows(spark: SparkSession, frame: pl.DataFrame) -> DataFrame:
    """A frame of the driver's as a DataFrame."""
    return spark.createDataFrame(_table(frame))


def _table(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _packed(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
