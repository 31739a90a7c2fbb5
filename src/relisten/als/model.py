"""The ALS model: its settings, its factors and its loss."""

from typing import Any, Self

import numpy as np

from relisten import checks
from relisten.als.basis import gram
from relisten.als.folding import FoldIn
from relisten.als.matrix import LARGEST, Confidence, as_csr, confidence_rows
from relisten.als.ranking import top_k
from relisten.als.training import train
from relisten.errors import ParameterError, RelistenError

MOST_FACTORS = 1024
LOSS_ENTRIES = 4096  # Scored at a time.


class ALS:
    """Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008).

    Minimises, over every cell of a users × items matrix,

        Σ c_ui (p_ui − x_u·y_i)² + Σ λ_u |x_u|² + Σ λ_i |y_i|²

    An entry c > 0 has p = 1. An entry c < 0 has p = 0 and confidence |c|. Any other cell has p = 0
    and confidence 1. A row or column with n positive entries has
    λ = `penalty` + `penalty_per_entry` · n.

    `factors` is 1 to 1,024. `threads` defaults to every core, and does not change the result.

    >>> confidence = [[9, 9, 0, 0], [9, 9, 9, 0], [0, 0, 0, 9]]
    >>> als = ALS(factors=2).fit(confidence)
    >>> indices, scores = als.top_k(1, exclude=confidence)
    >>> indices[0]
    array([2], dtype=int32)
    """

    def __init__(
        self,
        factors: int = 32,
        penalty: float = 1.0,
        penalty_per_entry: float = 0.0,
        iterations: int = 15,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.factors = checks.integer("factors", factors, most=MOST_FACTORS)
        self.penalty = checks.number("penalty", penalty, most=LARGEST)
        self.penalty_per_entry = checks.number("penalty_per_entry", penalty_per_entry, most=LARGEST)
        self.iterations = checks.integer("iterations", iterations)
        self.seed = checks.integer("seed", seed, least=0)
        self.threads = None if threads is None else checks.integer("threads", threads)
        self._factors: tuple[np.ndarray, np.ndarray] | None = None
        self._fold_in: FoldIn | None = None

    def fit(self, confidence: Any) -> Self:
        """Start afresh on a (users, items) matrix: sparse, dense or a `Confidence`."""
        prepared = confidence if isinstance(confidence, Confidence) else Confidence(confidence)
        if not all(prepared.shape):
            raise ParameterError(
                f"confidence needs at least one user and one item, not shape {prepared.shape}."
            )
        self._factors = train(
            prepared,
            self.factors,
            self.penalty,
            self.penalty_per_entry,
            self.iterations,
            self.seed,
            self.threads,
        )
        self._fold_in = None
        return self

    @property
    def user_factors(self) -> np.ndarray:
        """Float32 (users, factors). A user with no positive entry has zeros."""
        return self._fitted()[0]

    @property
    def item_factors(self) -> np.ndarray:
        """Float32 (items, factors). An item with no positive entry has zeros."""
        return self._fitted()[1]

    def loss(self, confidence: Any) -> float:
        """The loss above, in float64, on a matrix of the fitted shape."""
        return loss(*self._fitted(), confidence, self.penalty, self.penalty_per_entry)

    def fold_in(self, confidence: Any) -> np.ndarray:
        """Exact (rows, factors) user factors for a (rows, items) matrix. The model is unchanged."""
        if self._fold_in is None:
            self._fold_in = FoldIn(
                self.item_factors, self.penalty, self.penalty_per_entry, self.threads
            )
        return self._fold_in(confidence)

    def top_k(
        self, k: int, exclude: Any = None, allowed: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Indices and scores of each user's `k` best items, as `relisten.als.top_k` gives them."""
        return top_k(*self._fitted(), k, exclude, allowed, self.threads)

    def _fitted(self) -> tuple[np.ndarray, np.ndarray]:
        if self._factors is None:
            raise RelistenError("This ALS has no factors yet. Call fit first.")
        return self._factors


def loss(
    users: np.ndarray,
    items: np.ndarray,
    confidence: Any,
    penalty: float,
    penalty_per_entry: float = 0.0,
) -> float:
    """The loss of `ALS` for any user and item factors."""
    matrix = as_csr("confidence", confidence)
    shape, rows = matrix.shape, confidence_rows(matrix)
    if shape != (len(users), len(items)):
        raise ParameterError(f"confidence must have shape {len(users), len(items)}, not {shape}.")
    # First as if no cell were observed, then corrected entry by entry.
    user_gram, item_gram = gram(users), gram(items)
    total = (user_gram * item_gram).sum() + penalty * (user_gram.trace() + item_gram.trace())
    for start in range(0, rows.offsets[-1], LOSS_ENTRIES):
        entries = np.arange(start, min(start + LOSS_ENTRIES, rows.offsets[-1]))
        x = users[rows.offsets.searchsorted(entries, "right") - 1].astype(np.float64)
        y, c = items[rows.columns[entries]].astype(np.float64), rows.values[entries]
        scores = np.einsum("ij,ij->i", x, y)
        norms = np.einsum("ij,ij->i", x, x) + np.einsum("ij,ij->i", y, y)
        total += (abs(c) * ((c > 0) - scores) ** 2 - scores**2).sum()
        total += penalty_per_entry * norms[c > 0].sum()
    return float(total)
