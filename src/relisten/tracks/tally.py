"""Each track's recent plays and skips beside its usual ones."""

import numpy as np
import polars as pl

from relisten.formats.batch import SECOND
from relisten.log.partition import Partition

DAY = 86_400 * SECOND
USUAL_WINDOWS = 3
"""What is usual for a track comes from at most this many windows before the recent one."""


def tally(partition: Partition, subject: np.ndarray, end: int, window: int) -> pl.DataFrame:
    """One row for each user and `subject` (one code an event), over days counted back from `end`.

    - `listens`, `days` (those with a listen), `last_listen`: over the whole history;
    - `span`, `silence`: the user's active days from its first listen to its last, and since;
    - `recent_*`, `usual_*`: in the last `window` days and in the period before, which starts with
      the subject's first event but lasts from one window to three. They are its `listens`, `skips`,
      `days` and `pull`, and the user's `active` days and `volume` of listens. Pull is the sum of
      the square roots of daily listens, in which one binge does not drown the other days;
    - `usual_length`: the days of that period which the user's history covers;
    - `pull_clump`, `skip_clump`: over both periods, how much comes at once on a typical day.
    """
    ago, listens, skips = pl.col("ago"), pl.col("listens"), pl.col("skips")
    events = pl.DataFrame(
        {
            "user": partition.user,
            "subject": subject,
            "ago": (end - partition.time) // DAY,
            "time": partition.time,
            "listened": partition.listened,
        }
    )
    daily = events.group_by("user", "subject", "ago").agg(
        listens=pl.col("listened").cast(pl.Int64).sum(),
        skips=(~pl.col("listened")).cast(pl.Int64).sum(),
        last_listen=pl.when("listened").then("time").max(),
    )
    heard, longest = listens > 0, (1 + USUAL_WINDOWS) * window
    periods = {"recent": ago < window, "usual": ago.is_between(window, longest, closed="left")}
    measures = {"listens": listens, "skips": skips, "days": heard.cast(pl.Int64)}
    measures["pull"] = listens.sqrt()

    def clump(count: pl.Expr) -> pl.Expr:
        counted = count * (ago < longest)
        return ((counted * counted).sum() / counted.sum()).fill_nan(1)

    subjects = daily.group_by("user", "subject").agg(
        listens.sum(),
        pl.col("last_listen").max(),
        *(
            (count * inside).sum().alias(f"{period}_{name}")
            for period, inside in periods.items()
            for name, count in measures.items()
        ),
        days=heard.sum().cast(pl.Int64),
        pull_clump=clump(measures["pull"]),
        skip_clump=clump(skips),
        met_ago=ago.max(),
        first_ago=pl.when(heard).then(ago).max().fill_null(0),
        last_ago=pl.when(heard).then(ago).min().fill_null(0),
    )
    return _with_activity(subjects, daily, window)


def _with_activity(subjects: pl.DataFrame, daily: pl.DataFrame, window: int) -> pl.DataFrame:
    """Add what each subject's user was doing over the same days."""
    active = daily.group_by("user", "ago").agg(pl.col("listens").sum()).sort("user", "ago")
    ago = active["ago"].to_numpy()
    key = (active["user"].to_numpy().astype(np.int64) << 32) + ago
    volume = np.append(0, active["listens"].to_numpy().cumsum())
    user = subjects["user"].to_numpy().astype(np.int64) << 32

    def row(days_ago: np.ndarray | int) -> np.ndarray:
        return np.searchsorted(key, user + days_ago)

    met, first, last = (subjects[f"{name}_ago"].to_numpy() for name in ("met", "first", "last"))
    reach = np.clip(met + 1, 2 * window, (1 + USUAL_WINDOWS) * window)
    now, middle, start = row(0), row(window), row(reach)
    history = ago[row(1 << 32) - 1] + 1
    return subjects.drop("met_ago", "first_ago", "last_ago").with_columns(
        span=row(first + 1) - row(last),
        silence=row(last) - now,
        recent_active=middle - now,
        usual_active=start - middle,
        recent_volume=volume[middle] - volume[now],
        usual_volume=volume[start] - volume[middle],
        usual_length=np.maximum(np.minimum(reach, history) - window, 0),
    )
