"""Everything that a fitted Recommender knows. It never changes, so threads can share it."""

from dataclasses import dataclass

import numpy as np

from relisten.als import TopK
from relisten.caching import cached
from relisten.log.clock import Clock
from relisten.log.log import Log
from relisten.recommend.directory import Directory
from relisten.recommend.listeners import Listeners, keys_of_users
from relisten.recommend.neighbours import Links
from relisten.recommend.pairs import Memory, Pairs
from relisten.recommend.ranker import Ranker
from relisten.recommend.receipts import Receipts
from relisten.recommend.taste import Taste
from relisten.recommend.trends import Trends
from relisten.weights.opinions import Feedback


@dataclass(frozen=True, eq=False)
class Model:
    users: Directory
    items: Directory
    clock: Clock
    gap_threshold: float | None
    """Set if skips come from the gap to the next event."""
    end: int
    """The time of the last event, in microseconds."""
    memory: Memory
    pairs: Pairs
    feedback: Feedback
    trends: Trends
    taste: Taste
    receipts: Receipts
    ranker: Ranker | None = None

    @classmethod
    def of(cls, log: Log, memory: Memory, taste: Taste) -> "Model":
        """The model of a log that has events, without a ranker."""
        pairs = Pairs.joined(log.map(memory.summarise, "Summarising pairs"))
        end = int(pairs.rows["last"].max())
        return cls(
            Directory.of(log.users.to_frame("user")),
            Directory.of(log.catalogue),
            log.clock,
            log.provenance.gap_threshold,
            end,
            memory,
            pairs,
            Feedback.of(log.coded_feedback),
            Trends.of(pairs, len(log.items), memory),
            taste,
            Receipts(end, np.zeros(0, np.int64)),
        )

    @cached
    def artist_links(self) -> Links | None:
        """From each item to its artist."""
        if (artists := self.items.artists) is None:
            return None
        return Links(np.maximum(artists, 0)[:, None], (artists >= 0).astype(np.float32)[:, None])

    def top_k(self, allowed: np.ndarray) -> TopK:
        """What ranks the `allowed` items by ALS. They are some or all of `trends.heard`."""
        return self._top_k if allowed is self.trends.heard else self._top_k.among(allowed)

    @cached
    def _top_k(self) -> TopK:
        return TopK(self.taste.item_factors).among(self.trends.heard)

    def listeners(self, users: np.ndarray) -> Listeners:
        """The users with these codes. Code -1 is someone of whom nothing is known."""
        return Listeners(
            self.pairs.of_users(users),
            self.taste.user_factors[users] * (users >= 0)[:, None],
            keys_of_users(self.feedback.loved, users),
            keys_of_users(self.feedback.banned, users),
        )
