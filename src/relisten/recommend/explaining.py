"""Which of a listener's past plays led to an item."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from relisten.leaders import best
from relisten.ragged import find, keys_of, offsets_of
from relisten.recommend.features import Situation
from relisten.recommend.listeners import Listeners
from relisten.recommend.model import Model
from relisten.recommend.pairs import Pairs
from relisten.recommend.ranker import Ranker

SUSPECTS = 20
"""Past items that are tried, at the least, from each way in which one can lead to another."""
COPIED_PAIRS = 20_000
"""The most pairs, over all its copies, of a history that is copied whole for each suspect."""
PIECE_SUSPECTS = 100


def explain(model: Model, user: int, item: int, n: int) -> pl.DataFrame:
    """The `n` past items that add most to the score of `item`, with their reliability."""
    listener = model.listeners(np.array([user]))
    influence = _Influence(model, user, listener)
    contribution = influence.shares(item)
    if (ranker := model.ranker) is not None:
        situation = Situation(model, listener, model.end)
        suspects = _suspects(situation, ranker, item, contribution, max(n, SUSPECTS))
        contribution = np.zeros(len(listener.item))
        for pairs, copied in _trials(situation, suspects, item):
            margins = _margins(_without(situation, copied, pairs, influence), ranker, item)
            contribution[pairs] = margins[-1] - margins[:-1]
    order = best(listener.pairs.offsets, contribution, n)
    order = order[contribution[order] > 0]
    rows = listener.pairs.rows[order]
    return pl.DataFrame(
        [
            *model.items.rows(rows["item"]),
            pl.Series("contribution", contribution[order], pl.Float32),
            *(pl.Series(name, rows[name].astype(np.int64)) for name in ("listens", "skips")),
            model.clock.times(rows["last"].copy()).alias("last_played"),
            pl.Series("reliability", rows["mean"].astype(np.float32)),
            pl.Series("hdi_width", rows["hdi_width"].astype(np.float32)),
        ]
    )


class _Influence:
    """What each pair of a listener does in ALS.

    It follows section 5 of Hu, Koren and Volinsky (2008), and the Sherman-Morrison formula.
    """

    def __init__(self, model: Model, user: int, listener: Listeners) -> None:
        taste, settings = model.taste, model.taste.settings
        row = taste.confidence(taste.weights[user : user + 1])
        vectors = taste.item_factors[row.indices].astype(np.float64)
        penalty = (settings.penalty or 0) + settings.penalty_per_entry * (row.data > 0).sum()
        system = taste.gram + (vectors.T * (np.abs(row.data) - 1.0)) @ vectors
        system += np.eye(len(system)) * max(penalty, 1e-6 * taste.gram.trace(), 1e-20)
        self._inverse = np.linalg.pinv(system, hermitian=True)
        self._taste, self._listener = taste, listener
        # A pair with no weight has target 0 and confidence 1.
        self._confidence = np.append(row.data, -1)[find(row.indices, listener.item)]

    def shares(self, item: int) -> np.ndarray:
        """Each pair's term of the score of `item`."""
        query = (self._inverse @ self._taste.item_factors[item]).astype(np.float32)[None]
        scores = self._taste.scores(query, self._listener.owner, self._listener.item)
        return scores * np.maximum(self._confidence, 0)

    def pulls(self, pairs: np.ndarray) -> np.ndarray:
        """How much less the listener's factors would be without each of `pairs`."""
        vectors = self._taste.item_factors[self._listener.item[pairs]].astype(np.float64)
        target, extra = np.maximum(self._confidence[pairs], 0), abs(self._confidence[pairs]) - 1.0
        solved = vectors @ self._inverse
        leverage = extra * (solved * vectors).sum(axis=1)
        error = target - extra * (vectors @ self._listener.factors[0])
        return solved * (error / np.maximum(1 - leverage, 1e-6))[:, None]


def _suspects(
    situation: Situation, ranker: Ranker, item: int, shares: np.ndarray, count: int
) -> np.ndarray:
    """The pairs most tied to `item`: itself, and by ALS, by links and by artist."""
    model, listener = situation.model, situation.listeners
    past, strength = listener.item, situation.strength
    ties = [past == item, shares]
    for links in (ranker.broad, ranker.close):
        pair, link = np.nonzero(links.target.take(past, axis=0) == item)
        ties.append(strength * np.bincount(pair, links.strength[past[pair], link], len(past)))
    if (artists := model.items.artists) is not None and artists[item] >= 0:
        ties.append(strength * (artists[past] == artists[item]))
    tops = [best(listener.pairs.offsets, tie, count)[: (tie > 0).sum()] for tie in ties]
    suspects = np.unique(np.concatenate(tops))
    return suspects[listener.heard[suspects]]


def _trials(
    situation: Situation, suspects: np.ndarray, item: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Suspects to try together, and the pairs that their copies of the listener must hold.

    Most of a long history counts only through its sums, which can stand in for it. They cannot if
    the latest pair goes, since every age is measured from that.
    """
    listener = situation.listeners
    every = np.arange(len(listener.item))
    if len(suspects) * len(every) <= COPIED_PAIRS:
        yield suspects, every
        return
    latest = listener.pairs.rows["last"].argmax()
    if latest in suspects:
        yield every[[latest]], every
    needed = np.r_[situation.leading_pairs(spare=1), latest, every[listener.item == item]]
    for pairs in np.array_split(suspects[suspects != latest], 1 + len(suspects) // PIECE_SUSPECTS):
        yield pairs, np.union1d(needed, pairs)


def _without(
    situation: Situation, copied: np.ndarray, pairs: np.ndarray, influence: _Influence
) -> Situation:
    """A copy of the listener without each of `pairs` in turn, and last a whole one."""
    listener = situation.listeners
    if len(copied) < len(listener.item):
        held = Pairs(np.array([0, len(copied)]), listener.pairs.rows.take(copied))
        part = replace(situation, listeners=replace(listener, pairs=held))
        situation = replace(part, others=situation.totals - part.totals)
    copies = situation.listeners.subset(np.zeros(len(pairs) + 1, np.int64))
    dropped = np.arange(len(pairs)) * len(copied) + copied.searchsorted(pairs)
    entries = np.delete(np.arange(len(copies.owner)), dropped)
    kept = Pairs(offsets_of(copies.owner[entries], len(copies)), copies.pairs.rows.take(entries))
    copies.factors[:-1] -= influence.pulls(pairs)
    return replace(situation, listeners=replace(copies, pairs=kept))


def _margins(situation: Situation, ranker: Ranker, item: int) -> np.ndarray:
    """The log odds of `item` for each listener."""
    listeners, owner = situation.listeners, np.arange(len(situation.listeners))
    items = np.full(len(owner), item)
    margins = ranker.forests["new"].margins(situation.of_new(owner, items))
    pair = find(listeners.keys, keys_of(owner, items))
    heard = np.append(listeners.heard, False)[pair]
    margins[heard] = ranker.forests["repeat"].margins(situation.of_repeats(pair[heard]))
    return margins
