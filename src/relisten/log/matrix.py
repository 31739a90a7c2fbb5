"""Values of pairs as a sparse matrix of users by items."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix, vstack

from relisten.log.partition import Partition


def pair_rows(partition: Partition, values: np.ndarray, items: int) -> csr_matrix:
    """The rows of a partition's users, from one value a pair. Zeros get no entry."""
    history = partition.history
    shape = len(partition.offsets) - 1, items
    rows = csr_matrix((values, history.pair_item, history.pair_offsets), shape, copy=True)
    rows.eliminate_zeros()
    rows.sort_indices()
    return rows


def stack(rows: Iterable[csr_matrix]) -> csr_matrix:
    """The rows of all partitions, in order, as one matrix."""
    return vstack(list(rows), format="csr")
