"""Partitions as Parquet files, one each."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from isal.isal_zlib import crc32

from relisten.errors import InputError
from relisten.log.clock import Clock
from relisten.log.partition import Partition

ITEM_COLUMN = "catalogue_row"
"""Not `item`, lest a reader of one file take the codes for ids."""


@dataclass(frozen=True)
class Seal:
    """The length and CRC-32 of a file, which tell whether it is still as it was written."""

    size: int
    crc32: int

    @classmethod
    def of(cls, content: bytes) -> "Seal":
        return cls(len(content), crc32(content))

    def read(self, path: Path) -> bytes:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise damaged(path, error.strerror) from error
        if Seal.of(content) != Seal(self.size, self.crc32):
            raise damaged(path, "It has changed")
        return content


@dataclass(frozen=True)
class Part(Seal):
    """The file of the users coded from `first_user` until just before `stop_user`."""

    first_user: int
    stop_user: int

    @classmethod
    def holding(cls, partition: Partition, content: bytes) -> "Part":
        stop_user = partition.first_user + len(partition.offsets) - 1
        return cls(len(content), crc32(content), partition.first_user, stop_user)


@dataclass(frozen=True, eq=False)
class PartFiles:
    """Called with an index, it loads that partition from `folder`."""

    folder: Path
    parts: list[Part]
    user_events: np.ndarray
    items: int
    temporary: bool = False

    def copy(self, index: int, folder: Path) -> None:
        """Put a file in `folder` too. Two stores never share one, lest both be damaged at once."""
        if self.temporary:
            with suppress(OSError):  # Another disk, or one that has no links.
                part_path(folder, index).hardlink_to(part_path(self.folder, index))
                return
        part_path(folder, index).write_bytes(self.content(index))

    def content(self, index: int) -> bytes:
        return self.parts[index].read(part_path(self.folder, index))

    def __call__(self, index: int) -> Partition:
        part = self.parts[index]
        rows = pl.scan_parquet(self.content(index)).drop("user").collect().rechunk()
        offsets = np.cumsum(np.append(0, self.user_events[part.first_user : part.stop_user]))
        item, time, listened = (
            rows.drop_in_place(name).to_physical().to_numpy()
            for name in (ITEM_COLUMN, "time", "listened")
        )
        # The kernels do not check their bounds.
        if offsets[-1] != len(item) or (item.view(np.uint32) >= self.items).any():
            raise damaged(part_path(self.folder, index), "It belongs to another store")
        return Partition(part.first_user, offsets, item, time, listened, rows.to_dict())


def pack(partition: Partition, users: pl.Series, clock: Clock) -> tuple[Part, bytes]:
    """The file of `partition`."""
    time = pl.Datetime("us", "UTC") if clock.calendar else pl.Duration("us")
    rows = pl.DataFrame(
        {
            "user": users.gather(partition.user),
            ITEM_COLUMN: partition.item,
            "time": pl.Series(partition.time).cast(time),
            "listened": partition.listened,
            **partition.details,
        }
    )
    content = parquet_bytes(rows)
    return Part.holding(partition, content), content


def parquet_bytes(rows: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    # LZ4 would save a fifth of the disk, and double the time to write and to read.
    rows.write_parquet(stream, compression="uncompressed", statistics=False, row_group_size=1 << 20)
    return stream.getvalue()


def part_path(folder: Path, index: int) -> Path:
    return folder / f"events-{index:06}.parquet"


def damaged(path: Path, cause: str | None) -> InputError:
    return InputError(
        f"Cannot read {path}: {cause}. The store is damaged, or has been replaced since it was "
        "opened. Open it again, or make it anew with relisten convert."
    )
