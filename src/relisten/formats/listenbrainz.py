"""ListenBrainz: a user's export, pages of its API, and the public dumps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import polars as pl

from relisten.formats.batch import Batch
from relisten.formats.files import File
from relisten.formats.layout import FIRST_SCROBBLE, Layout
from relisten.units import SECOND

_TRACK = {"artist": "track_metadata.artist_name", "title": "track_metadata.track_name"}
_PLAYED = {
    "seconds": "track_metadata.additional_info.duration_played",
    "spotify_ms": "track_metadata.additional_info.ms_played",
}
_RECORDING = {
    "msid": "recording_msid|track_metadata.recording_msid",
    "mbid": "track_metadata.additional_info.recording_mbid",
    "mapped_mbid": "track_metadata.mbid_mapping.recording_mbid",
}
_spotify_seconds = pl.col("spotify_ms") / 1000
_played = pl.coalesce("seconds", _spotify_seconds)
_TIMING = {
    "played": pl.when(_played.is_between(0, 1e9)).then(_played),
    # A play that was imported from Spotify's archive keeps Spotify's time, which is its end.
    "start": pl.when(_spotify_seconds.is_between(0, 1e9)).then(
        pl.col("time") - (_spotify_seconds * SECOND).cast(pl.Int64, strict=False)
    ),
}

LISTENS = Layout(
    "listenbrainz",
    signature=("listened_at", "track_metadata.track_name"),
    columns={"user": "user_name", "time": "listened_at", **_TRACK, **_PLAYED, **_RECORDING},
    numbers=tuple(_PLAYED),
    derive=_TIMING,
    carry=tuple(_RECORDING),
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
FEEDBACK = Layout(
    "listenbrainz",
    signature=("score", "created", "recording_msid|recording_mbid"),
    columns={
        "time": "created",
        "score": "score",
        "msid": "recording_msid",
        "mbid": "recording_mbid",
        "given_artist": _TRACK["artist"],
        "given_title": _TRACK["title"],
    },
    numbers=("score",),
    derive={
        "item": pl.coalesce("mbid", "msid"),
        "kind": pl.col("score").sign().replace_strict({1: "love", -1: "ban"}, default="unlove"),
    },
    leave_out={"other kind of row": pl.col("score").is_null()},
    carry=("msid", "mbid", "given_artist", "given_title"),
    undated_before=FIRST_SCROBBLE,
    personal=True,
)
JSON_DUMP = Layout(
    "listenbrainz-dump",
    signature=("timestamp", "track_metadata.track_name"),
    columns={"user": "user_name", "time": "timestamp", **_TRACK, **_PLAYED},
    numbers=tuple(_PLAYED),
    derive=_TIMING,
    undated_before=FIRST_SCROBBLE,
)
PARQUET_DUMP = Layout(
    "listenbrainz-dump",
    signature=("listened_at", "recording_msid", "artist_name", "recording_name"),
    columns={"artist": "artist_name", "title": "recording_name", "time": "listened_at"},
    undated_before=FIRST_SCROBBLE,
)
LAYOUTS = (LISTENS, FEEDBACK, JSON_DUMP, PARQUET_DUMP)


class _Account(msgspec.Struct, forbid_unknown_fields=True):
    user_id: int
    username: str


def owner_in(file: File) -> str | None:
    """The user's name, if `file` is the user.json of an export."""
    try:
        return msgspec.json.decode(file.head, type=_Account).username
    except (msgspec.MsgspecError, UnicodeError):
        return None


def name_feedback(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Feedback has ids but no names. Hold it back, and name it after the listens with those ids."""
    held, recordings = [], []
    for batch in batches:
        if batch.format != LISTENS.name:
            yield batch
        elif batch.feedback is not None:
            held.append(batch)
        elif batch.events is not None:
            if not set(_RECORDING).isdisjoint(batch.events.columns):
                recordings.append(_recordings(batch.events))
            yield replace(
                batch, events=batch.events.drop(*_RECORDING, *FEEDBACK.carry, strict=False)
            )
    names = pl.concat([_NO_RECORDINGS, *recordings], how="diagonal_relaxed")
    names = names.sort("preference", maintain_order=True).unique("id", keep="first")
    for batch in held:
        yield from _named(batch, names.drop("preference"))


_NO_RECORDINGS = pl.DataFrame(
    schema={"id": pl.String, "artist": pl.String, "title": pl.String, "preference": pl.Int32}
)


def _recordings(events: pl.DataFrame) -> pl.DataFrame:
    track = [name for name in _TRACK if name in events]
    return pl.concat(
        events.select(*track, id=column, preference=pl.lit(preference, pl.Int32))
        .drop_nulls("id")
        .unique("id", keep="first", maintain_order=True)
        for preference, column in enumerate(_RECORDING)
        if column in events
    )


def _named(batch: Batch, names: pl.DataFrame) -> Iterator[Batch]:
    assert batch.feedback is not None
    rows = batch.feedback
    if "msid" not in rows:
        yield batch
        return
    found = [
        rows.select(id=column).join(names, on="id", how="left", maintain_order="left")
        for column in ("msid", "mbid")
    ]
    rows = rows.with_columns(
        pl.coalesce(found[0][name], found[1][name], f"given_{name}").alias(name) for name in _TRACK
    ).drop(FEEDBACK.carry)
    nameless = pl.all_horizontal(pl.col(*_TRACK).is_null())
    yield replace(batch, feedback=rows.filter(~nameless).drop("item"))
    # A love of a recording that was never played is still a love.
    yield Batch(batch.format, batch.origin, feedback=rows.filter(nameless).drop(*_TRACK))
