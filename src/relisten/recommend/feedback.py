"""Which items each user loves or has banned."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from relisten.caching import cached
from relisten.formats.batch import FEEDBACK_KINDS
from relisten.ragged import keys_of, owners, spans

LOVE, BAN = FEEDBACK_KINDS.index("love"), FEEDBACK_KINDS.index("ban")
UNDATED = -(2**63)
MARK = np.dtype([("key", "<i8"), ("time", "<i8"), ("kind", "u1")])


@dataclass(frozen=True, eq=False)
class Feedback:
    """Each pair's latest love or unlove, and its latest ban or unban, in the order of the keys."""

    marks: np.ndarray

    @classmethod
    def latest(cls, marks: np.ndarray) -> "Feedback":
        """Of marks at one time, the last counts."""
        marks = marks[np.lexsort((marks["time"], marks["kind"] >= BAN, marks["key"]))]
        is_last = np.ones(len(marks), np.bool_)
        is_last[:-1] = (np.diff(marks["key"]) != 0) | np.diff(marks["kind"] >= BAN)
        return cls(marks[is_last])

    @cached
    def loved(self) -> np.ndarray:
        return self.marks["key"][self.marks["kind"] == LOVE]

    @cached
    def banned(self) -> np.ndarray:
        return self.marks["key"][self.marks["kind"] == BAN]


def marks_of(coded: pl.DataFrame) -> np.ndarray:
    """The rows of a frame like `Log.coded_feedback`."""
    marks = np.zeros(coded.height, MARK)
    if coded.height:
        marks["key"] = keys_of(coded["user"].to_numpy(), coded["item"].to_numpy())
        marks["time"] = coded["time"].fill_null(UNDATED).to_numpy()
        marks["kind"] = coded["kind"].cast(pl.Enum(FEEDBACK_KINDS)).to_physical().to_numpy()
    return marks


def keys_of_users(keys: np.ndarray, users: np.ndarray) -> np.ndarray:
    """The keys of these user codes, with each code replaced by its position in `users`."""
    if not len(keys):
        return keys
    low = users.astype(np.int64) << 32
    offsets, entries = spans(keys.searchsorted(low), keys.searchsorted(low + 2**32))
    return keys_of(owners(offsets), keys[entries].astype(np.int32))
