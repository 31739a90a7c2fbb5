"""A linear model with boosted trees on top, as plain arrays. Scoring needs no XGBoost."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from relisten.jit import kernel

DEPTH = 4
LEAVES = 2**DEPTH
BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Forest:
    """Every tree is complete. Node 1 is its root; node n leads to 2n, or to 2n + 1 if its feature
    reaches its threshold. So no tree, whatever its values, can lead outside its arrays.
    """

    linear: np.ndarray
    """Float32: a weight for each feature, and then the intercept."""
    feature: np.ndarray = field(default_factory=lambda: np.zeros((0, LEAVES), np.uint8))
    """Uint8 (trees, LEAVES), like `threshold` and `leaf`, which are Float32."""
    threshold: np.ndarray = field(default_factory=lambda: np.zeros((0, LEAVES), np.float32))
    leaf: np.ndarray = field(default_factory=lambda: np.zeros((0, LEAVES), np.float32))

    @property
    def name(self) -> str:
        if len(self.leaf):
            return "trees"
        return "linear" if self.linear[1:-1].any() else "simple"

    def margins(self, features: np.ndarray) -> np.ndarray:
        """The log odds for each column of Float32 (features, candidates)."""
        margins = np.full(features.shape[1], self.linear[-1])
        trees, nodes = (self.feature, self.threshold, self.leaf), np.empty(BLOCK_ROWS, np.uint8)
        _add_up(np.ascontiguousarray(features), self.linear, *trees, nodes, margins)
        return margins


def planted(linear: np.ndarray, booster: Any) -> Forest:
    """The trees of an XGBoost booster on top of `linear`."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    shape = len(trees), LEAVES
    feature, threshold, leaf = (np.zeros(shape, dtype) for dtype in ("u1", "f4", "f4"))
    for index, tree in enumerate(trees):
        theirs = [0, 0]
        for node in range(1, LEAVES):
            at = theirs[node]
            feature[index, node] = tree["split_indices"][at]
            threshold[index, node] = tree["split_conditions"][at]
            children = tree["left_children"][at], tree["right_children"][at]
            # An early leaf becomes a subtree with its value at every leaf.
            theirs += children if children[0] >= 0 else (at, at)
        leaf[index] = [tree["split_conditions"][at] for at in theirs[LEAVES:]]
    return Forest(linear, feature, threshold, leaf)


@kernel
def _add_up(
    features: np.ndarray,
    linear: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    leaf: np.ndarray,
    nodes: np.ndarray,
    margins: np.ndarray,
) -> None:
    for start in range(0, len(margins), BLOCK_ROWS):
        block = margins[start : start + BLOCK_ROWS]
        for column in range(len(features)):
            values, weight = features[column][start:], linear[column]
            for row in range(len(block)):
                block[row] += weight * values[row]
        for tree in range(len(leaf)):
            for row in range(len(block)):
                nodes[row] = 1
            # Every row meets every node: more comparisons than a walk, but they are vectorised.
            for node in range(1, LEAVES):
                values, bar = features[feature[tree, node]][start:], threshold[tree, node]
                here, left, right = np.uint8(node), np.uint8(2 * node), np.uint8(2 * node + 1)
                for row in range(len(block)):
                    child = right if values[row] >= bar else left
                    nodes[row] = child if nodes[row] == here else nodes[row]
            for row in range(len(block)):
                block[row] += leaf[tree, nodes[row] & (LEAVES - 1)]
