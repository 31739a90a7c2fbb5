"""The weighting schemes. Each gives one weight a pair; a weight of 0 gives the pair no entry."""

from collections.abc import Callable

import numpy as np

from relisten.weights.evidence import Evidence

Scheme = Callable[[Evidence], np.ndarray]


def linear(pairs: Evidence) -> np.ndarray:
    return pairs.listens


def logarithmic(pairs: Evidence) -> np.ndarray:
    return np.log1p(pairs.listens / pairs.epsilon)


def log_popularity(pairs: Evidence) -> np.ndarray:
    return np.log1p(pairs.listens / (pairs.item_mean_listens * pairs.epsilon))


def sum_posterior(pairs: Evidence) -> np.ndarray:
    return pairs.total(pairs.mean)


def log_sum_posterior(pairs: Evidence) -> np.ndarray:
    return np.log1p(sum_posterior(pairs))


def sum_confidence(pairs: Evidence) -> np.ndarray:
    return pairs.total(pairs.mean / (pairs.epsilon + pairs.hdi_width))


def binary(pairs: Evidence) -> np.ndarray:
    return pairs.listens > 0


def decay(pairs: Evidence) -> np.ndarray:
    return pairs.total(np.maximum(pairs.freshness, 1e-9))


PAPER_SCHEMES: dict[str, Scheme] = {
    "linear": linear,
    "log": logarithmic,
    "log-popularity": log_popularity,
    "sum-posterior": sum_posterior,
    "log-sum-posterior": log_sum_posterior,
    "sum-confidence": sum_confidence,
}
SCHEMES = PAPER_SCHEMES | {"binary": binary, "decay": decay}
