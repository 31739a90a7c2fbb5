"""`rl.read`: from whatever the user has to a Log."""

from dataclasses import fields
from typing import Any

from relisten import checks
from relisten.errors import ParameterError
from relisten.formats import Columns, read_batches
from relisten.log.build import build_log
from relisten.log.log import Log
from relisten.log.skips import LISTEN_SECONDS
from relisten.progress import track


def read(
    *sources: Any,
    skips: str = "auto",
    threshold: float = LISTEN_SECONDS,
    duplicates: str = "collapse",
    **columns: Any,
) -> Log:
    """Read paths, globs, folders, archives, or pandas, Polars or Arrow frames, as one Log.

    - `skips`: "auto" goes by a listened column, else the time played, else a skipped column.
      "gaps" goes by the time to the user's next event, as Sguerra et al. do for scrobbles.
    - `threshold`: the seconds of play that make a listen.
    - `duplicates`: "collapse" rows equal in user, item and time to the longest play, or "keep".
    - `columns`: the fields of `Columns`, such as `user="uid"`, for what is not recognised.

    >>> import polars as pl, relisten as rl
    >>> plays = pl.DataFrame({"song": ["a", "b", "a"], "at": [0, 200, 500]})
    >>> rl.read(plays, item="song", time="at").events["recency"].to_list()
    [None, None, 500.0]
    """
    checks.one_of("skips", skips, ["auto", "gaps"])
    for option in columns:
        checks.one_of("An option of read", option, [field.name for field in fields(Columns)])
    listed = [
        source
        for given in sources
        for source in (given if isinstance(given, list | tuple) else [given])
    ]
    if not listed:
        raise ParameterError("Give at least one file, folder or frame to read.")
    batches = read_batches(listed, Columns(**columns))
    log = build_log(track(batches, "Reading"), threshold, duplicates)
    return log.with_gap_skips(threshold) if skips == "gaps" else log
