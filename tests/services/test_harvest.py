"""Which users are fetched, and the folder they go to."""

import sqlite3
from contextlib import closing

import polars as pl
import pytest

import relisten as rl
from relisten.errors import OutputError
from relisten.services.fetch import PUBLIC_RATES
from relisten.services.state import State
from tests.services.server import KEY, START, Reply, Track, tracks


def test_friends_are_visited_breadth_first_up_to_the_limit(server, fetch):
    for name, friends in {"a": "bc", "b": "Ad", "c": "def", "d": "g", "e": "", "f": ""}.items():
        server.add(name, tracks(2), friends=list(friends))
    assert fetch("a").users["user"].to_list() == ["a"]
    assert fetch("a", max_users=5).users["user"].to_list() == list("abcde")
    assert [request.user for request in server.asked("friends")] == list("abc")
    assert fetch("a", max_users=99).users["user"].to_list() == list("abcdefg")


def test_a_long_list_of_friends_is_paged(server, lastfm):
    server.add("ada", friends=[f"friend{n}" for n in range(55)])
    assert lastfm("ada", max_users=99).users.height == 56


def test_cohort_limits_are_checked_before_histories(server, fetch, folder):
    server.add("edge", tracks(30), tracks(2), friends=["heavy"])
    server.add("heavy", tracks(31), tracks(2), friends=["cold"])
    server.add("cold", tracks(5), tracks(1))
    harvest = fetch("edge", max_users=9, min_loves=2, max_plays=30)
    assert harvest.users["reason"].to_list() == ["", "more than 30 plays", "fewer than 2 loves"]
    assert {request.user for request in server.asked("plays")} == {"edge"}
    profiles = pl.read_parquet(folder / "profiles.parquet")
    assert profiles.rows() == [("cold", 5, 1), ("edge", 30, 2), ("heavy", 31, 2)]
    assert profiles.equals(harvest.profiles)


def test_private_and_unknown_users_are_skipped_with_a_reason(server, lastfm):
    server.add("shy", tracks(3), private=True)
    server.add("ada", tracks(3))
    harvest = lastfm(["shy", "nobody", "ada"])
    assert harvest.complete
    assert harvest.users.select("status", "reason").rows() == [
        ("skipped", "the listening history is private"),
        ("skipped", "no such user"),
        ("fetched", ""),
    ]


def test_a_resumed_walk_does_not_ask_again_about_finished_friends(server, fetch):
    server.add("a", tracks(2), friends=list("bcd"))
    for name in "bcd":
        server.add(name, tracks(2))
    server.fail("profile", Reply(b"", 429), after=3, times=99)
    with pytest.raises(rl.ServiceError):
        fetch("a", max_users=4)
    server.heal()
    assert fetch("a", max_users=4).users["stored"].to_list() == [2] * 4
    assert [request.user for request in server.asked("profile")] == ["a", "d"]
    server.heal()
    fetch("a", max_users=4)
    assert [request.user for request in server.asked("profile")] == list("abcd")


def test_dying_between_the_file_and_the_state_doubles_nothing(server, fetch, stored, monkeypatch):
    user = server.add("ada", tracks(1100))

    def die(self, record):
        raise KeyboardInterrupt

    for _ in ("first run", "update"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(State, "end_download", die)
            fetch("ada")
        user.plays += tracks(3, user.plays[-1].time + 1)
        fetch("ada")
        assert stored("plays", "ada") == user.plays


def test_names_stay_text(server, fetch, folder, stored):
    names = ["..", "../up", "a&user=b#?", "a b", "a_b", "100%25", "{}", "007", "日本", "x" * 255]
    for number, name in enumerate(names):
        server.add(name, tracks(number + 1))
    fetch(names)
    assert [len(stored("plays", name)) for name in names] == list(range(1, 11))
    assert list(folder.parent.iterdir()) == [folder]


def test_letter_case_makes_no_second_user(server, fetch):
    server.add("Ada", tracks(3))
    fetch(["Ada", "ADA "])
    assert fetch("ada").profiles.rows() == [("Ada", 3, 0)]


def test_odd_titles_are_kept(server, fetch, stored):
    server.add("ada", [Track(START, "NA", 1979), Track(START + 1, "=1+1", "half \ud83c")])
    fetch("ada")
    assert stored("plays", "ada") == [(START, "NA", "1979"), (START + 1, "=1+1", "half ?")]


def test_a_folder_holds_one_service(server, lastfm, listenbrainz):
    assert listenbrainz("ada").users["status"][0] == "skipped"  # That leaves the folder free.
    server.add("ada", tracks(1))
    lastfm("ada")
    with pytest.raises(rl.InputError, match="another service"):
        listenbrainz("ada")


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version", "version 2"), ("application_id", "not written by")]
)
def test_a_newer_or_foreign_state_is_refused(lastfm, folder, pragma, message):
    lastfm("ada")
    with closing(sqlite3.connect(folder / ".state.sqlite")) as database:
        database.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(rl.InputError, match=message):
        lastfm("ada")


@pytest.mark.parametrize("name", [".state.sqlite", "plays/*"])
def test_a_damaged_file_is_named(server, lastfm, folder, name):
    server.add("ada", tracks(3))
    lastfm("ada")
    path = next(folder.glob(name))
    path.write_text("not what it was" * 99)
    with pytest.raises(rl.InputError, match=path.name):
        lastfm("ada")


def test_files_of_others_are_not_overwritten(lastfm, folder):
    folder.mkdir()
    (folder / "profiles.parquet").write_text("mine")
    with pytest.raises(OutputError, match="Choose another folder"):
        lastfm("ada")
    with pytest.raises(OutputError, match="Cannot make the folder"):
        lastfm("ada", output=folder / "profiles.parquet")
    assert (folder / "profiles.parquet").read_text() == "mine"


@pytest.mark.parametrize(
    "bad",
    [
        {"users": []},
        {"users": [" "]},
        {"users": 7},
        {"users": "a\nb"},
        {"max_users": 0},
        {"min_loves": -1},
        {"max_plays": 1.5},
        {"rate": 0},
        {"base_url": "127.0.0.1/2.0/"},
        {"base_url": "http://127.0.0.1:port/"},
    ],
)
def test_a_bad_parameter_is_named(lastfm, folder, bad):
    with pytest.raises(rl.ParameterError, match=next(iter(bad))):
        lastfm(**{"users": "ada"} | bad)
    assert not folder.exists()


def test_a_key_in_the_address_is_refused_and_not_shown(server, lastfm):
    with pytest.raises(rl.ParameterError, match="base_url") as raised:
        lastfm("ada", base_url=f"{server.url}/2.0/?api_key={KEY}")
    assert KEY not in str(raised.value)


def test_the_rate_of_a_public_service_cannot_be_raised(lastfm, monkeypatch):
    monkeypatch.setitem(PUBLIC_RATES, "127.0.0.1", 5)
    with pytest.raises(rl.ParameterError, match="rate must be at most 5"):
        lastfm("ada", rate=6)


@pytest.mark.parametrize("key", ["", f'"{KEY}"'])
def test_a_missing_or_mistyped_key_names_the_variable(lastfm, monkeypatch, key):
    monkeypatch.setenv("LASTFM_API_KEY", key)
    with pytest.raises(rl.ParameterError, match="LASTFM_API_KEY"):
        lastfm("ada")


def test_listenbrainz_needs_no_token(server, listenbrainz, monkeypatch):
    monkeypatch.delenv("LISTENBRAINZ_TOKEN")
    server.add("ada", tracks(3))
    assert listenbrainz("ada").users["stored"][0] == 3
    assert "Authorization" not in server.requests[0].headers
