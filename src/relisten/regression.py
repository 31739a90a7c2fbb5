"""Penalised logistic regression, by Newton's method."""

import numpy as np

from relisten.blas import one_blas_thread

_MOST_STEPS = 25


@one_blas_thread()
def logistic(
    features: np.ndarray,
    outcome: np.ndarray,
    offset: np.ndarray,
    penalty: np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The weights that minimise the log loss of `offset + w @ features`, plus Σ penalty·w² / 2.

    `features` is Float32 (features, examples), and has a row of ones if an intercept is wanted.
    `outcome` is Boolean. The answer to a like problem, as `start`, saves steps.
    """
    sign, offset = outcome.astype(np.float32) * 2 - 1, offset.astype(np.float32)

    def tried(weights: np.ndarray) -> tuple[np.ndarray, float]:
        """The odds against each outcome, and the loss."""
        against = np.exp(np.minimum(-sign * (offset + weights.astype(np.float32) @ features), 60))
        return against, np.log(1 + against).sum(dtype=np.float64) + penalty @ weights**2 / 2

    weights = np.zeros(len(features)) if start is None else start
    against, loss = tried(weights)
    for _ in range(_MOST_STEPS):
        chance = 1 / (1 + against)
        scaled = features * (np.sqrt(against) * chance)
        slope = features @ (sign * against * chance) - penalty * weights
        step = np.linalg.solve(scaled @ scaled.T + np.diag(penalty), slope)
        if step @ slope < 0.01:  # A tenth of a standard error from the optimum.
            return weights + step
        # Newton's step overshoots where the offset is far from the outcomes.
        while (after := tried(weights + step))[1] > loss:
            step /= 2
        weights, (against, loss) = weights + step, after
    return weights
