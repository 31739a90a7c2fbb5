import numpy as np
import polars as pl
import pytest

import relisten as rl
from tests import reference

pytestmark = pytest.mark.usefixtures("tiny_partitions")
PLAYS = reference.random_plays(3, rows=900, users=60, items=40)
PAIR = ["user", "item"]


def core(plays):
    kept = plays.filter(
        pl.col("item").n_unique().over("user") >= 8, pl.col("user").n_unique().over("item") >= 9
    )
    return plays if kept.height == plays.height else core(kept)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_user_items": 8, "min_item_users": 9}, core(PLAYS)),
        ({"max_listens": 2}, PLAYS.filter(pl.col("listened").sum().over(PAIR) <= 2)),
        (
            {"drop_single_listens": True},
            PLAYS.filter((pl.len().over(PAIR) > 1) | ~pl.col("listened")),
        ),
        ({"burn_in": 50_000}, PLAYS.filter(pl.col("time").min().over("item") >= 50_000)),
        ({"since": 1e5, "until": "9e5"}, PLAYS.filter(pl.col("time").is_between(1e5, 9e5))),
    ],
)
def test_filters_equal_their_definitions_and_count_what_they_drop(options, expected):
    log = rl.filter_log(rl.read(PLAYS), **options)
    assert 0 < expected.height < PLAYS.height
    assert log.events.to_dicts() == reference.history(expected)
    assert sum(log.dropped.values()) == PLAYS.height - expected.height
    assert log.users.to_list() == sorted(set(expected["user"]))


def test_a_chain_unravels_from_its_end_and_a_ring_stays():
    link = np.arange(2000)
    chain = pl.DataFrame({"user": link // 2, "item": (link + 1) // 2, "time": link})
    ring = chain.with_columns(pl.col("user") + 5000, pl.col("item") % 1000 + 5000)
    log = rl.filter_log(rl.read(chain, ring), min_user_items=2, min_item_users=2)
    assert log.users.to_list() == list(range(5000, 6000))
    assert len(log) == 2000


def test_a_filter_may_leave_nothing():
    log = rl.filter_log(rl.read(PLAYS), min_item_users=1000)
    assert len(log) == rl.weigh(log).to_frame().height == 0


def test_times_must_suit_the_clock():
    dated = rl.read(pl.DataFrame({"item": [1, 2], "time": ["2024-03-01", "2024-03-09"]}))
    for since in ("2024-03-05", "20240305", "1709600000", "2024-03-09T01:00+02:00"):
        assert len(rl.filter_log(dated, since=since)) == 1
    for log, since in ((dated, "2024"), (dated, 1.7e12), (rl.read(PLAYS), "2024-03-05")):
        with pytest.raises(rl.ParameterError, match="since"):
            rl.filter_log(log, since=since)


def test_gaps_that_a_filter_has_widened_are_not_taken_for_listens():
    with pytest.raises(rl.ParameterError, match="widened"):
        rl.Surface.fit(rl.filter_log(rl.read(PLAYS), max_listens=2), preset="lastfm")
