"""The scores of chosen user-item pairs."""

from functools import partial

import numpy as np

from relisten.jit import kernel


def products(
    users: np.ndarray, offsets: np.ndarray, items: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """`users[row] · items[column]` for each entry of a CSR pattern. The vectors are Float32."""
    scores = np.empty(len(columns), np.float32)
    _multiply(
        offsets.astype(np.int64), np.require(columns, np.int32, ["C", "W"]), users, items, scores
    )
    return scores


@partial(kernel, fastmath=True)
def _multiply(
    offsets: np.ndarray,
    columns: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    for user in range(len(users)):
        for entry in range(offsets[user], offsets[user + 1]):
            total, item = np.float32(0), columns[entry]
            for factor in range(users.shape[1]):
                total += users[user, factor] * items[item, factor]
            scores[entry] = total
