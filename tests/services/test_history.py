"""Paging and updating: the folder ends up holding exactly what the service holds."""

import random
import time

import polars as pl
import pytest

from tests.services.server import DAY, START, Reply, Track, tracks


@pytest.mark.parametrize("count", [0, 1, 200, 201, 1000, 2001])
def test_a_history_arrives_whole(server, fetch, stored, count):
    user = server.add("ada", tracks(count), loves=tracks(min(count, 3)))
    harvest = fetch("ada")
    assert stored("plays", "ada") == user.plays
    assert stored("loves", "ada") == user.loves
    assert harvest.users.rows() == [("ada", "fetched", count, len(user.loves), count, "")]


@pytest.mark.parametrize("range_ends", ["excluded", "included", "ignored"])
def test_lastfm_plays_that_share_a_second(server, lastfm, stored, range_ends):
    server.range_ends = range_ends
    crowd = tracks(450, start=START + 300 * 3600, step=0, songs=450)
    user = server.add("ada", tracks(700) * 2 + crowd)
    lastfm("ada")
    assert stored("plays", "ada") == sorted(user.plays)
    assert len(server.asked("plays")) <= 14


def test_listenbrainz_plays_that_share_a_second(server, listenbrainz, stored):
    user = server.add("ada", tracks(1500) + tracks(900, START + 700 * 3600, step=0, songs=900))
    listenbrainz("ada")
    assert stored("plays", "ada") == sorted(user.plays)


def test_listenbrainz_gets_past_a_second_that_overfills_a_page(server, listenbrainz):
    server.add("ada", tracks(5) + tracks(1010, START + DAY, step=0, songs=1010))
    (user,) = listenbrainz("ada").users.to_dicts()
    assert (user["stored"], user["reason"]) == (1005, "plays undated or not served: 10")


def test_plays_deleted_while_paging_shift_nothing(server, fetch, stored):
    user = server.add("ada", tracks(2500))
    original = list(user.plays)

    def delete_the_newest(request):
        if request.call == "plays" and len(server.asked("plays")) > 1:
            del user.plays[-3:]

    server.intercept = delete_the_newest
    fetch("ada")
    assert stored("plays", "ada") == original


def test_undated_plays_are_counted_and_not_downloaded(server, lastfm, stored):
    server.add("ada", tracks(5000, start=1, step=1) + tracks(10))
    assert lastfm("ada").users["reason"][0] == "plays undated or not served: 5,000"
    lastfm("ada")
    assert stored("plays", "ada") == tracks(10)
    assert len(server.asked("plays")) == 2


def test_a_later_run_fetches_only_new_and_late_plays(server, fetch, stored):
    user = server.add("ada", tracks(3000, step=DAY // 4))
    fetch("ada")
    newest = user.plays[-1].time
    user.plays += [Track(newest + 60, "New", "Song"), Track(newest - 14 * DAY, "Late", "Song")]
    del user.plays[-9:-5]
    server.heal()
    fetch("ada")
    assert stored("plays", "ada") == sorted(user.plays)
    assert len(server.asked("plays")) == 1


def test_an_old_deletion_is_noticed_among_new_plays(server, fetch, stored):
    user = server.add("ada", tracks(100, step=DAY))
    fetch("ada")
    user.plays = tracks(110, step=DAY)[1:]
    fetch("ada")
    assert stored("plays", "ada") == user.plays


@pytest.mark.parametrize("count", [3, 100])
def test_a_count_that_is_wrong_or_lags_causes_no_second_download(server, lastfm, count):
    user = server.add("ada", tracks(100, step=DAY))
    server.fail("profile", Reply({"user": {"name": "ada", "playcount": count}}), times=2)
    lastfm("ada")
    user.plays.append(Track(int(time.time()), "Just", "Now"))
    assert lastfm("ada").users["stored"][0] == 101
    assert len(server.asked("plays")) == 2


def test_random_changes_between_runs_are_followed(server, fetch, stored):
    rng = random.Random(0)
    user = server.add("ada", tracks(1200))
    for run in range(12):
        newest = max(user.plays).time
        match rng.choice(["play", "import", "delete"]):
            case "play":
                user.plays += tracks(rng.randrange(300), newest + 1, rng.choice([0, 200]), 300)
            case "import":
                user.plays += tracks(rng.randrange(50), START - run * DAY, step=7)
            case "delete":
                user.plays.remove(rng.choice(user.plays))
        fetch("ada")
        assert stored("plays", "ada") == sorted(user.plays)


def test_loves_are_added_and_removed_with_few_pages(server, fetch, folder, stored):
    user = server.add("ada", tracks(2100, songs=2100), loves=tracks(2099, songs=2100))
    fetch("ada")
    user.loves.append(user.plays[-1])
    server.heal()
    fetch("ada")
    assert stored("loves", "ada") == user.loves
    assert len(server.asked("loves")) == 2  # the count, and one page

    del user.loves[5]
    fetch("ada")
    assert stored("loves", "ada") == user.loves

    user.loves.clear()
    fetch("ada")
    assert not list((folder / "loves").iterdir())


def test_a_love_removed_while_paging_hides_no_other(server, fetch, stored):
    user = server.add("ada", tracks(1500, songs=1500), loves=tracks(1500, songs=1500))

    def unlove(request):
        if request.call == "loves" and len(server.asked("loves")) == 3:
            user.loves.pop()

    server.intercept = unlove
    fetch("ada")
    assert stored("loves", "ada") == user.loves


def test_a_hate_is_a_ban_and_not_a_love(server, listenbrainz, folder):
    plays = tracks(3)
    server.add("ada", plays, loves=plays[:1], hates=plays[1:])
    assert listenbrainz("ada").profiles.rows() == [("ada", 3, 1)]
    assert pl.read_parquet(folder / "loves")["kind"].to_list() == ["ban", "ban", "love"]


def test_a_falsely_empty_history_erases_nothing(server, lastfm, stored):
    user = server.add("ada", tracks(30))
    lastfm("ada")
    server.fail("plays", Reply({"recenttracks": {"total": "0", "totalPages": "0"}}), times=99)
    assert not lastfm("ada").complete
    assert stored("plays", "ada") == user.plays


def test_a_download_whose_place_was_deleted_starts_anew(server, lastfm, stored):
    user = server.add("ada", tracks(500))
    server.fail("plays", Reply(b"", 503), after=1, times=99)
    lastfm("ada")
    server.heal()
    del user.plays[:400]
    assert not lastfm("ada").complete
    assert lastfm("ada").complete
    assert stored("plays", "ada") == user.plays


def test_a_deleted_file_is_fetched_again(server, fetch, folder, stored):
    user = server.add("ada", tracks(900))
    fetch("ada")
    next((folder / "plays").iterdir()).unlink()
    fetch("ada")
    assert stored("plays", "ada") == user.plays
