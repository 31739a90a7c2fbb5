"""Each scorer against its formula, written the slow way."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten import scorers
from relisten.scorers import Past
from tests import reference

pytestmark = pytest.mark.usefixtures("tiny_partitions")


@pytest.fixture
def past(tiny_partitions):
    return Past(rl.read(reference.random_plays(1, rows=500, users=12, items=40)))


def listens(past):
    """(user code, item code, age in days, play count) of each listen."""
    log, events = past.log, past.log.events
    end = events["time"].max()
    return [
        (log.users.index_of(user), log.items.index_of(item), (end - time) / 86_400, count)
        for user, item, time, count in events.filter("listened")
        .select("user", "item", "time", "playcount")
        .rows()
    ]


def assert_best_first(listed, scores, candidates):
    best = sorted((scores[item] for item in candidates), reverse=True)[: len(listed)]
    assert [scores[item] for item in listed if item >= 0] == pytest.approx(best, rel=1e-4, abs=1e-6)


def assert_ranked_by(scorer, past, scores):
    lists, seen = scorer.top(np.arange(len(scores)), 8), past.seen.toarray()
    for user, own in enumerate(scores):
        assert_best_first(lists["new"][user], own, np.flatnonzero(~seen[user]))
        assert_best_first(lists["repeat"][user], own, np.flatnonzero(seen[user]))
        assert_best_first(lists["all"][user], own, range(len(own)))


@pytest.mark.parametrize(
    ("scorer", "vote"),
    [
        (scorers.Popularity("listeners"), lambda age, count: count == 0),
        (scorers.Popularity("listens"), lambda age, count: 1),
        (scorers.Trending(2, "listeners"), lambda age, count: (count == 0) * 0.5 ** (age / 2)),
        (scorers.Trending(2, "listens"), lambda age, count: 0.5 ** (age / 2)),
    ],
)
def test_charts(past, scorer, vote):
    scores = np.zeros(past.seen.shape)
    for _, item, age, count in listens(past):
        scores[:, item] += vote(age, count)
    assert_ranked_by(scorer.fit(past), past, scores)


@pytest.mark.parametrize(
    ("scorer", "worth"),
    [
        (scorers.OwnCounts(), lambda age: 1),
        (scorers.DecayedHistory(3), lambda age: 0.5 ** (age / 3)),
        (scorers.ActR(0.5, lead=0.1), lambda age: 1 / np.sqrt(age + 0.1)),
    ],
)
def test_own_history_comes_first_and_then_popular_items(past, scorer, worth):
    scores, listeners = -1.0 * past.seen.toarray(), Counter()
    for user, item, age, count in listens(past):
        scores[user, item] += worth(age) + (count == 0)
        listeners[item] += count == 0
    assert_ranked_by(scorer.fit(past), past, scores)
    for user, listed in enumerate(scorer.top(np.arange(12), 8)["new"]):
        assert_best_first(listed, listeners, np.flatnonzero(scores[user] == 0))


def test_als_is_the_model_of_its_settings(past):
    settings = rl.Settings(scheme="sum-confidence", epsilon=0.5, bins=7, factors=4, penalty=0.5)
    surface = rl.Surface.fit(past.log, preset="paper", bins=7)
    weights = rl.weigh(past.log, "sum-confidence", surface=surface, epsilon=0.5)
    als = rl.ALS(4, 0.5, seed=3).fit(weights.to_confidence(settings.alpha))
    scorers.WeightedALS(rl.Settings(scheme="linear")).fit(past)  # Leaves its transpose to share.
    scorer = scorers.WeightedALS(settings, seed=3).fit(past)
    assert_ranked_by(scorer, past, als.user_factors @ als.item_factors.T)


def test_weights_are_computed_once_for_all_models(past):
    calls = []

    def counted(pairs):
        calls.append(1)
        return pairs.listens

    past.confidence(rl.Settings(scheme=counted))
    first = len(calls)
    past.confidence(rl.Settings(scheme=counted, alpha=9.0, factors=16, penalty=2.0))
    assert len(calls) == first


def test_a_long_faded_listen_still_settles_a_tie():
    rows = [(1, 1, 40), (1, 2, 40), (1, 2, 0), (2, 1, 40)]
    plays = pl.DataFrame(rows, ["user", "item", "time"], orient="row")
    past = Past(rl.read(plays.with_columns(pl.col("time") * 86_400)))
    assert scorers.DecayedHistory(1).fit(past).top(np.array([0]), 2)["repeat"].tolist() == [[1, 0]]
