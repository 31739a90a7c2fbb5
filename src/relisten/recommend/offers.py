"""Candidates for listeners, and their scores."""

import numpy as np

from relisten.leaders import best
from relisten.ragged import find, keys_of, offsets_of, split_keys
from relisten.recommend.features import Situation
from relisten.recommend.listeners import Listeners, Scored
from relisten.recommend.model import Model

FROM_ALS, FROM_NEIGHBOURS, FROM_TRENDS, FROM_HISTORY = 50, 25, 25, 60


def new_offers(situation: Situation, allowed: np.ndarray, depth: int) -> Scored:
    """At least `depth` items that each listener has no event with, where there are so many."""
    if (ranker := situation.model.ranker) is None:
        return _by_als(situation.model, situation.listeners, allowed, depth)
    owner, item = new_candidates(situation, allowed, depth)
    return Scored(
        owner, item, _chance(ranker.forests["new"].margins(situation.of_new(owner, item)))
    )


def repeat_offers(situation: Situation, eligible: np.ndarray, depth: int) -> Scored:
    """At least `depth` of each listener's `eligible` pairs, where there are so many."""
    model, listeners = situation.model, situation.listeners
    if model.ranker is None:
        owner, item = listeners.owner[eligible], listeners.item[eligible]
        return Scored(owner, item, model.taste.scores(listeners.factors, owner, item))
    pairs = repeat_candidates(situation, eligible, depth)
    margins = model.ranker.forests["repeat"].margins(situation.of_repeats(pairs))
    return Scored(listeners.owner[pairs], listeners.item[pairs], _chance(margins))


def trending_offers(
    model: Model, listeners: Listeners, rows: np.ndarray, allowed: np.ndarray, depth: int
) -> Scored:
    """For the listeners in `rows`, the `depth` most trending items and perhaps more."""
    top = model.trends.top(depth + np.diff(listeners.pairs.offsets)[rows].max(), allowed)
    owner, item = np.repeat(rows, len(top)), np.tile(top, len(rows))
    unseen = find(listeners.keys, keys_of(owner, item)) < 0
    return Scored(owner, item, model.trends.share[item]).take(unseen)


def new_candidates(
    situation: Situation, allowed: np.ndarray, depth: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Listeners and items: the best by ALS, by neighbours and by trend."""
    model, listeners = situation.model, situation.listeners
    assert model.ranker is not None
    by_als = _by_als(model, listeners, allowed, max(depth, FROM_ALS))
    near = model.ranker.broad.reached(
        situation.voters, listeners.owner, listeners.item, len(allowed)
    )
    votes = near.score * allowed[near.item]
    near = near.take(best(offsets_of(near.owner, len(listeners)), votes, FROM_NEIGHBOURS))
    trending = keys_of(np.arange(len(listeners))[:, None], model.trends.top(FROM_TRENDS, allowed))
    found = keys_of(by_als.owner, by_als.item), keys_of(near.owner, near.item), trending.ravel()
    keys = np.sort(np.concatenate(found))
    owner, item = split_keys(keys)
    wanted = (np.diff(keys, prepend=-1) > 0) & (find(listeners.keys, keys) < 0)
    wanted &= allowed[item] & ~listeners.cold[owner]
    return owner[wanted], item[wanted]


def repeat_candidates(situation: Situation, eligible: np.ndarray, depth: int = 0) -> np.ndarray:
    """The strongest of each listener's `eligible` pairs."""
    strength = np.where(eligible, situation.strength, -1)
    pairs = best(situation.listeners.pairs.offsets, strength, max(depth, FROM_HISTORY))
    return pairs[eligible[pairs]]


def _by_als(model: Model, listeners: Listeners, allowed: np.ndarray, depth: int) -> Scored:
    seen = Scored(listeners.owner, listeners.item, listeners.heard)
    exclude, warm = seen.matrix(len(listeners), len(allowed)), np.flatnonzero(~listeners.cold)
    if len(warm) < len(listeners):
        exclude = exclude[warm]
    items, _ = model.top_k(allowed)(listeners.factors[warm], depth, exclude)
    owner, item = warm[np.nonzero(items >= 0)[0]], items[items >= 0]
    return Scored(owner, item, model.taste.scores(listeners.factors, owner, item))


def _chance(margins: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -margins))
