"""Research data sets. Those with a header and usual column names need no declaration."""

import polars as pl

from relisten.formats.files import name_of
from relisten.formats.layout import Headerless, Layout

_TEXT = r"[^\t]*"
_MBID = r"[0-9a-f-]{36}"

LASTFM_1K = Layout(
    "lastfm-1k",
    headerless=Headerless(
        ("user", "time", "artist_mbid", "artist", "track_mbid", "track"),
        rf"{_TEXT}\t\d{{4}}-\d\d-\d\dT[\d:]+Z\t{_TEXT}\t{_TEXT}\t{_TEXT}\t{_TEXT}",
    ),
    columns={"user": "user", "time": "time", "artist": "artist", "title": "track"},
)
LFM_1B = Layout(
    "lfm-1b",
    headerless=Headerless(
        ("user_id", "artist_id", "album_id", "track_id", "unix_time"), r"(\d+\t){4}\d{9,10}"
    ),
    columns={"user": "user_id", "item": "track_id", "time": "unix_time"},
)
MLHD = Layout(
    "mlhd",
    headerless=Headerless(
        ("time", "artist_id", "release_id", "recording_id"),
        rf"\d+\t({_MBID}(,{_MBID})*)?\t({_MBID})?\t({_MBID})?",
    ),
    columns={"item": "recording_id", "time": "time"},
    user=lambda table: name_of(table.origin),
)

_YAMBDA = {"user": "uid", "item": "item_id|item_ids", "time": "timestamp|timestamps"}
YAMBDA_LISTENS = Layout(
    "yambda",
    signature=(*_YAMBDA.values(), "played_ratio_pct", "track_length_seconds"),
    columns={
        **_YAMBDA,
        "kind": "event_type",
        "percent": "played_ratio_pct",
        "length": "track_length_seconds",
    },
    numbers=("percent", "length"),
    derive={"played": pl.col("percent").cast(pl.Float64) * pl.col("length") / 100},
    time_unit="s",
)
YAMBDA_FEEDBACK = Layout(
    "yambda",
    signature=(*_YAMBDA.values(), "is_organic"),
    columns={**_YAMBDA, "kind": "event_type"},
    time_unit="s",
    needs_kind=True,
)
KUAIRAND = Layout(
    "kuairand",
    signature=("user_id", "video_id", "time_ms", "play_time_ms"),
    columns={
        "user": "user_id",
        "item": "video_id",
        "time": "time_ms",
        "listened": "long_view",
        "played": "play_time_ms",
        "love": "is_like",
        "ban": "is_hate",
    },
    time_unit="ms",
    played_unit="ms",
    flags_are_dated=True,
)
RECBOLE_MERGED = Layout(
    "recbole",
    signature=("*:token", "num_repeat:float"),
    refusal="has one row for all of a user's plays of an item (num_repeat), so the repeats are "
    "lost. Convert the data set again, without merging repeated interactions.",
)
RECBOLE = Layout("recbole", signature=("*:token",))

LAYOUTS = (
    LASTFM_1K,
    LFM_1B,
    MLHD,
    YAMBDA_LISTENS,
    YAMBDA_FEEDBACK,
    KUAIRAND,
    RECBOLE_MERGED,
    RECBOLE,
)
