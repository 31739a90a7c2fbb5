import numpy as np
import pytest


@pytest.fixture(scope="session")
def random_confidence():
    """Make a dense matrix with confidences on both sides of 1, negatives and empty lines."""

    def make(users=40, items=30, seed=0, density=0.3):
        random = np.random.default_rng(seed)
        shape = users, items
        sizes = random.uniform(0.2, 12, shape).astype(np.float32)
        matrix = sizes * random.choice([1, -1], shape, p=[0.85, 0.15])
        matrix *= random.random(shape) < density
        matrix[3:4], matrix[:, 2:3] = 0, 0
        return matrix

    return make


@pytest.fixture(scope="session")
def dense_solve():
    """Each row's best factors, by least squares on every cell."""

    def solve(fixed, confidence, penalty, per_entry=0.0):
        fixed, rows = np.asarray(fixed, float), []
        identity = np.eye(fixed.shape[1])
        for row in confidence:
            root = np.sqrt(np.where(row == 0, 1, abs(row)))
            ridge = np.sqrt(penalty + per_entry * np.sum(row > 0)) * identity
            design = np.vstack([root[:, None] * fixed, ridge])
            target = np.concatenate([root * (row > 0), np.zeros(len(identity))])
            rows.append(np.linalg.lstsq(design, target, rcond=1e-6)[0])
        return np.array(rows)

    return solve
