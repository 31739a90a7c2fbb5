"""One large array from many pieces."""

import numpy as np
from numpy.typing import DTypeLike


class Growing:
    """An array that is added to, and is in memory only once.

    Pieces that wait for `np.concatenate` double the peak, even if each is freed once it is copied:
    the allocator keeps their room. A large bytearray grows by remapping its pages instead.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray()

    def extend(self, values: np.ndarray) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).view(np.uint8).data

    def array(self) -> np.ndarray:
        """All the values. No more can be added while the result is in use."""
        return np.frombuffer(self._bytes, self._dtype)
