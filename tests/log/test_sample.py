import logging

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl


@pytest.fixture(scope="module")
def log():
    return rl.simulate(users=300, items=200, events=600_000, love_rate=1)


@pytest.mark.parametrize("limit", [{"users": 1}, {"users": 200}, {"events": 50_000}])
def test_a_sample_holds_whole_histories(log, limit):
    sample = rl.sample_users(log, **limit)
    taken = pl.col("user").is_in(sample.users.implode())
    assert_frame_equal(sample.events, log.events.filter(taken))
    assert_frame_equal(sample.feedback, log.feedback.filter(taken))
    assert sample.items.equals(log.items)
    assert len(sample.users) == limit.get("users", len(sample.users))
    assert 0 < len(sample) <= limit.get("events", len(log))


def test_the_seed_decides_who_is_taken(log):
    first, again, other = (rl.sample_users(log, users=20, seed=seed).users for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_only_a_real_sample_is_announced(log, caplog):
    with caplog.at_level(logging.INFO, "relisten"):
        assert rl.sample_users(log, events=len(log)) is log
        assert not caplog.text
        rl.sample_users(log, users=7, seed=3)
    assert "7 of the 300 users (seed 3)" in caplog.text


def test_a_tiny_limit_takes_the_smallest_user(log):
    assert len(rl.sample_users(log, events=1)) == log.totals.user_events.min()
