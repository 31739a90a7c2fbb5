"""The best items for each query, without ever holding the score matrix."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from relisten import checks
from relisten.als.dense import TILE, tile
from relisten.als.matrix import as_csr, as_factors, frozen, pattern
from relisten.als.vectors import LANES, above, element, full, load, lowest_bit, store
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.threads import map_threads

PIECE_ROWS = 512


def top_k(
    queries: Any,
    item_factors: Any,
    k: int,
    exclude: Any = None,
    allowed: Any = None,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` items with the greatest inner product with each query, best first.

    `queries` is (rows, factors) and `item_factors` (items, factors). Every stored entry of
    `exclude`, a sparse (rows, items) matrix, is left out, as is every item that is false in
    `allowed`, a boolean (items,) mask.

    Returns int32 indices and float32 scores, both (rows, min(k, items)). A short list ends in
    index -1 and score -inf. Ties go to the lower index.

    >>> top_k([[1.0]], [[1.0], [3.0], [2.0]], 3, exclude=[[0, 1, 0]])[0]
    array([[ 2,  0, -1]], dtype=int32)
    """
    queries, items = as_factors("queries", queries), as_factors("item_factors", item_factors)
    if queries.shape[1] != items.shape[1]:
        raise ParameterError(
            f"queries have {queries.shape[1]} factors, but item_factors have {items.shape[1]}."
        )
    shape = len(queries), min(checks.integer("k", k), len(items))
    threads = None if threads is None else checks.integer("threads", threads)
    offsets, columns = _excluded(exclude, (len(queries), len(items)))
    candidates = _candidates(allowed, len(items))
    indices = np.full(shape, -1, np.int32)
    scores = np.full(shape, -np.inf, np.float32)

    def rank_piece(start: int) -> None:
        rows = slice(start, start + PIECE_ROWS)
        _rank(
            queries[rows],
            items,
            candidates,
            offsets[start:],
            columns,
            np.zeros((items.shape[1] + TILE + 1, LANES), np.float32),
            np.zeros(len(items), np.uint16),
            indices[rows],
            scores[rows],
        )

    list(map_threads(rank_piece, range(0, len(queries), PIECE_ROWS), threads))
    return indices, scores


def _excluded(exclude: Any, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    if exclude is None:
        return frozen(np.zeros(shape[0] + 1), np.int64), frozen([], np.int32)
    matrix = as_csr("exclude", exclude)
    if matrix.shape != shape:
        raise ParameterError(f"exclude must have shape {shape}, not {matrix.shape}.")
    return pattern(matrix)


def _candidates(allowed: Any, items: int) -> np.ndarray:
    if allowed is None:
        return np.arange(items)
    mask = np.asarray(allowed)
    if mask.dtype != bool or mask.shape != (items,):
        raise ParameterError(f"allowed must be a boolean mask over the {items:,} items.")
    return np.flatnonzero(mask)


@kernel
def _rank(
    queries: np.ndarray,
    items: np.ndarray,
    candidates: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    scratch: np.ndarray,
    hidden: np.ndarray,
    indices: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score LANES queries at a time, one in each lane, and keep a heap of the best for each.

    `scratch` holds the queries transposed, a tile of scores, and the score that each query's next
    item must beat. Bit n of `hidden[item]` says that lane n excludes the item.
    """
    factors, k, last = items.shape[1], indices.shape[1], len(candidates) - 1
    bar = factors + TILE
    for first in range(0, len(queries), LANES):
        stop = min(first + LANES, len(queries))
        store(scratch, bar * LANES, full(np.inf, LANES))
        for row in range(first, stop):
            scratch[bar, row - first] = -np.inf
            for factor in range(factors):
                scratch[factor, row - first] = queries[row, factor]
            for entry in range(offsets[row], offsets[row + 1]):
                hidden[columns[entry]] |= 1 << (row - first)

        for at in range(0, last + 1, TILE):
            starts = (
                element(candidates, at) * factors,
                element(candidates, min(at + 1, last)) * factors,
                element(candidates, min(at + 2, last)) * factors,
                element(candidates, min(at + 3, last)) * factors,
            )
            a, b, c, d = tile(items, starts, 1, scratch, 0, factors)
            bars = load(scratch, bar * LANES, LANES)
            hits = (
                above(a, bars) | above(b, bars) << 16 | above(c, bars) << 32 | above(d, bars) << 48
            )
            if not hits:
                continue
            store(scratch, factors * LANES, a)
            store(scratch, (factors + 1) * LANES, b)
            store(scratch, (factors + 2) * LANES, c)
            store(scratch, (factors + 3) * LANES, d)
            while hits:
                hit = lowest_bit(hits)
                hits &= hits - 1
                position, lane = at + hit // LANES, hit % LANES
                score = element(scratch, factors * LANES + hit)
                if position <= last and score > scratch[bar, lane]:
                    item = candidates[position]
                    if not hidden[item] >> lane & 1:
                        _replace_worst(indices, scores, first + lane, k, item, score)
                        scratch[bar, lane] = scores[first + lane, 0]

        for entry in range(offsets[first], offsets[stop]):
            hidden[columns[entry]] = 0
        for row in range(first, stop):
            for size in range(k - 1, 0, -1):  # Heapsort.
                item, score = np.int64(indices[row, size]), scores[row, size]
                indices[row, size], scores[row, size] = indices[row, 0], scores[row, 0]
                _replace_worst(indices, scores, row, size, item, score)


@register_jitable(forceinline=True)
def _replace_worst(
    indices: np.ndarray, scores: np.ndarray, row: int, size: int, item: Any, score: Any
) -> None:
    """Put an item in place of the root of a heap whose root is its worst, and sift it down."""
    base, node = row * scores.shape[1], 0
    while 2 * node + 1 < size:
        left, right = base + 2 * node + 1, base + min(2 * node + 2, size - 1)
        worse = (element(scores, right) < element(scores, left)) | (
            (element(scores, right) == element(scores, left))
            & (element(indices, right) > element(indices, left))
        )
        child = left + worse
        child_item, child_score = element(indices, child), element(scores, child)
        if child_score > score or (child_score == score and child_item < item):
            break
        indices[row, node], scores[row, node] = child_item, child_score
        node = child - base
    indices[row, node], scores[row, node] = item, score
