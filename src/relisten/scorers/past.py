"""A log to learn from, with all that the scorers fitted on it can share."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np
from scipy.sparse import csr_matrix

from relisten.als import Confidence
from relisten.caching import cached
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.ragged import keys_of
from relisten.scorers.settings import Settings
from relisten.uncertainty.surface import Surface
from relisten.units import DAY, SECOND
from relisten.weights.weigh import Weights


class Past:
    """Holds histories, surfaces, weights and transposes, so that each is computed once.

    Values "by pair" are in the order of the entries of `seen`.
    """

    def __init__(self, log: Log) -> None:
        self.log = log
        surface = cache(partial(Surface.fit, log))
        self._weights = lru_cache(maxsize=16)(
            lambda settings: settings.weigh(log, surface(**settings.of_surface))
        )
        self._transposed: dict[int, Confidence] = {}

    @cached
    def seen(self) -> csr_matrix:
        """Users by items, with an entry for each pair that has any event."""
        items = self.by_pair(lambda part: part.history.pair_item)
        counts = self.by_pair(lambda part: np.diff(part.history.pair_offsets))
        offsets = np.concatenate([[0], np.cumsum(counts)])
        shape = len(self.log.users), len(self.log.items)
        return csr_matrix((np.ones(len(items), np.bool_), items, offsets), shape)

    @cached
    def excluded(self) -> csr_matrix:
        """`seen` with sorted rows, which `top_k` takes without a copy."""
        return self.seen.sorted_indices()

    @cached
    def listens(self) -> np.ndarray:
        """The listens of each pair."""
        return self.by_pair(lambda part: part.history.pair_listens)

    @cached
    def listeners(self) -> np.ndarray:
        """The number of users who have listened to each item."""
        return self.by_item(self.listens > 0)

    @property
    def pair_user(self) -> np.ndarray:
        """The user of each pair."""
        return self.by_pair(lambda part: part.pair_user)

    def has(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Whether each of these distinct pairs has an event."""
        known = keys_of(self.pair_user, self.seen.indices)
        return np.isin(keys_of(user, item), known, assume_unique=True)

    @property
    def days(self) -> float:
        """The time from the first event to the last, and at least a second."""
        totals = self.log.totals
        return max((totals.last or 0) - (totals.first or 0), SECOND) / DAY

    def age(self, partition: Partition) -> np.ndarray:
        """Days from each event to the end of the log."""
        return ((self.log.totals.last or 0) - partition.time) / DAY

    def by_pair(self, values: Callable[[Partition], np.ndarray]) -> np.ndarray:
        """Join what `values` gives for each partition."""
        return np.concatenate([values(partition) for partition in self.log.partitions])

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a pair to one value an item."""
        return np.bincount(self.seen.indices, values, len(self.log.items))

    def weights(self, settings: Settings) -> Weights:
        """The weights under `settings`, which models that differ only in ALS share."""
        return self._weights(replace(settings, alpha=1, factors=1, penalty=1, iterations=1))

    def confidence(self, settings: Settings) -> Confidence:
        """The matrix that ALS is fitted on under `settings`."""
        matrix = self.weights(settings).to_confidence(settings.alpha, paper=settings.raw_weights)
        known = self._transposed.get(matrix.nnz)
        if known is not None and _same_pattern(known, matrix):
            return known.with_values(matrix.data)
        prepared = Confidence(matrix)
        if len(self._transposed) < 4:
            self._transposed[matrix.nnz] = prepared
        return prepared


def _same_pattern(known: Confidence, matrix: csr_matrix) -> bool:
    offsets, columns, _ = known.by_user
    return np.array_equal(offsets, matrix.indptr) and np.array_equal(columns, matrix.indices)
