"""Dense algebra whose bits do not depend on how many threads BLAS has."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from relisten.threads import map_threads

BLOCK_ROWS = 4096


class _SharedLimit:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.limit = ExitStack()
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limit.close()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                self.limit.enter_context(_libraries().limit(limits=1))
            self.callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self.limit.close()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.reset)


def gram(factors: np.ndarray, threads: int | None = None) -> np.ndarray:
    """`factors.T @ factors` in float64, without a float64 copy of the whole."""

    def of_block(start: int) -> np.ndarray:
        block = factors[start : start + BLOCK_ROWS].astype(np.float64)
        return block.T @ block

    with one_blas_thread():
        parts = map_threads(of_block, range(0, len(factors), BLOCK_ROWS), threads)
        return sum(parts, np.zeros((factors.shape[1],) * 2))


def spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors of a Gram matrix, made positive definite.

    Eigenvalues lost in float32 rounding are raised, so that with no penalty the directions which
    the factors do not span stay near zero.
    """
    with one_blas_thread():
        values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, max(1e-6 * values[-1], 1e-20)), vectors
