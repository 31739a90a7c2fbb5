"""A surface for each group of events or users, shrunk toward the overall one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from relisten.caching import cached
from relisten.display import Printable
from relisten.errors import InputError, ParameterError
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.progress import note
from relisten.uncertainty.beta import Prior, hdi
from relisten.uncertainty.grouping import Grouping
from relisten.uncertainty.shrinkage import Shifts, cell_strength, shifted
from relisten.uncertainty.surface import Reliability, Surface
from relisten.units import DAY

MAX_GROUPS = 200
_MAX_CELLS = 1_200_000
_FOLDS = 16
_USERS_TO_FOLD = 4 * _FOLDS
"""With fewer users than this the folds hold days, and findings are about these users only."""


@dataclass(frozen=True, eq=False, repr=False)
class GroupedSurface(Reliability, Printable):
    """A surface for each group. Make one with `GroupedSurface.fit`, and use it as any surface.

    >>> import relisten as rl
    >>> log = rl.simulate(users=20, items=50, events=1000)
    >>> rl.GroupedSurface.fit(log, by="daypart").groups["daypart"].to_list()
    ['night', 'morning', 'afternoon', 'evening']
    """

    overall: Surface
    grouping: Grouping
    keys: pl.DataFrame
    """One row a group."""
    counts: np.ndarray
    """Events and listens, shaped (2, groups, cells)."""
    shifts: Shifts
    strength: float
    """The events that a group's shifted overall surface is worth in each of its cells."""

    @classmethod
    def fit(
        cls,
        log: Log,
        by: str | Sequence[str] | pl.DataFrame = "daypart",
        *,
        surface: Surface | None = None,
        timezone: str = "UTC",
    ) -> "GroupedSurface":
        """Count each group's events in the cells of the overall surface.

        - `by`: a context column, "daypart", "hour", "weekday", "month", "artist" or "cluster",
          or a list of these to cross; or a frame of `user` and columns that group the users.
        - `surface`: the overall surface; by default `Surface.fit(log)`.
        - `timezone`: where the clock is read, such as "Europe/Paris".

        The 200 largest groups get a surface. Other events, and null keys, read the overall one.
        """
        require_log(log)
        overall = Surface.fit(log) if surface is None else surface
        if not isinstance(overall, Surface):
            raise ParameterError("Groups are shrunk toward a surface from Surface.fit.")
        log = overall.labelled(log)
        grouping = Grouping.checked(log, by, timezone)
        keys = _largest_groups(log, grouping, min(MAX_GROUPS, _MAX_CELLS // overall.grid.size))
        events, listens = _count_by_fold(log, overall, grouping, keys)
        rates = _listen_rates(overall)
        shifts = Shifts.fit(events, listens, rates)
        strength = cell_strength(events, listens, shifted(rates, shifts.shrunk()[0]))
        counts = np.stack([events.sum(axis=0), listens.sum(axis=0)])
        return cls(overall, grouping, keys, counts, shifts, strength)

    @property
    def groups(self) -> pl.DataFrame:
        """The keys, then events, listens, observed, expected, shift, low, high and differs.

        `expected` is the listen rate that the group's play counts and recencies alone would give.
        `shift` is the gap in log-odds, and `low` to `high` holds for all groups at once at 95%.
        """
        events, listens = self.counts.sum(axis=2)
        shift, margin = self.shifts.value, self.shifts.margin
        if listens.sum() in (0, events.sum()):
            shift = np.full(len(shift), np.nan)
        counted = np.where(events > 0, events, np.nan)
        columns = {
            "events": events,
            "listens": listens,
            "observed": listens / counted,
            "expected": self.counts[0] @ _listen_rates(self.overall) / counted,
            "shift": shift,
            "low": shift - margin,
            "high": shift + margin,
            "differs": np.abs(shift) > margin + 1e-9,
        }
        return _beside(self.keys, pl.DataFrame(columns, nan_to_null=True))

    @property
    def cells(self) -> pl.DataFrame:
        """The keys, then the columns of `Surface.cells`, for every group."""
        axes = self.overall.cells.select("playcount", "recency")
        names = "events", "listens", "mean", "hdi_low", "hdi_high"
        layers = zip(names, [*self.counts, *self._posteriors], strict=True)
        values = pl.DataFrame({name: layer[:, -axes.height :].ravel() for name, layer in layers})
        keys = self.keys[np.repeat(np.arange(self.keys.height), axes.height)]
        return _beside(keys, pl.concat([axes] * self.keys.height).hstack(values))

    def blocks(self) -> list[str | pl.DataFrame]:
        groups = self.groups
        if not (groups["listens"] < groups["events"]).any():
            return ["These events have no skips, so the groups cannot differ in them.", groups]
        differ = groups["differs"].sum()
        return [
            f"At equal play count and recency, the listen rate differs from the overall one in "
            f"{differ or 'none'} of the {groups.height} groups.",
            groups,
        ]

    def labelled(self, log: Log) -> Log:
        return self.overall.labelled(log)

    def read(self, partition: Partition, log: Log) -> np.ndarray:
        overall, history = self.overall, partition.history
        layer = _layers(self.grouping.labels(partition, log), self.keys)
        return overall.grid.interpolate(
            overall.positions, self._values, history.playcount, history.recency, layer
        )

    @cached
    def _values(self) -> np.ndarray:
        """Means and HDI widths: a layer of cells for each group, then the overall one."""
        mean, low, high = self._posteriors
        return np.hstack([np.stack([mean.ravel(), (high - low).ravel()]), self.overall.values])

    @cached
    def _posteriors(self) -> np.ndarray:
        """Mean, and the ends of the HDI, shaped (3, groups, cells)."""
        overall, (events, listens) = self.overall, self.counts
        rates = _listen_rates(overall)
        shift, shift_variance = self.shifts.shrunk()
        expected = shifted(rates, shift)
        own = 1 / (events + self.strength)
        departure = logit(expected + (listens - events * expected) * own) - logit(rates)
        # The departure moves the overall mean, so a preset's discount of rare cells carries over.
        mean = expit(logit(overall.values[0]) + departure)
        # The variances of the overall cell, the shift and the group's cell, as one Beta's.
        inherited = 1 / (sum(overall.prior) + overall.tally[0])
        inherited = inherited + shift_variance[:, None] * mean * (1 - mean)
        size = 1 / ((1 - events * own) ** 2 * inherited + own)
        posteriors = np.stack([mean, *hdi(mean * size, (1 - mean) * size)])
        if overall.grid.outside == "prior":
            a, b = overall.prior
            posteriors[:, :, 0] = np.array([a / (a + b), *hdi(a, b)])[:, None]
        return posteriors


def _listen_rates(surface: Surface) -> np.ndarray:
    """Each cell's listen probability, whatever the surface's own prior is centred on."""
    events, listens, _ = surface.tally
    a, b = Prior.fit(events, listens)
    return (listens + a) / (events + a + b)


def _largest_groups(log: Log, grouping: Grouping, most: int) -> pl.DataFrame:
    if most < 2:
        raise ParameterError("This surface is too fine to group. Lower bins or max_playcount.")
    keys, size = list(grouping.keys), "\0events"

    def count(partition: Partition) -> pl.DataFrame:
        return grouping.labels(partition, log).drop_nulls().group_by(keys).len(size)

    sizes = pl.concat(log.map(count)).group_by(keys).agg(pl.col(size).cast(pl.Int64).sum())
    if sizes.is_empty():
        raise InputError(f"No event has a value for {' and '.join(keys)}, so there are no groups.")
    if sizes.height > most:
        note(f"The {most} largest of {sizes.height:,} groups get a surface of their own.")
    return sizes.sort(-pl.col(size), *keys).head(most).drop(size).sort(keys)


def _layers(labels: pl.DataFrame, keys: pl.DataFrame) -> np.ndarray:
    """Each event's row in `keys`, or one past the last."""
    numbered = keys.with_row_index("\0layer")
    found = labels.cast(keys.schema, strict=False).join(
        numbered, on=keys.columns, how="left", maintain_order="left"
    )
    return found["\0layer"].fill_null(keys.height).to_numpy().astype(np.int32)


def _count_by_fold(
    log: Log, overall: Surface, grouping: Grouping, keys: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Events and listens, each shaped (folds, groups, cells)."""
    grid, layers = overall.grid, keys.height + 1
    by_user = log.totals.users >= _USERS_TO_FOLD
    first_day = (log.totals.first or 0) // DAY

    def count(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
        unit = partition.user if by_user else partition.time // DAY - first_day
        fold = (unit.astype(np.int64) * 0x9E3779B1 >> 28) % _FOLDS
        layer = _layers(grouping.labels(partition, log), keys)
        cell = grid.cells(partition.history.playcount, partition.history.recency)
        slot = ((fold * layers + layer) * grid.size + cell) * 2 + partition.listened
        return np.unique(slot.astype(np.int32), return_counts=True)

    counts = np.zeros((_FOLDS, layers, grid.size, 2), np.int64)
    for slots, found in log.map(count, "Fitting the groups"):
        counts.ravel()[slots] += found
    if grid.outside == "prior":
        counts[:, :, 0] = 0
    return counts[:, :-1, :, 0] + counts[:, :-1, :, 1], counts[:, :-1, :, 1]


def _beside(keys: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    clashes = {name: f"{name}_group" for name in keys.columns if name in values.columns}
    return keys.rename(clashes).hstack(values)
