import functools
import socket

import polars as pl
import pytest

import relisten as rl
from tests.services.server import KEY, Server


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Every test, and any process it starts, is pointed at a server of its own and no other."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1", "tests may not leave this machine"
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with Server() as server:
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("LASTFM_BASE_URL", f"{server.url}/2.0/")
        monkeypatch.setenv("LISTENBRAINZ_BASE_URL", server.url)
        monkeypatch.setenv("LASTFM_API_KEY", KEY)
        monkeypatch.setenv("LISTENBRAINZ_TOKEN", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "harvest"


@pytest.fixture
def lastfm(folder):
    return functools.partial(rl.fetch_lastfm, output=folder, rate=1e5)


@pytest.fixture
def listenbrainz(folder):
    return functools.partial(rl.fetch_listenbrainz, output=folder, rate=1e5)


@pytest.fixture(params=["lastfm", "listenbrainz"])
def service(request):
    return request.param


@pytest.fixture
def fetch(request, service):
    return request.getfixturevalue(service)


@pytest.fixture
def stored(folder):
    """A user's rows in a table of the folder, as sorted (time, artist, title)."""

    def rows(table, user):
        frames = [pl.read_parquet(path) for path in (folder / table).glob("*.parquet")]
        return sorted(
            row
            for frame in frames
            for row in frame.filter(user=user)
            .select(pl.col("time").dt.epoch("s"), "artist", "title")
            .rows()
        )

    return rows
