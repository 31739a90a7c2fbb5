"""Recall and NDCG of ranked lists, user by user."""

from dataclasses import dataclass

import numpy as np

from relisten.jit import kernel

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
        order = np.lexsort((item, user))
        users, starts = np.unique(user[order], return_index=True)
        return cls(users, np.append(starts, len(user)), item[order].astype(np.int32))

    def measure(self, lists: np.ndarray) -> np.ndarray:
        """`METRICS` for one list of 20 items a user, shaped (4, users).

        Recall@K is hits over targets. NDCG@K has binary gains and an ideal list of min(K, targets).

        >>> targets = Targets.of_pairs(np.array([0, 0]), np.array([0, 15]))
        >>> targets.measure(np.arange(20)[None]).round(2).ravel().tolist()
        [0.5, 1.0, 0.61, 0.76]
        """
        hits = np.zeros((len(self.users), LIST_LENGTH))
        _mark_hits(self.offsets, self.items, np.ascontiguousarray(lists, np.int32), hits)
        counts, discount = np.diff(self.offsets), 1 / np.log2(np.arange(LIST_LENGTH) + 2)
        gains, ideal = hits * discount, discount.cumsum()
        recall = [hits[:, :k].sum(axis=1) / counts for k in (10, 20)]
        ndcg = [gains[:, :k].sum(axis=1) / ideal[np.minimum(counts, k) - 1] for k in (10, 20)]
        return np.stack(recall + ndcg)


@kernel
def _mark_hits(offsets: np.ndarray, items: np.ndarray, lists: np.ndarray, hits: np.ndarray) -> None:
    for user in range(len(hits)):
        for target in range(offsets[user], offsets[user + 1]):
            for rank in range(min(lists.shape[1], hits.shape[1])):
                if lists[user, rank] == items[target]:
                    hits[user, rank] = 1
                    break
