from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import relisten as rl

START = datetime(2024, 1, 1)


def log_of(habits, user="me"):
    """Each habit gives a track's listens and skips on a day from 0 to 179."""
    rows = []
    for day in range(180):
        outcomes = [
            (name, listened)
            for name, habit in habits.items()
            for listened, count in zip((True, False), habit(day), strict=True)
            for _ in range(count)
        ]
        rows += [
            (user, *name.split("/"), START + timedelta(day, 60 * order), listened)
            for order, (name, listened) in enumerate(outcomes)
        ]
    rows.append((user, "Flo", "never heard", START + timedelta(179.9), False))
    return pl.DataFrame(rows, ["user", "artist", "title", "time", "listened"], orient="row")


HABITS = {
    "Ann/daily": lambda day: (2, 0),
    "ANN/twice a week": lambda day: (day % 3 == 0, 0),
    "Bo/new": lambda day: (2 * (day >= 170), 0),
    "Bo/growing": lambda day: (day % 15 == 0 or day >= 155, 0),
    "Cy/fading": lambda day: (day < 150 or day % 14 == 0, 0),
    "Cy/less each day": lambda day: (6 if day < 150 else 1, 0),
    "Di/skipped": lambda day: (day % 2, day % 2 * (day >= 150)),
    "Ed/dropped": lambda day: (day < 60, 0),
    "Flo/twice": lambda day: (day in (20, 175), 0),
    "Flo/one binge": lambda day: (30 * (day == 170), 0),
    "Gil/seasonal": lambda day: (day % 45 == 0, 0),
}


@pytest.fixture(scope="module")
def log():
    return rl.read(log_of(HABITS))


def test_planted_habits_are_told_apart(log):
    found = rl.tracks(log)
    assert set(found.rising["title"]) == {"new", "growing"}
    assert set(found.steady["title"]) == {"daily", "twice a week"}
    assert set(found.tiring["title"]) == {"fading", "less each day", "skipped"}
    assert set(found.dormant["title"]) == {"dropped"}
    assert set(found.unjudged["title"]) == {"twice", "one binge", "never heard", "seasonal"}
    assert found.counts == {"rising": 2, "steady": 2, "tiring": 3, "dormant": 1, "unjudged": 4}


def test_the_evidence_is_the_tracks_own(log):
    row = rl.tracks(log).table.filter(title="skipped").row(0, named=True)
    assert (row["listens"], row["days"], row["recent"], row["usual"]) == (90, 90, 15, 15)
    assert (row["usual_skip_rate"], row["recent_skip_rate"]) == (0, 0.5)
    assert row["last_listen"].date() == (START + timedelta(179)).date()
    assert row["evidence"] == "skipped more than usual"


def test_artists_are_judged_whole_whatever_their_letter_case(log):
    table = rl.tracks(log, by="artist").table
    statuses = dict(table.select("artist", "status").iter_rows())
    assert [statuses[name] for name in ("Ann", "Bo", "Cy", "Ed")] == [
        *("steady", "rising", "tiring", "dormant")
    ]
    assert table.filter(artist="Ann")["listens"].item() == 360 + 60


@pytest.mark.parametrize(
    "habit",
    [lambda day: (2 * (day < 150 or day > 175), 0), lambda day: (6 if day < 150 else 1, 0)],
    ids=["holiday", "quiet month"],
)
def test_playing_everything_less_is_not_tiring(habit):
    assert rl.tracks(rl.read(log_of({f"A/{n}": habit for n in range(5)}))).tiring.is_empty()


@pytest.mark.parametrize("binge", [1, 6])
def test_unchanging_habits_raise_few_false_alarms(binge):
    rng = np.random.default_rng(0)
    rates = np.geomspace(0.03, 0.5, 400)
    day, item = np.nonzero(rng.random((180, 400)) < rates)
    plays = rng.geometric(1 / binge, len(day))
    day, item = np.repeat(day, plays), np.repeat(item, plays)
    time = day * 86_400.0 + rng.random(len(day)) * 40_000
    frame = pl.DataFrame({"item": item, "time": time, "listened": rng.random(len(day)) < 0.8})
    counts = rl.tracks(rl.read(frame, time_unit="s")).counts
    assert max(counts["rising"], counts["tiring"], counts["dormant"]) < 0.05 * 400
    assert counts["steady"] > 0.4 * 400


def test_partitions_stores_and_single_users_agree(request, tmp_path):
    whole = rl.tracks(rl.simulate(8, 100, 4_000)).table
    request.getfixturevalue("tiny_partitions")
    log = rl.simulate(8, 100, 4_000)
    rl.write(log, tmp_path / "store")
    assert len(log.partitions) > 1
    assert rl.tracks(log).table.equals(whole)
    assert rl.tracks(rl.read(tmp_path / "store")).table.equals(whole)
    assert rl.tracks(log, user="3").table.equals(whole.filter(user=3))


def test_a_short_log_has_a_short_window_and_one_event_is_unjudged():
    assert rl.tracks(rl.simulate(3, 50, 500, days=31)).window_days == 10
    found = rl.tracks(rl.simulate(1, 1, 1))
    assert found.table["status"].to_list() == ["unjudged"]
    assert "1 unjudged" in repr(found)


def test_bad_parameters_are_explained(log):
    for wrong in ({"by": "album"}, {"window_days": 0}, {"user": "you"}):
        with pytest.raises(rl.ParameterError, match=next(iter(wrong))):
            rl.tracks(log, **wrong)
    with pytest.raises(rl.ParameterError, match="names no artists"):
        rl.tracks(rl.read(log.events.select("item", "time")), by="artist")


def test_names_stay_text():
    found = rl.tracks(rl.read(log_of({"<b>\x1b[2J/x": lambda day: (1, 0)})))
    assert "&lt;b&gt;" in found._repr_html_()
    assert "\x1b" not in repr(found)


def test_the_command_prints_or_writes(cli, tmp_path):
    log_of(HABITS).write_csv(tmp_path / "plays.csv")
    printed = cli("tracks", tmp_path / "plays.csv", "-n", 1).out
    assert "Tiring (first 1 of 3)" in printed
    assert "Cy - less each day" in printed
    cli("tracks", tmp_path / "plays.csv", "--by", "artist", "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").height == 7
