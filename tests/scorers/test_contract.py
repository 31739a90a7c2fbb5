"""What every scorer promises."""

from copy import copy

import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten import scorers
from relisten.compare.entries import DefaultRecommender
from relisten.evaluation.splits import VALIDATION, Split
from relisten.scorers import KINDS, Past

SCORERS = [
    scorers.Popularity(),
    scorers.Popularity("listens"),
    scorers.Trending(),
    scorers.OwnCounts(),
    scorers.DecayedHistory(),
    scorers.ActR(),
    scorers.WeightedALS(rl.Settings(factors=16, penalty=1.0)),
    scorers.WeightedALS(rl.Settings(scheme="signed", factors=16, penalty=1.0)),
    DefaultRecommender(),
]
LATECOMER = 0


@pytest.fixture(scope="module")
def past():
    events = rl.simulate(users=60, items=150, events=4000).events[
        "user", "item", "time", "listened"
    ]
    late = events.top_k(1, by="time").with_columns(user=-1)
    log = rl.read(pl.concat([events, late], how="vertical_relaxed"))
    past = Split.of(log).fold(VALIDATION).past
    assert past.log.totals.user_events[LATECOMER] == 0
    return past


@pytest.fixture(scope="module", params=SCORERS, ids=lambda scorer: type(scorer).__name__)
def scorer(request, past):
    return copy(request.param).fit(past)


def test_lists_hold_distinct_items_of_their_kind(scorer, past):
    users, seen = np.flatnonzero(past.log.totals.user_events), past.seen.toarray()
    lists = scorer.top(users, 20)
    assert tuple(lists) == KINDS
    for kind, rows in lists.items():
        assert rows.shape == (len(users), 20)
        for user, row in zip(users, rows, strict=True):
            items = row[row >= 0]
            assert len(set(items)) == len(items)
            assert (row[len(items) :] == -1).all()
            assert kind == "all" or (seen[user, items] == (kind == "repeat")).all()


def test_a_user_with_no_events_gets_new_items(scorer):
    lists = scorer.top(np.array([LATECOMER]), 5)
    assert (lists["new"] >= 0).all()
    assert (lists["all"] >= 0).all()


def test_a_list_does_not_depend_on_who_else_asks(scorer, past):
    everybody = scorer.top(np.arange(len(past.log.users)), 10)
    for kind in KINDS:
        some = scorer.top(np.array([7, 3]), 10, [kind])
        np.testing.assert_array_equal(some[kind], everybody[kind][[7, 3]])


def test_a_list_may_be_longer_than_the_catalogue(scorer, past):
    assert scorer.top(np.array([1]), 500)["all"].shape == (1, 500)


def test_fit_starts_afresh(scorer, past):
    other = copy(scorer).fit(Past(rl.simulate(users=10, items=30, events=300))).fit(past)
    np.testing.assert_equal(other.top(np.arange(20), 10), scorer.top(np.arange(20), 10))
