"""From weights to the confidences that ALS is fitted on."""

import numpy as np
from scipy.sparse import csr_matrix


def mean_size(weights: csr_matrix) -> float:
    """The unit that lets one α suit every scheme and log."""
    return float(np.abs(weights.data).mean(dtype=np.float64)) if weights.nnz else 1.0


def confidences(weights: csr_matrix, alpha: float, unit: float | None) -> csr_matrix:
    """Float32 1 + α·|w| / `unit`, with the sign of w. With no unit it is the paper's α·w."""
    values = np.multiply(weights.data, alpha / (unit or 1), dtype=np.float32)
    if unit is not None:
        values += np.sign(weights.data)
    return csr_matrix((values, weights.indices, weights.indptr), weights.shape)
