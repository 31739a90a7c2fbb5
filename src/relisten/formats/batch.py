"""What every format yields: plain frames of events and feedback, with raw ids."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

FEEDBACK_KINDS = ("love", "unlove", "ban", "unban")


@dataclass
class Batch:
    """Consecutive rows of one file. A large file comes as many batches, to bound memory.

    Both frames identify a row by these columns, none of which but `artist` and `title` holds nulls:

    - `user`: left out where the source names nobody;
    - `item`, or else `artist` and `title` (one may be missing), or all three if the names only
      describe the item. Ids are integers, String or Categorical.

    `events` also has:

    - `time` (Int64 microseconds): the source's own timestamp, which orders the rows;
    - `start` (the same, optional): the start of play, where `time` marks something else;
    - `listened` (Boolean), `played` (Float32 seconds), `skipped` (Boolean): all optional and
      nullable. The first that is known decides whether a row is a listen;
    - `split` (String, optional: train, validation or test), and any context columns asked for.

    `feedback` also has `time` (nullable) and `kind` (String, one of FEEDBACK_KINDS).
    """

    format: str
    origin: str
    """The file or archive member. Batches of one file share it and follow one another."""
    events: pl.DataFrame | None = None
    feedback: pl.DataFrame | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    calendar: bool = True
    """Times count from 1970 in UTC, not from an origin of the source's own."""
    coarse_clock: bool = False
    """Rows equal in user, item and time may be separate plays, and are kept."""
    untyped_ids: bool = False
    """The source is text, so its ids are integers if all of them are spelled as integers."""
    personal: bool = False
    """The source is a listener's own export, which may overlap their others."""
    export: str = ""
    """The file, folder or archive that was handed out as a whole. Its parts do not overlap."""
