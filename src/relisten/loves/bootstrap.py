"""Intervals for ratios of sums over loves, by a bootstrap over users or tracks."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from relisten.uncertainty.resampling import GROUPS, effective_count, resampled_sums

LEAST_LOVES = 10
"""Fewer loves than this get no estimate."""

_LEAST_USERS = 5
_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A value, its 95% interval, and the number of loves that it rests on."""

    value: float
    low: float
    high: float
    loves: int


def resampling_groups(user: pl.Series) -> np.ndarray:
    """For each love, the group that it is resampled with: its user, or among few users itself."""
    unit = user.rank("dense").to_numpy().astype(np.int64) - 1
    if effective_count(np.bincount(unit)) < _LEAST_USERS:
        unit = np.arange(len(user))
    return unit % GROUPS


def margins(numerators: np.ndarray, denominators: np.ndarray, seed: int) -> np.ndarray:
    """Half the width of a 95% interval for each column's ratio of sums. A row is a group.

    Percentiles of the resamples cover too little when groups are few or unequal, so this is their
    standard deviation times a quantile of Student's t. It is NaN under two groups' worth of data.
    """
    above, below = resampled_sums([numerators, denominators], _RESAMPLES, seed)
    spread = np.ma.divide(above, below).std(axis=0).filled(np.nan)
    count = effective_count(denominators)
    freedom = np.where(count >= 2, count - 1, np.nan)
    return spread * np.sqrt(count / freedom) * stdtrit(freedom, 0.975)


def estimate_means(
    user: pl.Series, values: np.ndarray, seed: int, weight: np.ndarray | None = None
) -> list[Estimate]:
    """For each row of `values`, which has one value a love: its sum over that of `weight` (1s)."""
    group = resampling_groups(user)
    sums = np.stack([np.bincount(group, row) for row in values], axis=1)
    sizes = np.bincount(group, weight)[:, None]
    means = sums.sum(axis=0) / sizes.sum()
    return [
        Estimate(float(mean), float(mean - margin), float(mean + margin), len(user))
        for mean, margin in zip(means, margins(sums, sizes, seed), strict=True)
    ]
