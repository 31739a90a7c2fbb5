"""What is known of an event once the user's previous one is over: its item, and the past.

An event's own time is never read. A start derived from an end stamp holds the time played, and so
does an end stamp that a table passes off as a start. That rules out `History.recency` too.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from relisten.jit import kernel
from relisten.log.history import trace
from relisten.log.partition import Partition
from relisten.ragged import split_keys
from relisten.uncertainty.probability.timeline import seconds_played, stamps
from relisten.units import DAY_SECONDS, SECOND

_BREAK = 1800
"""The seconds between events that end a session."""
_SUREST = 1 - 1e-4
"""Rates nearer to 0 or 1 would have no odds in Float32."""


class Hindsight:
    """The features of a partition's events, as Float32. An unknown value is NaN.

    `base_rate` is everyone's listen rate as known at each event.
    """

    def __init__(self, partition: Partition, base_rate: np.ndarray, gap_threshold: float | None):
        self.partition = partition
        self.user = partition.user - partition.first_user
        self.stamp, self.played = stamps(partition), seconds_played(partition)
        self.listened = partition.listened.astype(np.float32)
        if gap_threshold is not None and "played" in partition.details:
            # The gap after the previous event may end at a start derived from the time played.
            self.listened = (~(self.played < gap_threshold)).astype(np.float32)
        self.first = np.flatnonzero(np.diff(self.user, prepend=np.int32(-1)))
        rate = _mean_before(self.user, self.listened, base_rate, 30.0, 0.998)
        self.usual_rate = rate.clip(1 - _SUREST, _SUREST)
        self.usual = _log_odds(self.usual_rate)
        """The log-odds of a listen for each event's user, over the last few hundred events."""

    def matrix(
        self, rows: np.ndarray, artists: np.ndarray | None, item_record: np.ndarray
    ) -> np.ndarray:
        """The features of the events `rows`: (features, rows). `artists` has a code an item."""
        part, rows = self.partition, rows.astype(np.intp)
        kinds = [self._of_user(), self._of_session(), self._of_length(), self._of_context()]
        kinds += [self._of_item(item_record), self._of_repeats(part.history.pair)]
        if artists is not None:
            kinds.append(self._of_repeats(self._keys(artists[part.item])))
        return np.array([feature.take(rows) for feature in chain(*kinds)], np.float32)

    def _of_user(self) -> Iterator[np.ndarray]:
        yield self.usual
        for strength, keep in (1.0, 0.5), (1.0, 0.8), (5.0, 0.95), (5.0, 0.99):
            yield self._lift(self.user, strength, keep)
        for outcome in self.listened, _log1p(self.played):
            yield (last := self._last(outcome))
            yield self._last(last)
        yield self._minutes(self.user, 0.7)
        yield self._minutes(self.user, 0.9)

    def _of_session(self) -> Iterator[np.ndarray]:
        gap = np.diff(self.stamp, prepend=0).astype(np.float32) / SECOND
        gap[self.first] = np.nan
        opens, rows = ~(gap < _BREAK), np.arange(len(gap), dtype=np.int32)
        position = rows - np.maximum.accumulate(rows * opens)
        for value in gap, np.abs(gap - self.played), position:
            yield self._last(_log1p(value))
        yield self._last(opens)
        days = self.stamp / (DAY_SECONDS * SECOND)
        angle = self._last(days - np.floor(days)) * (2 * np.pi)
        yield np.sin(angle)
        yield np.cos(angle)

    def _of_length(self) -> Iterator[np.ndarray]:
        """A track's longest earlier play stands in for its length, which logs do not give."""
        longest = _max_before(self.partition.history.pair, self.played)
        share = self._last(self.played / np.maximum(longest, 1))
        yield _log1p(longest)
        yield longest < 30
        yield np.minimum(share, 1.2)
        yield np.sign(0.95 - share).clip(0)
        yield np.abs(share - 1) < 0.005

    def _of_context(self) -> Iterator[np.ndarray]:
        """The previous event's only. An event's own, such as why it ended, may tell its outcome."""
        for name in self.partition.context:
            codes = self.partition.details[name].cast(pl.String).rank("dense").fill_null(0)
            previous = np.roll(codes.to_numpy(), 1)
            previous[self.first] = 0
            yield self._lift(self._keys(previous), 10.0, 0.998)

    def _of_item(self, record: np.ndarray) -> Iterator[np.ndarray]:
        events, listens = (count.astype(np.float32) for count in split_keys(record))
        rate = self.usual_rate
        yield _log1p(events)
        yield np.log((listens + 20 * rate) / (events - listens + 20 * (1 - rate))) - self.usual

    def _of_repeats(self, keys: np.ndarray) -> Iterator[np.ndarray]:
        """From the user's earlier events with the same key: the same item, or the same artist."""
        previous, count = _earlier(keys)
        new = previous < 0
        known = np.where(new, np.float32(np.nan), np.float32(1))  # A factor that blanks the new.
        distance = (np.arange(len(keys)) - previous).astype(np.float32) * known
        led_by = np.roll(keys, 1)
        led_by[self.first] = -1
        same_lead = (led_by.take(previous) == led_by) & ~new
        for value in new, distance == 1, same_lead, np.log(distance):
            yield value
            yield self._last(value)
        yield self._lift(keys, 5.0, 0.98)
        yield self._minutes(keys, 0.9)
        yield _log1p(count)
        yield self.listened.take(previous) * known
        yield _log1p(self.played.take(previous) * known)
        since = (np.roll(self.stamp, 1) - self.stamp.take(previous)).astype(np.float32)
        yield _log1p(since * known / SECOND)

    def _keys(self, codes: np.ndarray) -> np.ndarray:
        """A number for each combination of a user and a code."""
        part, codes = self.partition, codes.astype(np.int32)
        codes.flags.writeable = False
        return trace(part.offsets, codes, part.time, part.listened).pair

    def _last(self, values: np.ndarray) -> np.ndarray:
        """`values` at the user's previous event; NaN where there is none."""
        shifted = np.empty(len(values), np.float32)
        shifted[1:], shifted[self.first] = values[:-1], np.nan
        return shifted

    def _lift(self, keys: np.ndarray, strength: float, keep: float) -> np.ndarray:
        """The log-odds of the latest outcomes with the same key, above the user's usual ones."""
        rate = _mean_before(keys, self.listened, self.usual_rate, strength, keep)
        return _log_odds(rate) - self.usual

    def _minutes(self, keys: np.ndarray, keep: float) -> np.ndarray:
        """The latest times played with the same key. They show plays cut short that are listens."""
        minutes = np.minimum(self.played / 60, 3)
        return _mean_before(keys, minutes, np.full_like(minutes, 2.5), 1.0, keep)


# NumPy vectorises `log`, but not `log1p`, and SciPy does not vectorise `logit`.
def _log1p(values: np.ndarray) -> np.ndarray:
    return np.log(values + 1, dtype=np.float32)


def _log_odds(rate: np.ndarray) -> np.ndarray:
    return np.log(rate / (1 - rate))


def _earlier(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last earlier row with the same key, or -1, and the number of such rows."""
    previous, count = np.empty(len(keys), np.int64), np.empty_like(keys)
    _link(keys, np.full(keys.max(initial=0) + 1, -1), previous, count)
    return previous, count


def _max_before(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = np.empty_like(values)
    _running_max(keys, values, np.full(keys.max(initial=0) + 1, np.nan, values.dtype), result)
    return result


def _mean_before(
    keys: np.ndarray, values: np.ndarray, prior: np.ndarray, strength: float, keep: float
) -> np.ndarray:
    """The mean of earlier values with the same key, and of `strength` times the row's prior.

    With each newer value, the older ones keep the share `keep` of their weight.
    """
    result, sums = np.empty_like(values), np.zeros((keys.max(initial=0) + 1, 2))
    _running_mean(keys, values, prior, strength, keep, sums, result)
    return result


@kernel
def _link(keys: np.ndarray, latest: np.ndarray, previous: np.ndarray, count: np.ndarray) -> None:
    for row in range(len(keys)):
        previous[row] = latest[keys[row]]
        count[row] = count[previous[row]] + 1 if previous[row] >= 0 else 0
        latest[keys[row]] = row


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
