import pytest

import relisten as rl


@pytest.fixture(scope="session")
def plays():
    return rl.simulate(users=300, items=400, events=30_000, seed=1, ban_rate=0.02)


@pytest.fixture(scope="session")
def ranker(plays):
    return rl.Recommender(factors=16).fit(plays)


@pytest.fixture(scope="session")
def als(plays):
    return rl.Recommender("als", factors=16).fit(plays)


@pytest.fixture(params=["ranker", "als"])
def model(request):
    """A fitted model of each method. It is shared, so update only a copy."""
    return request.getfixturevalue(request.param)
