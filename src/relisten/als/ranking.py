"""The best items for each query, without ever holding the score matrix."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from relisten import checks
from relisten.als.dense import TILE, tile
from relisten.als.matrix import as_csr, as_factors, frozen, pattern
from relisten.als.vectors import LANES, at_least, element, load, lowest_bit, store
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.threads import map_threads

PIECE_ROWS = 256
SORT_FROM_ROWS = 256  # Visiting long vectors first prunes more. This many queries repay the sort.
STRETCH = 256  # Items screened at a time.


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
    queries, query_norms = as_factors("queries", queries)
    items, item_norms = as_factors("item_factors", item_factors)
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

    def rank(rows: np.ndarray, visited: np.ndarray) -> None:
        norms = item_norms[visited]

        def rank_piece(start: int) -> None:
            _rank(
                rows[start : start + PIECE_ROWS],
                queries,
                query_norms,
                visited,
                items,
                norms,
                offsets,
                columns,
                np.zeros(len(items), np.uint16),
                np.zeros(STRETCH + TILE, np.int32),
                indices,
                scores,
            )

        list(map_threads(rank_piece, range(0, len(rows), PIECE_ROWS), threads))

    # Every item ties for a query of zeros, so only the first few can be in its list.
    zeros = ~queries.any(axis=1)
    if zeros.any():
        rank(np.flatnonzero(zeros), candidates[: shape[1] + np.diff(offsets).max()])
    if len(queries) >= SORT_FROM_ROWS:
        candidates = candidates[np.argsort(-item_norms[candidates])]
    rank(np.flatnonzero(~zeros), candidates)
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
    rows: np.ndarray,
    queries: np.ndarray,
    query_norms: np.ndarray,
    candidates: np.ndarray,
    items: np.ndarray,
    candidate_norms: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    hidden: np.ndarray,
    shortlist: np.ndarray,
    indices: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Score LANES of `rows` at a time, one in each lane, and keep a heap of the best for each.

    `hidden` and `shortlist` are zeroed scratch space. Bit n of `hidden[item]` is set while lane n
    excludes the item.
    """
    factors, k = items.shape[1], indices.shape[1]
    transposed = np.empty((factors, LANES), np.float32)
    bars = np.empty((1, LANES), np.float32)  # The score that each lane's next item must reach.
    found = np.empty((TILE, LANES), np.float32)
    for first in range(0, len(rows), LANES):
        lanes = min(LANES, len(rows) - first)
        for lane in range(LANES):
            row = rows[first + lane % lanes]
            bars[0, lane] = -np.inf if lane < lanes else np.inf
            for factor in range(factors):
                transposed[factor, lane] = queries[row, factor]
        for lane in range(lanes):
            for entry in range(offsets[rows[first + lane]], offsets[rows[first + lane] + 1]):
                hidden[columns[entry]] |= 1 << lane

        for start in range(0, len(candidates), STRETCH):
            # A score is at most the product of two norms, which rules out most of the long tail.
            least_norm, count = np.float32(np.inf), 0
            for lane in range(lanes):
                least_norm = min(least_norm, bars[0, lane] / query_norms[rows[first + lane]])
            for at in range(start, min(start + STRETCH, len(candidates))):
                shortlist[count] = element(candidates, at)
                count += element(candidate_norms, at) >= least_norm

            for at in range(0, count, TILE):
                hits = _score_tile(items, shortlist, at, transposed, bars, found)
                while hits:
                    hit = lowest_bit(hits)
                    hits &= hits - 1
                    position, lane = at + hit // LANES, hit % LANES
                    row, item, score = rows[first + lane], shortlist[position], element(found, hit)
                    if position >= count or hidden[item] >> lane & 1:
                        continue
                    if _worse(scores[row, 0], indices[row, 0], score, item):
                        _replace_worst(indices, scores, row, k, item, score)
                        bars[0, lane] = scores[row, 0]

        for lane in range(lanes):
            row = rows[first + lane]
            for entry in range(offsets[row], offsets[row + 1]):
                hidden[columns[entry]] = 0
            for size in range(k - 1, 0, -1):  # Heapsort.
                item, score = indices[row, size], scores[row, size]
                indices[row, size], scores[row, size] = indices[row, 0], scores[row, 0]
                _replace_worst(indices, scores, row, size, item, score)


@register_jitable(forceinline=True)
def _score_tile(
    items: np.ndarray,
    shortlist: np.ndarray,
    at: int,
    transposed: np.ndarray,
    bars: np.ndarray,
    found: np.ndarray,
) -> int:
    """Score TILE items into `found`. Returns one bit for each score, set if it reaches its bar."""
    factors = items.shape[1]
    starts = (
        element(shortlist, at) * factors,
        element(shortlist, at + 1) * factors,
        element(shortlist, at + 2) * factors,
        element(shortlist, at + 3) * factors,
    )
    a, b, c, d = tile(items, starts, 1, transposed, 0, factors)
    store(found, 0, a)
    store(found, LANES, b)
    store(found, 2 * LANES, c)
    store(found, 3 * LANES, d)
    bar = load(bars, 0, LANES)
    low = at_least(a, bar) | at_least(b, bar) << LANES
    return low | at_least(c, bar) << 2 * LANES | at_least(d, bar) << 3 * LANES


@register_jitable(forceinline=True)
def _replace_worst(
    indices: np.ndarray, scores: np.ndarray, row: int, size: int, item: Any, score: Any
) -> None:
    """Put an item in place of the root of a heap whose root is its worst, and sift it down."""
    base, node = row * scores.shape[1], 0
    while 2 * node + 1 < size:
        left, right = base + 2 * node + 1, base + min(2 * node + 2, size - 1)
        child = left + _worse(
            element(scores, right),
            element(indices, right),
            element(scores, left),
            element(indices, left),
        )
        child_score, child_item = element(scores, child), element(indices, child)
        if not _worse(child_score, child_item, score, item):
            break
        indices[row, node], scores[row, node] = child_item, child_score
        node = child - base
    indices[row, node], scores[row, node] = item, score


@register_jitable(forceinline=True)
def _worse(score: Any, item: Any, other_score: Any, other_item: Any) -> bool:
    return (score < other_score) | ((score == other_score) & (item > other_item))
