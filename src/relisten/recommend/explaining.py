"""Which of a listener's past plays led to an item."""

import numpy as np
import polars as pl

from relisten.recommend.model import Model
from relisten.recommend.ragged import find


def explain(model: Model, user: int, item: int, n: int) -> pl.DataFrame:
    """The `n` past items that add most to the score of `item`, with their reliability."""
    listener = model.listeners(np.array([user]))
    contribution = _shares_of_affinity(model, user, item, listener.item)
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


def _shares_of_affinity(model: Model, user: int, item: int, past: np.ndarray) -> np.ndarray:
    """The ALS score as a sum over `past` items: section 5 of Hu, Koren and Volinsky (2008)."""
    taste = model.taste
    row = taste.confidence(taste.weights[[user]])
    vectors, positive = taste.item_factors[row.indices].astype(np.float64), row.data > 0
    penalty = (taste.settings.penalty or 0) + taste.settings.penalty_per_entry * positive.sum()
    system = taste.gram + (vectors.T * (np.abs(row.data) - 1)) @ vectors
    system += np.eye(len(system)) * max(penalty, 1e-6 * taste.gram.trace(), 1e-20)
    shares = vectors @ np.linalg.solve(system, taste.item_factors[item]) * row.data * positive
    return np.append(shares, 0)[find(row.indices, past)]
