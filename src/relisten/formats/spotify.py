"""Spotify's extended streaming history and account data."""

from typing import Any

import polars as pl

from relisten.formats.layout import FIRST_SCROBBLE, Layout
from relisten.units import SECOND

_end = pl.col("time")
_unpaused_start = _end - (pl.col("played") * SECOND).round().cast(pl.Int64)

# The field holds 0, 1, or the start of play in seconds or in milliseconds.
_offline = pl.col("offline").cast(pl.Float64)
_offline_seconds = pl.when(_offline > 1e11).then(_offline / 1000).otherwise(_offline)
_recorded_start = pl.when(_offline_seconds > FIRST_SCROBBLE).then(_offline_seconds * SECOND)

_nameless = pl.col("title").is_null()
_reason = pl.col("reason").str.to_lowercase()

EXTENDED = Layout(
    "spotify-extended",
    signature=(
        "ts",
        "ms_played",
        "master_metadata_track_name|track_name|track|title",
        "master_metadata_track_name|spotify_track_uri|reason_end",
    ),
    columns={
        "artist": "master_metadata_album_artist_name|artist_name|artist",
        "title": "master_metadata_track_name|track_name|track|title",
        "time": "ts",
        "played": "ms_played",
        "skipped": "skipped",
        "reason": "reason_end",
        "offline": "offline_timestamp",
        "episode": "spotify_episode_uri",
        "episode_name": "episode_name",
        "audiobook": "audiobook_title",
    },
    numbers=("offline",),
    derive={
        "start": pl.min_horizontal(
            _unpaused_start, _recorded_start.round().cast(pl.Int64, strict=False), _end
        )
    },
    leave_out={
        "podcast": _nameless & pl.coalesce("episode", "episode_name").is_not_null(),
        "audiobook": _nameless & pl.col("audiobook").is_not_null(),
        "failed play": (_reason == "trackerror")
        | (_reason == "trackdone") & (pl.col("played") == 0),
    },
    played_unit="ms",
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
ACCOUNT = Layout(
    "spotify-account",
    signature=("endTime", "msPlayed", "trackName"),
    columns={
        "artist": "artistName",
        "title": "trackName",
        "time": "endTime",
        "played": "msPlayed",
        "episode": "episodeName",
    },
    derive={"start": _unpaused_start},
    leave_out={
        "podcast": _nameless & pl.col("episode").is_not_null(),
        "unknown track": (pl.col("artist") == "Unknown Artist")
        & (pl.col("title") == "Unknown Track"),
    },
    played_unit="ms",
    coarse_clock=True,
    personal=True,
)
PODCASTS = Layout(
    "spotify-account",
    signature=("endTime", "msPlayed", "episodeName"),
    columns={"title": "episodeName", "time": "endTime"},
    leave_out={"podcast": pl.lit(True)},
    personal=True,
)
LIBRARY = Layout(
    "spotify-library",
    signature=("library_kind",),
    columns={"artist": "artist", "title": "track", "kind": "library_kind"},
    personal=True,
)
LAYOUTS = (EXTENDED, ACCOUNT, PODCASTS, LIBRARY)


def library_records(document: dict[str, Any]) -> list[Any] | None:
    """The saved and the banned tracks, if `document` is YourLibrary.json."""
    lists = {kind: document.get(name) for kind, name in _LIBRARY_LISTS.items()}
    tracks = [
        {"artist": None, "track": None, **track, "library_kind": kind}
        for kind, listed in lists.items()
        if isinstance(listed, list)
        for track in listed
        if isinstance(track, dict)
    ]
    is_library = bool({"bannedTracks", "albums", "shows"} & document.keys()) or (
        bool(tracks) and tracks[0].keys() == {"artist", "album", "track", "uri", "library_kind"}
    )
    return tracks if is_library and isinstance(lists["love"], list) else None


_LIBRARY_LISTS = {"love": "tracks", "ban": "bannedTracks"}
