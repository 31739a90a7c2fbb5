import numpy as np
import pytest

from relisten.growing import Growing


@pytest.mark.parametrize("dtype", [np.int32, np.float64, [("a", "<i8"), ("b", "<f2", 3)]])
def test_it_equals_concatenation(dtype):
    values = np.arange(50).astype(dtype)
    pieces = [values[:0], values[::-3], values[7:]]
    growing = Growing(dtype)
    for piece in pieces:
        growing.extend(piece)
    np.testing.assert_array_equal(growing.array(), np.concatenate(pieces), strict=True)
    assert growing.array().flags.writeable


def test_nothing_is_an_empty_array():
    assert Growing(np.int64).array().shape == (0,)
