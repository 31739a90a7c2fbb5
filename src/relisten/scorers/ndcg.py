"""Normalised discounted cumulative gain, with binary gains."""

import numpy as np


def ndcg(owner: np.ndarray, place: np.ndarray, targets: np.ndarray, length: int) -> np.ndarray:
    """NDCG@`length` of each list, from the list and place (from 0) of each hit.

    A list has `targets` items to find, and its ideal begins with them. With none, it scores 0.

    >>> ndcg(np.array([0, 0]), np.array([0, 15]), np.array([2, 0]), 10).round(2).tolist()
    [0.61, 0.0]
    """
    discount = 1 / np.log2(np.arange(length) + 2)
    gains = np.bincount(owner[place < length], discount[place[place < length]], len(targets))
    return gains / discount.cumsum()[np.clip(targets, 1, length) - 1]
