"""What a model remembers of each user-item pair. It does not grow with the pair's events."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from relisten.growing import Growing
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.ragged import keys_of, owners, spans
from relisten.uncertainty.grid import Grid
from relisten.uncertainty.surface import Reliability, Surface
from relisten.units import DAY, DAY_SECONDS, SECOND

LONGEST_HORIZON = 90.0
HORIZON_SHARE = 0.15
HALF_LIVES = np.array([0.125, 0.5, 2.0])
"""In horizons."""
OCCASION_SECONDS = 3600
"""A listen this long after the pair's last is a new occasion. An evening on repeat is one."""

PAIR = np.dtype(
    [
        ("last", "<i8"),  # The last event, in microseconds: the watermark for updates.
        ("item", "<i4"),
        ("listens", "<u4"),
        ("occasions", "<u2"),
        ("skips", "<u2"),
        ("streak", "<u2"),  # Skips since the last listen.
        ("span", "<f2"),  # Days from the first listen to the last,
        ("rest", "<f2"),  # and from there to the last event.
        ("mean", "<f2"),  # The posterior mean and HDI width, averaged over the listens.
        ("hdi_width", "<f2"),
        ("recent", "<f2", len(HALF_LIVES)),  # Occasions, decayed to the last event.
    ]
)


@dataclass(frozen=True, eq=False)
class Lookup(Reliability):
    """The part of a Surface that scores events."""

    grid: Grid
    positions: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, surface: Surface) -> "Lookup":
        return cls(surface.grid, surface.positions, surface.values)

    def at(self, playcount: np.ndarray, recency: np.ndarray) -> np.ndarray:
        """The mean and HDI width, shaped (2, events)."""
        return self.grid.interpolate(self.positions, self.values, playcount, recency)

    def read(self, partition: Partition, log: Log | None = None) -> np.ndarray:
        return self.at(partition.history.playcount, partition.history.recency)


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of user `u` are `rows[offsets[u]:offsets[u + 1]]`, in the order of their items."""

    offsets: np.ndarray
    rows: np.ndarray

    @classmethod
    def joined(cls, pieces: Iterable["Pairs"]) -> "Pairs":
        """The pairs of consecutive runs of users, which are never in memory twice."""
        lengths, rows = Growing(np.int64), Growing(PAIR)
        for piece in pieces:
            lengths.extend(np.diff(piece.offsets))
            rows.extend(piece.rows)
        return cls(np.cumsum(np.append(0, lengths.array())), rows.array())

    def of_users(self, users: np.ndarray) -> "Pairs":
        """The pairs of these user codes, in their order. Code -1 has none."""
        stops = self.offsets[users + 1]
        offsets, entries = spans(np.where(users < 0, stops, self.offsets[users]), stops)
        return Pairs(offsets, self.rows.take(entries))

    def keys(self) -> np.ndarray:
        return keys_of(owners(self.offsets), self.rows["item"])


@dataclass(frozen=True, eq=False)
class Memory:
    """How events become pairs. It is frozen from the whole log, then applied to each partition."""

    surface: Lookup
    """With the prior centred on the listen rate, so that its means are probabilities."""
    horizon: float
    """The days ahead that matter. Half-lives are multiples of it."""

    @classmethod
    def of(cls, surface: Surface, first: int, last: int) -> "Memory":
        """For a log with this default Surface, from `first` to `last` (microseconds)."""
        days = max(HORIZON_SHARE * (last - first), SECOND) / DAY
        return cls(Lookup.of(surface), min(days, LONGEST_HORIZON))

    def decay(self, days: np.ndarray) -> np.ndarray:
        """What is left after `days`, shaped (half-lives, len(days))."""
        rates = (-1 / (HALF_LIVES * self.horizon)).astype(np.float32)
        return np.exp2(np.outer(rates, days.astype(np.float32)))

    def summarise(self, partition: Partition, earlier: np.ndarray | None = None) -> Pairs:
        """The pairs of a partition, on top of the `earlier` row of each, if it has one."""
        history, listened, total = partition.history, partition.listened, partition.sum_by_pair
        old = np.zeros(len(history.pair_item), PAIR) if earlier is None else earlier
        final = np.zeros(len(old), np.int64)
        np.maximum.at(final, history.pair, np.arange(len(partition)))
        last = partition.time[final]
        listens = old["listens"].astype(np.int64) + history.pair_listens
        gap = np.nan_to_num(history.recency) / DAY_SECONDS
        occasion = listened & ~(history.recency < OCCASION_SECONDS)
        trailing = ~listened & (history.playcount == listens[history.pair])
        weight = self.decay((last[history.pair] - partition.time) / DAY) * occasion
        kept = self.decay(np.maximum(last - old["last"], 0) / DAY) * old["recent"].T

        rows = np.empty(len(old), PAIR)
        rows["last"], rows["item"] = last, history.pair_item
        rows["listens"] = np.minimum(listens, 2**31 - 1)
        fields = {
            "occasions": old["occasions"] + total(occasion),
            "skips": old["skips"] + total(~listened),
            "streak": old["streak"] * (history.pair_listens == 0) + total(trailing),
            "span": old["span"] + total(gap * listened),
            "rest": gap[final] * ~listened[final],
            "recent": (kept + [total(values) for values in weight]).T,
        }
        for name, values in zip(("mean", "hdi_width"), self.surface.read(partition), strict=True):
            summed = old[name] * old["listens"] + total(values * listened)
            fields[name] = summed / np.maximum(listens, 1)
        for name, values in fields.items():
            rows[name] = np.minimum(values, np.finfo(np.float16).max.item())
        order = keys_of(partition.pair_user, history.pair_item).argsort()
        return Pairs(history.pair_offsets, rows.take(order))
