"""Write a table in the format that its file name asks for."""

import bz2
import lzma
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl
import polars.selectors as cs
from isal import igzip
from polars.io.plugins import register_io_source

from relisten import atomic
from relisten.checks import resolved
from relisten.errors import OutputError
from relisten.formats import formulas
from relisten.formats.expansion import zstd
from relisten.formats.table import CHUNK_ROWS

Frames = Iterator[pl.DataFrame]

COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".xz": partial(lzma.open, preset=1),
    ".zst": zstd.open,
}


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str]
) -> None:
    """Write one frame, or one or more with the same columns, whole or not at all.

    The name ends in .csv, .tsv, .json, .jsonl or .ndjson, then optionally in .gz, .bz2, .xz or
    .zst; or in .parquet.
    """
    write, opener = _writer_for(Path(path))
    check_writable(path)
    with atomic.replacing(path) as draft, opener(draft, "wb") as stream:
        write(_in_chunks(frames), stream)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the OutputError that `write_table` would raise after the work is done."""
    _writer_for(Path(path))
    check_destination(path)


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise an OutputError unless a file of any format can be written at `path`."""
    target = resolved(path)
    if target.exists() and not target.is_file():
        raise OutputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise OutputError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise OutputError(f"Cannot write {path}: its folder is read-only.")


def csv_text(frame: pl.DataFrame) -> str:
    """What `write_table` would put in a .csv file."""
    return _for_spreadsheets(frame).write_csv()


def _writer_for(path: Path) -> tuple[Callable[[Frames, IO[bytes]], None], Callable[..., Any]]:
    opener = COMPRESSORS.get(path.suffix.lower())
    extension = (path.with_suffix("") if opener else path).suffix.lower()
    writers: dict[str, Callable[[Frames, IO[bytes]], None]] = {
        ".csv": partial(_write_delimited, separator=","),
        ".tsv": partial(_write_delimited, separator="\t"),
        ".json": _write_array,
        ".jsonl": _write_lines,
        ".ndjson": _write_lines,
        ".parquet": _write_parquet,
    }
    if extension not in writers:
        raise OutputError(
            f"Cannot tell what to write from the name {path}. End it in {', '.join(writers)}; "
            "and then in .gz to compress it."
        )
    return writers[extension], opener or open


def _in_chunks(frames: pl.DataFrame | Iterable[pl.DataFrame]) -> Frames:
    for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
        yield from frame.iter_slices(CHUNK_ROWS) if frame.height else [frame]


def _with_iso_times(frame: pl.DataFrame) -> pl.DataFrame:
    zoned = cs.datetime(time_zone="*").dt.convert_time_zone("UTC")
    return frame.with_columns(
        zoned.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"),
        cs.datetime(time_zone=None).dt.to_string("%Y-%m-%dT%H:%M:%S%.f"),
    )


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    joined = frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join("; "))
    texts = joined.select(cs.string() | cs.categorical() | cs.enum()).columns
    safe = joined.with_columns(
        formulas.defuse(pl.nth(joined.columns.index(name)).cast(pl.String)).alias(name)
        for name in texts
    )
    safe.columns = list(pl.select(formulas.defuse(pl.lit(pl.Series(safe.columns)))).to_series())
    return _with_iso_times(safe)


def _write_delimited(frames: Frames, stream: IO[bytes], separator: str) -> None:
    for number, frame in enumerate(frames):
        rows = _for_spreadsheets(frame).write_csv(separator=separator, include_header=number == 0)
        stream.write(rows.encode())


def _write_lines(frames: Frames, stream: IO[bytes]) -> None:
    for frame in frames:
        stream.write(_with_iso_times(frame).write_ndjson().encode())


def _write_array(frames: Frames, stream: IO[bytes]) -> None:
    stream.write(b"[")
    for number, frame in enumerate(frame for frame in frames if frame.height):
        rows = _with_iso_times(frame).write_ndjson().rstrip("\n").replace("\n", ",\n")
        stream.write(f"{',' if number else ''}\n{rows}".encode())
    stream.write(b"\n]\n")


def _write_parquet(frames: Frames, stream: IO[bytes]) -> None:
    first = next(frames, pl.DataFrame())
    failures: list[BaseException] = []

    def source(*_: object) -> Frames:
        # Polars would wrap an error of the caller's in one of its own.
        try:
            yield from chain([first], frames)
        except BaseException as failure:
            failures.append(failure)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(stream, compression_level=1)
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from error
    if failures:
        raise failures[0]
