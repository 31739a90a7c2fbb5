"""Values of pairs as a sparse matrix of users by items."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix

from relisten.growing import Growing
from relisten.log.partition import Partition


def pair_rows(partition: Partition, values: np.ndarray, items: int) -> csr_matrix:
    """The rows of a partition's users, from one value a pair. Zeros get no entry."""
    history = partition.history
    shape = len(partition.offsets) - 1, items
    rows = csr_matrix((values, history.pair_item, history.pair_offsets), shape, copy=True)
    rows.eliminate_zeros()
    rows.sort_indices()
    return rows


def stack(rows: Iterable[csr_matrix], items: int) -> csr_matrix:
    """The rows of all partitions, in order, as one Float64 matrix."""
    lengths, columns, values = Growing(np.int64), Growing(np.int32), Growing(np.float64)
    for piece in rows:
        lengths.extend(np.diff(piece.indptr))
        columns.extend(piece.indices)
        values.extend(piece.data)
    offsets = np.cumsum(np.append(0, lengths.array()))
    return csr_matrix((values.array(), columns.array(), offsets), (len(offsets) - 1, items))
