"""ALS on a weighting of the log: the model of Sguerra et al. (2025)."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from relisten.als import top_k
from relisten.als.products import products
from relisten.leaders import Ranked
from relisten.scorers.lists import ScoreBased, best_unseen
from relisten.scorers.past import Past
from relisten.scorers.settings import Settings


@dataclass
class WeightedALS(ScoreBased):
    """Items by their inner product with the user. A user with no listen gets popular items."""

    settings: Settings = field(default_factory=Settings)
    seed: int = 0
    threads: int | None = None

    def fit(self, past: Past) -> Self:
        self.past = past
        confidence = past.confidence(self.settings)
        als = self.settings.als(confidence, self.seed, self.threads).fit(confidence)
        self.user_factors, self.item_factors = als.user_factors, als.item_factors
        return self

    def best_new(self, users: np.ndarray, k: int) -> Ranked:
        queries, past = self.user_factors[users], self.past
        seen = past.excluded[users]
        items, scores = top_k(queries, self.item_factors, k, seen, threads=self.threads)
        if (unknown := ~queries.any(axis=1)).any():
            items[unknown], scores[unknown] = best_unseen(past, past.listeners, users[unknown], k)
        return items, scores

    def pair_scores(self) -> np.ndarray:
        seen = self.past.seen
        return products(self.user_factors, seen.indptr, self.item_factors, seen.indices)
