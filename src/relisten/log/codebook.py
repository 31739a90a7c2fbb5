"""Numbers for distinct rows, given in the order met, across many frames."""

from operator import itemgetter
from threading import Lock

import numpy as np
import polars as pl

from relisten.formats.values import tidy
from relisten.jit import inner, kernel

_RUN = 256


class Codebook:
    """Numbers the distinct rows of frames that share a schema of integers and text.

    A lone integer is its own key. Any other row is known by 128 bits of hash, which two of even a
    billion rows share with a chance of 1e-21. The book keeps a tidy copy of each distinct row.
    """

    def __init__(self) -> None:
        self._slots = np.full(1024, -1, np.int32)
        self._entries = np.zeros((512, 3), np.int64)  # two halves of a key, and its count
        self._size = 0
        self.text_bytes = 0
        self._distinct: list[tuple[int, pl.DataFrame]] = []  # after how many others, and the rows
        self._lock = Lock()

    def __len__(self) -> int:
        return self._size

    def encode(self, frame: pl.DataFrame, counts: np.ndarray | None = None) -> np.ndarray:
        """The Int32 number of each row. With `counts`, each stands for that many rows."""
        texts = [name for name, dtype in frame.schema.items() if not dtype.is_integer()]
        frame = pl.DataFrame([c.cast(pl.String) if c.name in texts else c for c in frame])
        if frame.width == 1 and not texts and frame.dtypes[0] != pl.Int128:
            low = high = frame.to_series().to_numpy().astype(np.int64)
        else:
            low, high = (frame.hash_rows(seed).to_numpy().astype(np.int64) for seed in (1, 2))
        with self._lock:
            known = self._size
            codes, first_rows = self._number(low, high)
            if counts is not None:
                np.add.at(self._entries[:, 2], codes, counts - 1)
        if len(first_rows) or not self._distinct:
            # Adding nothing makes a copy of the text, which would else keep the whole frame alive.
            new = frame[first_rows].with_columns(tidy(pl.col(name)) + "" for name in texts)
            with self._lock:
                self._distinct.append((known, new))
                self.text_bytes += sum(int(new[name].str.len_bytes().sum()) for name in texts)
        return codes

    def close(self) -> pl.DataFrame:
        """Hand over the distinct rows, by number, and how often each was met (`count`)."""
        counts = self._entries[: self._size, 2].copy()
        distinct = pl.concat(rows for _, rows in sorted(self._distinct, key=itemgetter(0)))
        del self._slots, self._entries, self._distinct
        return distinct.with_columns(count=counts)

    def _number(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of each key, and the rows at which new keys first stand."""
        codes, first_rows = np.empty(len(low), np.int32), np.empty(len(low), np.uint32)
        known, done = self._size, 0
        while done < len(low):
            if self._size == len(self._entries):
                self._grow()
            done, self._size = _insert(
                low, high, done, self._slots, self._entries, self._size, known, codes, first_rows
            )
        return codes, first_rows[: self._size - known]

    def _grow(self) -> None:
        old = self._entries
        self._slots = np.full(8 * len(old), -1, np.int32)
        self._entries = np.zeros((2 * len(old), 3), np.int64)
        self._size = 0
        for part in np.array_split(old, len(old) // 100_000 + 1):
            self._number(part[:, 0].copy(), part[:, 1].copy())
        self._entries[: len(old)] = old


@kernel
def _insert(
    low: np.ndarray,
    high: np.ndarray,
    start: int,
    slots: np.ndarray,
    entries: np.ndarray,
    size: int,
    known: int,
    codes: np.ndarray,
    first_rows: np.ndarray,
) -> tuple[int, int]:
    """Code keys from `start`, by open addressing, until they end or `entries` is full."""
    mask = np.uint64(len(slots) - 1)  # Numba checks no unsigned index for being negative.
    for first in range(start, len(low), _RUN):
        run = range(np.uint64(first), np.uint64(min(first + _RUN, len(low))))
        # Most keys are in their first slot. With no branch, the waits for memory overlap.
        for row in run:
            codes[row] = slots[_scattered(low[row]) & mask]
        for row in run:
            guess = np.uint32(max(codes[row], 0))
            is_other = (entries[guess, 0] != low[row]) | (entries[guess, 1] != high[row])
            codes[row] = -1 if is_other else codes[row]
        for row in run:
            code = codes[row]
            if code < 0:
                slot = _scattered(low[row]) & mask
                code = slots[slot]
                while code >= 0 and (entries[code, 0] != low[row] or entries[code, 1] != high[row]):
                    slot = (slot + np.uint64(1)) & mask
                    code = slots[slot]
                if code < 0:
                    if size == len(entries):
                        return int(np.int64(row)), size
                    code = slots[slot] = size
                    entries[size, 0], entries[size, 1] = low[row], high[row]
                    first_rows[size - known] = row
                    size += 1
                codes[row] = code
            entries[np.uint32(code), 2] += 1
    return len(low), size


@inner
def _scattered(key: int) -> np.uint64:
    mixed = (key ^ (key >> 32)) * 0x2545F4914F6CDD1D
    return np.uint64(mixed ^ (mixed >> 32))
