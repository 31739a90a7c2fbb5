"""Recall and NDCG of ranked lists, user by user."""

from dataclasses import dataclass

import numpy as np

from relisten.jit import kernel
from relisten.ragged import keys_of, split_keys
from relisten.scorers.ndcg import ndcg

METRICS = ("recall@10", "recall@20", "ndcg@10", "ndcg@20")
MAIN = METRICS.index("ndcg@10")
"""The metric by which settings are chosen and differences are tested."""
LIST_LENGTH = 20


@dataclass(frozen=True, eq=False)
class Targets:
    """The items that users went on to listen to. Every user here has at least one."""

    users: np.ndarray
    """Codes, ascending."""
    offsets: np.ndarray
    items: np.ndarray
    """Those of `users[u]` are `offsets[u]:offsets[u + 1]`. A code past the end of the catalogue
    is an item that appeared later, which no list can hold."""

    @classmethod
    def of_pairs(cls, user: np.ndarray, item: np.ndarray) -> "Targets":
        """From distinct pairs in any order."""
        user, item = split_keys(np.sort(keys_of(user, item)))
        starts = np.flatnonzero(np.diff(user, prepend=-1))
        return cls(user[starts], np.append(starts, len(user)), item)

    def measure(self, lists: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """`METRICS` for one list of 20 items a user, shaped (4, users).

        `rows` says which of `lists` is each user's, if they are not in turn.
        Recall@K is hits over targets. NDCG@K has binary gains and an ideal list of min(K, targets).

        >>> targets = Targets.of_pairs(np.array([0, 0]), np.array([0, 15]))
        >>> targets.measure(np.arange(20)[None]).round(2).ravel().tolist()
        [0.5, 1.0, 0.61, 0.76]
        """
        place, counts = np.full(len(self.items), LIST_LENGTH), np.diff(self.offsets)
        rows = np.arange(len(counts)) if rows is None else rows
        _locate(self.offsets, self.items, np.ascontiguousarray(lists, np.int32), rows, place)
        hits = np.flatnonzero(place < LIST_LENGTH)
        owner, place = self.offsets.searchsorted(hits, "right") - 1, place[hits]
        recall = [np.bincount(owner, place < k, len(counts)) / counts for k in (10, 20)]
        return np.stack(recall + [ndcg(owner, place, counts, k) for k in (10, 20)])


@kernel
def _locate(
    offsets: np.ndarray, items: np.ndarray, lists: np.ndarray, rows: np.ndarray, places: np.ndarray
) -> None:
    """Find the first place of each target that is in its user's list."""
    for user in range(len(rows)):
        for target in range(offsets[user], offsets[user + 1]):
            for place in range(lists.shape[1]):
                if lists[rows[user], place] == items[target]:
                    places[target] = place
                    break
