"""Fitting a Forest, no richer than held-out data supports."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relisten.forest import LEAVES, Forest, planted
from relisten.leaders import best
from relisten.ragged import offsets_of, places_of
from relisten.regression import logistic
from relisten.scorers.ndcg import ndcg

FEWEST_HITS = 30
"""With fewer hits or misses than this, examples can neither teach a model nor judge one."""
FEWEST_HITS_FOR_TREES = 500
CALIBRATION_RIDGE = 10.0
MOST_MISSES = 120_000
TREES = 40
BINNED_EXAMPLES = 10_000
_BOOSTER: dict[str, Any] = {
    "objective": "binary:logistic",
    "max_depth": LEAVES.bit_length() - 1,
    "max_bin": 64,
    "eta": 0.16,
    "lambda": 20,
    "min_child_weight": 10,
    "colsample_bynode": 0.5,
    "nthread": 1,
}


class Examples(NamedTuple):
    """Candidates, and whether each was then listened to."""

    features: np.ndarray
    """Float32 (features, candidates). The first feature is the simple scorer."""
    hit: np.ndarray
    owner: np.ndarray
    """The list that each is in, ascending."""

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        starts = np.cumsum([0, *(part.owner.max(initial=0) + 1 for part in parts)])
        return cls(
            np.hstack([part.features for part in parts]),
            np.concatenate([part.hit for part in parts]),
            np.concatenate([part.owner + at for part, at in zip(parts, starts, strict=False)]),
        )

    @property
    def rarer(self) -> int:
        """The number of hits or of misses, whichever is less."""
        return min(self.hit.sum(), (~self.hit).sum())

    def quality(self, forest: Forest) -> np.ndarray:
        """The NDCG of each list, with no cut-off."""
        offsets = offsets_of(self.owner, lists := self.owner[-1] + 1)
        longest = np.diff(offsets).max()
        hit = self.hit[best(offsets, forest.margins(self.features), longest)]
        owner, place = self.owner[hit], places_of(self.owner, lists)[hit]
        return ndcg(owner, place, np.bincount(owner, minlength=lists), longest)


def fit_forest(windows: list[Examples], prior: Forest, seed: int, ridge: float = 30.0) -> Forest:
    """The simple scorer, a linear model or that with trees: whichever ranks best in the first of
    `windows`, the latest, when fitted on the others. The winner is fitted again on all of them.
    """
    if not windows or (every := Examples.joined(windows)).rarer < FEWEST_HITS:
        return prior
    steps = 1
    if len(windows) > 1:
        held_out, earlier = windows[0], Examples.joined(windows[1:])
        if min(held_out.rarer, earlier.rarer) >= FEWEST_HITS:
            tried = _ladder(
                earlier, prior, 2 + (earlier.rarer >= FEWEST_HITS_FOR_TREES), seed, ridge
            )
            steps = _steps_earned([held_out.quality(forest) for forest in tried])
    return _ladder(every, prior, steps, seed, ridge)[-1]


def _steps_earned(qualities: list[np.ndarray]) -> int:
    """Trees overfit most easily, so they have to win by a standard error."""
    simple, linear, *trees = qualities
    if len(simple) == 1:  # One list is too noisy a judge.
        return 1
    steps, leader = (2, linear) if linear.sum() > simple.sum() else (1, simple)
    for gain in (quality - leader for quality in trees):
        if gain.mean() > gain.std() / len(gain) ** 0.5:
            return 3
    return steps


def _ladder(examples: Examples, prior: Forest, steps: int, seed: int, ridge: float) -> list[Forest]:
    """The first `steps` of the three models, each of which starts from the one before."""
    # Misses are plenty and much alike. Thinning them only shifts the log odds, by a known amount.
    kept_share = min(1, MOST_MISSES / (~examples.hit).sum())
    kept = examples.hit | (np.random.default_rng(seed).random(len(examples.hit)) < kept_share)
    features, hit = np.compress(kept, examples.features, axis=1), examples.hit[kept]
    shift = -np.log(kept_share)
    simple = _regressed(features, hit, prior, shift, 1, CALIBRATION_RIDGE)
    forests = [simple if simple.linear[0] > 0 else prior]
    if steps > 1:
        forests.append(_regressed(features, hit, forests[0], shift, len(features), ridge))
    if steps > 2:
        forests.append(_boosted(features, hit, forests[1], shift, seed))
    return forests


def _regressed(
    features: np.ndarray, hit: np.ndarray, start: Forest, shift: float, columns: int, penalty: float
) -> Forest:
    """Logistic regression on the first `columns` features, shrunk toward `start`."""
    centre = features[:columns].mean(axis=1, dtype=np.float64)
    spread = np.maximum(features[:columns].std(axis=1, dtype=np.float64), 0.01)
    design = np.ones((columns + 1, len(hit)), np.float32)
    design[:-1] = (features[:columns] - centre[:, None]) / spread[:, None]
    offset, ridge = start.margins(features) + shift, np.append(np.full(columns, penalty), 1e-3)
    weights = logistic(design, hit, offset, ridge)
    linear = start.linear.copy()
    linear[:columns] += weights[:-1] / spread
    linear[-1] += weights[-1] - (weights[:-1] * centre / spread).sum()
    return Forest(linear)


def _boosted(
    features: np.ndarray, hit: np.ndarray, start: Forest, shift: float, seed: int
) -> Forest:
    import xgboost

    binned = partial(xgboost.QuantileDMatrix, max_bin=_BOOSTER["max_bin"], nthread=1)
    # Finding the bins' edges in every example would take as long as growing the trees.
    edges = binned(features.T[:: 1 + len(hit) // BINNED_EXAMPLES].copy())
    data = binned(features.T, hit, base_margin=start.margins(features) + shift, ref=edges)
    booster = xgboost.train(_BOOSTER | {"seed": seed % 2**31}, data, TREES)
    return planted(start.linear, booster)
