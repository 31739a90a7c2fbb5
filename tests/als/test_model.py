import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import implicit
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import relisten as rl
from relisten.als.model import loss


def dense_loss(users, items, confidence, penalty, per_entry):
    users, items, positive = users.astype(float), items.astype(float), confidence > 0
    errors = np.where(confidence == 0, 1, abs(confidence)) * (positive - users @ items.T) ** 2
    return (
        errors.sum()
        + (penalty + per_entry * positive.sum(1)) @ (users**2).sum(1)
        + (penalty + per_entry * positive.sum(0)) @ (items**2).sum(1)
    )


def long_tailed(alpha, users=1500, items=900):
    random = np.random.default_rng(0)
    rows = (users * random.random(40_000) ** 2).astype(int)
    columns = (items * random.random(40_000) ** 3 + rows % 5 * 40).astype(int) % items
    matrix = sparse.csr_matrix((random.pareto(1.5, 40_000) + 1, (rows, columns)), dtype=np.float32)
    matrix.data = 1 + alpha * matrix.data / matrix.data.mean()
    return matrix


def fitted_bytes(threads, factors=144):
    matrix = long_tailed(2)
    als = rl.ALS(factors, penalty_per_entry=0.01, iterations=2, threads=threads).fit(matrix)
    arrays = als.user_factors, als.item_factors, als.fold_in(matrix[:300]), *als.top_k(5, matrix)
    return b"".join(array.tobytes() for array in arrays)


@pytest.mark.parametrize(("penalty", "per_entry"), [(1, 0), (0.5, 0.1), (0, 0.2)])
def test_the_loss_is_the_one_in_the_docstring(random_confidence, penalty, per_entry):
    matrix = random_confidence(150, 120)
    als = rl.ALS(5, penalty, per_entry, iterations=2).fit(matrix)
    expected = dense_loss(als.user_factors, als.item_factors, matrix, penalty, per_entry)
    assert als.loss(matrix) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("factors", [1, 5, 16, 17, 70])
@pytest.mark.parametrize(("penalty", "per_entry"), [(1, 0), (0.5, 0.1), (0, 0.2)])
def test_each_side_converges_to_a_dense_solve(
    random_confidence, dense_solve, factors, penalty, per_entry
):
    matrix = random_confidence()
    als = rl.ALS(factors, penalty, per_entry, iterations=150).fit(matrix)
    users, items = als.user_factors, als.item_factors
    assert_allclose(users, dense_solve(items, matrix, penalty, per_entry), atol=1e-3)
    assert_allclose(items, dense_solve(users, matrix.T, penalty, per_entry), atol=1e-3)


def test_unit_confidences_give_the_shrunken_svd():
    matrix = (np.random.default_rng(0).random((60, 45)) < 0.3).astype(float)
    left, values, right = np.linalg.svd(matrix)
    als = rl.ALS(4, penalty=0.7, iterations=300).fit(matrix)
    expected = left[:, :4] * (values[:4] - 0.7) @ right[:4]
    assert_allclose(als.user_factors @ als.item_factors.T, expected, atol=1e-3)


@pytest.mark.parametrize(("alpha", "penalty"), [(1, 1), (10, 30), (40, 0.1), (100, 10)])
def test_the_loss_is_no_worse_than_implicits(alpha, penalty):
    matrix = long_tailed(alpha)
    with threadpool_limits(1, "blas"):
        peer = implicit.cpu.als.AlternatingLeastSquares(32, penalty, random_state=0, num_threads=1)
        peer.fit(matrix, show_progress=False)
    als = rl.ALS(32, penalty).fit(matrix)
    assert als.loss(matrix) <= loss(peer.user_factors, peer.item_factors, matrix, penalty)
    assert np.linalg.norm(als.fold_in(matrix) - als.user_factors) < 0.01 * np.linalg.norm(
        als.user_factors
    )


@given(
    users=st.integers(1, 12),
    items=st.integers(1, 12),
    factors=st.integers(1, 40),
    density=st.sampled_from([0, 0.2, 1]),
    scale=st.sampled_from([1e-30, 1e-3, 1, 1e4, 5e7]),
    penalty=st.sampled_from([0, 1e-6, 1, 1e9]),
    per_entry=st.sampled_from([0, 1e-30, 0.1, 1e9]),
)
def test_degenerate_problems_do_no_worse_than_zero_factors(
    random_confidence, users, items, factors, density, scale, penalty, per_entry
):
    matrix = random_confidence(users, items, density=density) * scale
    als = rl.ALS(factors, penalty, per_entry).fit(matrix)
    assert als.loss(matrix) <= matrix[matrix > 0].sum() * 1.0001 + 1e-4
    assert np.isfinite(als.fold_in(matrix)).all()
    assert not als.user_factors[~(matrix > 0).any(1)].any()
    assert not als.item_factors[~(matrix > 0).any(0)].any()


def test_more_factors_than_users_and_no_penalty_fit_exactly(random_confidence):
    matrix = random_confidence(6, 20)
    als = rl.ALS(32, penalty=0).fit(matrix)
    assert_allclose(als.user_factors @ als.item_factors.T, matrix > 0, atol=1e-3)


def test_the_widest_model(random_confidence, dense_solve):
    matrix = random_confidence(5, 9)
    als = rl.ALS(1024, iterations=1).fit(matrix)
    assert als.item_factors.shape == (9, 1024)
    assert als.loss(matrix) < 0.5 * matrix[matrix > 0].sum()
    assert_allclose(
        als.fold_in(matrix[:1]), dense_solve(als.item_factors, matrix[:1], 1), atol=1e-5
    )


def test_bits_do_not_depend_on_threads_or_concurrent_callers():
    with threadpool_limits(1, "blas"):
        expected = fitted_bytes(1)
    before = threadpool_info()
    with ThreadPoolExecutor(3) as callers:
        assert all(found == expected for found in callers.map(fitted_bytes, [1, 2, 5]))
    assert threadpool_info() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_while_its_parent_does():
    expected = fitted_bytes(2, factors=8)

    def child():
        assert fitted_bytes(2, factors=8) == expected

    with ThreadPoolExecutor(1) as background:
        background.submit(rl.ALS(iterations=100).fit, long_tailed(2))
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
    process.join(300)
    assert process.exitcode == 0


def test_a_second_fit_starts_afresh(random_confidence):
    first, second = random_confidence(), random_confidence(9, 50)
    als = rl.ALS(4).fit(first)
    als.fold_in(first)
    fresh = rl.ALS(4).fit(second)
    assert_array_equal(als.fit(second).fold_in(second), fresh.fold_in(second))
    assert not np.array_equal(rl.ALS(4, seed=1).fit(second).item_factors, fresh.item_factors)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("factors", 0),
        ("factors", 1025),
        ("factors", 2.5),
        ("penalty", -1),
        ("penalty", np.nan),
        ("penalty_per_entry", np.inf),
        ("iterations", 0),
        ("seed", -1),
        ("threads", 0),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(rl.ParameterError, match=name):
        rl.ALS(**{name: value})


def test_misuse_is_explained():
    with pytest.raises(rl.RelistenError, match="Call fit first"):
        rl.ALS().top_k(3)
    with pytest.raises(rl.ParameterError, match="at least one user"):
        rl.ALS().fit(sparse.csr_array((0, 5)))
    with pytest.raises(rl.ParameterError, match=r"shape \(3, 3\)"):
        rl.ALS().fit(np.eye(3)).loss(np.eye(4))
