"""The paper's analyses, against sums done by hand."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl

TABLES = (
    *("summary", "love_distribution", "play_distribution", "profiles", "accumulation", "rate"),
    *("track_effects", "user_effects", "estimates", "prediction"),
)


def read(rows):
    schema = {"user": str, "item": str, "time": float, "kind": str, "listened": bool}
    rows = [(*row, True)[:5] for row in rows]
    return rl.read(pl.DataFrame(rows, schema, orient="row"), time_unit="s")


@pytest.fixture(scope="module")
def small():
    plays = [("ann", "a", 10), ("ann", "a", 20), ("ann", "b", 30), ("ann", "a", 40)]
    plays += [("bo", "a", 10), ("bo", "a", 20), ("cy", "a", 10)]
    loves = [("ann", "a", 20), ("ann", "a", 45), ("ann", "b", 25), ("ann", "c", 40)]
    loves += [("ann", "d", None), ("bo", "a", 30)]
    others = [("ann", "a", 50, "play", False), ("cy", "a", 15, "ban"), ("ann", "b", 26, "unlove")]
    return read([(*row, "play") for row in plays] + [(*row, "love") for row in loves] + others)


def test_loves_are_counted_once_and_joined_if_dated_and_heard(small):
    found = rl.loves(small)
    assert (found.loves, found.dated, found.joined) == (5, 4, 3)
    assert repr(found).startswith("3 of 5 loves could be joined to plays")


def test_table_1_and_figures_1_to_3_cover_users_with_a_love(small):
    found = rl.loves(small)
    assert found.profiles.rows() == [("ann", 4, 4), ("bo", 2, 1)]
    assert found.summary.rows() == [
        ("plays", 2, 3, 3, pytest.approx(2**0.5)),
        ("loves", 2, 2.5, 2.5, pytest.approx(4.5**0.5)),
    ]
    assert found.love_distribution.rows() == [(1, 0.5), (4, 1)]
    assert found.play_distribution.rows() == [(2, 0.5), (4, 1)]


def test_figures_4_to_6(small):
    found = rl.loves(small, interval=2)
    assert found.user == "ann"
    assert found.accumulation.rows() == [(0, 0), (2, 2), (4, 3)]
    rate = found.rate
    assert rate.select("plays_from", "plays_to", "users").rows() == [(1, 2, 2), (3, 4, 1)]
    assert rate["share"].to_list() == pytest.approx([(2 / 3 + 1) / 2, 1 / 3 / 2])
    assert rate["sd"].to_list() == pytest.approx([np.std([2 / 3, 1], ddof=1)] * 2)
    assert rate.select("observed", "expected").rows() == [(3, 2.5), (1, 1.5)]


def test_figures_7_and_8_count_a_play_at_the_love_as_before(small):
    found = rl.loves(small)
    assert found.track_effects.rows() == [("a", 20, 2, 1, -1 / 3), ("b", 25, 0, 1, 1)]
    assert found.user_effects.rows() == [("ann", 2, pytest.approx(1 / 3)), ("bo", 1, -1)]
    assert (found.negative_share, found.mean_effect) == (0.5, pytest.approx(-1 / 3))


def test_bans_and_one_listener(small):
    assert rl.loves(small).bans.user_effects.rows() == [("cy", 1, -1)]
    alone = rl.loves(small, user="bo")
    assert (alone.user, alone.profiles.height, alone.bans) == ("bo", 1, None)
    only_bans = rl.loves(small, user="cy")
    assert only_bans.loves == 0
    assert repr(only_bans).startswith("1 of 1 bans")


def test_what_the_log_cannot_support_says_why(small):
    found = rl.loves(small)
    assert found.controlled is found.placebo is found.late_share is None
    assert found.prediction.is_empty()
    assert "too few" in found.findings["controlled"]
    assert "<table>" in found._repr_html_()


@pytest.mark.parametrize(
    "rows",
    [
        [("ann", "a", 5, "love")],
        [("ann", "a", None, "love"), ("ann", "a", 5, "play")],
        [("ann", "a", 6, "love"), ("ann", "a", 5, "play", False)],
        [("ann", "a", 6, "love"), ("bo", "a", 5, "play")],
    ],
    ids=["no plays", "no date", "only a skip", "another user's plays"],
)
def test_a_love_that_joins_nothing(rows):
    found = rl.loves(read(rows))
    assert (found.loves, found.joined, found.mean_effect) == (1, 0, None)
    assert "nan" not in repr(found).lower()


def test_loves_from_before_the_plays_begin_do_not_bend_the_corrected_curve():
    rows = [("ann", f"t{n}", 100 + n, "play") for n in range(40)]
    rows += [("ann", f"t{n}", 100 + n, "love") for n in range(0, 40, 2)]
    rows += [("ann", f"old{n}", n, "love") for n in range(50)]
    found = rl.loves(read(rows), interval=10)
    assert found.rate["ratio"].to_list() == pytest.approx([1] * 4)
    assert found.late_share.value == 0.5


def test_the_cohort_narrows_all_but_the_profiles():
    log = rl.simulate(40, 500, 50_000, love_rate=0.04)
    everyone, cohort = rl.loves(log), rl.loves(log, cohort=True)
    members = everyone.profiles.filter(pl.col("loves") >= 20, pl.col("plays") <= 2_000)
    assert 0 < members.height < everyone.profiles.height
    assert cohort.user_effects["user"].equals(members["user"])
    assert cohort.summary.equals(everyone.summary)


def test_harvested_profiles_replace_the_logs_counts(small, tmp_path):
    counts = pl.DataFrame({"user": ["x", "y", "z"], "plays": [100, 300, 7], "loves": [1, 5, 0]})
    counts.write_parquet(tmp_path / "profiles.parquet")
    for profiles in (counts, tmp_path / "profiles.parquet"):
        found = rl.loves(small, profiles=profiles)
        assert found.summary["mean"].to_list() == [200, 3]
        assert found.joined == 3
    for wrong in (counts.drop("loves"), tmp_path / "absent.parquet", pl.concat([counts] * 2)):
        with pytest.raises(rl.InputError, match="profiles must"):
            rl.loves(small, profiles=wrong)


def test_partitions_and_stores_give_the_same_tables(request, tmp_path):
    size = {"users": 12, "items": 200, "events": 12_000, "love_rate": 0.05, "love_burst": 0}
    whole = rl.loves(rl.simulate(**size))
    request.getfixturevalue("tiny_partitions")
    log = rl.simulate(**size)
    rl.write(log, tmp_path / "store")
    assert len(log.partitions) > 1
    assert whole.estimates.height == 3
    for found in (rl.loves(log), rl.loves(rl.read(tmp_path / "store"))):
        for name in TABLES:
            assert_frame_equal(getattr(found, name), getattr(whole, name))


def test_bad_requests_are_explained(small):
    for wrong in ({"user": "di"}, {"window_days": 0}, {"interval": 0}, {"cut": "x"}, {"seed": -1}):
        with pytest.raises(rl.ParameterError, match=next(iter(wrong))):
            rl.loves(small, **wrong)
    with pytest.raises(rl.InputError, match="No user has at least 20 loves"):
        rl.loves(small, cohort=True)
    with pytest.raises(rl.InputError, match="no loves or bans"):
        rl.loves(read([("ann", "a", 5, "play")]))


def test_the_subpackages_do_not_hide_the_functions():
    code = (
        "import relisten.loves.rate, relisten.tracks.tally, relisten as rl;"
        "assert callable(rl.loves) and callable(rl.tracks)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_prints_or_writes(cli, tmp_path):
    log, out = tmp_path / "log.parquet", tmp_path / "out.csv"
    rl.write(rl.simulate(30, 200, 20_000), log)
    assert "loves could be joined" in cli("loves", log).out
    assert "loves could be joined" not in cli("loves", log, "--bans", "--user", 3).out
    cli("loves", log, "--table", "rate", "--interval", 100, "-o", out)
    assert pl.read_csv(out)["plays_to"][0] == 100
    cli("loves", log, "-o", out)
    assert "controlled" in pl.read_csv(out)["measure"]
    assert "no user '99'" in cli("loves", log, "--user", 99, status=1).err
