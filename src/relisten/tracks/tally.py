"""Each track's recent plays and skips beside its usual ones."""

import numpy as np
import polars as pl

from relisten.log.arrange import group
from relisten.log.partition import Partition
from relisten.ragged import keys_of
from relisten.units import DAY

USUAL_WINDOWS = 3
"""What is usual for a track comes from at most this many windows before the recent one."""


def tally(partition: Partition, end: int, window: int) -> pl.DataFrame:
    """One row for each user and `subject` (an item's code), over days counted back from `end`.

    - `listens`, `days` (those with a listen), `last_listen`: over the whole history;
    - `span`, `silence`: the user's active days from its first listen to its last, and since;
    - `recent_*`, `usual_*`: in the last `window` days and in the period before, which starts with
      the subject's first event but lasts from one window to three. They are its `listens`, `skips`,
      `days` and `pull`, and the user's `active` days and `volume` of listens. Pull is the sum of
      the square roots of daily listens, in which one binge does not drown the other days;
    - `usual_length`: the days of that period which the user's history covers;
    - `pull_clump`, `skip_clump`: over both periods, how much comes at once on a typical day.
    """
    ago = (end - partition.time) // DAY
    history = partition.history
    pairs, longest = len(history.pair_item), (1 + USUAL_WINDOWS) * window

    # In order of pair and then of time, each day of a pair is a run of events.
    order, offsets = group(history.pair, pairs)
    pair, days_ago, listened = history.pair[order], ago[order], partition.listened[order]
    starts, listens = _runs(pair, days_ago, listened)
    skips = np.diff(starts, append=len(order)) - listens
    day_pair, day_ago = pair[starts].astype(np.intp), days_ago[starts]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(day_pair, values, pairs).astype(np.result_type(values, np.int64))

    def clump(count: np.ndarray) -> np.ndarray:
        counted = count * (day_ago < longest)
        whole = total(counted)
        return np.divide(total(counted * counted), whole, out=np.ones(pairs), where=whole > 0)

    measures = {"listens": listens, "skips": skips, "days": listens > 0, "pull": np.sqrt(listens)}
    periods = {"recent": day_ago < window, "usual": (window <= day_ago) & (day_ago < longest)}
    user = np.repeat(partition.users, np.diff(history.pair_offsets))
    # The times of each pair's listens in turn, and last one for the pairs that have none.
    times, heard = np.append(partition.time[order[listened]], end), history.pair_listens > 0
    stops = history.pair_listens.cumsum()
    first, last = (
        times[np.where(heard, at, -1)] for at in (stops - history.pair_listens, stops - 1)
    )
    subjects = {
        "user": user,
        "subject": history.pair_item,
        "listens": history.pair_listens.astype(np.int64),
        "last_listen": last,
        **{
            f"{period}_{name}": total(count * inside)
            for period, inside in periods.items()
            for name, count in measures.items()
        },
        "days": total(measures["days"]),
        "pull_clump": clump(measures["pull"]),
        "skip_clump": clump(skips),
    }
    met, first, last = days_ago[offsets[:-1]], (end - first) // DAY, (end - last) // DAY
    activity = _activity(partition, ago, user, met, first, last, window)
    return pl.DataFrame(subjects | activity).with_columns(
        pl.when(pl.col("listens") > 0).then("last_listen")
    )


def _runs(
    owner: np.ndarray, ago: np.ndarray, listened: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of events with one owner and one day starts, and its listens."""
    starts = np.flatnonzero(np.diff(owner, prepend=-1) | np.diff(ago, prepend=-1))
    return starts, np.diff(np.append(0, listened.cumsum())[np.append(starts, len(ago))])


def _activity(
    partition: Partition,
    ago: np.ndarray,
    user: np.ndarray,
    met: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    window: int,
) -> dict[str, np.ndarray]:
    """What each subject's `user` was doing, given the days since it was met and heard."""
    starts, listens = _runs(partition.user, ago, partition.listened)
    key = keys_of(partition.user[starts], ago[starts])
    order = key.argsort()
    key, ago, volume = key[order], ago[starts[order]], np.append(0, listens[order].cumsum())

    def row(days_ago: np.ndarray) -> np.ndarray:
        return key.searchsorted(keys_of(user, days_ago))

    reach = np.clip(met + 1, 2 * window, (1 + USUAL_WINDOWS) * window)
    start, silent, own = row(reach), row(last), user - partition.first_user
    now, middle, end = (
        key.searchsorted(keys_of(partition.users, 0) + days)[own] for days in (0, window, 1 << 32)
    )
    history = ago[end - 1] + 1
    return {
        "span": row(first + 1) - silent,
        "silence": silent - now,
        "recent_active": middle - now,
        "usual_active": start - middle,
        "recent_volume": volume[middle] - volume[now],
        "usual_volume": volume[start] - volume[middle],
        "usual_length": np.maximum(np.minimum(reach, history) - window, 0),
    }
