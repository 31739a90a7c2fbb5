"""The highest scores of each of many lists, with ties going to the lowest place.

A score and its place are packed into one integer key, so one comparison orders two entries and
NumPy's vectorised sort puts a list in order. A key holds a float32 exactly, and a float64 to the
same precision but over its whole range.

Each list has a row of `heaps`: the number of free slots, and then a heap whose root is its worst.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from relisten.jit import kernel

NOWHERE = 2**29 - 1
"""Places lie below this. It is also the mask of a key's place, which is stored inverted."""
_UNSIGNED = 2**63 - 1  # Inverting these bits of a negative float makes floats sort as integers.
_VACANT = int(np.float64(-np.inf).view(np.int64) ^ _UNSIGNED) & ~NOWHERE

Ranked = tuple[np.ndarray, np.ndarray]
"""Int32 places and their scores, both (lists, count). A short list ends in -1 and -inf."""


def empty_heaps(lists: int, count: int) -> np.ndarray:
    """Room for the `count` best of each list. `count` is at least 1."""
    heaps = np.full((lists, count + 1), _VACANT)
    heaps[:, 0] = count
    return heaps


@register_jitable(forceinline=True, _nrt=False)
def offer(heaps: np.ndarray, row: int, score: Any, place: Any) -> float:
    """Keep an entry if it is among the best of `row`. Returns the score to reach from now on."""
    bits = np.float64(score + 0.0).view(np.int64)  # Adding 0 turns -0 into 0.
    key = (bits ^ (bits >> 63 & _UNSIGNED) | NOWHERE) - place
    if key > heaps[row, 1]:
        # Slots fill from the last, so entries that come best first never move.
        # Unsigned positions spare the test for a negative one.
        last, node = np.uint64(heaps.shape[1] - 1), np.uint64(heaps[row, 0])
        heaps[row, 0] -= node > 1
        while node + node <= last:
            left = node + node
            child = left + np.uint64(heaps[row, left + np.uint64(left < last)] < heaps[row, left])
            if key < heaps[row, child]:
                break
            heaps[row, node], node = heaps[row, child], child
        heaps[row, node] = key
    worst = heaps[row, 1]
    return np.int64((worst ^ (worst >> 63 & _UNSIGNED)) & ~NOWHERE).view(np.float64)


def in_order(heaps: np.ndarray) -> Ranked:
    """What the heaps hold, best first."""
    keys = np.sort(heaps[:, 1:])[:, ::-1]
    places = (-keys.astype(np.int32) & NOWHERE) - 1  # A vacant slot's NOWHERE wraps round to -1.
    return places, ((keys ^ (keys >> 63 & _UNSIGNED)) & ~NOWHERE).view(np.float64)


def leaders(starts: np.ndarray, stops: np.ndarray, scores: np.ndarray, count: int) -> Ranked:
    """The `count` best of each list `scores[start:stop]`, by their places in it.

    >>> leaders(np.array([0, 3]), np.array([3, 4]), np.array([5, 7, 5, 1]), 2)[0].tolist()
    [[1, 0], [0, -1]]
    """
    heaps = empty_heaps(len(starts), count)
    _offer_all(starts.astype(np.int64), stops.astype(np.int64), scores.astype(np.float64), heaps)
    return in_order(heaps)


def best(offsets: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The entries with the `count` highest scores, list by list and best first."""
    starts, stops = offsets[:-1], offsets[1:]
    places, _ = leaders(starts, stops, scores, min(count, (stops - starts).max(initial=1)))
    return (starts[:, None] + places)[places >= 0]


@kernel
def _offer_all(
    starts: np.ndarray, stops: np.ndarray, scores: np.ndarray, heaps: np.ndarray
) -> None:
    for row in range(len(heaps)):
        for entry in range(starts[row], stops[row]):
            offer(heaps, row, scores[entry], entry - starts[row])
