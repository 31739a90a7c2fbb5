import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import relisten as rl
from relisten.als import TopK, top_k


@settings(max_examples=80)
@given(
    rows=st.sampled_from([0, 1, 15, 17, 300]),
    count=st.sampled_from([0, 1, 3, 50, 1030]),
    factors=st.sampled_from([1, 2, 33]),
    k=st.sampled_from([1, 2, 20, 2000]),
    excluded=st.sampled_from([0, 0.3, 1]),
    allowed=st.sampled_from([0, 0.02, 0.7, 1]),
)
def test_it_equals_a_stable_sort_of_all_scores(rows, count, factors, k, excluded, allowed):
    random = np.random.default_rng(0)
    # Small whole numbers give exact scores and many ties. Unequal norms exercise the pruning.
    queries = random.integers(-2, 3, (rows, factors))
    items = random.integers(-2, 3, (count, factors)) * random.choice([0, 1, 1, 1, 8], (count, 1))
    exclude, mask = random.random((rows, count)) < excluded, random.random(count) < allowed
    everything = np.where(~exclude & mask, queries @ items.T, -np.inf)
    order = np.argsort(-everything, axis=1, kind="stable")[:, :k]
    expected = np.take_along_axis(everything, order, 1)

    exclude = sparse.csr_array(exclude)
    kept = TopK(items).among(mask)
    for indices, scores in top_k(queries, items, k, exclude, mask), kept(queries, k, exclude):
        assert_array_equal(scores, expected)
        assert_array_equal(indices, np.where(expected > -np.inf, order, -1))


@pytest.mark.parametrize("scale", [1, 1e-25])
def test_pruning_keeps_an_item_that_is_barely_better(scale):
    items = np.full((2000, 3), 0.1 * scale, np.float32)
    items[-1] *= 1.000001
    assert top_k(np.full((1, 3), 0.7), items, 1)[0] == [[1999]]


def test_a_query_alone_has_the_bits_it_has_in_a_batch():
    queries, items = np.random.default_rng(0).normal(size=(2, 700, 24))
    batch, alone = top_k(queries, items, 10), top_k(queries[333:334], items, 10)
    assert_array_equal(batch[0][333:334], alone[0])
    assert_array_equal(batch[1][333:334], alone[1])


def test_stored_zeros_and_negatives_are_excluded():
    exclude = sparse.csr_array(([0.0, -4.0], [2, 1], [0, 2]))
    assert top_k([[1]], [[1], [2], [3]], 2, exclude)[0].tolist() == [[0, -1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 0}, "k must"),
        ({"queries": np.ones((2, 5))}, "5 factors"),
        ({"queries": np.full((2, 2), np.nan)}, "queries must hold finite"),
        ({"item_factors": np.full((3, 2), 1e300)}, "item_factors must hold finite"),
        ({"exclude": np.eye(2)}, r"exclude must have shape \(2, 3\)"),
        ({"queries": [[1, 2], [3]]}, "queries must have rows of one length"),
        ({"allowed": [0, 1, 2]}, "boolean mask"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(rl.ParameterError, match=message):
        top_k(**{"queries": np.ones((2, 2)), "item_factors": np.ones((3, 2)), "k": 1} | change)
