"""The learners: a logistic regression and boosted trees, whose log-odds are averaged."""

import numpy as np
from scipy.special import expit

from relisten.blas import one_blas_thread

_PENALTY = 40.0
_ROUNDS = 60
_TREES = {
    "objective": "binary:logistic",
    "max_depth": 5,
    "eta": 0.08,
    "reg_lambda": 20,
    "colsample_bynode": 0.2,
    "max_bin": 32,
    # Many models are fitted side by side, and one thread each gives the same bits on any machine.
    "nthread": 1,
}


class Model:
    """Learns how far the log-odds of a listen are from `offset`, given features that may be NaN."""

    def __init__(self, features: np.ndarray, listened: np.ndarray, offset: np.ndarray) -> None:
        import xgboost

        known = ~np.isnan(features)
        self._centre = np.where(known, features, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        self._centre = self._centre.astype(np.float32)
        centred = self._centred(features)
        # The floor keeps a flag that is seldom set from being blown up.
        penalty = np.append(_PENALTY * (centred.std(axis=0) + 0.3) ** 2, 1)
        self._weights = logistic(np.c_[centred, np.ones(len(centred))], listened, offset, penalty)
        rows = xgboost.DMatrix(features, listened, base_margin=offset, nthread=1)
        self._trees = xgboost.train(_TREES, rows, _ROUNDS)

    def departure(self, features: np.ndarray) -> np.ndarray:
        *weights, intercept = self._weights.astype(np.float32)
        linear = np.einsum("ef,f->e", self._centred(features), weights) + intercept
        boosted = self._trees.inplace_predict(
            features, predict_type="margin", base_margin=np.zeros(len(features), np.float32)
        )
        return (linear + boosted) / 2

    def _centred(self, features: np.ndarray) -> np.ndarray:
        centred = features - self._centre
        centred[np.isnan(centred)] = 0
        return centred


@one_blas_thread()
def logistic(
    features: np.ndarray, outcome: np.ndarray, offset: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """The weights that minimise the log loss of `offset + features @ w`, plus Σ penalty·w² / 2."""

    def loss(weights: np.ndarray) -> float:
        margin = offset + features @ weights
        return (np.logaddexp(0, margin) - outcome * margin).sum() + penalty @ weights**2 / 2

    weights = np.zeros(features.shape[1])
    current = loss(weights)
    for _ in range(25):
        rate = expit(offset + features @ weights)
        scaled = features * np.sqrt(rate * (1 - rate))[:, None]
        slope = (outcome - rate) @ features - penalty * weights
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), slope)
        if step @ slope < 1e-3:
            break
        # Newton's step overshoots where the offset is far from the outcomes.
        while (tried := loss(weights + step)) > current:
            step /= 2
        weights, current = weights + step, tried
    return weights
