"""ListenBrainz: a user's export, pages of its API, and the public dumps."""

from collections.abc import Iterable, Iterator, Sequence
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


def named_as_played(
    feedback: pl.DataFrame, plays: pl.DataFrame, ids: Sequence[str]
) -> pl.DataFrame:
    """Give feedback the artist and title of the first play of its recording, so that the two join.

    ListenBrainz describes feedback with MusicBrainz's spelling, or with no names at all. `ids` are
    the columns of `plays` that identify a recording, the surest first. Feedback may lack some.
    """
    names = pl.concat(plays.select(*_TRACK, id=column) for column in ids)
    names = names.drop_nulls("id").unique("id", keep="first")
    for column in reversed(ids):
        if column in feedback:
            feedback = feedback.update(names.rename({"id": column}), on=column)
    return feedback


def name_feedback(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Hold feedback back, and name it after the listens of its recordings."""
    held, recordings = [], [pl.DataFrame(schema=dict.fromkeys([*_TRACK, *_RECORDING], pl.String))]
    for batch in batches:
        if batch.format != LISTENS.name:
            yield batch
        elif batch.feedback is not None:
            held.append(batch)
        elif batch.events is not None:
            described = [name for name in recordings[0].columns if name in batch.events]
            recordings.append(batch.events[described].unique(maintain_order=True))
            yield replace(
                batch, events=batch.events.drop(*_RECORDING, *FEEDBACK.carry, strict=False)
            )
    plays = pl.concat(recordings, how="diagonal_relaxed")
    for batch in held:
        yield from _named(batch, plays)


def _named(batch: Batch, plays: pl.DataFrame) -> Iterator[Batch]:
    assert batch.feedback is not None
    if "msid" not in batch.feedback:
        yield batch
        return
    given = batch.feedback.with_columns(artist="given_artist", title="given_title")
    rows = named_as_played(given, plays, list(_RECORDING)).drop(FEEDBACK.carry)
    nameless = pl.all_horizontal(pl.col(*_TRACK).is_null())
    yield replace(batch, feedback=rows.filter(~nameless).drop("item"))
    # A love of a recording that was never played is still a love.
    yield Batch(batch.format, batch.origin, feedback=rows.filter(nameless).drop(*_TRACK))
