"""Faults, rate limits and the key."""

import gzip
import logging
import socket
import time
import traceback
from email.utils import formatdate

import pytest

import relisten as rl
from relisten.services import client
from tests.services.server import KEY, Reply, tracks

EMPTY = {"track": [], "@attr": {"user": "ada", "total": "300", "totalPages": "2"}}
PASSING_FAULTS = {
    "backend": Reply({"error": 8, "message": "Operation failed"}, 500),
    "error with HTTP 200": Reply({"error": 11}),
    "error with HTTP 400": Reply({"error": 16}, 400),
    "rate limit": Reply({"error": 29}, 429),
    "false unknown user": Reply({"error": 6, "message": "User not found"}, 404),
    "gateway": Reply(b"<html>Bad gateway</html>", 502),
    "half of the JSON": Reply(b'{"recenttracks": {"tr'),
    "deep JSON": Reply(b"[" * 100_000),
    "other JSON": Reply({"recenttracks": [1]}),
    "cut connection": Reply({"recenttracks": EMPTY}, cut=True),
    "broken gzip": Reply(b"plain", headers={"Content-Encoding": "gzip"}),
    "empty page": Reply({"recenttracks": EMPTY}),
    "another user": Reply(
        {
            "recenttracks": {
                "track": {"artist": {"#text": "X"}, "name": "Y", "date": {"uts": "1500000000"}},
                "@attr": {"user": "bob", "total": "1", "totalPages": "1"},
            }
        }
    ),
}


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that were asked for, which take no time."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.mark.parametrize("fault", PASSING_FAULTS)
@pytest.mark.parametrize("after", [0, 1])
def test_a_passing_fault_loses_nothing(server, lastfm, stored, fault, after):
    user = server.add("ada", tracks(300))
    server.fail("plays", PASSING_FAULTS[fault], after=after, times=2)
    assert lastfm("ada").complete
    assert stored("plays", "ada") == user.plays


def test_a_lasting_fault_leaves_one_user_incomplete_until_the_next_run(server, fetch, stored):
    user = server.add("ada", tracks(2500))
    server.add("bob", tracks(5))
    server.fail("plays", Reply(b"", 503), after=2, times=6)
    harvest = fetch(["ada", "bob"])
    assert harvest.users["status"].to_list() == ["incomplete", "fetched"]
    assert stored("plays", "ada") == []

    failed_page = server.asked("plays", "ada")[-1].query
    server.heal()
    assert fetch(["ada", "bob"]).complete
    assert server.asked("plays")[0].query == failed_page
    assert stored("plays", "ada") == user.plays


def test_a_final_error_is_not_retried(server, lastfm):
    server.add("ada", tracks(3))
    server.fail("plays", Reply({"error": 3}, 400), times=9)
    assert lastfm("ada").users["reason"][0] == "the service refused the request (error 3)"
    assert len(server.asked("plays")) == 1


def test_a_service_that_is_down_stops_the_run(server, fetch):
    server.intercept = lambda request: Reply(b"", 503)
    with pytest.raises(rl.ServiceError, match="5 users in a row"):
        fetch(list("abcdefgh"))


def test_requests_keep_to_the_rate(server, fetch):
    server.add("ada", tracks(3))
    began = time.monotonic()
    fetch("ada", rate=20)
    assert server.requests[-1].at - began >= (len(server.requests) - 1) / 20


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, lambda: {"Retry-After": 300}),
        (503, lambda: {"Retry-After": formatdate(time.time() + 300, usegmt=True)}),
        (429, lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset-In": 300}),
        (200, lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset-In": 300}),
    ],
)
def test_a_pause_that_the_server_asks_for_is_kept(server, listenbrainz, pauses, status, headers):
    server.add("ada")
    server.fail("profile", Reply({"payload": {"count": 0}}, status, headers()))
    assert listenbrainz("ada").complete
    assert 200 < max(pauses) <= 301


def test_pauses_double_and_a_lasting_rate_limit_stops_the_run(server, lastfm, pauses):
    server.intercept = lambda request: Reply({"error": 29}, 429)
    with pytest.raises(rl.ServiceError, match="rate limit"):
        lastfm("ada", rate=5)
    assert [pause for pause in pauses if pause > 1] == [5, 10, 20, 40, 80]


def test_a_pause_of_hours_stops_the_run(server, fetch):
    server.intercept = lambda request: Reply(b"", 429, {"Retry-After": 7200})
    with pytest.raises(rl.ServiceError, match="minutes"):
        fetch("ada")


@pytest.mark.parametrize(
    ("body", "coding", "reason"),
    [
        (b" " * 2**21, "identity", "larger than 1 MB"),
        (gzip.compress(b" " * 2**21), "gzip", "larger than 1 MB"),
        (gzip.compress(gzip.compress(b"{}")), "gzip, gzip", "not asked for"),
    ],
    ids=["plain", "gzip", "twice"],
)
def test_replies_are_bounded(server, fetch, monkeypatch, body, coding, reason):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 2**20)
    server.intercept = lambda request: Reply(body, headers={"Content-Encoding": coding})
    assert reason in fetch("ada").users["reason"][0]
    assert len(server.requests) == 1


def assert_no_secret(error):
    assert KEY not in "".join(traceback.format_exception(error))
    while error:
        assert KEY not in f"{error!r} {vars(error)}"
        assert "127.0.0.1" not in str(error)
        error = error.__context__


def test_the_key_is_in_no_log_result_or_file(server, fetch, folder, caplog):
    caplog.set_level(logging.DEBUG)
    server.add("ada", tracks(3))
    server.fail("plays", Reply({"error": 8, "message": KEY}, 500, {"X-Echo": KEY}), times=6)
    harvest = fetch(["ada", "nobody"])
    assert "[key]" in caplog.text
    assert KEY not in caplog.text + str(harvest.users.rows())
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        assert KEY.encode() not in path.read_bytes()
        assert b"127.0.0.1" not in path.read_bytes()


def test_a_redirect_is_not_followed(server, fetch):
    server.intercept = lambda request: Reply(b"", 302, {"Location": f"/2.0/?api_key={KEY}"})
    with pytest.raises(rl.ServiceError, match="base_url") as raised:
        fetch("ada")
    assert len(server.requests) == 1
    assert_no_secret(raised.value)


def test_no_connection_stops_the_run(fetch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(rl.ServiceError, match="cannot connect") as raised:
            fetch("ada", base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/2.0/")
    assert_no_secret(raised.value)


def test_a_wrong_key_stops_the_run_at_once(server, fetch, monkeypatch):
    monkeypatch.setenv("LASTFM_API_KEY", KEY + "0")
    monkeypatch.setenv("LISTENBRAINZ_TOKEN", KEY + "0")
    with pytest.raises(rl.ServiceError, match=r"LASTFM_API_KEY|LISTENBRAINZ_TOKEN") as raised:
        fetch(["ada", "bob"])
    assert len(server.requests) == 1
    assert_no_secret(raised.value)
