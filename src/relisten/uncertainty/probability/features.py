"""What is known of an event once the user's previous one is over: its item, and the past.

An event's own time is never read. A start derived from an end stamp holds the time played, and so
does an end stamp that a table passes off as a start. That rules out `History.recency` too.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl
from scipy.special import logit

from relisten.jit import kernel
from relisten.log.history import trace
from relisten.log.partition import Partition
from relisten.uncertainty.probability.timeline import seconds_played, stamps
from relisten.units import DAY_SECONDS, SECOND

_BREAK = 1800
"""The seconds between events that end a session."""


class Hindsight:
    """The features of a partition's events. An unknown value is NaN.

    `base_rate` is everyone's listen rate as known at each event.
    """

    def __init__(self, partition: Partition, base_rate: np.ndarray, gap_threshold: float | None):
        self.partition = partition
        self.user = partition.user - partition.first_user
        self.seconds, self.played = stamps(partition) / SECOND, seconds_played(partition)
        self.listened = partition.listened.astype(np.float64)
        if gap_threshold is not None and "played" in partition.details:
            # The gap after the previous event may end at a start derived from the time played.
            self.listened = np.where(self.played < gap_threshold, 0.0, 1.0)
        self.last = _previous(self.user)
        self.usual_rate = _mean_before(self.user, self.listened, base_rate, 30.0, 0.998)
        self.usual = logit(self.usual_rate)
        """The log-odds of a listen for each event's user, over the last few hundred events."""

    def matrix(self, artists: np.ndarray | None, item_record: np.ndarray) -> np.ndarray:
        """Float32, shaped (events, features). `artists` has a code for each item code."""
        part = self.partition
        rows = [self._of_user(), self._of_session(), self._of_length(), self._of_context()]
        rows += [self._of_item(item_record), self._of_repeats(part.history.pair)]
        if artists is not None:
            rows.append(self._of_repeats(self._keys(artists[part.item])))
        return np.array([row.astype(np.float32) for row in chain(*rows)]).T

    def _of_user(self) -> Iterator[np.ndarray]:
        yield self.usual
        for strength, keep in (1.0, 0.5), (1.0, 0.8), (5.0, 0.95), (5.0, 0.99):
            yield self._lift(self.user, strength, keep)
        for outcome in self.listened, np.log1p(self.played):
            yield (last := self._at(outcome))
            yield self._at(last)
        yield self._minutes(self.user, 0.7)
        yield self._minutes(self.user, 0.9)

    def _of_session(self) -> Iterator[np.ndarray]:
        now = self._at(self.seconds)
        gap, rows = self.seconds - now, np.arange(len(now))
        opens = ~(gap < _BREAK)
        position = rows - np.maximum.accumulate(rows * opens)
        for value in gap, np.abs(gap - self.played), position:
            yield self._at(np.log1p(value.astype(np.float32)))
        yield self._at(opens)
        days = now / DAY_SECONDS
        angle = (days - np.floor(days)).astype(np.float32) * (2 * np.pi)
        yield np.sin(angle)
        yield np.cos(angle)

    def _of_length(self) -> Iterator[np.ndarray]:
        """A track's longest earlier play stands in for its length, which logs do not give."""
        longest = _max_before(self.partition.history.pair, self.played)
        share = self._at(self.played / np.maximum(longest, 1))
        yield np.log1p(longest)
        yield longest < 30
        yield np.minimum(share, 1.2)
        yield np.where(np.isnan(share), np.nan, share < 0.95)
        yield np.abs(share - 1) < 0.005

    def _of_context(self) -> Iterator[np.ndarray]:
        """The previous event's only. An event's own, such as why it ended, may tell its outcome."""
        for name in self.partition.context:
            codes = self.partition.details[name].cast(pl.String).rank("dense").fill_null(0)
            previous = np.nan_to_num(self._at(codes.to_numpy()))
            yield self._lift(self._keys(previous), 10.0, 0.998)

    def _of_item(self, record: np.ndarray) -> Iterator[np.ndarray]:
        events, listens = record
        yield np.log1p(events)
        yield logit((listens + 20 * self.usual_rate) / (events + 20)) - self.usual

    def _of_repeats(self, keys: np.ndarray) -> Iterator[np.ndarray]:
        """From the user's earlier events with the same key: the same item, or the same artist."""
        previous, rows = _previous(keys), np.arange(len(keys))
        new = previous < 0
        again = (previous == self.last) & ~new
        led_by = self._at(keys)
        same_lead = self._at(led_by, previous) == led_by
        distance = np.log(rows - self._at(rows, previous))
        for value in new, again, same_lead, distance:
            yield value
            yield self._at(value)
        yield self._lift(keys, 5.0, 0.98)
        yield self._minutes(keys, 0.9)
        yield -np.log(_mean_before(keys, np.zeros(len(keys)), np.ones(len(keys)), 1.0, 1.0))
        yield self._at(self.listened, previous)
        yield np.log1p(self._at(self.played, previous))
        yield np.log1p(self._at(self.seconds) - self._at(self.seconds, previous))

    def _keys(self, codes: np.ndarray) -> np.ndarray:
        """A number for each combination of a user and a code."""
        part, codes = self.partition, codes.astype(np.int32)
        codes.flags.writeable = False
        return trace(part.offsets, codes, part.time, part.listened).pair

    def _at(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """`values` at the user's previous event, or at `rows`; NaN where there is none."""
        return np.append(values, np.nan).take(self.last if rows is None else rows)

    def _lift(self, keys: np.ndarray, strength: float, keep: float) -> np.ndarray:
        """The log-odds of the latest outcomes with the same key, above the user's usual ones."""
        rate = _mean_before(keys, self.listened, self.usual_rate, strength, keep)
        return np.log(rate / (1 - rate)) - self.usual

    def _minutes(self, keys: np.ndarray, keep: float) -> np.ndarray:
        """The latest times played with the same key. They show plays cut short that are listens."""
        minutes = np.minimum(self.played / 60, 3)
        return _mean_before(keys, minutes, np.full(len(keys), 2.5), 1.0, keep)


def _previous(keys: np.ndarray) -> np.ndarray:
    """The last earlier row with the same key, or -1."""
    return np.nan_to_num(_max_before(keys, np.arange(len(keys), dtype=float)), nan=-1).astype(int)


def _max_before(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = np.empty(len(keys))
    _running_max(keys, values, np.full(keys.max(initial=0) + 1, np.nan), result)
    return result


def _mean_before(
    keys: np.ndarray, values: np.ndarray, prior: np.ndarray, strength: float, keep: float
) -> np.ndarray:
    """The mean of earlier values with the same key, and of `strength` times the row's prior.

    With each newer value, the older ones keep the share `keep` of their weight.
    """
    result, sums = np.empty(len(keys)), np.zeros((keys.max(initial=0) + 1, 2))
    _running_mean(keys, values, prior, strength, keep, sums, result)
    return result


@kernel
def _running_max(keys: np.ndarray, values: np.ndarray, most: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(keys)):
        out[row] = most[keys[row]]
        if values[row] > out[row] or out[row] != out[row]:
            most[keys[row]] = values[row]


@kernel
def _running_mean(
    keys: np.ndarray,
    values: np.ndarray,
    prior: np.ndarray,
    strength: float,
    keep: float,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(keys)):
        total, count = sums[keys[row], 0], sums[keys[row], 1]
        out[row] = (total + strength * prior[row]) / (count + strength)
        if values[row] == values[row]:
            sums[keys[row], 0], sums[keys[row], 1] = keep * total + values[row], keep * count + 1
