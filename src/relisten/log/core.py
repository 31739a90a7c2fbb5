"""The largest part of a log in which every user and every item has enough of the other."""

import numpy as np

from relisten.jit import kernel
from relisten.log.arrange import group


def too_rare(
    user: np.ndarray, item: np.ndarray, shape: tuple[int, int], least: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each user, and each item, has under its `least` partners among those that stay.

    `user` and `item` are the codes of distinct pairs, and `shape` says how many codes there are.
    """
    users = shape[0]
    # Users and items are the nodes of one graph, with the items after the users.
    ends = np.concatenate([user, item + users])
    order, offsets = group(ends, sum(shape))
    surplus = np.diff(offsets) - np.repeat(least, shape)
    _peel(ends, order, offsets, surplus, np.empty(sum(shape), np.int32))
    return surplus[:users] < 0, surplus[users:] < 0


@kernel
def _peel(
    ends: np.ndarray, order: np.ndarray, offsets: np.ndarray, surplus: np.ndarray, going: np.ndarray
) -> None:
    """Take each node that falls short from its partners, once. Rounds could take quadratic time."""
    waiting, pairs = 0, len(ends) // 2
    for node in range(len(surplus)):
        if surplus[node] < 0:
            going[waiting] = node
            waiting += 1
    while waiting:
        waiting -= 1
        node = going[waiting]
        for place in range(offsets[node], offsets[node + 1]):
            partner = ends[order[place] - pairs]
            surplus[partner] -= 1
            if surplus[partner] == -1:
                going[waiting] = partner
                waiting += 1
