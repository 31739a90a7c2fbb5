"""The best items for each query, without ever holding the score matrix."""

from typing import Any

import numpy as np

from relisten import checks
from relisten.als.matrix import as_csr, as_factors, frozen, pattern
from relisten.als.vectors import at_least, full, load, store
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.threads import map_threads

LANES = 16  # Queries scored side by side.
TILE = 4  # Items scored side by side.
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
        scratch = np.zeros((items.shape[1] + TILE + 1, LANES), np.float32)
        hidden = np.zeros(len(items), np.uint16)
        _rank(
            queries[rows],
            items,
            candidates,
            offsets[start:],
            columns,
            scratch,
            hidden,
            indices[rows],
            scores[rows],
        )

    list(map_threads(rank_piece, range(0, len(queries), PIECE_ROWS), threads))
    order = np.lexsort((indices, -scores))
    return np.take_along_axis(indices, order, 1), np.take_along_axis(scores, order, 1)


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
def _rank(queries, items, candidates, offsets, columns, scratch, hidden, indices, scores):  # type: ignore
    factors, k, last = items.shape[1], indices.shape[1], len(candidates) - 1
    bar = factors + TILE
    for first in range(0, len(queries), LANES):
        lanes = min(LANES, len(queries) - first)
        store(scratch, bar * LANES, full(np.inf, LANES))
        for lane in range(lanes):
            scratch[bar, lane] = -np.inf
            for f in range(factors):
                scratch[f, lane] = queries[first + lane, f]
            for entry in range(offsets[first + lane], offsets[first + lane + 1]):
                hidden[columns[entry]] |= 1 << lane
        for at in range(0, last + 1, TILE):
            a, b = candidates[at], candidates[min(at + 1, last)]
            c, d = candidates[min(at + 2, last)], candidates[min(at + 3, last)]
            sa = sb = sc = sd = full(0, LANES)
            for f in range(factors):
                q = load(scratch, f * LANES, LANES)
                sa, sb = sa + q * items[a, f], sb + q * items[b, f]
                sc, sd = sc + q * items[c, f], sd + q * items[d, f]
            t = load(scratch, bar * LANES, LANES)
            if not (at_least(sa, t) | at_least(sb, t) | at_least(sc, t) | at_least(sd, t)):
                continue
            store(scratch, factors * LANES, sa)
            store(scratch, (factors + 1) * LANES, sb)
            store(scratch, (factors + 2) * LANES, sc)
            store(scratch, (factors + 3) * LANES, sd)
            for j in range(min(TILE, last + 1 - at)):
                item = candidates[at + j]
                hits = at_least(load(scratch, (factors + j) * LANES, LANES), t) & ~np.int64(
                    hidden[item]
                )
                for lane in range(lanes if hits else 0):
                    score, row = scratch[factors + j, lane], first + lane
                    if hits >> lane & 1 and score > scores[row, 0]:
                        node = 0
                        while 2 * node + 1 < k:
                            child = 2 * node + 1
                            if child + 1 < k and (
                                scores[row, child + 1],
                                -indices[row, child + 1],
                            ) < (scores[row, child], -indices[row, child]):
                                child += 1
                            if scores[row, child] >= score:
                                break
                            scores[row, node], indices[row, node] = (
                                scores[row, child],
                                indices[row, child],
                            )
                            node = child
                        scores[row, node], indices[row, node] = score, item
                        scratch[bar, lane] = scores[row, 0]
        for entry in range(offsets[first], offsets[first + lanes]):
            hidden[columns[entry]] = 0
