"""The workbook that Deezer sends in answer to a request for personal data."""

import re

import polars as pl

from relisten.formats.layout import Layout

HISTORY = Layout(
    "deezer",
    signature=("Song Title", "Artist", "Listening Time", "Date", "ISRC|Platform Name|Album Title"),
    columns={"artist": "Artist", "title": "Song Title", "time": "Date", "played": "Listening Time"},
    derive={"played": pl.when(pl.col("played") >= 0).then("played")},
    played_unit="s",
    personal=True,
)
LISTS = Layout(
    "deezer",
    signature=("Song Title", "Artists", "ISRC"),
    columns={"artist": "Artists", "title": "Song Title"},
    personal=True,
    needs_kind=True,
)
LAYOUTS = (HISTORY, LISTS)


def sheets_of(names: list[str]) -> list[str]:
    """The sheets about listening, if the workbook is Deezer's. The others hold account details."""
    about = r"(?i)\d+_(listeningHistory|favoriteSongs?|dislikedTracks)"
    return [name for name in names if re.fullmatch(about, name)]
