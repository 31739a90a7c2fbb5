import numpy as np
import pytest
from numpy.testing import assert_allclose

import relisten as rl
from relisten.als import Confidence
from relisten.als.condensing import equations


def with_long_tails(seed):
    """A dense corner, rows and columns with one entry or none, and a pair all by itself."""
    random, matrix = np.random.default_rng(seed), np.zeros((150, 130))
    matrix[:10, :12] = random.choice([0, 0, 2, 9, -3], (10, 12))
    matrix[np.arange(10, 149), random.integers(0, 4, 139)] = random.choice([0, 2, 2, 5, -3], 139)
    matrix[random.integers(0, 4, 117), np.arange(12, 129)] = random.choice([0, 2, 0.5, -3], 117)
    matrix[-1, -1] = 4
    return matrix


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("penalty", "per_entry"), [(1, 0), (0.5, 0.1), (0, 0.2)])
def test_each_side_converges_to_a_dense_solve_of_the_whole(dense_solve, seed, penalty, per_entry):
    matrix = with_long_tails(seed)
    assert all(len(side.positives) < 30 for side in equations(Confidence(matrix), 5))
    als = rl.ALS(5, penalty, per_entry, iterations=300).fit(matrix)
    users, items = als.user_factors, als.item_factors
    assert_allclose(users, dense_solve(items, matrix, penalty, per_entry), atol=2e-3)
    assert_allclose(items, dense_solve(users, matrix.T, penalty, per_entry), atol=2e-3)


def test_a_matrix_with_little_to_save_is_not_copied():
    confidence = Confidence(np.pad(np.full((30, 30), 2.0), 1))
    assert equations(confidence, 16)[0].rows is confidence.by_user
