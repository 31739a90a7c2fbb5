"""Containers with typed columns: Parquet files, workbooks and frames in memory."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from relisten.errors import InputError
from relisten.formats.table import CHUNK_ROWS, Chunk, Piece, Table, distinct_names
from relisten.threads import ahead


def open_parquet(path: Path, origin: str) -> Table:
    with _parsing(origin, "Parquet"):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        height = scan.select(pl.len()).collect().item()

    def pieces(wanted: Sequence[str]) -> Iterator[Piece]:
        chosen = scan.select(pl.nth(names.index(name)) for name in wanted)
        with _parsing(origin, "Parquet"):
            # A slice decodes whole row groups, so it is made several chunks long.
            starts = range(0, height or 1, math.ceil(4 * CHUNK_ROWS / _unfolding(chosen)))
            for rows in ahead(chosen.slice(start, starts.step).collect() for start in starts):
                yield from slices(_one_row_each(rows), wanted)

    return Table(origin, "parquet", names, pieces)


def open_frame(frame: Any, origin: str) -> Table:
    """A Polars, pandas or Arrow frame."""
    if isinstance(frame, pl.LazyFrame):
        names = frame.collect_schema().names()
        return Table(origin, "frame", names, partial(_lazy_pieces, frame))
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
        names = distinct_names([str(name) for name in frame.columns])

        def pieces(wanted: Sequence[str]) -> Iterator[Piece]:
            cells = {name: _from_pandas(frame.iloc[:, names.index(name)]) for name in wanted}
            return slices(pl.DataFrame(cells), wanted)

        return Table(origin, "frame", names, pieces)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Give a path or a pandas, Polars or Arrow frame."
        )
    rows = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)
    return Table(origin, "frame", rows.columns, partial(slices, rows))


def _lazy_pieces(frame: pl.LazyFrame, wanted: Sequence[str]) -> Iterator[Piece]:
    chosen = frame.select(pl.selectors.by_name(wanted))
    empty = True
    for rows in chosen.collect_batches(chunk_size=CHUNK_ROWS):
        empty = False
        yield partial(Chunk, rows)
    if empty:
        yield partial(Chunk, chosen.clear().collect())


def _from_pandas(column: Any) -> pl.Series:
    try:
        return pl.Series(column)
    except (ImportError, OverflowError, TypeError, ValueError):
        # Objects of mixed types, or text where pyarrow is not installed.
        texts = [
            None if gap else str(cell) for cell, gap in zip(column, column.isna(), strict=True)
        ]
        return pl.Series(texts, dtype=pl.String)


def _unfolding(table: pl.LazyFrame) -> float:
    """About how many rows `_one_row_each` makes of one."""
    if pl.List not in table.collect_schema().dtypes():
        return 1
    first = table.head(200).collect()
    return max(_one_row_each(first).height / max(first.height, 1), 1)


def _one_row_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Unfold a table that has one row a user, with a list in each other column."""
    lists = [column.name for column in rows if column.dtype == pl.List]
    return rows.explode(lists) if len(lists) > 1 else rows


def slices(rows: pl.DataFrame, wanted: Sequence[str]) -> Iterator[Piece]:
    rows = pl.DataFrame([rows.get_column(name) for name in wanted])
    for start in range(0, rows.height or 1, CHUNK_ROWS):
        yield partial(Chunk, rows.slice(start, CHUNK_ROWS))


@contextmanager
def _parsing(origin: str, container: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{origin} is a damaged or incomplete {container} file ({cause}). Get it again."
        ) from error
