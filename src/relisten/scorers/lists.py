"""From scores to the three kinds of list."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from relisten.als import top_k
from relisten.leaders import Ranked, best, leaders
from relisten.scorers.past import Past
from relisten.scorers.protocol import KINDS


class ScoreBased(ABC):
    """A scorer with one scale for new items and repeats, so that "all" is a merge of the two."""

    past: Past

    @abstractmethod
    def best_new(self, users: np.ndarray, k: int) -> Ranked:
        """The best items that `users` have no event with."""

    @abstractmethod
    def pair_scores(self) -> np.ndarray:
        """A score for each pair of `past`."""

    def top(self, users: np.ndarray, k: int, kinds: Sequence[str] = KINDS) -> dict[str, np.ndarray]:
        ranked = {}
        if {"new", "all"} & {*kinds}:
            ranked["new"] = _widened(self.best_new(users, k), k)
        if {"repeat", "all"} & {*kinds}:
            ranked["repeat"] = self._best_repeats(users, k)
        if "all" in kinds:
            ranked["all"] = _merged(ranked["repeat"], ranked["new"])
        return {kind: ranked[kind][0] for kind in kinds}

    def _best_repeats(self, users: np.ndarray, k: int) -> Ranked:
        seen, order = self.past.seen, self.past.popular_first
        starts, stops = seen.indptr[users], seen.indptr[users + 1]
        places, scores = leaders(starts, stops, self.pair_scores()[order], k)
        listed = places >= 0
        places[listed] = seen.indices[order[(starts[:, None] + places)[listed]]]
        return places, scores


def best_unseen(past: Past, item_scores: np.ndarray, users: np.ndarray, k: int) -> Ranked:
    """The best new items for `users` by a score that is the same for everybody."""
    seen = past.excluded[users]
    # No list reaches further down than this, whatever its user has seen.
    depth = k + np.diff(seen.indptr).max(initial=0)
    chart = np.sort(best(np.array([0, len(item_scores)]), item_scores, depth))
    places, scores = top_k(np.ones((len(users), 1)), item_scores[chart, None], k, seen[:, chart])
    return np.append(chart, -1)[places], scores


def _widened(ranked: Ranked, k: int) -> Ranked:
    items, scores = ranked
    missing = (0, 0), (0, k - items.shape[1])
    items = np.pad(items, missing, constant_values=-1)
    return items, np.pad(scores, missing, constant_values=-np.inf)


def _merged(first: Ranked, second: Ranked) -> Ranked:
    items, scores = np.hstack([first[0], second[0]]), np.hstack([first[1], second[1]])
    order = np.argsort(-scores, kind="stable")[:, : first[0].shape[1]]
    return np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
