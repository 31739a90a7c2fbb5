import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten.simulation import simulate_batches

SIZE = {"users": 300, "items": 1_000, "events": 120_000}
ONLY = dict.fromkeys(
    ["taste", "user_spread", "pair_spread", "exposure", "replay_peak", "daily_peak"], 0
)
PLAYCOUNT, RECENCY = pl.col("playcount"), pl.col("recency")


def simulate(**settings):
    return rl.simulate(**SIZE | settings)


def listen_rate(events, where):
    return events.filter(where)["listened"].mean()


@pytest.mark.parametrize(
    ("users", "items", "events"), [(1, 1, 1), (1, 1, 500), (50, 3, 7), (7, 9_000, 2_000)]
)
def test_sizes_are_exact(users, items, events):
    log = rl.simulate(users, items, events)
    assert len(log) == events
    assert len(log.users) == min(users, events)
    assert len(log.items) <= items
    assert log.dropped == {}


def test_the_seed_alone_decides_the_log(monkeypatch):
    monkeypatch.setattr("relisten.simulation.generate._BATCH_EVENTS", 500)

    def events(threads, seed):
        monkeypatch.setenv("RELISTEN_THREADS", threads)
        return [batch.events for batch in simulate_batches(100, 200, 5_000, seed=seed)]

    batches = events("1", seed=3)
    assert len(batches) > 5
    assert sum(batch["user"].n_unique() for batch in batches) == 100
    assert pl.concat(batches).equals(pl.concat(events("4", seed=3)))
    assert not pl.concat(batches).equals(pl.concat(events("1", seed=4)))


def test_the_usual_log_is_lifelike():
    log = simulate()
    events = log.events.with_columns(new=pl.struct("user", "item").is_first_distinct())
    months = events.group_by(pl.col("time").dt.month()).agg(pl.len(), pl.col("new").mean())
    assert 0.25 < events["new"].mean() < 0.4
    assert months.height == 6
    assert months["new"].min() > 0.2
    assert months["len"].min() > 0.75 * months["len"].max()
    assert set(log.feedback["kind"]) == {"love", "ban"}
    assert not log.catalogue["title"].is_duplicated().any()


def test_a_busy_user_stretches_the_period():
    time = rl.simulate(1, 100, 20_000, days=1).events["time"]
    assert (time.max() - time.min()).days > 60
    assert time.is_unique().all()


@pytest.mark.parametrize(
    ("effect", "high", "low"),
    [
        ("exposure", PLAYCOUNT.is_between(5, 10), PLAYCOUNT == 0),
        ("exposure", PLAYCOUNT.is_between(5, 10), PLAYCOUNT > 25),
        ("replay_peak", RECENCY < 300, RECENCY.is_between(900, 3_600)),
        ("daily_peak", RECENCY.is_between(80_000, 92_000), RECENCY > 200_000),
        ("pair_spread", PLAYCOUNT > 5, PLAYCOUNT == 0),
    ],
)
def test_an_effect_on_skips_is_there_only_if_planted(effect, high, low):
    def gap(**settings):
        events = simulate(**settings).events
        return listen_rate(events, high) - listen_rate(events, low)

    assert gap(**ONLY | {effect: 1}) > 0.04
    assert abs(gap(**ONLY)) < 0.03
    assert abs(gap(listen_probability=0.8)) < 0.03


def user_spread(log):
    return log.events.group_by("user").agg(pl.col("listened").mean())["listened"].std()


def top_items_share(log):
    return np.sort(log.totals.item_events)[-50:].sum() / len(log)


def repeat_share(log):
    return 1 - log.events.select("user", "item").n_unique() / len(log)


def in_session_share(log):
    gap = pl.col("time").diff().over("user").dt.total_seconds()
    return log.events.select((gap < 600).mean()).item()


def late_arrivals(log):
    return (log.events.group_by("item").agg(pl.col("time").min())["time"].dt.month() > 2).mean()


def with_artists(log):
    firsts = log.events.unique(["user", "item"], keep="first", maintain_order=True)
    return firsts.join(log.catalogue, on="item")


def known_artist_share(log):
    return (
        1 - with_artists(log).select(pl.struct("user", "artist").is_first_distinct().mean()).item()
    )


def known_artist_advantage(log):
    known = pl.len().over("user", "artist") > 2
    return listen_rate(with_artists(log), known) - listen_rate(with_artists(log), ~known)


@pytest.mark.parametrize(
    ("switch", "measure", "most_without", "least_with"),
    [
        ({"user_spread": 0}, user_spread, 0.07, 0.09),
        ({"popularity": 0}, top_items_share, 0.12, 0.17),
        ({"repeats": 0}, repeat_share, 0.4, 0.6),
        ({"sessions": 0}, in_session_share, 0.1, 0.85),
        ({"trends": 0}, late_arrivals, 0.01, 0.03),
        ({"taste": 0}, known_artist_advantage, 0.03, 0.1),
        ({"noise": 1}, known_artist_share, 0.5, 0.55),
    ],
)
def test_an_effect_on_choices_can_be_switched_off(switch, measure, most_without, least_with):
    assert measure(simulate(**switch)) < most_without
    assert measure(simulate()) > least_with


def test_loves_come_at_their_rate_and_once_for_a_track():
    log = simulate(love_rate=0.05, love_burst=0, ban_rate=0)
    assert log.feedback.height / log.events["listened"].sum() == pytest.approx(0.05, rel=0.07)
    assert not log.feedback.select("user", "item").is_duplicated().any()
    assert simulate(events=5_000, love_rate=False, ban_rate=0).feedback.is_empty()


@pytest.mark.parametrize(("burst", "least_listens"), [(0, 1), (4, 4)])
def test_a_love_waits_for_a_burst(burst, least_listens):
    log = simulate(love_burst=burst, ban_rate=0)
    plays = log.feedback.join(log.events.filter("listened"), on=["user", "item"])
    before = plays.filter(pl.col("time_right") <= pl.col("time")).group_by("user", "item").len()
    assert before["len"].min() == least_listens


def test_a_banned_track_is_seldom_played_again():
    log = simulate(items=20_000, events=40_000, love_rate=0, ban_rate=0.1)
    plays = log.feedback.join(log.events, on=["user", "item"])
    assert (plays["time_right"] > plays["time"]).sum() < 0.05 * log.feedback.height


@pytest.mark.parametrize(
    "wrong",
    [{"users": 0}, {"seed": -1}, {"noise": 2}, {"tast": 1}, {"listen_probability": float("nan")}],
)
def test_a_bad_parameter_is_named_at_once(wrong):
    with pytest.raises(rl.ParameterError, match=next(iter(wrong))):
        simulate_batches(**wrong)
