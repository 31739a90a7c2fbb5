"""Whether a curve really rises, peaks or declines.

An HDI treats events as independent, and a prior bends a curve where events are few. So a claim
rests on raw counts and a bootstrap over users, or over tracks for one listener. Every two ranges
of the curve are compared against the largest difference that chance gives anywhere (the max-t
method), which allows for having searched for the peak.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from relisten import checks
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.uncertainty.resampling import GROUPS, effective_count, resampled_sums
from relisten.units import DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS

_PLAYCOUNTS = (0, 1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200)
_RECENCIES = (
    0,
    *(MINUTE_SECONDS * count for count in (1, 3, 6, 15)),
    *(HOUR_SECONDS * count for count in (1, 3, 8, 20, 28)),
    *(DAY_SECONDS * count for count in (2, 4, 8, 15, 30, 60, 120, 365)),
)
_LEVEL = 0.025
"""The chance of any claim about a flat curve: 5% for the two curves together."""
_RESAMPLES = 2_000
_LEAST_EXPECTED = 8
_LEAST_GROUPS = 3
_MOST_TURNS = 5


class Stretch(NamedTuple):
    """The play counts or seconds from `start` until just before `stop`, and their listen rate."""

    start: float
    stop: float
    rate: float


@dataclass(frozen=True)
class Shape:
    """What the bootstrap supports about a curve."""

    turns: list[Stretch]
    """From left to right, each measurably above or below the last, alternately. Empty if flat."""
    over: str
    """What was resampled: "users" or "tracks"."""
    tested: bool
    """False if the events or users are too few to compare any two ranges."""


def playcount_shape(log: Log, *, max_playcount: int | None = None, seed: int = 0) -> Shape:
    """The shape of `playcount_curve`.

    >>> import relisten as rl
    >>> playcount_shape(rl.simulate(listen_probability=0.8, seed=1)).turns
    []
    """
    stop = np.inf if max_playcount is None else max_playcount + 1

    def counted(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
        history = partition.history
        return history.playcount, history.opens_playcount & (history.playcount < stop)

    edges = np.array([*(start for start in _PLAYCOUNTS if start < stop), stop])
    return _shape(log, counted, edges, seed)


def recency_shape(log: Log, *, min_recency: float = 1.0, seed: int = 0) -> Shape:
    """The shape of `recency_curve`."""

    def counted(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
        return partition.history.recency, partition.history.recency >= min_recency

    return _shape(log, counted, np.array([*_RECENCIES, np.inf]), seed)


def _shape(
    log: Log,
    counted: Callable[[Partition], tuple[np.ndarray, np.ndarray]],
    edges: np.ndarray,
    seed: int,
) -> Shape:
    seed = checks.integer("seed", seed, least=0)
    alone, bins = log.totals.users == 1, len(edges) - 1

    def tally(partition: Partition) -> np.ndarray:
        values, kept = counted(partition)
        group = (partition.item if alone else partition.user)[kept] % GROUPS
        cell = group * bins + np.searchsorted(edges, values[kept], "right") - 1
        return np.bincount(2 * cell + partition.listened[kept], minlength=2 * GROUPS * bins)

    counts = log.total(tally, "Testing a curve").reshape(GROUPS, bins, 2).astype(float)
    counts = counts[counts.any(axis=(1, 2))]
    events, listens = counts.sum(axis=2), counts[:, :, 1]
    starts, over = _range_starts(events, listens), "tracks" if alone else "users"
    if len(starts) < 2:
        return Shape([], over, tested=False)
    events, listens = (np.add.reduceat(sums, starts, axis=1) for sums in (events, listens))
    rate, ends = listens.sum(axis=0) / events.sum(axis=0), edges[[*starts, bins]]
    turns = _turns(rate, _margins(events, listens, seed))
    return Shape([Stretch(*map(float, (*ends[at : at + 2], rate[at]))) for at in turns], over, True)


def _range_starts(events: np.ndarray, listens: np.ndarray) -> list[int]:
    """Join neighbouring bins until each range expects enough of both outcomes, from enough groups.

    A bin's own rate plays no part, so the joining cannot make a difference appear.
    """
    rate = listens.sum() / max(events.sum(), 1)
    starts = [0]
    for stop in range(1, events.shape[1] + 1):
        sizes = events[:, starts[-1] : stop].sum(axis=1)
        expected = sizes.sum() * min(rate, 1 - rate)
        if expected >= _LEAST_EXPECTED and effective_count(sizes) >= _LEAST_GROUPS:
            starts.append(stop)
    return starts[:-1]


def _margins(events: np.ndarray, listens: np.ndarray, seed: int) -> np.ndarray:
    """How far apart each two ranges' rates must be, shaped (ranges, ranges). A row is a group."""
    size, heard = events.sum(axis=0), listens.sum(axis=0)
    tables = [listens - events * heard / size, events]
    excess, resampled_size = resampled_sums(tables, _RESAMPLES, seed)
    error = excess / np.maximum(resampled_size, 1)
    differences = error[:, :, None] - error[:, None, :]
    spread = differences.std(axis=0)
    largest = (np.abs(differences) / np.maximum(spread, 1e-12)).max(axis=(1, 2))
    critical = max(np.quantile(largest, 1 - _LEVEL), -ndtri(_LEVEL / 2))

    # Few groups give a spread that is too small and itself uncertain, hence Student's t.
    count = np.minimum.outer(*2 * [np.maximum(effective_count(events), 2)])
    clustered = spread * np.sqrt(count / (count - 1)) * -stdtrit(count - 1, ndtr(-critical))
    # Resampling sees no spread in a range with no skip, so the binomial error is the floor.
    pooled = np.add.outer(heard, heard) / np.add.outer(size, size)
    binomial = critical * np.sqrt(pooled * (1 - pooled) * np.add.outer(1 / size, 1 / size))
    return np.maximum(clustered, binomial)


def _turns(rate: np.ndarray, margins: np.ndarray) -> list[int]:
    """The ranges, alternately up and down, whose differences clear their margins by most in all."""
    surplus = np.abs(rate[:, None] - rate) - margins

    def worth(path: list[int]) -> float:
        return sum(surplus[step] for step in pairwise(path))

    # The best path for each last range, direction of the next step, and length.
    best = {(at, up, 1): [at] for at in range(len(rate)) for up in (False, True)}
    for to in range(len(rate)):
        for (at, up, length), path in list(best.items()):
            clear = at < to and surplus[at, to] > 0
            if clear and up == (rate[to] > rate[at]) and length < _MOST_TURNS:
                key = to, not up, length + 1
                best[key] = max(best.get(key, []), [*path, to], key=worth)
    return max([[], *best.values()], key=worth)
