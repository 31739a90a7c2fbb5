import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score, recall_score

from relisten.evaluation.metrics import Targets


@given(st.integers(0, 10_000), st.floats(0.01, 0.9))
def test_metrics_equal_those_of_scikit_learn(seed, density):
    random = np.random.default_rng(seed)
    relevant, scores = random.random((6, 50)) < density, random.random((6, 50))
    relevant[:, 0] = True
    places = np.argsort(np.argsort(-scores))
    expected = [
        [recall_score(relevant[user], places[user] < k) for user in range(6)] for k in (10, 20)
    ] + [[ndcg_score(relevant[[user]], scores[[user]], k=k) for user in range(6)] for k in (10, 20)]
    measured = Targets.of_pairs(*relevant.nonzero()).measure(np.argsort(-scores)[:, :20])
    np.testing.assert_allclose(measured, expected)


def test_the_end_of_a_short_list_holds_no_hit():
    targets = Targets.of_pairs(np.array([4, 4]), np.array([9, 0]))
    assert targets.measure(np.array([[9] + [-1] * 19]))[:2].tolist() == [[0.5], [0.5]]
