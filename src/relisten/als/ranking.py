"""The best items for each query, without ever holding the score matrix."""

from copy import copy
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from relisten import checks
from relisten.als.dense import TILE, tile
from relisten.als.matrix import as_csr, as_factors, frozen, pattern
from relisten.als.vectors import LANES, at_least, element, load, lowest_bit, prefetch, store
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.leaders import empty_heaps, in_order, offer
from relisten.ragged import keys_of
from relisten.threads import map_threads

PIECE_ROWS = 512
TWINS_FROM_ROWS = 64  # This many queries repay the search for twins.
COMPARED_ROWS = 2048  # At a time, in that search.
STRETCH = 64  # Runs scored between two looks at whether the rest can still matter.
AHEAD = 3 * TILE  # Runs between the one that is scored and the one that is prefetched.
FINE_BITS = 19  # The low bits of a norm, which play no part in the order of items.


class TopK:
    """`top_k` for many calls: the items are put in order once. Safe across threads.

    Items with equal factors are scored once for all, unless `twins` is false.

    >>> TopK([[1.0], [3.0], [2.0]]).among([True, False, True])([[1.0]], 1)[0]
    array([[2]], dtype=int32)
    """

    def __init__(self, item_factors: Any, threads: int | None = None, twins: bool = True) -> None:
        self._items, self._norms = as_factors("item_factors", item_factors)
        self._threads = None if threads is None else checks.integer("threads", threads)
        heads = self._first_twins() if twins else np.arange(len(self._items))
        order = _argsort(heads) if twins else heads.astype(np.int32)
        # The bits of positive floats sort as the floats do. Rounded up by a few percent they are
        # still bounds, and items of about one length are read in the order of memory.
        grade = (self._norms.view(np.int32) >> FINE_BITS) + 1
        order = order[np.argsort(-grade[order].astype(np.int16), kind="stable")]
        self._norms = (grade << FINE_BITS).view(np.float32)
        self._runs = _Runs.of(order, heads[order], self._norms)

    def among(self, allowed: Any) -> "TopK":
        """The same, without the items that are false in a boolean (items,) mask."""
        mask = np.asarray(allowed)
        if mask.dtype != bool or mask.shape != self._norms.shape:
            raise ParameterError(
                f"allowed must be a boolean mask over the {len(self._items):,} items."
            )
        other, kept = copy(self), mask[self._runs.items]
        other._runs = _Runs.of(self._runs.items[kept], self._runs.run[kept], self._norms)
        return other

    def __call__(self, queries: Any, k: int, exclude: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Indices and scores, as `top_k` gives them."""
        (queries, query_norms), items = as_factors("queries", queries), self._items
        if queries.shape[1] != items.shape[1]:
            raise ParameterError(
                f"queries have {queries.shape[1]} factors, but item_factors have {items.shape[1]}."
            )
        k = min(checks.integer("k", k), len(items))
        offsets, columns = _excluded(exclude, (len(queries), len(items)))
        indices = np.empty((len(queries), k), np.int32)
        scores = np.empty((len(queries), k), np.float32)

        def rank(rows: np.ndarray, runs: _Runs) -> None:
            def rank_piece(start: int) -> None:
                piece = rows[start : start + PIECE_ROWS]
                heaps = empty_heaps(len(piece), k)
                _rank(
                    *(piece, queries, query_norms, offsets, columns),
                    *(items, runs.items, runs.offsets, runs.heads, runs.norms),
                    np.zeros(len(items), np.uint16),
                    np.empty((items.shape[1], LANES), np.float32),
                    np.empty((TILE + 1, LANES), np.float32),
                    heaps,
                )
                indices[piece], scores[piece] = in_order(heaps)

            list(
                map_threads(rank_piece, range(0, len(rows) if k else 0, PIECE_ROWS), self._threads)
            )

        zeros = ~queries.any(axis=1)
        if zeros.any():  # To a query of zeros, all items are twins.
            every = np.sort(self._runs.items)
            rank(np.flatnonzero(zeros), _Runs.of(every, np.zeros_like(every), self._norms))
        rank(np.flatnonzero(~zeros), self._runs)
        return indices, scores

    def _first_twins(self) -> np.ndarray:
        """For each item, the first of a run of items with its factors."""
        # Twins sort together, even if all norms are equal.
        prints = self._norms + 0.02 * np.abs(self._items[:, -1])
        order = _argsort(prints.view(np.int32))
        begins, heads = self._differs(order, prints), np.empty_like(order)
        heads[order] = order[begins][np.cumsum(begins) - 1]
        return heads

    def _differs(self, order: np.ndarray, prints: np.ndarray) -> np.ndarray:
        """Whether each item's factors differ from those of the item before it."""
        differs = np.diff(prints[order], prepend=0) != 0
        tied = np.flatnonzero(~differs)
        for start in range(0, len(tied), COMPARED_ROWS):
            at = tied[start : start + COMPARED_ROWS]
            one, other = (self._items.take(order[at - back], axis=0) for back in (0, 1))
            differs[at[np.flatnonzero(one != other) // one.shape[1]]] = True
        return differs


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
    `allowed`, a boolean (items,) mask. For repeated calls, keep a `TopK`.

    Returns int32 indices and float32 scores, both (rows, min(k, items)). A short list ends in
    index -1 and score -inf. Ties go to the lower index.

    >>> top_k([[1.0]], [[1.0], [3.0], [2.0]], 3, exclude=[[0, 1, 0]])[0]
    array([[ 2,  0, -1]], dtype=int32)
    """
    many = length_hint(queries) >= TWINS_FROM_ROWS
    ranking = TopK(item_factors, threads, twins=many)
    return (ranking if allowed is None else ranking.among(allowed))(queries, k, exclude)


class _Runs(NamedTuple):
    """Items from the longest vector to the shortest, in ascending runs of twins."""

    items: np.ndarray
    run: np.ndarray
    """A number for each item, which changes where a run begins."""
    offsets: np.ndarray
    heads: np.ndarray
    """The first item of each run, and then padding for the last tile."""
    norms: np.ndarray
    """Of each run."""

    @classmethod
    def of(cls, items: np.ndarray, run: np.ndarray, norms: np.ndarray) -> "_Runs":
        begins = np.ones(len(items) + 1, np.bool_)
        begins[1:-1] = run[1:] != run[:-1]
        offsets = np.flatnonzero(begins)
        heads = items[offsets[:-1]]
        return cls(items, run, offsets, np.append(heads, np.zeros(TILE, np.int32)), norms[heads])


def _argsort(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of 32-bit keys, in a fraction of its time."""
    return np.sort(keys_of(keys, np.arange(len(keys)))).astype(np.int32)


def _excluded(exclude: Any, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    if exclude is None:
        return frozen(np.zeros(shape[0] + 1), np.int64), frozen([], np.int32)
    matrix = as_csr("exclude", exclude)
    if matrix.shape != shape:
        raise ParameterError(f"exclude must have shape {shape}, not {matrix.shape}.")
    return pattern(matrix)


@kernel
def _rank(
    rows: np.ndarray,
    queries: np.ndarray,
    query_norms: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    factors: np.ndarray,
    items: np.ndarray,
    runs: np.ndarray,
    heads: np.ndarray,
    norms: np.ndarray,
    hidden: np.ndarray,
    transposed: np.ndarray,
    found: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Score LANES of `rows` at a time, one in each lane, and offer their heaps what may be kept.

    Bit n of `hidden[item]`, which starts at zero, is set while lane n excludes the item. `found`
    holds a tile's scores, and below them the bar that each lane's next item must reach.
    """
    width = factors.shape[1]
    for first in range(0, len(rows), LANES):
        lanes = min(LANES, len(rows) - first)
        for lane in range(LANES):
            row = rows[first + lane % lanes]
            found[TILE, lane] = -np.inf if lane < lanes else np.inf
            for factor in range(width):
                transposed[factor, lane] = queries[row, factor]
            for entry in range(offsets[row], offsets[row + (lane < lanes)]):
                hidden[columns[entry]] |= 1 << lane

        for at in range(0, len(norms), TILE):
            if at % STRETCH == 0:
                # A score is at most the product of two norms, which rules out the long tail.
                hopeful = False
                for lane in range(lanes):
                    hopeful |= norms[at] >= found[TILE, lane] / query_norms[rows[first + lane]]
                if not hopeful:
                    break
            for later in range(at + AHEAD, min(at + AHEAD + TILE, len(norms))):
                for factor in range(0, width, LANES):
                    prefetch(factors, element(heads, later) * width + factor)
            starts = (
                element(heads, at) * width,
                element(heads, at + 1) * width,
                element(heads, at + 2) * width,
                element(heads, at + 3) * width,
            )
            a, b, c, d = tile(factors, starts, 1, transposed, 0, width)
            store(found, 0, a)
            store(found, LANES, b)
            store(found, 2 * LANES, c)
            store(found, 3 * LANES, d)
            bars = load(found, TILE * LANES, LANES)
            hits = at_least(a, bars) | at_least(b, bars) << LANES
            hits |= at_least(c, bars) << 2 * LANES | at_least(d, bars) << 3 * LANES
            while hits:
                hit = lowest_bit(hits)
                hits &= hits - 1
                run, lane, room = at + hit // LANES, hit % LANES, heaps.shape[1] - 1
                if run >= len(norms):
                    break
                twin, score = element(runs, run), element(found, hit)
                while room and twin < element(runs, run + 1):
                    item = np.int64(element(items, twin))
                    twin += 1
                    if not element(hidden, item) >> lane & 1:
                        found[TILE, lane] = offer(heaps, first + lane, score, item)
                        room -= 1

        for row in rows[first : first + lanes]:
            for entry in range(offsets[row], offsets[row + 1]):
                hidden[columns[entry]] = 0
