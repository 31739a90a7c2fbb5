"""The outer loop of training: improve the items' factors, then the users', and again."""

from collections.abc import Iterable
from itertools import pairwise
from math import isqrt

import numpy as np

from relisten.als.basis import Balancer
from relisten.als.condensing import Equations, equations
from relisten.als.crew import Crew
from relisten.als.dense import add_gram, aligned_zeros, as_panels, transform
from relisten.als.groups import GROUP
from relisten.als.matrix import Confidence, frozen
from relisten.als.solver import improve_rows
from relisten.als.vectors import LANES
from relisten.progress import track
from relisten.threads import thread_count

# Going past each row's solution anticipates the other side's answer. Any overshoot below 1 still
# lowers the loss. It fades out over the iterations before the last, which has none.
OVERSHOOT, FADING_ITERATIONS = 0.7, 3
# See `improve_rows`. The last half-step goes further, so that the users' factors match a fold-in.
TOLERANCE, FINAL_TOLERANCE = 1.5, 0.6
PIECE_OVERHEAD = 2**13  # Handing a piece to a thread costs about as much as this many entries.


def train(
    confidence: Confidence,
    factors: int,
    penalty: float,
    penalty_per_entry: float,
    iterations: int,
    seed: int,
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """User and item factors, for checked settings."""
    with Crew(threads or thread_count()) as crew:
        users, items = (
            _Side(side, factors, penalty, penalty_per_entry, crew)
            for side in equations(confidence, factors)
        )
        users.randomise(seed)
        balancer = Balancer(factors)
        for iteration in track(range(iterations), "Fitting ALS"):
            left = iterations - 1 - iteration
            relaxation = 1 + OVERSHOOT * min(1, left / FADING_ITERATIONS) * (iteration > 0)
            items.improve(users, balancer, relaxation, TOLERANCE)
            users.improve(items, balancer, relaxation, TOLERANCE if left else FINAL_TOLERANCE)
    return users.result(), items.result()


class _Side:
    """The factors of the users or of the items, cut into pieces for threads."""

    def __init__(
        self, side: Equations, rank: int, penalty: float, per_entry: float, crew: Crew
    ) -> None:
        self.rank, self.width, self.crew = rank, -(-rank // LANES) * LANES, crew
        (self.offsets, columns, values), targets, positives, self.merging = side
        self.entries = _padded(columns), _padded(values), _padded(targets)
        self.factors = aligned_zeros(len(self.offsets) - 1, self.width)

        self.longest = np.diff(self.offsets).max()
        penalties = penalty + per_entry * positives
        # A row with no positive entry is best at zero, so it starts and stays there.
        self.penalties = np.where(positives, penalties, np.inf).astype(np.float32)
        # Row scales for the Gram matrix and, if penalties differ, for the weighted one.
        self.scales = [np.ones_like(self.penalties)]
        if per_entry:
            self.scales.append(np.sqrt(penalties / (penalty + per_entry)).astype(np.float32))

        # A row's dense products cost about as much as width / 2 entries.
        cost = self.offsets + np.arange(len(self.offsets)) * (self.width // 2)
        # More pieces mean less waiting, but each has overhead, and returns a whole Gram matrix.
        count = 1 + min(isqrt(cost[-1] // PIECE_OVERHEAD), cost[-1] // (2 * self.width**2))
        # Pieces shrink towards the end, so that the threads finish together.
        shares = 1 - np.linspace(1, 0, count + 1) ** 2
        cuts = cost.searchsorted(shares * cost[-1])
        self.pieces = [slice(*ends) for ends in pairwise(np.unique(cuts).tolist())]

    def randomise(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        for piece in self.pieces:
            active = self.penalties[piece, None] < np.inf
            self.factors[piece, : self.rank] = random.random((len(active), self.rank)) * active
        self._collect(self.crew.run(self._grams, self.pieces))

    def improve(
        self, fixed: "_Side", balancer: Balancer, relaxation: float, tolerance: float
    ) -> None:
        """One half-step: change the basis of both sides, then move this side's rows."""
        for_solved, for_fixed, diagonal = balancer.next_basis(*fixed.grams)
        for_solved, for_fixed = as_panels(for_solved, self.width), as_panels(for_fixed, self.width)
        eigenvalues = np.ones(self.width, np.float32)
        eigenvalues[: self.rank] = diagonal

        def improve_piece(piece: slice) -> np.ndarray:
            transform(self.factors[piece], for_solved)
            improve_rows(
                self.offsets[piece.start :],
                *self.entries,
                self.penalties[piece],
                self.factors[piece],
                fixed.factors,
                eigenvalues,
                relaxation,
                tolerance,
                np.empty((2, self.width), np.float32),
                np.empty(self.longest + GROUP, np.float32),
            )
            return self._grams(piece)

        self.crew.run(lambda piece: transform(fixed.factors[piece], for_fixed), fixed.pieces)
        self._collect(self.crew.run(improve_piece, self.pieces))

    def result(self) -> np.ndarray:
        factors = self.factors[:, : self.rank]
        return self.merging.spread(factors) if self.merging else np.ascontiguousarray(factors)

    def _grams(self, piece: slice) -> np.ndarray:
        grams = np.zeros((len(self.scales), self.width, self.width), np.float32)
        for scales, gram in zip(self.scales, grams, strict=True):
            add_gram(self.factors[piece], scales[piece], gram)
        return grams

    def _collect(self, parts: Iterable[np.ndarray]) -> None:
        """Sum the pieces' Gram matrices, in float64 and in a fixed order."""
        lower = sum((part[:, : self.rank, : self.rank] for part in parts), np.float64(0))
        self.grams = np.tril(lower) + np.tril(lower, -1).mT


def _padded(entries: np.ndarray) -> np.ndarray:
    """The solver reads a whole group at a time."""
    return entries if len(entries) >= GROUP else frozen(np.pad(entries, (0, GROUP)), entries.dtype)
