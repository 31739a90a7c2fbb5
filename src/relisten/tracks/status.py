"""`rl.tracks`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from relisten import checks
from relisten.display import Printable
from relisten.errors import ParameterError
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.lookup import artist_codes, artist_names, user_code
from relisten.log.partition import Partition
from relisten.tracks.tally import tally
from relisten.tracks.verdict import STATUSES, judge
from relisten.units import DAY

_USUAL_WINDOW = 30
_FIGURES = ("listens", "days", "recent", "usual", "recent_skip_rate", "usual_skip_rate")
_LATELY = 5
_NAME_WIDTH = 48


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(Printable):
    """The status of each listener's tracks or artists at the end of a log."""

    table: pl.DataFrame
    """By user and status, with the most to show for it first. The columns:

    - `user`; `item` with any `artist` and `title`, or `artist` alone; `status`;
    - `listens`, and the `days` with one, over the whole history;
    - `recent`: listens in the last window; `usual`: listens for each window before it;
    - `recent_skip_rate`, `usual_skip_rate`, `last_listen`, and `evidence` in words.
    """
    by: str
    window_days: int
    printed_rows: int = 10
    """For each status but unjudged, which is only counted."""

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each status."""
        return dict.fromkeys(STATUSES, 0) | dict(self.table["status"].value_counts().iter_rows())

    @property
    def rising(self) -> pl.DataFrame:
        return self.table.filter(status="rising")

    @property
    def steady(self) -> pl.DataFrame:
        return self.table.filter(status="steady")

    @property
    def tiring(self) -> pl.DataFrame:
        return self.table.filter(status="tiring")

    @property
    def dormant(self) -> pl.DataFrame:
        return self.table.filter(status="dormant")

    @property
    def unjudged(self) -> pl.DataFrame:
        return self.table.filter(status="unjudged")

    def blocks(self) -> Iterator[str | pl.DataFrame]:
        counts, users, n = self.counts, self.table["user"].n_unique(), self.printed_rows
        whose = f" of {users:,} listeners" * (users > 1)
        yield (
            f"{self.by.capitalize()}s{whose}: "
            + ", ".join(f"{count:,} {status}" for status, count in counts.items())
            + f".\nAn arrow leads from the usual rate for {self.window_days} days "
            f"to the log's last {self.window_days} days."
        )
        if not counts["tiring"] + counts["steady"]:
            yield "Little was played often enough lately to show tiring. Try a longer window."
        for status in ("tiring", "rising", "dormant", "steady"):
            if count := counts[status]:
                yield status.capitalize() + f" (first {n:,} of {count:,})" * (count > n)
                shown = _readable(self.table.filter(status=status).head(n), self.by)
                yield shown if users > 1 else shown.drop("user")


def tracks(
    log: Log, *, by: str = "track", user: Any = None, window_days: int | None = None
) -> Tracks:
    """Judge each track rising, steady, tiring or dormant, from its own plays and skips.

    Args:
        by: "track" or "artist".
        user: Judge for this listener alone. By default, for each listener.
        window_days: The recent period, which ends with the log. By default 30 days, or a third
            of a log that is shorter than 90.

    >>> import relisten as rl
    >>> found = rl.tracks(rl.simulate(users=1, items=500, events=5_000))
    >>> found.dormant["recent"].max()
    0
    """
    require_log(log)
    by = checks.one_of("by", by, ("track", "artist"))
    first, end = log.totals.first or 0, log.totals.last or 0
    if window_days is None:
        window_days = int(np.clip((end - first + DAY) // (3 * DAY), 1, _USUAL_WINDOW))
    window = checks.integer("window_days", window_days, most=36_500)
    names, subject_of_item = _artists(log) if by == "artist" else (log.catalogue, None)
    code = None if user is None else user_code(log, user)
    if code is None:
        require_memory(log, "Judging every listener's tracks", per_pair=200)

    def judged(partition: Partition) -> pl.DataFrame:
        if code is not None:
            partition = partition.select(partition.user == code)
        if subject_of_item is not None:
            partition = replace(partition, item=subject_of_item[partition.item])
        rows = judge(tally(partition, end, window).filter(pl.col("subject") >= 0), window)
        return _in_order(rows).select(
            "user", "subject", "status", *_FIGURES, "last_listen", "evidence"
        )

    rows = pl.concat(log.map(judged, "Judging tracks"))
    table = rows.with_columns(
        log.users.gather(rows["user"]), last_listen=log.clock.times(rows["last_listen"])
    )
    named = [table["user"], *names[rows["subject"]], *table.drop("user", "subject")]
    return Tracks(pl.DataFrame(named), by, window)


def _artists(log: Log) -> tuple[pl.DataFrame, np.ndarray]:
    """The artists, each in its most played spelling, and each item's row there (-1: unknown)."""
    if (code := artist_codes(log)) is None:
        raise ParameterError("This log names no artists. Judge it by track, or name the column.")
    return artist_names(log).to_frame(), code


def _in_order(rows: pl.DataFrame) -> pl.DataFrame:
    status = pl.col("status")
    change = (pl.col("recent") - pl.col("usual")).abs() + pl.col("recent_skips")
    # What was dropped lately is more news than what was dropped long ago.
    standing = pl.col("listens") + _LATELY * pl.col("usual").fill_null(0)
    weight = pl.when(status.is_in(["rising", "tiring"])).then(change).otherwise(standing)
    return rows.sort("user", status.cast(pl.Enum(STATUSES)), -weight, "subject")


def _readable(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    """A few narrow columns, for a terminal."""
    known = [pl.col(name).cast(pl.String) for name in ("artist", "title") if name in rows.columns]
    fallback = [pl.col("item").cast(pl.String)] if by == "track" else []
    full = [pl.concat_str(known, separator=" - ")] if by == "artist" or "title" in rows else []
    name = pl.coalesce(*full, *fallback)
    name = (
        pl.when(name.str.len_chars() > _NAME_WIDTH)
        .then(name.str.head(_NAME_WIDTH - 1) + "…")
        .otherwise(name)
    )

    def percent(column: str) -> pl.Expr:
        return pl.format("{}%", (100 * pl.col(column)).round().cast(pl.Int64)).fill_null("-")

    last = pl.col("last_listen")
    return rows.select(
        "user",
        name.alias(by),
        total="listens",
        listens=pl.format("{} → {}", pl.col("usual").round(1).fill_null(0), "recent"),
        skips=pl.format("{} → {}", percent("usual_skip_rate"), percent("recent_skip_rate")),
        last=last.dt.date() if rows["last_listen"].dtype.is_temporal() else last,
        evidence="evidence",
    )
