import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import relisten as rl
from relisten.als import Confidence


def fitted(matrix):
    return rl.ALS(3, iterations=3).fit(matrix).user_factors


def reversed_rows(matrix):
    """The same CSR matrix with each row's entries in descending order."""
    mirror = sparse.csr_array(matrix[:, ::-1])
    return sparse.csr_array(
        (mirror.data, matrix.shape[1] - 1 - mirror.indices, mirror.indptr), matrix.shape
    )


def with_wide_indices(matrix):
    wide = sparse.csr_array(matrix)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return wide


@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        np.ndarray.tolist,
        with_wide_indices,
        Confidence,
    ],
)
def test_every_form_of_a_matrix_gives_the_same_bits(random_confidence, form):
    matrix = random_confidence()
    assert_array_equal(fitted(form(matrix)), fitted(matrix))


@pytest.mark.parametrize("form", [sparse.csr_array, reversed_rows])
def test_other_values_follow_the_callers_order(random_confidence, form):
    matrix = form(random_confidence())
    prepared = Confidence(matrix)
    before = fitted(prepared)
    other = matrix.copy()
    other.data = np.arange(matrix.nnz, dtype=float)
    assert_array_equal(fitted(prepared.with_values(other.data)), fitted(other))
    assert_array_equal(fitted(prepared), before)


def test_repeated_entries_are_summed_and_the_input_is_unchanged():
    matrix = sparse.csr_array(([1.0, 2.0, 4.0, 5.0], [1, 0, 1, 1], [0, 3, 4]))
    assert Confidence(matrix).to_csr().toarray().tolist() == [[2, 5], [0, 5]]
    assert matrix.indices.tolist() == [1, 0, 1, 1]
    assert matrix.data.flags.writeable


def test_a_stored_zero_is_an_unobserved_cell(random_confidence):
    matrix = sparse.csr_array(random_confidence())
    matrix.data[::3] = 0
    assert_allclose(abs(fitted(matrix)), abs(fitted(matrix.toarray())), atol=1e-4)


def test_a_float32_matrix_is_not_copied(random_confidence):
    matrix = sparse.csr_array(random_confidence(), dtype=np.float32)
    shared = Confidence(matrix).to_csr()
    assert np.shares_memory(shared.data, matrix.data)
    assert np.shares_memory(shared.indices, matrix.indices)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, np.nan]], "finite"),
        ([[1, -np.inf]], "finite"),
        ([[1, 1e300]], "at most 1e"),
        ([[1j]], "real numbers"),
        ([1, 2], "two dimensions"),
        ("plays.csv", "sparse matrix"),
        (sparse.csr_array(([1.0], [7], [0, 1]), shape=(1, 2)), "outside its shape"),
    ],
)
def test_a_bad_matrix_is_named(matrix, message):
    with pytest.raises(rl.ParameterError, match=message):
        Confidence(matrix)


def test_values_of_another_length_are_refused():
    with pytest.raises(rl.ParameterError, match="each of the 3 entries"):
        Confidence(np.eye(3)).with_values([1, 2])
