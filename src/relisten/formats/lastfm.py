"""Last.fm: pages of its API, and the files that export tools make of them."""

from typing import Any

import polars as pl

from relisten.errors import InputError
from relisten.formats.layout import FIRST_SCROBBLE, Headerless, Layout
from relisten.formats.table import Table

_KINDS = {"recenttracks": "play", "lovedtracks": "love"}
_FIELD = r'(?:[^,"]*|"(?:[^"]|"")*")'


def _named_in_header(table: Table) -> str | None:
    return next((name.partition("#")[2] or None for name in table.names if "#" in name), None)


PAGES = Layout(
    "lastfm-api",
    signature=("artist.#text|artist.name", "name", "date.uts|@attr.nowplaying|page_kind"),
    columns={
        "artist": "artist.#text|artist.name",
        "title": "name",
        "time": "date.uts",
        "kind": "page_kind",
        "love": "loved",
        "playing": "@attr.nowplaying",
    },
    leave_out={"now playing": pl.col("playing") == "true"},
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
WITH_HEADER = Layout(
    "lastfm-csv",
    signature=("uts", "utc_time", "artist", "track"),
    columns={"artist": "artist", "title": "track", "time": "uts"},
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
WITHOUT_HEADER = Layout(
    "lastfm-minutes",
    headerless=Headerless(
        ("Last.fm artist", "album", "track", "date"),
        rf'(?:{_FIELD},){{3}}"?\d\d? [A-Z][a-z]{{2}} \d{{4}},? \d\d?:\d\d"?',
        separator=",",
        quoted=True,
    ),
    columns={"artist": "Last.fm artist", "title": "track", "time": "date"},
    undated_before=FIRST_SCROBBLE,
    coarse_clock=True,
    personal=True,
)
STATS_CSV = Layout(
    "lastfmstats",
    signature=("artist", "track", "date#*"),
    columns={"artist": "artist", "title": "track", "time": "date#*"},
    user=_named_in_header,
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
STATS_JSON = Layout(
    "lastfmstats",
    signature=("artist", "track", "date", "scrobbler"),
    columns={"user": "scrobbler", "artist": "artist", "title": "track", "time": "date"},
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
LAYOUTS = (PAGES, WITH_HEADER, WITHOUT_HEADER, STATS_CSV, STATS_JSON)


def is_page(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_error = {"error", "message"} <= record.keys() <= {"error", "message", "links"}
    bare = record.keys() <= {"track", "@attr"} and isinstance(record.get("track"), list | dict)
    return is_error or bare or any(isinstance(record.get(name), dict) for name in _KINDS)


def page_records(page: dict[str, Any], origin: str, kind: str | None) -> list[Any]:
    """The tracks of one page. `kind` is what they are if the page has lost its wrapper."""
    if "error" in page:
        raise InputError(
            f"{origin} is an error reply from Last.fm: {str(page['message'])[:200]!r} "
            f"(code {str(page['error'])[:20]}). Fetch it again, or remove it."
        )
    wrapper = next((name for name in _KINDS if isinstance(page.get(name), dict)), None)
    body = page[wrapper] if wrapper else page
    about = body.get("@attr")
    shared = {
        "user": about.get("user") if isinstance(about, dict) else None,
        "page_kind": _KINDS[wrapper] if wrapper else kind or "play",
    }
    tracks = body.get("track") or []
    return [
        {"name": None, **track, **shared, "artist": {"name": _artist(track.get("artist"))}}
        if isinstance(track, dict)
        else track
        for track in (tracks if isinstance(tracks, list) else [tracks])
    ]


def stats_records(document: dict[str, Any]) -> list[Any] | None:
    """The scrobbles, if `document` is an export of lastfmstats.com."""
    if not isinstance(document.get("scrobbles"), list) or "username" not in document:
        return None
    owner = {"scrobbler": document["username"]}
    return [row | owner if isinstance(row, dict) else row for row in document["scrobbles"]]


def _artist(artist: Any) -> Any:
    return artist.get("#text") or artist.get("name") if isinstance(artist, dict) else artist
