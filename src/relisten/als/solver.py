"""The inner loop of training: a few conjugate-gradient steps for each row.

With the other side's factors Y in a basis where YᵀY is diagonal, a row's factors x solve

    (D + Σ (|c| − 1) y yᵀ) x = Σ max(c, 0) t y,    D = YᵀY + λ,

where the sums run over the row's entries, and the target t is 1 unless rows have been condensed.
D is cheap to apply, and is also the preconditioner.
"""

import numpy as np

from relisten.als.groups import GROUP, add_rows, dots, terms
from relisten.als.vectors import LANES, full, load, store, total
from relisten.jit import kernel

RESIDUAL, DIRECTION = 0, 1  # The rows of `state`.
MOST_STEPS = 12
# Confidences near 0 cancel the curvature of D. What is left below this share of it is rounding.
LEAST_CURVATURE = np.float32(1e-4)


@kernel
def improve_rows(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    penalties: np.ndarray,
    solved: np.ndarray,
    fixed: np.ndarray,
    eigenvalues: np.ndarray,
    relaxation: float,
    tolerance: float,
    state: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Move each row of `solved` towards its solution, `relaxation` times as far as the steps go.

    The first step has length 1 if D is the whole system. A row takes one more step for each
    halving that brings the ratio between the two below `tolerance`, so effort goes to the rows
    with great confidences. A row whose penalty is infinite is left alone.

    `targets` holds c·t. It, `columns` and `values` have at least GROUP entries. `state` is room
    for two rows of factors, and `pulls` for the longest row's entries and one more GROUP.
    """
    width, last_group = solved.shape[1], len(columns) - GROUP
    for row in range(len(solved)):
        start, stop, penalty = offsets[row], offsets[row + 1], penalties[row]
        if penalty == np.inf:
            continue
        for j in range(0, width, LANES):
            diagonal = load(eigenvalues, j, LANES) + penalty
            store(state, j, diagonal * load(solved, row * width + j, LANES) * -1)
            store(state, width + j, full(0, LANES))
        for entry in range(start, stop, GROUP):
            first, later = min(entry, last_group), min(entry + 2 * GROUP, last_group)
            wanted = terms(targets, first, entry, stop)[0]
            weights = terms(values, first, entry, stop)[1]
            scores = dots(fixed, columns, first, solved, row, later)
            add_rows(fixed, columns, first, state, RESIDUAL, wanted - weights * scores)

        size, stiffness = np.float32(np.inf), 0.0
        for step in range(MOST_STEPS):
            sums = full(0, LANES)
            for j in range(0, width, LANES):
                residual = load(state, j, LANES)
                sums = sums + residual * (residual / (load(eigenvalues, j, LANES) + penalty))
            previous, size = size, total(sums)
            if not 1e-30 < size < np.inf:
                break

            sums = full(0, LANES)
            for j in range(0, width, LANES):
                diagonal = load(eigenvalues, j, LANES) + penalty
                direction = load(state, j, LANES) / diagonal
                direction = direction + load(state, width + j, LANES) * (size / previous)
                store(state, width + j, direction)
                sums = sums + diagonal * direction * direction
            entry_sums = full(0, GROUP)
            for entry in range(start, stop, GROUP):
                first = min(entry, last_group)
                scores = dots(fixed, columns, first, state, DIRECTION, None)
                pull = terms(values, first, entry, stop)[1] * scores
                store(pulls, entry - start, pull)
                entry_sums = entry_sums + pull * scores
            length = size / max(total(sums) + total(entry_sums), total(sums) * LEAST_CURVATURE)
            if not 0 < length < np.inf:
                break

            for j in range(0, width, LANES):
                move = load(state, width + j, LANES) * length
                at = row * width + j
                store(solved, at, load(solved, at, LANES) + move * relaxation)
                diagonal = load(eigenvalues, j, LANES) + penalty
                store(state, j, load(state, j, LANES) - diagonal * move)
            stiffness = stiffness / 2 if step else max(length, 1 / length)
            if stiffness < tolerance:
                break
            for entry in range(start, stop, GROUP):
                pull = load(pulls, entry - start, GROUP) * -length
                add_rows(fixed, columns, min(entry, last_group), state, RESIDUAL, pull)
