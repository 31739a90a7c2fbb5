"""Checked arrays, in the one form that the kernels are compiled for."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from relisten.caching import cached
from relisten.errors import ParameterError

LARGEST = 1e9  # For confidences, penalties and factors: their products must fit in float32.


class Rows(NamedTuple):
    """A CSR matrix: int64 offsets, int32 columns and float32 values."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Confidence:
    """A users × items confidence matrix, checked and held with its transpose.

    `ALS.fit` makes one from any matrix. Make it yourself to fit many models on one sparsity
    pattern: the fits then share its transpose. A float32 CSR matrix is not copied.

    >>> prepared = Confidence(sparse.csr_array([[2.0, 0.0], [3.0, 5.0]]))
    >>> prepared.with_values([20.0, 30.0, 50.0]).shape
    (2, 2)
    """

    def __init__(self, matrix: Any) -> None:
        matrix = as_csr("confidence", matrix)
        self.shape: tuple[int, int] = matrix.shape
        self.by_user = confidence_rows(matrix)
        flipped = self.to_csr().tocsc()
        self.by_item = Rows(*pattern(flipped), frozen(flipped.data))

    def with_values(self, values: Any) -> "Confidence":
        """The same pattern with other values, in the order of the CSR matrix's `data`."""
        if np.shape(values) != self.by_user.values.shape:
            raise ParameterError(
                f"values must hold one number for each of the {len(self.by_user.values):,} "
                f"entries, not have shape {np.shape(values)}."
            )
        values = _confidences(values)
        by_item = self.by_item._replace(values=frozen(values[self._permutation]))
        other = copy(self)
        other.by_user, other.by_item = self.by_user._replace(values=values), by_item
        return other

    def to_csr(self) -> sparse.csr_array:
        """The matrix, sharing this object's read-only arrays."""
        offsets, columns, values = self.by_user
        # SciPy would widen the columns to match 64-bit offsets.
        narrow = offsets.astype(sparse.get_index_dtype(maxval=len(values)))
        return sparse.csr_array((values, columns, narrow), self.shape)

    @cached
    def _permutation(self) -> np.ndarray:
        """Where each of the transpose's entries is in the matrix. One fit never needs it."""
        positions = self.to_csr()
        positions.data = np.arange(positions.nnz, dtype=positions.indptr.dtype)
        return positions.tocsc().data


def as_csr(name: str, matrix: Any) -> sparse.csr_array:
    """Any two-dimensional matrix as CSR, with repeated entries summed. `matrix` is not changed."""
    if isinstance(matrix, Confidence):
        matrix = matrix.to_csr()
    try:
        if getattr(matrix, "format", None) != "csr":
            matrix = sparse.csr_array(matrix if sparse.issparse(matrix) else np.asarray(matrix))
    except (TypeError, ValueError) as error:
        raise ParameterError(
            f"{name} must be a SciPy sparse matrix or a 2-D array of numbers, "
            f"not {type(matrix).__name__}."
        ) from error
    if matrix.ndim != 2:
        raise ParameterError(f"{name} must have two dimensions; for one row, use matrix[[row]].")
    if max(matrix.shape) >= 2**31:
        raise ParameterError(f"{name} must have fewer than 2**31 rows and columns.")
    if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[1]:
        raise ParameterError(f"{name} has column indices outside its shape, {matrix.shape}.")
    if (np.diff(matrix.indptr) < 0).any():
        raise ParameterError(f"{name} is not a valid CSR matrix: its indptr decreases.")
    if not matrix.has_canonical_format:
        summed = matrix.copy()
        summed.sum_duplicates()
        if summed.nnz < matrix.nnz:  # Otherwise the caller's order of entries is kept.
            return summed
    return matrix


def pattern(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and indices of a compressed matrix."""
    return frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32)


def confidence_rows(matrix: Any) -> Rows:
    """The rows of a matrix from `as_csr`, with its values checked."""
    return Rows(*pattern(matrix), _confidences(matrix.data))


def as_factors(name: str, factors: Any) -> tuple[np.ndarray, np.ndarray]:
    """A checked (rows, factors) array, and for each row a tight upper bound on its norm."""
    factors = _real(name, factors)
    if factors.ndim != 2 or not factors.shape[1]:
        raise ParameterError(f"{name} must have shape (rows, factors), not {factors.shape}.")
    with np.errstate(over="ignore"):
        factors = frozen(factors)
        norms = np.sqrt(np.einsum("ij,ij->i", factors, factors))
    _check_size(name, norms)
    return factors, norms * 1.001 + 1e-18  # Room for rounding and underflow.


def frozen(array: Any, dtype: Any = np.float32) -> np.ndarray:
    """A contiguous, read-only view. Numba would compile writable input a second time."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _confidences(values: Any) -> np.ndarray:
    values = _real("confidence", values)
    _check_size("confidence", values)
    values = frozen(values)
    # A stored zero is an unobserved cell, and -1 says just that: target 0, confidence 1.
    return values if values.all() else frozen(np.where(values == 0, -1, values))


def _real(name: str, values: Any) -> np.ndarray:
    try:
        values = np.asarray(values)
    except ValueError:
        raise ParameterError(f"{name} must have rows of one length.") from None
    if values.dtype.kind not in "biuf":
        raise ParameterError(f"{name} must hold real numbers, not {values.dtype}.")
    return values


def _check_size(name: str, values: np.ndarray) -> None:
    for extreme in (values.min(initial=0), values.max(initial=0)):
        if not abs(float(extreme)) <= LARGEST:
            raise ParameterError(
                f"{name} must hold finite numbers of at most {LARGEST:g} in size, not {extreme:g}."
            )
