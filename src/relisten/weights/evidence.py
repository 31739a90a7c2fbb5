"""What a weighting scheme may look at."""

from dataclasses import dataclass

import numpy as np

from relisten.caching import cached
from relisten.formats.batch import SECOND
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.uncertainty.surface import Reliability, Surface


@dataclass(frozen=True, eq=False)
class Context:
    """What all partitions share: the settings, and facts about the whole log, found when needed."""

    log: Log
    given_surface: Reliability | None
    epsilon: float
    count_skips: bool
    half_life: float

    @cached
    def surface(self) -> Reliability:
        return self.given_surface or Surface.fit(self.log, preset="paper")

    @cached
    def item_mean_listens(self) -> np.ndarray:
        """Each item's listens per listener; 1 for an item that has none."""

        def count(partition: Partition) -> np.ndarray:
            heard = partition.history.pair_item[partition.history.pair_listens > 0]
            return np.bincount(heard, minlength=len(self.log.items))

        listeners = np.maximum(sum(self.log.map(count)), 1)
        return np.maximum(self.log.totals.item_listens, 1) / listeners

    @cached
    def end(self) -> int:
        """The time of the log's last event, in microseconds."""
        return self.log.totals.last or 0


@dataclass(frozen=True, eq=False)
class Evidence:
    """The pairs of some users, and their events. A scheme turns it into one weight a pair.

    Arrays have one value a pair, or one an event; `total` goes from events to pairs.
    """

    partition: Partition
    context: Context

    @property
    def epsilon(self) -> float:
        return self.context.epsilon

    @property
    def listens(self) -> np.ndarray:
        """Each pair's listens."""
        return self.partition.history.pair_listens

    @property
    def item_mean_listens(self) -> np.ndarray:
        """For each pair, its item's listens per listener."""
        return self.context.item_mean_listens[self.partition.history.pair_item]

    @property
    def age(self) -> np.ndarray:
        """Seconds from each event to the end of the log."""
        return (self.context.end - self.partition.time) / SECOND

    @property
    def freshness(self) -> np.ndarray:
        """1 for an event at the end of the log, halved for each `half_life` days before it."""
        return np.exp2(self.age / (-86_400 * self.context.half_life))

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
        if self.context.count_skips:
            return self.partition.sum_by_pair(values) * (self.listens > 0)
        return self.partition.sum_by_pair(values * self.partition.listened)

    @cached
    def _posterior(self) -> np.ndarray:
        return self.context.surface.read(self.partition, self.context.log)
