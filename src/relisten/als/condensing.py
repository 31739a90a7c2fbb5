"""A smaller matrix with the same loss, for a log with a long tail of users or items.

Rows whose only entries are equal, and in one column, have the same best factors x. So m of them
are one row with factors √m·x: its share of the Gram matrix and of the penalty is theirs, and
m·c·(1 − x·y)² = c·(√m − √m·x·y)², which is an entry whose target is √m. Empty rows are zero, and
drop out. The same holds for columns.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relisten.als.matrix import Confidence, Rows, frozen, pattern
from relisten.ragged import keys_of

ENTRY_FLOATS = 8
"""The memory that an entry of the smaller matrix takes while both its sides are made."""


class Equations(NamedTuple):
    """What the solver needs to know of the users, or of the items."""

    rows: Rows
    targets: np.ndarray
    """Each entry's value times its target."""
    positives: np.ndarray
    """Each row's positive entries in the whole matrix."""
    merging: "Merging | None" = None


class Merging(NamedTuple):
    kept: np.ndarray
    """The rows that stand for themselves and their twins, ascending."""
    code: np.ndarray
    """For every row, the position in `kept` of the one that stands for it; -1 if it is empty."""
    roots: np.ndarray
    """For each of `kept`, the square root of the number that it stands for."""

    @classmethod
    def of(cls, rows: Rows) -> "Merging":
        lengths, leader = np.diff(rows.offsets), np.arange(len(rows.offsets) - 1)
        single = np.flatnonzero(lengths == 1)
        entry = rows.offsets[single]
        keys = keys_of(rows.columns[entry], rows.values[entry].view(np.uint32))
        _, first, twins = np.unique(keys, return_index=True, return_inverse=True)
        leader[single] = single[first[twins]]
        counts = np.bincount(leader[lengths > 0], minlength=len(lengths))
        code = np.where(lengths, np.cumsum(counts > 0)[leader] - 1, -1)
        return cls(np.flatnonzero(counts), code, np.sqrt(counts[counts > 0], dtype=np.float32))

    def spread(self, factors: np.ndarray) -> np.ndarray:
        """The factors of every row, from those of `kept`."""
        return np.pad(factors / self.roots[:, None], ((0, 1), (0, 0))).take(self.code, axis=0)


def equations(confidence: Confidence, factors: int) -> tuple[Equations, Equations]:
    """Of the users and of the items; condensed if that takes less memory than it saves."""
    sides = confidence.by_user, confidence.by_item
    users, items = (Equations(rows, rows.values, _positives(rows)) for rows in sides)
    entries = len(users.targets)
    short = sum(np.count_nonzero(np.diff(rows.offsets) < 2) for rows in sides)
    if not entries or short * factors < (entries - short) * ENTRY_FLOATS:
        return users, items
    of_users, of_items = map(Merging.of, sides)
    matrix = confidence.to_csr()[of_users.kept][:, of_items.kept]
    return (
        _condensed(users, matrix, of_users, of_items),
        _condensed(items, matrix.T.tocsr(), of_items, of_users),
    )


def _condensed(
    whole: Equations, matrix: sparse.csr_array, own: Merging, other: Merging
) -> Equations:
    rows = Rows(*pattern(matrix), frozen(matrix.data))
    targets = rows.values * np.repeat(own.roots, np.diff(rows.offsets)) * other.roots[rows.columns]
    return Equations(rows, frozen(targets), whole.positives[own.kept], own)


def _positives(rows: Rows) -> np.ndarray:
    negatives = np.flatnonzero(rows.values < 0).searchsorted(rows.offsets)
    return np.diff(rows.offsets - negatives)
