"""Frames that wait in temporary files, to be taken once."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from relisten.units import SECOND

_JOBS_AHEAD = 4


@dataclass(frozen=True)
class Parked:
    path: Path
    height: int
    size: float
    """Of the frame in memory."""
    epoch: int | None
    """If set, the file has its times in seconds since then."""


class Parking:
    """Keeps frames with a `time` in `folder`, for any thread."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        # Removing a file can wait long for the disk, and the work need not wait with it.
        self._remover = ThreadPoolExecutor(1)

    def park(self, rows: pl.DataFrame) -> Parked:
        # The disk sets the pace. Compressing is too slow, but most times fit in half the room.
        epoch, time = _narrowed(rows["time"].to_numpy())
        path = self._folder / f"{next(self._numbers)}.arrow"
        with path.open("wb") as file:
            pl.DataFrame(rows.to_dict() | {"time": time}).write_ipc_stream(file)
        return Parked(path, rows.height, rows.estimated_size(), epoch)

    def take(self, parked: Parked) -> pl.DataFrame:
        rows = pl.read_ipc_stream(parked.path)
        self._remover.submit(parked.path.unlink)
        if parked.epoch is None:
            return rows
        time = rows["time"].to_numpy() * np.int64(SECOND) + parked.epoch
        return pl.DataFrame(rows.to_dict() | {"time": time})


def foreseen(jobs: list[list[Parked]]) -> Iterator[int]:
    """The index of each job, while the system reads the files of the next few into its cache."""
    for index in range(len(jobs)):
        if index + _JOBS_AHEAD < len(jobs) and hasattr(os, "posix_fadvise"):
            for parked in jobs[index + _JOBS_AHEAD]:
                with parked.path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)
        yield index


def _narrowed(time: np.ndarray) -> tuple[int | None, np.ndarray]:
    """The first time and the seconds since, in 32 bits; or None and `time`, if that loses any."""
    epoch = int(time[0])
    seconds = ((time - epoch) // SECOND).astype(np.int32)
    is_exact = np.array_equal(seconds * np.int64(SECOND) + epoch, time)
    return (epoch, seconds) if is_exact else (None, time)
