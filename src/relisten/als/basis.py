"""The small, factors × factors algebra of ALS, in float64."""

import numpy as np

from relisten.blas import one_blas_thread

BLOCK_ROWS = 4096
ROUNDING = 1e-6  # An eigenvalue below this share of the greatest is float32 noise.


def gram(factors: np.ndarray) -> np.ndarray:
    """`factors.T @ factors` in float64, without a float64 copy of the whole."""
    total = np.zeros((factors.shape[1],) * 2)
    with one_blas_thread():
        for start in range(0, len(factors), BLOCK_ROWS):
            block = factors[start : start + BLOCK_ROWS].astype(np.float64)
            total += block.T @ block
    return total


def spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors of a Gram matrix, with the noise raised to a positive floor.

    With no penalty, the floor keeps the directions that the factors do not span near zero.
    """
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, max(ROUNDING * values[-1], 1e-24)), vectors


class Balancer:
    """Chooses the basis for each half-step. The scores X Yᵀ are the same in every basis.

    Of all bases it takes one with the least penalty, which plain ALS only drifts towards.
    There the two sides' Gram matrices, weighted by their rows' penalties, are equal. Of those
    bases it takes the one in which the fixed side's Gram matrix is diagonal.
    """

    def __init__(self, factors: int) -> None:
        # The side to be solved was fixed last time, so its weighted Gram matrix is known:
        # `root @ root.T`, for root = `axes * lengths`.
        self._axes, self._lengths = np.eye(factors), np.ones(factors)

    def next_basis(
        self, gram: np.ndarray, weighted: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Matrices to multiply the solved and the fixed side by, and the latter's new diagonal.

        `gram` and `weighted` are the fixed side's. `weighted` is None if all penalties are equal.
        """
        with one_blas_thread():
            root, inverse = self._axes * self._lengths, self._axes / self._lengths
            squares, vectors = spectrum(root.T @ (gram if weighted is None else weighted) @ root)
            self._lengths = squares**0.25
            for_solved = inverse @ vectors * self._lengths
            for_fixed = root @ vectors / self._lengths
            if weighted is None:
                return for_solved, for_fixed, self._lengths**2
            diagonal, rotation = spectrum(for_fixed.T @ gram @ for_fixed)
            self._axes = rotation.T
            return for_solved @ rotation, for_fixed @ rotation, diagonal
