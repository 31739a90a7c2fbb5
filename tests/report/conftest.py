import polars as pl
import pytest

import relisten as rl


@pytest.fixture(scope="package")
def log():
    return rl.simulate(users=150, items=400, events=40_000, love_rate=0.04)


@pytest.fixture(scope="package")
def comparison(log):
    settings = {"trials": 1, "factors": [8], "iterations": 2, "recommender": False}
    return rl.compare(log, schemes=["linear", "log"], resume=False, **settings)


@pytest.fixture(scope="package")
def page(log, comparison):
    return rl.report(log, compare=comparison)


@pytest.fixture(scope="package")
def odd_name():
    return "<img src=x onerror=alert(1)></svg>{{ 7*7 }} $\\frac$ & 音\x1b\u202e" + "w" * 5000


@pytest.fixture(scope="package")
def odd_page(odd_name):
    """One listener, whose every name would be markup, a template or TeX if it were not text."""
    events = rl.simulate(users=1, items=200, events=4000).events
    names = {name: pl.lit(odd_name) + pl.col("item").cast(str) for name in ("artist", "title")}
    log = rl.read(events.select("time", "listened", user=pl.lit(odd_name), **names))
    return rl.report(log, title=odd_name[:80], user=odd_name)
