import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten.uncertainty.shape import playcount_shape, recency_shape
from relisten.units import DAY_SECONDS


def planted(chance, users, tracks, seed=0, tries=25):
    """Each user tries each track `tries` times, and listens with `chance(playcount, user)`."""
    rng = np.random.default_rng(seed)
    user, item = np.divmod(np.arange(users * tracks), tracks)
    playcount, rounds = np.zeros(len(user)), []
    for turn in range(tries):
        listened = rng.random(len(user)) < chance(playcount, user)
        playcount += listened
        time = 1_700_000_000 + turn * DAY_SECONDS + item
        rounds.append(
            pl.DataFrame({"user": user, "item": item, "time": time, "listened": listened})
        )
    return rl.read(pl.concat(rounds))


def claims(log):
    return bool(playcount_shape(log).turns or recency_shape(log).turns)


@pytest.mark.parametrize(
    ("users", "events", "chance"),
    [(1, 300, 0.8), (1, 5000, 0.95), (4, 600, 0.5), (15, 2000, 0.9), (100, 10_000, 0.8)],
)
def test_flat_logs_seldom_give_a_claim(users, events, chance):
    logs = (
        rl.simulate(users, 200, events, seed=seed, listen_probability=chance) for seed in range(25)
    )
    assert sum(map(claims, logs)) <= 3


def test_shapes_of_single_users_are_not_taken_for_the_populations():
    """Half of the users warm to a track as fast as the others cool: far beyond binomial noise."""
    found = 0
    for seed in range(20):
        slope = np.random.default_rng([seed, 1]).choice([-0.03, 0.03], 30)
        log = planted(lambda count, user, s=slope: 0.6 + s[user] * count, 30, 60, seed, tries=40)
        found += bool(playcount_shape(log, max_playcount=4).turns)
    assert found <= 3


@pytest.mark.parametrize(("users", "tracks", "over"), [(40, 10, "users"), (1, 400, "tracks")])
def test_a_planted_peak_is_found_where_it_is(users, tracks, over):
    log = planted(lambda count, _: np.where((count >= 5) & (count < 8), 0.9, 0.75), users, tracks)
    shape = playcount_shape(log)
    before, peak, after = shape.turns
    assert shape.over == over
    assert (peak.start, peak.stop) == (5, 8)
    assert [before.rate, peak.rate, after.rate] == pytest.approx([0.75, 0.9, 0.75], abs=0.05)


def test_a_planted_decline_is_no_peak():
    first, last = playcount_shape(planted(lambda count, _: 0.9 - count / 80, 40, 10)).turns
    assert first.rate > last.rate + 0.1


def test_the_daily_peak_is_found():
    turns = recency_shape(rl.simulate(300, 500, 60_000, exposure=0, replay_peak=0)).turns
    peak = max(turns, key=lambda turn: turn.rate)
    assert peak.start < DAY_SECONDS < peak.stop
    assert peak not in (turns[0], turns[-1])


def test_a_rate_is_the_curves_raw_count_in_any_partitions(tiny_partitions):
    log = planted(lambda count, _: 0.9 - count / 60, 40, 10)
    curve, turns = rl.playcount_curve(log), playcount_shape(log).turns
    assert len(log.partitions) > 1
    assert turns
    for start, stop, rate in turns:
        rows = curve.filter(pl.col("playcount").is_between(start, stop, closed="left"))
        assert rate == pytest.approx(rows["listens"].sum() / rows["events"].sum())


@pytest.mark.parametrize(
    ("users", "events", "chance"), [(50, 5000, 1), (1, 10, 0.5), (2, 900, 0.7)]
)
def test_too_little_evidence_is_not_tested(users, events, chance):
    shape = playcount_shape(rl.simulate(users, 100, events, listen_probability=chance))
    assert (shape.tested, shape.turns) == (False, [])
