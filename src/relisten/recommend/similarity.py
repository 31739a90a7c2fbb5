"""Items that are like an item."""

import numpy as np
from scipy.sparse import csr_matrix

from relisten.als import top_k
from relisten.recommend.listeners import Scored
from relisten.recommend.model import Model


def most_similar(model: Model, queries: np.ndarray, n: int) -> Scored:
    """By the cosine of the item factors. Only items that are at all alike are listed."""
    directions, shape = model.taste.directions, (len(queries), len(model.items))
    itself = csr_matrix((np.ones(len(queries)), queries, np.arange(len(queries) + 1)), shape)
    items, scores = top_k(directions[queries], directions, n, itself)
    alike = scores > 0
    return Scored(np.nonzero(alike)[0], items[alike], np.minimum(scores[alike], 1))
