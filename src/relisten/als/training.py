"""The outer loop of training."""

import numpy as np

from relisten.als.blas import gram, one_blas_thread, spectrum
from relisten.als.matrix import Confidence
from relisten.als.solver import row_solver
from relisten.progress import track
from relisten.threads import map_threads


def train(
    confidence: Confidence,
    factors: int,
    penalty: float,
    per_entry: float,
    iterations: int,
    seed: int,
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    width = -(-factors // 16) * 16
    solve = row_solver(width)
    users, items = (np.zeros((n, width), np.float32) for n in confidence.shape)
    items[:, :factors] = np.random.default_rng(seed).random((len(items), factors)) * 0.01

    def half(rows, solved, fixed):  # type: ignore
        values, basis = spectrum(gram(fixed[:, :factors], threads))
        diagonal = np.ones(width, np.float32)
        diagonal[:factors] = values + penalty
        for side in (solved, fixed):
            side[:, :factors] = side[:, :factors] @ basis.astype(np.float32)

        def run(start: int) -> None:
            solve(
                rows.offsets[start : start + 2049],
                rows.columns,
                rows.values,
                fixed,
                solved[start:],
                diagonal,
                np.float32(per_entry),
                3,
            )

        list(map_threads(run, range(0, len(solved), 2048), threads))

    with one_blas_thread():
        for _ in track(range(iterations), "Fitting ALS"):
            half(confidence.by_user, users, items)
            half(confidence.by_item, items, users)
    return users[:, :factors].copy(), items[:, :factors].copy()
