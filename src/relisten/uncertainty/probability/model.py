"""The learners: a logistic regression and boosted trees, whose log-odds are averaged."""

import numpy as np

from relisten.forest import DEPTH, planted
from relisten.regression import logistic

_PENALTY = 40.0
_ROUNDS = 24
_CACHED_EVENTS = 2048
_TREES = {
    "objective": "binary:logistic",
    "max_depth": DEPTH,
    "eta": 0.22,
    "reg_lambda": 20,
    "colsample_bynode": 0.35,
    "max_bin": 32,
    # Many models are fitted side by side, and one thread each gives the same bits on any machine.
    "nthread": 1,
}


class Model:
    """Learns how far the log-odds of a listen are from `offset`.

    Features are Float32 (features, events). A NaN stands for the mean of the examples.
    """

    def __init__(self, features: np.ndarray, listened: np.ndarray, offset: np.ndarray) -> None:
        import xgboost

        known = ~np.isnan(features)
        total = np.where(known, features, 0).sum(axis=1, keepdims=True)
        self._centre = (total / known.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)
        centred = self._centred(features)
        # The floor keeps a flag that is seldom set from being blown up.
        penalty = np.append(_PENALTY * (centred.std(axis=1) + 0.3) ** 2, 1)
        design = np.vstack([centred, np.ones_like(offset)])
        linear = logistic(design, listened, offset, penalty).astype(np.float32)
        rows = xgboost.DMatrix(centred.T, listened, base_margin=offset, nthread=1)
        self._forest = planted(linear, xgboost.train(_TREES, rows, _ROUNDS))

    def departure(self, features: np.ndarray) -> np.ndarray:
        blocks = np.array_split(features, features.shape[1] // _CACHED_EVENTS + 1, axis=1)
        return np.hstack([self._forest.margins(self._centred(block)) for block in blocks]) / 2

    def _centred(self, features: np.ndarray) -> np.ndarray:
        centred = features - self._centre
        return np.fmax(centred, 0) + np.fmin(centred, 0)  # NaN becomes 0, without a branch.
