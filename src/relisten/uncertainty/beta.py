"""Beta posteriors: their shortest credible intervals, and a prior fitted to the data."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import betaincinv, betaln, ndtri

from relisten import checks
from relisten.errors import ParameterError
from relisten.threads import map_threads

_STRENGTHS = np.geomspace(10, 500, 101)
_LARGEST = 1e13
_PIECE = 4000


class Prior(NamedTuple):
    """Beta(a, b): as if `a` listens and `b` skips had been seen already."""

    a: float
    b: float

    @classmethod
    def checked(cls, prior: Any) -> "Prior":
        if np.shape(prior) != (2,):
            raise ParameterError(f"prior must be two numbers, such as (5, 5), not {prior!r}.")
        return cls(*(checks.positive("prior", value, most=_LARGEST / 10) for value in prior))

    @classmethod
    def fit(cls, events: np.ndarray, listens: np.ndarray) -> "Prior":
        """Centred on the smoothed listen rate, and as strong as the cells are alike.

        The strength a + b maximises the beta-binomial marginal likelihood within 10..500.
        """
        rate = (listens.sum() + 1) / (events.sum() + 2)
        # A cell with one event is equally likely under every strength.
        telling = np.stack([listens, events - listens])[:, events > 1]
        (heard, skipped), cells = np.unique(telling, axis=1, return_counts=True)
        a, b = rate * _STRENGTHS[:, None], (1 - rate) * _STRENGTHS[:, None]
        likelihood = ((betaln(a + heard, b + skipped) - betaln(a, b)) * cells).sum(axis=1)
        strongest_best = _STRENGTHS[likelihood == likelihood.max()][-1]
        return cls(float(rate * strongest_best), float((1 - rate) * strongest_best))


def posteriors(events: np.ndarray, listens: np.ndarray, a: ArrayLike, b: ArrayLike) -> pl.DataFrame:
    """events, listens, mean, hdi_low and hdi_high of each cell, under the prior Beta(a, b)."""
    a, b = listens + np.asarray(a), (events - listens) + np.asarray(b)
    low, high = hdi(a, b)
    return pl.DataFrame(
        {"events": events, "listens": listens, "mean": a / (a + b)}
        | {"hdi_low": low, "hdi_high": high}
    )


def hdi(a: ArrayLike, b: ArrayLike, mass: float = 0.95) -> tuple[Any, Any]:
    """The shortest interval that holds `mass` of Beta(a, b), as (low, high).

    `a` and `b` broadcast. Where the density has no peak inside, the interval touches 0 or 1.

    >>> low, high = hdi(2, 10)
    >>> print(f"{low:.4f} {high:.4f}")
    0.0063 0.3675
    """
    if checks.positive("mass", mass) >= 1:
        raise ParameterError(f"mass must be below 1, not {mass!r}.")
    a, b = checks.broadcast(a=a, b=b)
    if not ((a > 0) & (a <= _LARGEST) & (b > 0) & (b <= _LARGEST)).all():
        raise ParameterError(f"a and b must be above 0 and at most {_LARGEST:g}.")
    # Sparse cells repeat a few posteriors, so each is solved once, with its long tail to the right.
    distinct, which = np.unique(np.minimum(a, b) + 1j * np.maximum(a, b), return_inverse=True)
    pieces = np.array_split(distinct, len(distinct) // _PIECE + 1)
    ends = map_threads(lambda piece: _right_skewed_hdi(piece.real, piece.imag, mass), pieces)
    low, high = np.hstack(list(ends))[:, which]
    return np.where(a > b, 1 - high, low)[()], np.where(a > b, 1 - low, high)[()]


def _right_skewed_hdi(a: np.ndarray, b: np.ndarray, mass: float) -> np.ndarray:
    """For a <= b: Newton's method on the log of the left tail, until both ends are as dense."""
    # At exactly a = 1000 and b above 10⁷, the quantiles of SciPy 1.17 are far off.
    a = np.where(a == 1000, np.nextafter(1000, 0), a)
    low, high = np.zeros(len(a)), np.empty(len(a))
    falling = a <= 1
    high[falling] = betaincinv(a[falling], b[falling], mass)
    unsolved = np.flatnonzero(~falling)
    tail, p, q = (1 - mass) / 2, a[unsolved], b[unsolved]
    smallest, largest = np.log(1e-30), np.log(tail)
    # By Edgeworth's series, the interval lies skewness / 3 deviations left of the equal-tailed one.
    skewness = 2 * (q - p) * np.sqrt((p + q + 1) / (p * q)) / (p + q + 2)
    hazard = np.exp(-(ndtri(tail) ** 2) / 2) / np.sqrt(2 * np.pi) / tail
    log_tail = largest - hazard * skewness / 3
    for _ in range(60):
        if not len(unsolved):
            break
        p, q = a[unsolved], b[unsolved]
        ends = betaincinv(p, q, np.exp(log_tail) + np.array([[0], [mass]]))
        log_density = (p - 1) * np.log(ends) + (q - 1) * np.log1p(-ends) - betaln(p, q)
        pace = np.exp(log_tail - log_density)
        slope = ((p - 1) / ends - (q - 1) / (1 - ends)) * pace
        step = (log_density[0] - log_density[1]) / np.maximum(slope[0] - slope[1], 1e-300)
        moved = np.clip(log_tail - step, smallest, largest)
        low[unsolved], high[unsolved] = ends + (moved - log_tail) * pace
        moving = np.abs(moved - log_tail) > 1e-5
        unsolved, log_tail = unsolved[moving], moved[moving]
    return np.stack([low, high])
