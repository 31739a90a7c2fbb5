"""How far the cells of groups may depart from the cells of the whole log.

A group departs in two ways: by one shift of its log-odds in every cell, and cell by cell. Events of
one user or one day are not independent, so both are judged by how well separate folds agree.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

_STRENGTHS = np.append(np.inf, np.geomspace(1e4, 2, 16))
_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Shifts:
    """Each group's log-odds less the whole log's, at equal play count and recency."""

    value: np.ndarray
    variance: np.ndarray
    margin: np.ndarray
    """Half the width of intervals that hold for all groups at once 95% of the time."""

    @classmethod
    def fit(cls, events: np.ndarray, listens: np.ndarray, overall: np.ndarray) -> "Shifts":
        """From counts shaped (folds, groups, cells) and the overall listen rate of each cell."""
        pooled, heard = events.sum(axis=0), listens.sum(axis=(0, 2))
        # The overall rates are smoothed, so even the whole log is shifted a little from them.
        common = _shift(pooled.sum(axis=0, keepdims=True), heard.sum(keepdims=True), overall)
        shift = _shift(pooled, heard, overall)
        rate = shifted(overall, shift)
        excess = listens.sum(axis=2) - np.einsum("fgc,gc->fg", events, rate)
        information = np.einsum("fgc,gc->fg", events, rate * (1 - rate))
        total = information.sum(axis=0) + 0.25
        # What a fold adds to a group's shift and to the common one alike is no error of their gap.
        influence = excess / total - excess.sum(axis=1, keepdims=True) / total.sum()
        folds = np.maximum(total**2 / ((information**2).sum(axis=0) + 0.25**2), 2)
        freedom = np.minimum(folds, len(events)) - 1
        between_folds = (influence**2).sum(axis=0) * (freedom + 1) / freedom
        variance = np.maximum(between_folds, 1 / total - 1 / total.sum())
        margin = stdtrit(freedom, 1 - _FALSE_ALARMS / 2 / len(shift)) * np.sqrt(variance)
        return cls(shift - common, variance, margin)

    def shrunk(self) -> tuple[np.ndarray, np.ndarray]:
        """Posterior means and variances, under the normal prior that makes the shifts likeliest."""
        priors = np.append(0, np.geomspace(1e-4, 10, 60))[:, None]
        spread = priors + self.variance + 1e-12
        prior = priors[np.argmin((np.log(spread) + self.value**2 / spread).sum(axis=1))]
        kept = prior / (prior + self.variance + 1e-12)
        return kept * self.value, kept * self.variance


def shifted(rate: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The rate of each cell under each shift of the log-odds, shaped (groups, cells)."""
    return expit(logit(rate) + shift[:, None])


def cell_strength(events: np.ndarray, listens: np.ndarray, expected: np.ndarray) -> float:
    """The events that `expected` is worth in a group's cell: perhaps infinitely many.

    It is the strength with which the even folds best predict the odd ones, and the reverse.
    """
    events, listens = (np.stack([n[::2].sum(0), n[1::2].sum(0)]) for n in (events, listens))
    shared = (events > 0).all(axis=0)
    events, listens, expected = events[:, shared], listens[:, shared], expected[shared]

    def likelihood(strength: float) -> float:
        rate = (expected + (listens - events * expected) / (events + strength))[::-1]
        return float((listens * np.log(rate) + (events - listens) * np.log1p(-rate)).sum())

    return float(max(_STRENGTHS, key=likelihood))


def _shift(events: np.ndarray, listens: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """Newton's method, with a slight pull to 0 for a group that has one outcome only."""
    shift = np.zeros(len(events))
    for _ in range(30):
        rate = shifted(overall, shift)
        slope = listens - (events * rate).sum(axis=1) - 0.25 * shift
        step = np.clip(slope / ((events * rate * (1 - rate)).sum(axis=1) + 0.25), -1, 1)
        shift += step
        if np.abs(step).max() < 1e-9:
            break
    return shift
