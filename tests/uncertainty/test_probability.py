import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import relisten as rl
from relisten.uncertainty.probability import features, predict


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setattr(predict, "_REFIT_GROWTH_SMALL", 1.6)


def raw_plays(size=500, users=1, stickiness=0.0, seed=0):
    """Rows of Spotify's extended history, stamped at their end. Users listen at the same time."""
    random = np.random.default_rng(seed)
    skipped = random.random(size) < 0.3
    for row in np.flatnonzero(random.random(size) < stickiness):
        skipped[row] = skipped[row - 1]
    seconds = np.where(skipped, random.uniform(1, 29, size), random.uniform(100, 300, size))
    track = random.integers(0, 40, size)
    rows = pl.DataFrame(
        {
            "username": np.arange(size) * users // size,
            "artist_name": (track // 4).astype(str),
            "master_metadata_track_name": track.astype(str),
            "ms_played": (seconds * 1000).astype(int),
            "reason_end": np.where(skipped, "fwdbtn", "trackdone"),
        }
    )
    end = 1_700_000_000_000 + pl.col("ms_played").cum_sum().over("username")
    return rows.with_columns(ts=pl.from_epoch(end, "ms").dt.truncate("1s"))


def as_account_data(rows):
    """The clock counts minutes, so stamps tie."""
    return rows.select(
        endTime=pl.col("ts").dt.strftime("%Y-%m-%d %H:%M"),
        artistName="artist_name",
        trackName="master_metadata_track_name",
        msPlayed="ms_played",
    )


def as_table(rows, time=None):
    """A plain table, whose times pass for starts."""
    time = pl.col("ts") if time is None else time
    return rows.select("ms_played", user="username", item="master_metadata_track_name", time=time)


def probabilities(rows, **options):
    return rl.listen_probability(rl.read(rows, **options))["probability"].to_numpy()


SOURCES = {
    "extended": (1, lambda rows: probabilities(rows, context=["reason_end"])),
    "tied stamps": (1, lambda rows: probabilities(as_account_data(rows))),
    "gap rule": (1, lambda rows: probabilities(rows, skips="gaps")),
    "overlapping users": (4, lambda rows: probabilities(rows, user="username")),
    "overlapping, gap rule": (4, lambda rows: probabilities(rows, user="username", skips="gaps")),
    "starts": (4, lambda rows: probabilities(as_table(rows))),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_rows_time_played_cannot_change_its_own_probability(source):
    users, predicted = SOURCES[source]
    rows = raw_plays(users=users, stickiness=0.6)
    before = predicted(rows)
    assert len(before) == rows.height
    # The longest reaches back before many earlier starts.
    for row, milliseconds in (375, 1), (376, 5_000_000), (440, 31_000), (441, 900), (470, 400_000):
        changed = rows.clone()
        changed[row, "ms_played"] = milliseconds
        after = predicted(changed)
        assert after[row] == before[row]
        assert not np.array_equal(after, before)


@pytest.mark.parametrize("source", ["extended", "tied stamps", "overlapping users", "starts"])
def test_independent_skips_cannot_be_predicted(source):
    """Yet the time from each stamp to the one before, or its own reason_end, gives a skip away."""
    users, predicted = SOURCES[source]
    rows = raw_plays(3000, users)
    assert roc_auc_score(rows["ms_played"] >= 30_000, predicted(rows)) < 0.54


@pytest.mark.parametrize("skips", ["auto", "gaps"])
def test_later_rows_change_no_probability(skips):
    rows = as_table(raw_plays(1200, users=4, stickiness=0.6))
    earlier = (rows["time"] < rows["time"].sort()[800]).to_numpy()
    alone = probabilities(rows.filter(earlier), skips=skips)
    assert probabilities(rows, skips=skips)[earlier] == pytest.approx(alone, abs=1e-6)


def test_partitions_change_no_probability(request):
    rows = as_table(raw_plays(600, users=6, stickiness=0.6))
    whole = probabilities(rows)
    request.getfixturevalue("tiny_partitions")
    assert probabilities(rows) == pytest.approx(whole, abs=1e-6)


def test_a_pattern_is_learnt_calibrated_and_scored_as_scikit_learn_does():
    log = rl.read(raw_plays(6000, stickiness=0.6))
    result = rl.evaluate_listen_probability(log)
    events = rl.listen_probability(log)
    assert events.drop("probability").equals(log.events)
    listened, predicted = events["listened"][-1800:], events["probability"][-1800:]
    assert result.auc == pytest.approx(roc_auc_score(listened, predicted))
    assert result.log_loss == pytest.approx(log_loss(listened, predicted))
    base_rate = [events["listened"][:-1800].mean()] * 1800
    assert result.base_log_loss == pytest.approx(log_loss(listened, base_rate), abs=1e-4)
    assert result.auc > 0.75 and result.calibration_error < 0.04  # Chance alone gives 0.025.
    assert result.calibration["events"].sum() == result.events == 1800


def test_other_users_tell_which_items_get_skipped():
    random = np.random.default_rng(0)
    item = random.integers(0, 20, 3000)
    listened = random.random(3000) < np.where(item % 2, 0.9, 0.3)
    rows = {"user": range(3000), "item": item, "time": np.arange(3000) * 600, "listened": listened}
    assert rl.evaluate_listen_probability(rl.read(pl.DataFrame(rows))).auc > 0.75


@pytest.mark.parametrize(("users", "events"), [(1, 2000), (500, 10_000)])
def test_noise_is_no_worse_than_the_base_rate(users, events):
    log = rl.simulate(users=users, items=200, events=events, listen_probability=0.8)
    result = rl.evaluate_listen_probability(log)
    assert result.log_loss < result.base_log_loss + 4 / result.events


def test_thinning_the_commoner_outcome_does_not_bias_the_models(monkeypatch):
    monkeypatch.setattr(predict, "_MOST_OF_EACH_OUTCOME", 200)
    walk = predict.Walk(rl.simulate(users=5, items=200, events=4000, listen_probability=0.9))
    _, departure = walk._predictions(walk._models())
    assert abs(departure[walk.timeline.predicted[-1]].mean()) < 0.3


def test_a_log_without_skips_says_so():
    result = rl.evaluate_listen_probability(rl.simulate(5, 50, 1000, listen_probability=1))
    assert result.auc is None and "no skip" in str(result)
    assert np.median(result.probability) > 0.99


def test_tiny_logs():
    log = rl.read(raw_plays(1))
    assert rl.listen_probability(log)["probability"].to_list() == [0.5]
    assert rl.listen_probability(log.between(0, 1)).is_empty()
    with pytest.raises(rl.InputError, match="two events"):
        rl.evaluate_listen_probability(log)
    with pytest.raises(rl.ParameterError, match="test_share"):
        rl.evaluate_listen_probability(log, test_share=30)


def test_running_summaries_match_slices():
    random = np.random.default_rng(0)
    keys, values = random.integers(0, 4, 60, np.int32), random.random(60)
    values[::7] = np.nan
    means = features._mean_before(keys, values, np.full(60, 0.5), 2.0, 0.9)
    most = features._max_before(keys, values)
    previous, count = features._earlier(keys)
    for row in range(60):
        same = np.flatnonzero(keys[:row] == keys[row])
        assert (previous[row], count[row]) == (max(same, default=-1), len(same))
        known = values[:row][(keys[:row] == keys[row]) & ~np.isnan(values[:row])]
        weight = 0.9 ** np.arange(len(known))[::-1]
        assert means[row] == pytest.approx((known @ weight + 1) / (weight.sum() + 2))
        assert most[row] == pytest.approx(max(known, default=np.nan), nan_ok=True)


def test_the_command_prints_scores_and_writes_events(cli, tmp_path):
    raw_plays(300).write_parquet(source := tmp_path / "plays.parquet")
    printed = cli("listen-probability", source, "--test-share=0.5", "-o", tmp_path / "p.parquet")
    assert "last 150 events" in printed.out
    assert pl.read_parquet(tmp_path / "p.parquet").equals(rl.listen_probability(rl.read(source)))


def test_the_command_draws_the_calibration(cli, tmp_path):
    pytest.importorskip("matplotlib")
    raw_plays(300).write_parquet(source := tmp_path / "plays.parquet")
    cli("listen-probability", source, "--plot", picture := tmp_path / "calibration.svg")
    assert "<svg" in picture.read_text()
    assert ".png" in cli("listen-probability", source, "--plot=calibration.doc", status=1).err
