"""The users that lists are being made for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from relisten.caching import cached
from relisten.ragged import keys_of, offsets_of, owners, spans
from relisten.recommend.pairs import Pairs


@dataclass(frozen=True, eq=False)
class Listeners:
    """Users from a model or from posted histories, numbered from 0."""

    pairs: Pairs
    factors: np.ndarray
    loved: np.ndarray
    """Sorted keys, like `banned`."""
    banned: np.ndarray

    def __len__(self) -> int:
        return len(self.factors)

    def subset(self, rows: np.ndarray) -> "Listeners":
        loved, banned = (keys_of_users(keys, rows) for keys in (self.loved, self.banned))
        return Listeners(self.pairs.of_users(rows), self.factors[rows], loved, banned)

    @cached
    def owner(self) -> np.ndarray:
        """Each pair's listener."""
        return owners(self.pairs.offsets)

    @cached
    def item(self) -> np.ndarray:
        """Each pair's item."""
        return self.pairs.rows["item"].copy()

    @cached
    def heard(self) -> np.ndarray:
        """Whether each pair has a listen."""
        return self.pairs.rows["listens"] > 0

    @cached
    def keys(self) -> np.ndarray:
        return keys_of(self.owner, self.item)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a pair to one value a listener."""
        return np.bincount(self.owner, values, len(self))

    @cached
    def cold(self) -> np.ndarray:
        """Whether each listener has no listen at all."""
        return self.total(self.heard) == 0


def keys_of_users(keys: np.ndarray, users: np.ndarray) -> np.ndarray:
    """The keys of these user codes, with each code replaced by its position in `users`."""
    if not len(keys):
        return keys
    low = users.astype(np.int64) << 32
    offsets, entries = spans(keys.searchsorted(low), keys.searchsorted(low + 2**32))
    return keys_of(owners(offsets), keys[entries].astype(np.int32))


class Scored(NamedTuple):
    """Items for listeners, in the order of the listeners."""

    owner: np.ndarray
    item: np.ndarray
    score: np.ndarray

    def take(self, entries: np.ndarray) -> "Scored":
        return Scored(*(column[entries] for column in self))

    def matrix(self, listeners: int, items: int) -> csr_matrix:
        entries = self.score.astype(np.float32), self.item, offsets_of(self.owner, listeners)
        return csr_matrix(entries, (listeners, items))

    @classmethod
    def merged(cls, parts: list["Scored"]) -> "Scored":
        if len(parts) == 1:
            return parts[0]
        whole = Scored(*map(np.concatenate, zip(*parts, strict=True)))
        return whole.take(whole.owner.argsort(kind="stable"))
