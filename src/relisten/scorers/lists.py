"""From scores to the three kinds of list."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from relisten.als import top_k
from relisten.jit import kernel
from relisten.leaders import Ranked, best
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
        seen = self.past.seen
        found = np.full((len(users), k), -1, np.int32), np.full((len(users), k), -np.inf)
        starts, stops = (seen.indptr[users + end].astype(np.int64) for end in (0, 1))
        scores = self.pair_scores().astype(np.float64)
        _best_entries(starts, stops, seen.indices, scores, self.past.listeners, *found)
        return found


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


@kernel
def _best_entries(
    starts: np.ndarray,
    stops: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    tie_break: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Unlike `leaders`, in float64: faded listens differ by less than a float32 can tell."""
    k = items.shape[1]
    for row in range(len(starts)):
        for entry in range(starts[row], stops[row]):
            item, score, place = columns[entry], values[entry], k
            while place > 0 and (
                score > scores[row, place - 1]
                or (
                    score == scores[row, place - 1]
                    and tie_break[item] > tie_break[items[row, place - 1]]
                )
            ):
                place -= 1
                if place + 1 < k:
                    items[row, place + 1] = items[row, place]
                    scores[row, place + 1] = scores[row, place]
            if place < k:
                items[row, place], scores[row, place] = item, score
