"""Items that are like an item."""

import numpy as np

from relisten.ragged import places_of
from relisten.recommend.listeners import Scored
from relisten.recommend.model import Model

FEWEST_USERS = 10
"""With fewer, all the items of a user have nearly the same factors."""


def most_similar(model: Model, queries: np.ndarray, n: int) -> Scored:
    """By the cosine of the item factors, or with few users by the ranker's close links."""
    rows = np.arange(len(queries))
    if model.ranker is not None and len(model.users) < FEWEST_USERS:
        items, scores = model.ranker.close.target[queries], model.ranker.close.strength[queries]
    else:
        itself = Scored(rows, queries, np.ones(len(rows))).matrix(len(rows), len(model.items))
        items, scores = model.taste.by_cosine(model.taste.directions(queries), n, itself)
    alike = Scored(np.nonzero(scores > 0)[0], items[scores > 0], np.minimum(scores[scores > 0], 1))
    return alike.take(places_of(alike.owner, len(rows)) < n)
