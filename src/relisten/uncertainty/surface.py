"""The listen probability by play count and recency together: Figure 3 of Sguerra et al. (2025)."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from relisten import checks
from relisten.caching import cached
from relisten.errors import ParameterError
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.uncertainty.beta import Prior, posteriors
from relisten.uncertainty.grid import Extent, Grid
from relisten.uncertainty.presets import preset_named


class Reliability(ABC):
    """Whatever gives each event a posterior mean and an HDI width."""

    gap_skips: bool = False

    @abstractmethod
    def read(self, partition: Partition, log: Log) -> np.ndarray:
        """The mean and HDI width of each event in a partition of `log`, shaped (2, events)."""

    def labelled(self, log: Log) -> Log:
        """`log` with the rule for skips that this was fitted under."""
        return log.with_gap_skips() if self.gap_skips else log

    def score(self, log: Log) -> pl.DataFrame:
        """`log.events` with `mean` and `hdi_width`: sample weights for any other model."""
        return pl.concat(self.scores_by_partition(log))

    def scores_by_partition(self, log: Log) -> Iterable[pl.DataFrame]:
        """`score` in pieces, for a log too large for one frame."""
        require_log(log)
        log = self.labelled(log)
        return log.map(lambda partition: self.scored(partition, log), "Scoring events")

    def scored(self, partition: Partition, log: Log) -> pl.DataFrame:
        """The rows of `score` that are in a partition of the `labelled` log."""
        mean, hdi_width = self.read(partition, log)
        return log.frame(partition).with_columns(mean=mean, hdi_width=hdi_width)


@dataclass(frozen=True, eq=False, repr=False)
class Surface(Reliability):
    """A Beta posterior for each cell of play count by recency. Make one with `Surface.fit`.

    >>> import relisten as rl
    >>> log = rl.simulate(users=20, items=50, events=1000)
    >>> rl.Surface.fit(log, preset="deezer").cells.shape
    (5700, 7)
    """

    grid: Grid
    tally: np.ndarray
    """Each cell's events, listens and summed recency, shaped (3, cells)."""
    prior: Prior
    gap_skips: bool = False

    @classmethod
    def fit(
        cls,
        log: Log,
        *,
        prior: tuple[float, float] | None = None,
        bins: int | None = None,
        min_recency: float | None = None,
        max_playcount: int | None = None,
        outside: str | None = None,
        preset: str | None = None,
    ) -> "Surface":
        """Count the events of `log` in each cell. What is given overrides the preset.

        - `prior`: (a, b). By default it is centred on the log's listen rate.
        - `bins`: of recency, from `min_recency` (1 s) up; by default 5 to 100, as the log grows.
        - `max_playcount`: by default the 99th percentile of listens per pair, within 10..1,000.
        - `outside`: an event outside the grid takes the "nearest" cell (default) or the "prior".
        - `preset`: "paper", "deezer" or "lastfm". Their priors are centred on 0.5, which discounts
          rare patterns: right for a weight, misleading as a probability.
        """
        require_log(log)
        settings = preset_named(preset)
        log = settings.labelled(log)
        min_recency = settings.min_recency if min_recency is None else min_recency
        min_recency = checks.positive("min_recency", min_recency)
        extent = Extent.of_log(log, min_recency)
        if max_playcount is None:
            max_playcount = settings.max_playcount or extent.usual_cap()
        edges = extent.edges(settings.bins if bins is None else bins)
        grid = Grid(edges, max_playcount, settings.outside if outside is None else outside)
        tally = log.total(grid.tally, "Fitting the surface")
        if prior is None and preset is None:
            prior = Prior.fit(tally[0], tally[1])
        elif prior is None:
            strength = settings.strength or min(max(extent.repeats / 5000, 5), 500)
            prior = strength, strength
        return cls(grid, tally, Prior.checked(prior), settings.gap_skips)

    def __repr__(self) -> str:
        grid, (a, b) = self.grid, self.prior
        return (
            f"<Surface: play counts to {grid.max_playcount}, {grid.bins} recency bins, "
            f"prior Beta({a:.4g}, {b:.4g}), outside={grid.outside!r}>"
        )

    @property
    def cells(self) -> pl.DataFrame:
        """playcount, recency (seconds), events, listens, mean, hdi_low, hdi_high.

        With `outside="nearest"` the first row is play count 0, which has no recency.
        """
        return self._cells if self.grid.outside == "nearest" else self._cells.slice(1)

    def lookup(self, playcount: ArrayLike, recency: ArrayLike) -> tuple[Any, Any]:
        """(mean, HDI width) at play counts and recencies, which broadcast. NaN is no recency."""
        counts, seconds = checks.broadcast(playcount=playcount, recency=recency)
        if not ((counts >= 0) & (counts == np.floor(counts))).all() or (seconds < 0).any():
            raise ParameterError("playcount must be whole and, like recency, not negative.")
        rows = np.where(np.isnan(seconds), 0, np.minimum(counts, 2**31 - 1)).astype(np.int32)
        found = self.grid.interpolate(self.positions, self.values, rows.ravel(), seconds.flatten())
        mean, hdi_width = found.reshape(2, *counts.shape)
        return mean, hdi_width

    def read(self, partition: Partition, log: Log | None = None) -> np.ndarray:
        playcount, recency = partition.history.playcount, partition.history.recency
        return self.grid.interpolate(self.positions, self.values, playcount, recency)

    @cached
    def positions(self) -> np.ndarray:
        """The recency at which each bin stands."""
        return self.grid.positions(self.tally)

    @cached
    def values(self) -> np.ndarray:
        """The mean and HDI width of each of the grid's cells, shaped (2, cells)."""
        mean, low, high = (self._cells[name].to_numpy() for name in ("mean", "hdi_low", "hdi_high"))
        return np.stack([mean, high - low])

    @cached
    def _cells(self) -> pl.DataFrame:
        rows, bins = self.grid.max_playcount, self.grid.bins
        playcount = np.append(0, np.repeat(np.arange(1, rows + 1), bins))
        recency = np.append(np.nan, np.tile(self.positions, rows))
        axes = pl.DataFrame({"playcount": playcount, "recency": recency}, nan_to_null=True)
        events, listens = self.tally[:2].astype(np.int64)
        return axes.hstack(posteriors(events, listens, *self.prior))
