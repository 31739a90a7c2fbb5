"""What a weighting scheme may look at."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from relisten.caching import cached
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.log.lookup import with_pairs
from relisten.log.matrix import pair_rows
from relisten.log.partition import Partition
from relisten.uncertainty.grouping import groupings
from relisten.uncertainty.groups import GroupedSurface
from relisten.uncertainty.listeners import typicality
from relisten.uncertainty.surface import Reliability, Surface
from relisten.units import DAY_SECONDS, SECOND
from relisten.weights.opinions import standing_opinions
from relisten.weights.settings import Settings

_FAINTEST = 1e-9
"""An old listen still counts for something, so its pair keeps an entry."""


@dataclass(frozen=True, eq=False)
class Context:
    """What all partitions share: the settings, and facts about the whole log, found when needed."""

    log: Log
    given_surface: Reliability | None = None
    settings: Settings = field(default_factory=Settings)

    @cached
    def surface(self) -> Reliability:
        overall = self.given_surface or Surface.fit(self.log, preset="paper")
        by, timezone = self.settings.by, self.settings.timezone
        if by is None:
            return overall
        if not isinstance(overall, Surface):
            raise ParameterError("This surface is grouped already. Use it with sum-confidence.")
        return GroupedSurface.fit(self.log, by, surface=overall, timezone=timezone)

    @cached
    def by_context(self) -> "Context":
        """With a surface for each value of `by`, else of a context column, else of the daypart."""
        if self.settings.by is not None or isinstance(self.given_surface, GroupedSurface):
            return self
        return replace(self, settings=replace(self.settings, by=groupings(self.log)[0]))

    @cached
    def by_cluster(self) -> "Context":
        return replace(self, settings=replace(self.settings, by="cluster"))

    @cached
    def typicality(self) -> np.ndarray:
        return typicality(self.log)["typicality"].to_numpy()

    @cached
    def item_mean_listens(self) -> np.ndarray:
        """Each item's listens per listener; 1 for an item that has none."""

        def heard(partition: Partition) -> np.ndarray:
            return partition.history.pair_item[partition.history.pair_listens > 0]

        listeners = np.zeros(len(self.log.items), np.int64)
        for items in self.log.map(heard):
            np.add.at(listeners, items, 1)
        return np.maximum(self.log.totals.item_listens, 1) / np.maximum(listeners, 1)

    @cached
    def end(self) -> int:
        """The time of the log's last event, in microseconds."""
        return self.log.totals.last or 0

    @cached
    def opinions(self) -> pl.DataFrame:
        return standing_opinions(self.log.coded_feedback)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The pairs of some users, and their events. A scheme turns it into one weight a pair.

    Arrays have one value a pair, or one an event; `total` goes from events to pairs.
    """

    partition: Partition
    context: Context
    has_unplayed: bool = False

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon

    @cached
    def with_unplayed(self) -> "Evidence":
        """These pairs, and after them those that are loved or banned but were never played."""
        return replace(self, has_unplayed=True)

    @property
    def listens(self) -> np.ndarray:
        """Each pair's listens."""
        return self._padded(self.partition.history.pair_listens)

    @property
    def skips(self) -> np.ndarray:
        """Each pair's skips."""
        return self.over_skips(1)

    @property
    def opinion(self) -> np.ndarray:
        """For each pair, 1 if it is loved at the end of the log, -1 if it is banned, and else 0."""
        opinion = np.zeros(len(self.listens), np.int8)
        rated = self._rated.filter(pl.col("pair") < len(opinion))
        opinion[rated["pair"].to_numpy()] = rated["opinion"].to_numpy()
        return opinion

    @property
    def item_mean_listens(self) -> np.ndarray:
        """For each pair, its item's listens per listener."""
        return self.context.item_mean_listens[self._codes("item", self.partition.history.pair_item)]

    @property
    def typicality(self) -> np.ndarray:
        """For each pair, how typical its user is, from 0 to 1."""
        return self.context.typicality[self._codes("user", self.partition.pair_user)]

    @property
    def age(self) -> np.ndarray:
        """Seconds from each event to the end of the log."""
        return (self.context.end - self.partition.time) / SECOND

    @property
    def freshness(self) -> np.ndarray:
        """1 for an event at the end of the log, halved for each `half_life` days before it."""
        return np.maximum(np.exp2(self.age / (-DAY_SECONDS * self.settings.half_life)), _FAINTEST)

    @property
    def mean(self) -> np.ndarray:
        """Each event's posterior mean."""
        return self._posterior[0]

    @property
    def hdi_width(self) -> np.ndarray:
        """The width of each event's 95% HDI."""
        return self._posterior[1]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum one value an event over each pair's listens, and its skips too if `count_skips`."""
        if self.settings.count_skips:
            return self._padded(self.partition.sum_by_pair(values)) * (self.listens > 0)
        return self.over_listens(values)

    def over_listens(self, values: np.ndarray | float) -> np.ndarray:
        """Sum one value an event over each pair's listens."""
        return self._padded(self.partition.sum_by_pair(values * self.partition.listened))

    def over_skips(self, values: np.ndarray | float) -> np.ndarray:
        """Sum one value an event over each pair's skips."""
        return self._padded(self.partition.sum_by_pair(values * ~self.partition.listened))

    def rows(self, weights: np.ndarray, items: int) -> csr_matrix:
        """One weight a pair, as the rows of these users in a matrix. Zeros get no entry."""
        played = len(self.partition.history.pair_item)
        rows = pair_rows(self.partition, weights[:played], items)
        if len(weights) == played:
            return rows
        user, item = (self._unplayed[name].to_numpy() for name in ("user", "item"))
        cells = user - self.partition.first_user, item
        return rows + csr_matrix((weights[played:], cells), rows.shape)

    @cached
    def _posterior(self) -> np.ndarray:
        return self.context.surface.read(self.partition, self.context.log)

    @cached
    def _rated(self) -> pl.DataFrame:
        """user, item, opinion and pair. Pairs never played are numbered after all the others."""
        pair, played = pl.col("pair"), len(self.partition.history.pair_item)
        rated = with_pairs(self.context.opinions, self.partition)
        return rated.with_columns(
            pair.fill_null(pair.is_null().cum_sum().cast(pl.Int64) + played - 1)
        )

    @cached
    def _unplayed(self) -> pl.DataFrame:
        return self._rated.filter(pl.col("pair") >= len(self.partition.history.pair_item))

    def _padded(self, values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, self._unplayed.height)) if self.has_unplayed else values

    def _codes(self, name: str, played: np.ndarray) -> np.ndarray:
        return np.append(played, self._unplayed[name]) if self.has_unplayed else played
