"""Which of a listener's past plays led to an item."""

from typing import NamedTuple

import numpy as np
import polars as pl

from relisten.ragged import find, keys_of, offsets_of
from relisten.recommend.features import Situation
from relisten.recommend.listeners import Listeners
from relisten.recommend.model import Model
from relisten.recommend.pairs import Pairs
from relisten.recommend.ranker import Ranker
from relisten.threads import map_threads

SUSPECTS = 20
"""Past items that are tried, at the least, from each way in which one can lead to another."""
PIECE_PAIRS = 1_000_000


class Influence(NamedTuple):
    """What each pair of a listener does in ALS."""

    share: np.ndarray
    """Of the item's score."""
    pull: np.ndarray
    """On the listener's factors: they would be less by this without the pair."""


def explain(model: Model, user: int, item: int, n: int) -> pl.DataFrame:
    """The `n` past items that add most to the score of `item`, with their reliability."""
    listener = model.listeners(np.array([user]))
    influence = _influence(model, user, item, listener)
    if (ranker := model.ranker) is None:
        contribution = influence.share
    else:

        def losses(pairs: np.ndarray) -> np.ndarray:
            margins = _margins(model, ranker, _without(listener, pairs, influence), item)
            return margins[-1] - margins[:-1]

        suspects = _suspects(model, ranker, listener, item, influence, max(n, SUSPECTS))
        pieces = np.array_split(suspects, 1 + len(suspects) * len(listener.item) // PIECE_PAIRS)
        contribution = np.zeros(len(listener.item))
        contribution[suspects] = np.concatenate(list(map_threads(losses, pieces)))
    order = np.argsort(-contribution, kind="stable")[:n]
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


def _influence(model: Model, user: int, item: int, listener: Listeners) -> Influence:
    """Section 5 of Hu, Koren and Volinsky (2008), and the Sherman-Morrison formula."""
    taste = model.taste
    row = taste.confidence(taste.weights[user : user + 1])
    vectors, extra = taste.item_factors[row.indices].astype(np.float64), np.abs(row.data) - 1.0
    target = np.maximum(row.data, 0)
    penalty = (taste.settings.penalty or 0) + taste.settings.penalty_per_entry * (target > 0).sum()
    system = taste.gram + (vectors.T * extra) @ vectors
    system += np.eye(len(system)) * max(penalty, 1e-6 * taste.gram.trace(), 1e-20)
    solved = vectors @ np.linalg.pinv(system, hermitian=True)
    leverage = extra * (solved * vectors).sum(axis=1)
    size = (target - extra * (vectors @ listener.factors[0])) / np.maximum(1 - leverage, 1e-6)
    entry = find(row.indices, listener.item)
    share, pull = solved @ taste.item_factors[item] * target, solved * size[:, None]
    return Influence(np.append(share, 0)[entry], np.pad(pull, ((0, 1), (0, 0)))[entry])


def _suspects(
    model: Model, ranker: Ranker, listener: Listeners, item: int, influence: Influence, count: int
) -> np.ndarray:
    """The pairs most tied to `item`: itself, and by ALS, by links and by artist."""
    past, strength = listener.item, Situation(model, listener, model.end).strength
    ties = [past == item, influence.share]
    for links in (ranker.broad, ranker.close):
        ties.append(strength * (links.strength[past] * (links.target[past] == item)).sum(axis=1))
    if (artists := model.items.artists) is not None and artists[item] >= 0:
        ties.append(strength * (artists[past] == artists[item]))
    tops = [np.argsort(-1.0 * tie, kind="stable")[: min(count, (tie > 0).sum())] for tie in ties]
    suspects = np.unique(np.concatenate(tops))
    return suspects[listener.heard[suspects]]


def _without(listener: Listeners, pairs: np.ndarray, influence: Influence) -> Listeners:
    """A copy of the listener without each of `pairs` in turn, and last a whole one."""
    copies = listener.subset(np.zeros(len(pairs) + 1, np.int64))
    dropped = np.arange(len(pairs)) * len(listener.item) + pairs
    entries = np.delete(np.arange(len(copies.owner)), dropped)
    rows, owner = copies.pairs.rows.take(entries), copies.owner[entries]
    copies.factors[:-1] -= influence.pull[pairs]
    kept = Pairs(offsets_of(owner, len(copies)), rows)
    return Listeners(kept, copies.factors, copies.loved, copies.banned)


def _margins(model: Model, ranker: Ranker, listeners: Listeners, item: int) -> np.ndarray:
    """The log odds of `item` for each listener."""
    situation, owner = Situation(model, listeners, model.end), np.arange(len(listeners))
    items = np.full(len(owner), item)
    margins = ranker.forests["new"].margins(situation.of_new(owner, items))
    pair = find(listeners.keys, keys_of(owner, items))
    heard = np.append(listeners.heard, False)[pair]
    margins[heard] = ranker.forests["repeat"].margins(situation.of_repeats(pair[heard]))
    return margins
