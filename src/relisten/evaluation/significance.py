"""Whether a difference between two scorers is more than chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05


class Difference(NamedTuple):
    """A difference of means. Its 95% interval leaves out 0 exactly when `p` is under 0.05."""

    mean: float
    low: float
    high: float
    p: float


def paired(one: np.ndarray, other: np.ndarray, comparisons: int = 1) -> Difference:
    """`one - other` by a paired t-test over users, with Bonferroni's correction for `comparisons`.

    The values lie within 0..1, and there are at least two of each.

    >>> paired(np.array([0.2, 0.5]), np.array([0.2, 0.5]))
    Difference(mean=0.0, low=0.0, high=0.0, p=1.0)
    """
    differences = one - other
    mean, freedom = float(differences.mean()), len(differences) - 1
    error = float(differences.std(ddof=1)) / len(differences) ** 0.5
    if not error:
        return Difference(mean, mean, mean, float(not mean))
    margin = error * float(stdtrit(freedom, 1 - LEVEL / 2 / comparisons))
    p = min(1.0, 2 * comparisons * float(stdtr(freedom, -abs(mean) / error)))
    return Difference(mean, mean - margin, mean + margin, p)


def over_seeds(one: np.ndarray, other: np.ndarray) -> float:
    """The two-sided p-value of Student's t-test on two equally long series of runs."""
    gap = abs(one.mean() - other.mean())
    error = ((one.var(ddof=1) + other.var(ddof=1)) / len(one)) ** 0.5
    return 2 * float(stdtr(2 * len(one) - 2, -gap / error)) if error else float(not gap)
