"""Lists of unequal length, such as one for each user, laid end to end."""

import numpy as np


def owners(offsets: np.ndarray) -> np.ndarray:
    """The list that each entry is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def offsets_of(owner: np.ndarray, lists: int) -> np.ndarray:
    """The inverse of `owners`."""
    return owner.searchsorted(np.arange(lists + 1))


def places_of(owner: np.ndarray, lists: int) -> np.ndarray:
    """The position of each entry in its list."""
    return np.arange(len(owner)) - offsets_of(owner, lists)[owner]


def spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and entries of the lists `range(start, stop)`."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    np.cumsum(stops - starts, out=offsets[1:])
    return offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)


def keys_of(owner: np.ndarray, item: np.ndarray | int) -> np.ndarray:
    """One number for each pair, which sorts by owner and then by item."""
    return owner.astype(np.int64) << 32 | item


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys.astype(np.int32)


def find(ordered: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key is in `ordered`, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    at = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
    return np.where(ordered[at] == keys, at, -1)
