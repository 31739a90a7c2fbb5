"""Numbers for distinct rows, given in the order met, across many frames."""

import numpy as np
import polars as pl

from relisten.jit import kernel


class Codebook:
    """Numbers the distinct rows of frames that share a schema of integers and text.

    Only the first column may hold integers. The book keeps one copy of each distinct
    row, and nothing else of a frame.
    """

    def __init__(self, schema: pl.Schema) -> None:
        self._text = {
            name: pl.Categorical(pl.Categories.random())
            for name, dtype in schema.items()
            if not dtype.is_integer()
        }
        self._tables = [_HashTable() for _ in schema]
        self._distinct: list[pl.DataFrame] = []

    def __len__(self) -> int:
        return len(self._tables[-1].counts())

    def encode(self, frame: pl.DataFrame, counts: np.ndarray | None = None) -> np.ndarray:
        """The Int32 number of each row. With `counts`, each stands for that many rows."""
        frame = frame.with_columns(
            pl.col(name).cast(pl.String).cast(dtype) for name, dtype in self._text.items()
        )
        codes, first_rows = self._tables[0].encode(_keys(frame.to_series(0)))
        for table, column in zip(self._tables[1:], frame.get_columns()[1:], strict=True):
            codes, first_rows = table.encode(codes.astype(np.int64) << 32 | _keys(column))
        self._distinct.append(frame[first_rows])
        if counts is not None:
            np.add.at(self._tables[-1].counts(), codes, counts - 1)
        return codes

    def rows(self) -> pl.DataFrame:
        """The distinct rows, by number, and how often each was met (`count`)."""
        distinct = pl.concat(self._distinct).cast(dict.fromkeys(self._text, pl.String))
        return distinct.with_columns(count=self._tables[-1].counts())


def _keys(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_integer():
        column = column.to_physical().fill_null(2**32 - 1)
    return column.to_numpy().astype(np.int64)


class _HashTable:
    """Open addressing from 64-bit keys to their numbers."""

    def __init__(self) -> None:
        self._slots = np.full(1024, -1, np.int32)
        self._entries = np.zeros((256, 2), np.int64)  # key, count
        self._size = 0

    def encode(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each key, and the rows at which new keys first stand."""
        codes, first_rows = np.empty(len(keys), np.int32), np.empty(len(keys), np.uint32)
        known = self._size
        done = 0
        while done < len(keys):
            if self._size == len(self._entries):
                self._grow()
            done, self._size = _insert(
                keys, done, self._slots, self._entries, self._size, known, codes, first_rows
            )
        return codes, first_rows[: self._size - known]

    def counts(self) -> np.ndarray:
        return self._entries[: self._size, 1]

    def _grow(self) -> None:
        old = self._entries
        self._slots = np.full(4 * len(self._slots), -1, np.int32)
        self._entries = np.zeros((4 * len(old), 2), np.int64)
        self._size = 0
        self.encode(old[:, 0].copy())
        self._entries[: len(old)] = old


@kernel
def _insert(
    keys: np.ndarray,
    start: int,
    slots: np.ndarray,
    entries: np.ndarray,
    size: int,
    known: int,
    codes: np.ndarray,
    first_rows: np.ndarray,
) -> tuple[int, int]:
    """Code `keys` from `start` until they end or `entries` is full."""
    mask = len(slots) - 1
    for row in range(start, len(keys)):
        key = keys[row]
        mixed = (key ^ (key >> 32)) * 0x2545F4914F6CDD1D
        slot = (mixed ^ (mixed >> 32)) & mask
        while slots[slot] >= 0 and entries[slots[slot], 0] != key:
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            if size == len(entries):
                return row, size
            slots[slot] = size
            entries[size, 0] = key
            first_rows[size - known] = row
            size += 1
        codes[row] = slots[slot]
        entries[slots[slot], 1] += 1
    return len(keys), size
