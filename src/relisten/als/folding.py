"""Exact factors for new rows, given the item factors."""

from functools import partial
from typing import Any

import numpy as np

from relisten import checks
from relisten.als.basis import gram, spectrum
from relisten.als.matrix import LARGEST, as_csr, as_factors, confidence_rows
from relisten.blas import one_blas_thread
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.threads import map_threads

PIECE_ROWS = 256


class FoldIn:
    """`fold_in` for many calls: the items' Gram matrix is computed once. Safe across threads.

    >>> FoldIn([[1.0], [0.0]], penalty=1.0)([[3.0, 0.0]])
    array([[0.75]], dtype=float32)
    """

    def __init__(
        self,
        item_factors: Any,
        penalty: float,
        penalty_per_entry: float = 0.0,
        threads: int | None = None,
    ) -> None:
        self._items, _ = as_factors("item_factors", item_factors)
        penalty = checks.number("penalty", penalty, most=LARGEST)
        self._per_entry = checks.number("penalty_per_entry", penalty_per_entry, most=LARGEST)
        self._threads = None if threads is None else checks.integer("threads", threads)
        with one_blas_thread():
            values, vectors = spectrum(gram(self._items))
            self._shared = (vectors * (values + penalty)) @ vectors.T

    def __call__(self, confidence: Any) -> np.ndarray:
        """Float32 (rows, factors) for a (rows, items) matrix. An empty row gets zeros."""
        matrix = as_csr("confidence", confidence)
        if matrix.shape[1] != len(self._items):
            raise ParameterError(
                f"confidence must have a column for each of the {len(self._items):,} items, "
                f"not {matrix.shape[1]:,}."
            )
        offsets, columns, values = confidence_rows(matrix)
        solved = np.zeros((matrix.shape[0], len(self._shared)), np.float32)

        def solve_piece(start: int) -> None:
            _solve_exactly(
                offsets[start:],
                columns,
                values,
                self._items,
                self._shared,
                self._per_entry,
                solved[start : start + PIECE_ROWS],
            )

        list(map_threads(solve_piece, range(0, len(solved), PIECE_ROWS), self._threads))
        return solved


def fold_in(
    item_factors: Any,
    confidence: Any,
    penalty: float,
    penalty_per_entry: float = 0.0,
    threads: int | None = None,
) -> np.ndarray:
    """The user factors that minimise the ALS loss for these item factors, by a direct solve.

    `item_factors` is (items, factors) and `confidence` (rows, items). Returns float32
    (rows, factors). For repeated calls, keep a `FoldIn`.

    >>> fold_in([[1.0], [0.0]], [[3.0, 0.0]], penalty=1.0)
    array([[0.75]], dtype=float32)
    """
    return FoldIn(item_factors, penalty, penalty_per_entry, threads)(confidence)


@partial(kernel, fastmath={"reassoc", "contract"})
def _solve_exactly(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    items: np.ndarray,
    shared: np.ndarray,
    per_entry: float,
    solved: np.ndarray,
) -> None:
    """Solve each row's normal equations by Cholesky, in float64.

    `system` holds the matrix's lower triangle, and below it the right-hand side. Factorising that
    last row along with the others is the forward substitution.
    """
    k = len(shared)
    system = np.empty((k + 1, k))
    for row in range(len(solved)):
        start, stop = offsets[row], offsets[row + 1]
        positives = 0
        for entry in range(start, stop):
            positives += values[entry] > 0
        if not positives:
            continue
        for i in range(k):
            for j in range(i + 1):
                system[i, j] = shared[i, j]
            system[i, i] += per_entry * positives
            system[k, i] = 0
        for entry in range(start, stop):
            c, item = np.float64(values[entry]), columns[entry]
            for i in range(k):
                system[k, i] += max(c, 0.0) * items[item, i]
                scale = (abs(c) - 1) * items[item, i]
                for j in range(i + 1):
                    system[i, j] += scale * items[item, j]

        for j in range(k):
            for i in range(j, k + 1):
                rest = system[i, j]
                for n in range(j):
                    rest -= system[i, n] * system[j, n]
                if i == j:  # Confidences near 0 can cancel a pivot down to rounding.
                    system[j, j] = np.sqrt(max(rest, 1e-12 * shared[j, j]))
                else:
                    system[i, j] = rest / system[j, j]
        for i in range(k - 1, -1, -1):
            x = system[k, i] / system[i, i]
            solved[row, i] = x
            for j in range(i):
                system[k, j] -= x * system[i, j]
