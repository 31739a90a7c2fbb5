"""Between Spark's rows and Polars frames. A frame travels as one binary cell of Arrow."""

from collections.abc import Iterable, Iterator

import polars as pl
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

CHUNK_BYTES = 32 << 20
_CELL = "frame binary"
_BATCH_ROWS = 65_536


def to_frames(rows: DataFrame, wanted: Iterable[str] | None = None) -> "RDD[pl.DataFrame]":
    """The rows of each of Spark's partitions, in order, as a few large frames."""
    names, most = list(rows.columns if wanted is None else wanted), CHUNK_BYTES
    # By position, since Spark would take a dot in a name for a path.
    numbered = rows.toDF(*(f"c{place}" for place in range(len(rows.columns))))
    chosen = numbered.select(*(f"c{rows.columns.index(name)}" for name in names))

    # Nested, so that it is sent by value and its worker imports only Arrow.
    def pack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for first in batches:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, first.schema) as writer:
                writer.write(first)
                while sink.tell() < most and (batch := next(batches, None)) is not None:
                    writer.write(batch)
            yield pa.record_batch({"frame": pa.array([memoryview(sink.getvalue())], pa.binary())})

    cells = chosen.mapInArrow(lambda batches: pack(iter(batches)), _CELL).rdd
    tables = cells.map(lambda cell: pa.ipc.open_stream(cell[0]).read_all())
    return tables.map(lambda table: pl.DataFrame(table.rename_columns(names)))


def to_rows(spark: SparkSession, frames: "RDD[pl.DataFrame]", like: pl.DataFrame) -> DataFrame:
    """Frames with the columns of `like`, as one DataFrame."""
    schema = from_arrow_schema(_table(like).schema)
    wanted, most = to_arrow_schema(schema, timezone="UTC"), _BATCH_ROWS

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
