"""Simple scorers that are hard to beat. Times are in days."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from relisten.leaders import Ranked
from relisten.log.partition import Partition
from relisten.scorers.lists import ScoreBased, best_unseen
from relisten.scorers.past import Past


class _Chart(ScoreBased):
    """The same order of items for every user."""

    @abstractmethod
    def votes(self, past: Past) -> np.ndarray:
        """What each pair adds to its item."""

    def fit(self, past: Past) -> Self:
        self.past = past
        self._scores = past.by_item(self.votes(past)).astype(np.float32)
        return self

    def best_new(self, users: np.ndarray, k: int) -> Ranked:
        return best_unseen(self.past, self._scores, users, k)

    def pair_scores(self) -> np.ndarray:
        return self._scores[self.past.seen.indices]


@dataclass
class Popularity(_Chart):
    """Items by their number of "listeners" or "listens"."""

    count: str = "listeners"

    def votes(self, past: Past) -> np.ndarray:
        return past.listens > 0 if self.count == "listeners" else past.listens


@dataclass
class Trending(_Chart):
    """Popularity in which a listen loses half its worth every `half_life`.

    With `count="listeners"`, only each user's first listen to the item counts.
    """

    half_life: float = 7.0
    count: str = "listeners"

    def votes(self, past: Past) -> np.ndarray:
        def faded(part: Partition) -> np.ndarray:
            counted = part.listened & ((self.count == "listens") | (part.history.playcount == 0))
            return part.sum_by_pair(counted * np.exp2(-past.age(part) / self.half_life))

        return past.by_pair(faded)


class _OwnHistory(ScoreBased):
    """The user's own items by a sum over their listens, and then everybody's popular ones."""

    @abstractmethod
    def worth(self, age: np.ndarray) -> np.ndarray:
        """What listens of these ages are worth."""

    def fit(self, past: Past) -> Self:
        self.past = past
        self._scores = past.by_pair(
            lambda part: part.sum_by_pair(part.listened * self.worth(past.age(part)))
        )
        return self

    def best_new(self, users: np.ndarray, k: int) -> Ranked:
        items, scores = best_unseen(self.past, self.past.listeners, users, k)
        return items, np.minimum(scores, 0)

    def pair_scores(self) -> np.ndarray:
        return np.where(self.past.listens > 0, self._scores, -1)


@dataclass
class OwnCounts(_OwnHistory):
    """The items that the user has listened to most often."""

    def worth(self, age: np.ndarray) -> np.ndarray:
        return np.ones_like(age)


@dataclass
class DecayedHistory(_OwnHistory):
    """Own counts in which a listen loses half its worth every `half_life`."""

    half_life: float = 30.0

    def worth(self, age: np.ndarray) -> np.ndarray:
        return np.exp2(-age / self.half_life)


@dataclass
class ActR(_OwnHistory):
    """The base-level activation of ACT-R, ln Σ age^-decay, taken `lead` after the log's end."""

    decay: float = 0.5
    lead: float = 1.0

    def worth(self, age: np.ndarray) -> np.ndarray:
        return (age + self.lead) ** -self.decay
