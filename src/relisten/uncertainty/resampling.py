"""A bootstrap over groups of events, such as users, from each group's sums."""

import numpy as np

GROUPS = 500
"""Groups past this many are pooled, which leaves them independent and bounds the work."""


def resampled_sums(tables: list[np.ndarray], resamples: int, seed: int) -> list[np.ndarray]:
    """Each table's column sums in each resample of its rows, shaped (resamples, columns)."""
    groups = len(tables[0])
    drawn = np.random.default_rng(seed).integers(groups, size=(resamples, groups))
    times_drawn = np.stack([np.bincount(row, minlength=groups) for row in drawn]).astype(float)
    return [np.einsum("rg,gc->rc", times_drawn, table) for table in tables]


def effective_count(sizes: np.ndarray) -> np.ndarray:
    """How many groups of equal size the rows of `sizes` are worth (Kish)."""
    return sizes.sum(axis=0) ** 2 / np.maximum((sizes**2.0).sum(axis=0), 1e-300)
