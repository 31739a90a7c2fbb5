import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logit

from relisten.regression import logistic


@pytest.mark.parametrize("start", [None, np.array([5.0, -5.0, 5.0])])
def test_it_minimises_the_loss_that_it_states(start):
    rng = np.random.default_rng(0)
    features, offset = rng.normal(size=(3, 2000)).astype(np.float32), rng.normal(size=2000)
    outcome = rng.logistic(size=2000) < offset + [1, -2, 0] @ features
    penalty = np.array([1.0, 30.0, 5.0])

    def loss(weights):
        margin = offset + weights @ features
        return (np.logaddexp(0, margin) - outcome * margin).sum() + penalty @ weights**2 / 2

    found = logistic(features, outcome, offset, penalty, start)
    assert found == pytest.approx(minimize(loss, np.zeros(3)).x, abs=1e-3)


def test_an_offset_far_from_the_outcomes_is_overcome():
    ones, outcome = np.ones((1, 1000), np.float32), np.arange(1000) < 900
    (weight,) = logistic(ones, outcome, np.full(1000, -9.0), np.array([1e-6]))
    assert weight - 9 == pytest.approx(logit(0.9), abs=1e-3)
