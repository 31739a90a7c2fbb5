"""Scoring the entries of ragged lists, and picking the best of each."""

import numpy as np

from relisten.jit import kernel
from relisten.ragged import offsets_of
from relisten.scorers.factors import pair_products


def products(
    rows: np.ndarray, owner: np.ndarray, columns: np.ndarray, item: np.ndarray
) -> np.ndarray:
    """`rows[owner] · columns[item]`, for Float32 vectors."""
    scores = np.empty(len(item), np.float32)
    pair_products(offsets_of(owner, len(rows)), item.astype(np.int32), rows, columns, scores)
    return scores


def best(
    offsets: np.ndarray,
    scores: np.ndarray,
    count: int,
    groups: np.ndarray | None = None,
    per_group: int = 0,
) -> np.ndarray:
    """The entries with the `count` highest scores in each list, list by list and best first.

    At most `per_group` share a group; group -1 has no limit. Ties go to the earlier entry.
    """
    lengths = np.diff(offsets)
    chosen = np.empty(np.minimum(lengths, count).sum(), np.int64)
    groups = np.zeros(0, np.int64) if groups is None else groups.astype(np.int64)
    heap = np.empty(lengths.max(initial=0), np.int64)
    taken = np.zeros(groups.max(initial=0) + 1, np.int64)
    bounds, values = offsets.astype(np.int64), scores.astype(np.float32)
    return chosen[: _best(bounds, values, count, groups, per_group, heap, taken, chosen)]


@kernel
def _best(
    offsets: np.ndarray,
    scores: np.ndarray,
    count: int,
    groups: np.ndarray,
    per_group: int,
    heap: np.ndarray,
    taken: np.ndarray,
    chosen: np.ndarray,
) -> int:
    total = 0
    for owner in range(len(offsets) - 1):
        size, first = offsets[owner + 1] - offsets[owner], total
        for node in range(size):
            heap[node] = offsets[owner] + node
        unordered = size // 2
        while size and total - first < count:
            # Each turn sifts one node down: first to build the heap, then after taking its top.
            if unordered:
                unordered -= 1
            else:
                group = groups[heap[0]] if len(groups) else -1
                if group < 0 or taken[group] < per_group:
                    chosen[total] = heap[0]
                    total += 1
                    taken[max(group, 0)] += group >= 0
                size -= 1
                heap[0] = heap[size]
            node, entry = unordered, heap[unordered]
            while 2 * node + 1 < size:
                child = 2 * node + 1
                one, other = heap[child], heap[min(child + 1, size - 1)]
                tied = scores[other] == scores[one]
                child += (scores[other] > scores[one]) | (tied & (other < one))
                top = heap[child]
                if (scores[entry] > scores[top]) | ((scores[entry] == scores[top]) & (entry < top)):
                    break
                heap[node], node = top, child
            heap[node] = entry
        for at in range(first, total if len(groups) else first):
            taken[max(groups[chosen[at]], 0)] = 0
    return total
