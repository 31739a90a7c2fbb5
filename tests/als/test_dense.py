import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from relisten.als.dense import add_gram, aligned_zeros, as_panels, transform


@pytest.mark.parametrize("width", [16, 48])
@pytest.mark.parametrize("count", [1, 2, 3, 64, 133])
def test_products_equal_numpys(count, width):
    random = np.random.default_rng(0)
    original = random.normal(size=(count + 4, width)).astype(np.float32)
    matrix, scales = random.normal(size=(width, width)), random.random(count, np.float32)

    rows = original.copy()
    transform(rows[:count], as_panels(matrix, width))
    assert_allclose(rows[:count], original[:count] @ matrix, atol=1e-4)
    assert_array_equal(rows[count:], original[count:])

    gram, scaled = aligned_zeros(width, width), original[:count] * scales[:, None]
    add_gram(original[:count], scales, gram)
    assert_allclose(np.tril(gram), np.tril(scaled.T @ scaled), atol=1e-4)
    assert gram.ctypes.data % 64 == 0
