"""The highest scores of each of many lists, with ties going to the lowest place.

A float32 score and its place are packed into one integer key, so that one comparison orders two
entries, and NumPy's vectorised sort puts a list in order.

Each list has a row of `heaps`: the number of free slots, and then a heap whose root is its worst.
"""

import numpy as np
from numba.extending import register_jitable

from relisten.jit import kernel

_SIZE = 2**31 - 1  # With these bits of a negative float inverted, floats sort as integers.
_PLACE = 2**32 - 1  # The low half of a key is the place, inverted.
_VACANT = (int(np.float32(-np.inf).view(np.int32)) ^ _SIZE) << 32

Ranked = tuple[np.ndarray, np.ndarray]
"""Int32 places and their scores, both (lists, count). A short list ends in -1 and -inf."""


def empty_heaps(lists: int, count: int) -> np.ndarray:
    """Room for the `count` best of each list. `count` is at least 1."""
    heaps = np.full((lists, count + 1), _VACANT)
    heaps[:, 0] = count
    return heaps


@register_jitable(forceinline=True, _nrt=False)
def offer(heaps: np.ndarray, row: int, score: np.float32, place: np.int64) -> np.float32:
    """Keep an entry if it is among the best of `row`. Returns the score to reach from now on."""
    bits = np.int64(np.float32(score + 0.0).view(np.int32))  # Adding 0 turns -0 into 0.
    key = (bits ^ (bits >> 31 & _SIZE)) << 32 | (_PLACE - place)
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
    worst = heaps[row, 1] >> 32
    return np.int32(worst ^ (worst >> 31 & _SIZE)).view(np.float32)


def in_order(heaps: np.ndarray) -> Ranked:
    """What the heaps hold, best first."""
    keys = np.sort(heaps[:, 1:])[:, ::-1]
    bits = (keys >> 32).astype(np.int32)
    return ~keys.astype(np.int32), (bits ^ (bits >> 31 & _SIZE)).view(np.float32)


def best(offsets: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The entries with the `count` highest scores in each list, list by list and best first.

    >>> best(np.array([0, 3, 4]), np.array([5, 7, 5, 1]), 2).tolist()
    [1, 0, 3]
    """
    heaps = empty_heaps(len(offsets) - 1, min(count, np.diff(offsets).max(initial=1)))
    _offer_all(offsets.astype(np.int64), scores.astype(np.float32), heaps)
    places, _ = in_order(heaps)
    return (offsets[:-1, None] + places)[places >= 0]


@kernel
def _offer_all(offsets: np.ndarray, scores: np.ndarray, heaps: np.ndarray) -> None:
    for row in range(len(heaps)):
        for entry in range(offsets[row], offsets[row + 1]):
            offer(heaps, row, scores[entry], entry - offsets[row])
