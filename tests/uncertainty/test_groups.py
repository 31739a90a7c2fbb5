import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import relisten as rl

START = 1_704_067_200  # Monday 1 January 2024, midnight in UTC


def planted(odds, users=100, each=300, seed=0):
    """A log in which `odds`, an expression over its own events, is the log-odds of a listen."""
    random, size = np.random.default_rng(seed), users * each
    user = np.repeat(np.arange(users), each)
    item = random.integers(0, 30, size)
    rows = pl.DataFrame(
        {
            "user": user,
            "item": item,
            "time": START + random.integers(0, 70 * 86_400, size),
            "device": random.choice(["car", "phone", "speaker"], size),
            "country": random.choice(["de", "fr", "jp"], users)[user],
            "mood": random.normal(size=users)[user],
            "liking": random.normal(size=(users, 30))[user, item],
        }
    ).sort("user", "time")
    rows = rows.with_columns(nth=pl.int_range(pl.len()).over("user", "item"))
    chance = expit(rows.with_columns(odds=odds)["odds"].to_numpy())
    rows = rows.with_columns(listened=random.random(size) < chance)
    return rl.read(rows, context=["device", "country"])


def test_a_planted_shift_is_measured():
    log = planted(1.0 - 1.0 * (pl.col("device") == "car"))
    grouped = rl.GroupedSurface.fit(log, "device")
    car, phone, speaker = grouped.groups.rows(named=True)
    assert car["differs"] and phone["shift"] - car["shift"] == pytest.approx(1, abs=0.1)
    assert phone["low"] < speaker["shift"] < phone["high"]
    means = grouped.score(log).group_by("device").agg(pl.col("mean").mean()).sort("device")
    assert means["mean"].to_list() == pytest.approx(expit([0, 1, 1]), abs=0.015)
    assert grouped.cells["events"].sum() == len(log)


def test_a_planted_shape_is_found_though_the_levels_agree():
    tiring = (pl.col("nth") - 5) / 4
    log = planted(pl.when(pl.col("device") == "car").then(-tiring).otherwise(tiring))
    scored = rl.GroupedSurface.fit(log, "device").score(log)
    worn = scored.filter(pl.col("playcount") > 6).group_by("device").agg(pl.col("mean").mean())
    car, phone, _ = worn.sort("device")["mean"]
    assert car < 0.4 and phone > 0.7


@pytest.mark.parametrize("by", ["device", "country", "hour", ["daypart", "weekday"]])
def test_users_who_differ_do_not_make_groups_differ(by):
    logs = [planted(1 + pl.col("mood") + pl.col("liking"), each=100, seed=s) for s in range(10)]
    assert sum(rl.GroupedSurface.fit(log, by).groups["differs"].any() for log in logs) <= 2


@pytest.mark.parametrize("preset", [None, "paper"])
def test_groups_that_are_alike_read_the_overall_surface(preset):
    log = planted(pl.lit(1.0))
    overall = rl.Surface.fit(log, preset=preset)
    own, shared = (
        rl.GroupedSurface.fit(log, "device", surface=overall).score(log),
        overall.score(log),
    )
    for column in "mean", "hdi_width":
        assert (own[column] - shared[column]).abs().max() < 0.02


def test_a_small_group_is_shrunk_more_than_a_large_one():
    log = planted(1.5 - 1.5 * (pl.col("item") < 10))
    rare = (pl.col("item") < 10) & (pl.int_range(pl.len()) % 2000 == 0)
    room = pl.when(rare).then(0).when(pl.col("item") < 10).then(1).otherwise(2)
    rows = log.events.with_columns(room=room, listened=pl.col("listened") & ~rare)
    log = rl.read(rows.drop("playcount", "recency"), context=["room"])
    scored = rl.GroupedSurface.fit(log, "room").score(log).group_by("room").mean().sort("room")
    pull = (scored["mean"] - scored["listened"]).to_list()
    assert pull[0] > 0.2 and abs(pull[1]) < 0.02


def test_the_clock_is_read_in_the_time_zone():
    tokyo_hours = (pl.col("time") - START) // 3600 + 9
    log = planted(1.0 - 2.0 * (tokyo_hours % (7 * 24) < 6), users=1, each=20_000)
    groups = rl.GroupedSurface.fit(log, ["weekday", "daypart"], timezone="Asia/Tokyo").groups
    assert groups.sort("shift").row(0)[:2] == ("Monday", "night")
    assert groups.filter(pl.col("high") < -0.5).height == 1


def test_events_in_no_known_group_read_the_overall_surface():
    log = planted(1.0 - 2.0 * (pl.col("user") < 30), each=50)
    members = pl.DataFrame({"user": range(60), "age": ["young"] * 30 + ["old"] * 30})
    grouped = rl.GroupedSurface.fit(log, members)
    assert grouped.groups["differs"].to_list() == [True, True]
    others = pl.col("user") >= 60
    assert grouped.score(log).filter(others).equals(grouped.overall.score(log).filter(others))


def test_only_the_largest_groups_are_kept(monkeypatch):
    monkeypatch.setattr("relisten.uncertainty.groups.MAX_GROUPS", 2)
    log = planted(pl.lit(1.0), each=20)
    largest = log.events["country"].value_counts(sort=True)["country"][:2].cast(str)
    assert set(rl.GroupedSurface.fit(log, "country").groups["country"]) == set(largest)


@pytest.mark.parametrize("events", [1, 40])
@pytest.mark.parametrize("chance", [0.0, 1.0])
def test_a_log_with_one_outcome_has_no_differences(events, chance):
    log = planted(pl.lit(100 * chance - 50), users=min(events, 3), each=events)
    for by in "device", "cluster", "hour":
        grouped = rl.GroupedSurface.fit(log, by)
        assert not grouped.groups["differs"].any()
        assert (grouped.score(log)["mean"] - chance).abs().max() < 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "platform"}, "country, device, daypart.*--context"),
        ({"by": []}, "by must be"),
        ({"by": pl.DataFrame({"user": [1, 1], "age": [2, 3]})}, "one row a user"),
        ({"by": pl.DataFrame({"user": ["nobody"], "age": [2]})}, "No user"),
        ({"timezone": "Mars/Olympus"}, "timezone must be"),
    ],
)
def test_bad_parameters_are_explained(options, message):
    with pytest.raises(rl.ParameterError, match=message):
        rl.GroupedSurface.fit(planted(pl.lit(0.0), users=2, each=5), **options)


def test_planted_clusters_are_found_and_get_their_own_surfaces():
    tiring = (pl.col("nth") - 5) / 3
    log = planted(pl.when(pl.col("user") < 60).then(tiring).otherwise(-tiring))
    assert rl.cluster_users(log)["cluster"].to_list() == [0] * 60 + [1] * 40
    scored = rl.GroupedSurface.fit(log, "cluster").score(log).filter(playcount=0)
    assert scored.filter(user=0)["mean"].max() < 0.4 < 0.7 < scored.filter(user=99)["mean"].min()
    assert rl.cluster_users(log, clusters=3)["cluster"].n_unique() == 3


@pytest.mark.parametrize("seed", range(5))
def test_users_who_are_alike_form_one_cluster(seed):
    log = planted(1 + pl.col("nth") / 10, seed=seed)
    assert rl.cluster_users(log)["cluster"].unique().to_list() == [0]


def test_planted_odd_users_are_the_least_typical():
    events = planted(pl.when(pl.col("user") == 7).then(-1.0).otherwise(1.5)).events
    one_track = pl.when(pl.col("user") == 3).then(0).otherwise("item")
    log = rl.read(events.select("user", "time", "listened", item=one_track))
    scores = rl.typicality(log)
    assert set(scores.sort("typicality")["user"][:2]) == {3, 7}
    assert (scores["outcomes"].arg_min(), scores["habits"].arg_min()) == (7, 3)
    assert scores.sort("typicality")["typicality"][2] > 0.9


def test_the_commands_give_the_same_tables(cli, tmp_path):
    log = planted(1.0 - 1.0 * (pl.col("device") == "car"), users=20)
    rl.write(log, source := tmp_path / "log.parquet")
    assert "3 of the 3 groups" in cli("groups", source, "--context=device", "--by=device").out
    cli("groups", source, "--timezone=Asia/Tokyo", "--cells", "-o", out := tmp_path / "out.parquet")
    assert pl.read_parquet(out).equals(rl.GroupedSurface.fit(log, timezone="Asia/Tokyo").cells)
    cli("typicality", source, "--clusters=2", "-o", out)
    expected = rl.typicality(log).join(rl.cluster_users(log, 2), on="user").sort("user")
    assert pl.read_parquet(out).sort("user").equals(expected)


def test_the_spellings_of_an_artist_are_one_group_in_every_log():
    def spelt(*artists):
        rows = {"artist": artists * 30, "item": list(range(len(artists))) * 30, "user": 1}
        rows = pl.DataFrame(rows).with_columns(time=pl.row_index() * 600)
        return rl.read(rows.with_columns(listened=pl.col("artist").str.to_lowercase() == "abba"))

    grouped = rl.GroupedSurface.fit(spelt("ABBA", "Blur", "abba", "Abba"), "artist")
    assert grouped.groups["events"].sort().to_list() == [30, 90]
    one, other = (grouped.score(spelt(name, "Cher"))["mean"] for name in ("ABBA", "aBBa"))
    assert one.equals(other) and one[0] > one[1]


def test_scores_and_clusters_do_not_depend_on_the_partitions(request):
    tiring = (pl.col("nth") - 5) / 3
    whole = planted(pl.when(pl.col("user") % 3 == 0).then(tiring).otherwise(-tiring), users=30)
    request.getfixturevalue("tiny_partitions")
    parted = rl.read(whole.events.select("user", "item", "time", "listened"))
    assert len(whole.partitions) == 1 < len(parted.partitions)
    assert rl.typicality(parted).equals(rl.typicality(whole))
    assert rl.cluster_users(parted, 2).equals(rl.cluster_users(whole, 2))
