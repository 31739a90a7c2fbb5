"""The penalty that ALS gets when none is given."""

from typing import Any

import numpy as np

from relisten.als import Confidence


def usual_penalty(confidence: Any) -> float:
    """`noise_level` × (mean confidence)^¾.

    A penalty removes the directions whose singular values lie below it, so at this one noise goes
    and structure stays.
    """
    if isinstance(confidence, Confidence):
        offsets, columns, values = confidence.by_user
    else:
        offsets, columns, values = confidence.indptr, confidence.indices, confidence.data
    if not len(values):
        return 1.0
    heard = np.zeros(confidence.shape[1], np.bool_)
    heard[columns] = True
    noise = noise_level(len(values), np.diff(offsets), heard)
    return float(noise * np.abs(values).mean(dtype=np.float64) ** 0.75)


def noise_level(entries: int, users: np.ndarray, items: np.ndarray) -> float:
    """√(entries per user) + √(entries per item), over the users and items that are not zero.

    It is about the greatest singular value that chance gives a pattern of this size.
    """
    return float(sum((entries / np.count_nonzero(side)) ** 0.5 for side in (users, items)))
