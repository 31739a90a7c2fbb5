import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import relisten as rl
from relisten.als import FoldIn, fold_in


@pytest.mark.parametrize("factors", [1, 7, 20])
@pytest.mark.parametrize(("penalty", "per_entry"), [(1, 0), (0.3, 0.1), (0, 0)])
@pytest.mark.parametrize("scale", [0.01, 1, 1000])
def test_it_equals_a_dense_solve(
    random_confidence, dense_solve, factors, penalty, per_entry, scale
):
    items = np.random.default_rng(0).normal(size=(60, factors)).astype(np.float32)
    matrix = (random_confidence(20, 60) * scale).astype(np.float32)
    expected = dense_solve(items, matrix.astype(float), penalty, per_entry)
    assert_allclose(fold_in(items, matrix, penalty, per_entry), expected, rtol=1e-5, atol=1e-8)


def test_a_singular_system_gets_its_shortest_solution(random_confidence, dense_solve):
    items = np.random.default_rng(0).normal(size=(5, 12)).astype(np.float32)
    matrix = random_confidence(8, 5, density=0.6)
    assert_allclose(fold_in(items, matrix, 0), dense_solve(items, matrix, 0), atol=1e-5)


def test_a_row_alone_has_the_bits_it_has_in_a_batch(random_confidence):
    solve = FoldIn(np.random.default_rng(0).normal(size=(30, 9)), 1.0)
    matrix = sparse.csr_array(random_confidence(600, 30))
    assert_array_equal(solve(matrix)[[555]], solve(matrix[[555]]))
    assert solve(matrix[:0]).shape == (0, 9)


@pytest.mark.parametrize(
    ("items", "penalty", "message"),
    [
        (np.ones((4, 2)), 1, "each of the 4 items"),
        (np.full((3, 2), np.nan), 1, "item_factors must hold finite"),
        (np.ones(3), 1, "item_factors must have shape"),
        (np.ones((3, 2)), -1, "penalty"),
    ],
)
def test_bad_input_is_named(items, penalty, message):
    with pytest.raises(rl.ParameterError, match=message):
        fold_in(items, np.eye(3), penalty)
