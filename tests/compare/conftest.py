import pytest

import relisten as rl


@pytest.fixture(scope="package")
def log():
    return rl.simulate(users=150, items=200, events=15_000)


@pytest.fixture(scope="package")
def result(log):
    return rl.compare(log, trials=4, factors=16)
