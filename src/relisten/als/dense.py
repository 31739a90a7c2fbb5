"""Products of tall float32 matrices, whose width is a multiple of LANES.

These stand in for BLAS, whose thread count is process-wide and can change the bits of a result.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from relisten.als.vectors import LANES, element, full, load, store
from relisten.jit import kernel

TILE = 4  # A product is summed in registers, TILE rows by LANES columns at a time.
BLOCK = 64  # Rows copied to the cache at a time.


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 matrix whose rows start on cache lines, which makes gathering them cheaper."""
    memory = np.zeros(rows * width + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + rows * width].reshape(rows, width)


def as_panels(matrix: np.ndarray, width: int) -> np.ndarray:
    """A square matrix padded to `width`, with each band of LANES columns contiguous."""
    padded = np.zeros((width, width), np.float32)
    padded[: len(matrix), : len(matrix)] = matrix
    panels = aligned_zeros(width, width)
    panels.reshape(-1, width, LANES)[:] = padded.reshape(width, -1, LANES).swapaxes(0, 1)
    return panels


@register_jitable(forceinline=True)
def tile(
    left: np.ndarray, starts: Any, stride: int, panel: np.ndarray, start: int, depth: int
) -> Any:
    """For each of four `starts`, Σ over n < depth of `left.flat[s + n * stride]` × panel row n."""
    a = b = c = d = full(0, LANES)
    for n in range(depth):
        row = load(panel, start + n * LANES, LANES)
        a = a + row * element(left, starts[0] + n * stride)
        b = b + row * element(left, starts[1] + n * stride)
        c = c + row * element(left, starts[2] + n * stride)
        d = d + row * element(left, starts[3] + n * stride)
    return a, b, c, d


def transform(rows: np.ndarray, panels: np.ndarray) -> None:
    """`rows @= matrix`, given `as_panels(matrix)`."""
    _transform(rows, panels, np.empty((BLOCK, rows.shape[1]), np.float32))


def add_gram(rows: np.ndarray, scales: np.ndarray, gram: np.ndarray) -> None:
    """Add the lower triangle of the scaled rows' Gram matrix to `gram`."""
    _add_gram(rows, scales, gram, np.empty((BLOCK, rows.shape[1]), np.float32))


@kernel
def _transform(rows: np.ndarray, panels: np.ndarray, block: np.ndarray) -> None:
    width = rows.shape[1]
    for first in range(0, len(rows), BLOCK):
        origin, size = first * width, min(BLOCK, len(rows) - first) * width
        for at in range(0, size, LANES):
            store(block, at, load(rows, origin + at, LANES))
        for column in range(0, width, LANES):
            for at in range(0, size, TILE * width):
                starts = at, at + width, at + 2 * width, at + 3 * width
                a, b, c, d = tile(block, starts, 1, panels, column * width, width)
                store(rows, origin + column + at, a)
                if starts[1] < size:
                    store(rows, origin + column + starts[1], b)
                if starts[2] < size:
                    store(rows, origin + column + starts[2], c)
                if starts[3] < size:
                    store(rows, origin + column + starts[3], d)


@kernel
def _add_gram(rows: np.ndarray, scales: np.ndarray, gram: np.ndarray, block: np.ndarray) -> None:
    width = rows.shape[1]
    for first in range(0, len(rows), BLOCK):
        depth = min(BLOCK, len(rows) - first)
        for row in range(depth):
            for column in range(0, width, LANES):
                band = load(rows, (first + row) * width + column, LANES)
                store(block, column * BLOCK + row * LANES, band * scales[first + row])
        for column in range(0, width, LANES):
            for row in range(column, width, TILE):
                at = (row - row % LANES) * BLOCK + row % LANES
                starts = at, at + 1, at + 2, at + 3
                a, b, c, d = tile(block, starts, LANES, block, column * BLOCK, depth)
                at = row * width + column
                store(gram, at, load(gram, at, LANES) + a)
                store(gram, at + width, load(gram, at + width, LANES) + b)
                store(gram, at + 2 * width, load(gram, at + 2 * width, LANES) + c)
                store(gram, at + 3 * width, load(gram, at + 3 * width, LANES) + d)
