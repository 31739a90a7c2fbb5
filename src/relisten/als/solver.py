"""The inner loop of training: a few conjugate-gradient steps for each row."""

from collections.abc import Callable
from functools import cache

import numpy as np

from relisten.als.vectors import dot, full, load, prefetch, store
from relisten.jit import kernel

ZERO, ONE = np.float32(0), np.float32(1)


@cache
def row_solver(width: int) -> Callable[..., None]:
    def solve(offsets, columns, values, fixed, solved, eigenvalues, per_entry, steps):  # type: ignore
        last = len(columns) - 1
        for row in range(len(offsets) - 1):
            start, stop = offsets[row], offsets[row + 1]
            x = load(solved, row * width, width)
            residual = full(ZERO, width)
            positives = 0
            for entry in range(start, stop):
                prefetch(fixed, columns[min(entry + 8, last)] * width, width)
                y = load(fixed, columns[entry] * width, width)
                c = values[entry]
                positives += c > 0
                residual = residual + y * (max(c, ZERO) - (abs(c) - ONE) * dot(x, y))
            if not positives:
                store(solved, row * width, full(ZERO, width))
                continue
            diagonal = load(eigenvalues, 0, width) + per_entry * positives
            residual = residual - diagonal * x
            direction = residual / diagonal
            size = dot(residual, direction)
            for _ in range(steps):
                product = diagonal * direction
                for entry in range(start, stop):
                    y = load(fixed, columns[entry] * width, width)
                    product = product + y * ((abs(values[entry]) - ONE) * dot(direction, y))
                curvature = dot(direction, product)
                if not (1e-20 < curvature < np.inf):
                    break
                x = x + direction * (size / curvature)
                residual = residual - product * (size / curvature)
                scaled = residual / diagonal
                previous, size = size, dot(residual, scaled)
                direction = scaled + direction * (size / previous)
            store(solved, row * width, x)

    solve.__qualname__ += str(width)
    return kernel(solve)
