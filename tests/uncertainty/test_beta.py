import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

import relisten as rl
from relisten.uncertainty.beta import Prior
from tests import reference

shapes = st.floats(-2, 7).map(lambda exponent: 10**exponent)


@given(shapes, shapes, st.sampled_from([0.5, 0.95, 0.999]))
@example(1.0001, 50, 0.95)
@example(1.001, 1.002, 0.95)
@example(0.3, 0.6, 0.95)
@example(1, 1, 0.95)
@example(1e9, 3e8, 0.95)
def test_hdi_is_the_shortest_interval(a, b, mass):
    a, b = sorted([a, b])
    low, high = rl.hdi(a, b, mass)
    assert stats.beta.cdf(high, a, b) - stats.beta.cdf(low, a, b) == pytest.approx(mass, abs=1e-6)
    assert high - low == pytest.approx(np.diff(reference.hdi(a, b, mass))[0], rel=1e-6)


@pytest.mark.parametrize("b", [1e8, 1e9, 1e12])
def test_hdi_holds_its_mass_at_a_shape_of_exactly_1000(b):
    low, high = rl.hdi(1000, b)
    assert np.diff(stats.beta.cdf([low, high], 1000, b))[0] == pytest.approx(0.95, abs=1e-6)


def test_hdi_broadcasts_and_mirrors():
    low, high = rl.hdi([[0.5], [3], [40]], [0.7, 2, 90])
    mirrored_low, mirrored_high = rl.hdi([0.7, 2, 90], [[0.5], [3], [40]])
    assert low.shape == (3, 3)
    np.testing.assert_allclose([low, high], [1 - mirrored_high, 1 - mirrored_low], atol=1e-12)


@pytest.mark.parametrize(
    "arguments", [(0, 1), (1, np.nan), (np.inf, 1), ("a", 1), ([1, 2], [1, 2, 3]), (1, 1, 1.0)]
)
def test_hdi_refuses_what_is_no_beta(arguments):
    with pytest.raises(rl.ParameterError):
        rl.hdi(*arguments)


def test_the_fitted_prior_recovers_the_one_that_made_the_cells():
    rng = np.random.default_rng(0)
    events = np.full(3000, 400)
    prior = Prior.fit(events, rng.binomial(events, rng.beta(48, 12, len(events))))
    assert prior == pytest.approx((48, 12), rel=0.1)
