"""From coded rows in any order to a Partition: ordering and duplicates."""

from collections import Counter

import numpy as np
import polars as pl

from relisten.jit import inner, kernel
from relisten.log.partition import Partition

_BOOKKEEPING = ("user", "item", "time", "listened", "origin")
_OPTIONAL = pl.DataFrame(schema={"played": pl.Float32, "origin": pl.UInt32})


def arrange(rows: pl.DataFrame, users: range) -> tuple[Partition, Counter[str]]:
    """The Partition of all the `rows` of `users`, and the rows that it leaves out, by reason.

    `rows` is in input order, with codes in `user` and `item`, and `time` and `listened`. `origin`
    numbers the files whose equal rows are separate plays, if there are any. `start` is the start
    of play where `time` is not. Other columns are carried along.
    """
    order, offsets = group(rows["user"].to_numpy() - users.start, len(users))
    time = rows["time"].to_numpy().take(order)
    if not _is_in_order(offsets, time):
        _turn_round(offsets, time, order)
        _sort_groups(offsets, time, order, np.empty_like(time), np.empty_like(order))
    rows = rows.drop("time")[order].with_columns(time=time)
    duplicates = np.sort(_duplicates(rows))
    if len(duplicates):
        rows = rows[np.delete(np.arange(rows.height, dtype=np.uint32), duplicates)]
        offsets = offsets - np.searchsorted(duplicates, offsets)
    if "start" in rows.columns:
        never_backwards = pl.min_horizontal("start", "time").cum_max().over("user")
        rows = rows.with_columns(time=never_backwards, stamp="time").drop("start")
    item, time, listened = (rows[name].to_numpy() for name in ("item", "time", "listened"))
    details = rows.drop(_BOOKKEEPING, strict=False).to_dict()
    partition = Partition(users.start, offsets, item, time, listened, details)
    return partition, +Counter({"duplicate": len(duplicates)})


def arrange_feedback(rows: pl.DataFrame) -> pl.DataFrame:
    """All the coded feedback of some users, by user and time, with each row once."""
    rows = rows.unique(maintain_order=True).sort("user", "time", maintain_order=True)
    if not rows["time"].has_nulls():
        return rows
    # A library's undated love is the same love as a dated one in another file.
    is_dated = pl.col("time").is_not_null()
    return rows.filter(is_dated | ~is_dated.any().over("user", "item", "kind"))


def group(keys: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: the order of the rows, and where each group starts in it."""
    order = np.empty(len(keys), np.uint32 if len(keys) < 2**32 else np.int64)
    offsets = np.zeros(groups + 2, np.int64)
    _group(np.require(keys, np.int32, ["C", "W"]), order, offsets)
    return order, offsets[:-1]


def _is_in_order(offsets: np.ndarray, time: np.ndarray) -> bool:
    """Whether time goes back only where a group starts. Most logs then need no sort compiled."""
    goes_back = np.zeros(len(time) + 1, np.bool_)
    goes_back[1:-1] = time[1:] < time[:-1]
    goes_back[offsets] = False
    return not goes_back.any()


def _duplicates(rows: pl.DataFrame) -> np.ndarray:
    """The rows that repeat another. The longest play of each kind stays."""
    tied = pl.col("time") == pl.col("time").shift()
    same = ["user", "item", "time"]
    twins = (
        rows.drop("row", strict=False)  # Context may have that name.
        .with_row_index("row")
        .filter(tied | tied.shift(-1))
        .filter(pl.struct(same).is_duplicated())
    )
    if twins.is_empty():
        return np.zeros(0, np.uint32)
    twins = pl.concat([twins, _OPTIONAL], how="diagonal_relaxed")
    # Where equal rows are separate plays, the nth in one file is the nth in another.
    repeatable = pl.when(pl.col("origin").is_not_null())
    twins = twins.with_columns(variant=repeatable.then("played"))
    nth = repeatable.then(pl.col("row").cum_count().over(*same, "variant", "origin"))
    return (
        twins.with_columns(nth=nth.otherwise(1))
        .sort("played", "listened", descending=True, nulls_last=True, maintain_order=True)
        .filter(~pl.struct(*same, "variant", "nth").is_first_distinct())["row"]
        .to_numpy()
    )


@kernel
def _group(keys: np.ndarray, order: np.ndarray, offsets: np.ndarray) -> None:
    for key in keys:
        offsets[key + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for row in range(len(keys)):
        order[offsets[keys[row] + 1]] = row
        offsets[keys[row] + 1] += 1


@kernel
def _turn_round(offsets: np.ndarray, time: np.ndarray, order: np.ndarray) -> None:
    """Reverse each group that has the newest first, as many sources do. Ties keep their order."""
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        row = start + 1
        while row < stop and time[row] <= time[row - 1]:
            row += 1
        if row < stop:
            continue
        tied = start
        for row in range(start + 1, stop + 1):
            if row == stop or time[row] != time[tied]:
                _reverse(time, order, tied, row)
                tied = row
        _reverse(time, order, start, stop)


@inner
def _reverse(time: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    for step in range((stop - start) // 2):
        left, right = start + step, stop - 1 - step
        time[left], time[right] = time[right], time[left]
        order[left], order[right] = order[right], order[left]


@kernel
def _sort_groups(
    offsets: np.ndarray,
    time: np.ndarray,
    order: np.ndarray,
    spare_time: np.ndarray,
    spare_order: np.ndarray,
) -> None:
    """Merge-sort each group by `time`, stably and in place, moving `order` along with it."""
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        width = 1
        while width < stop - start:
            for low in range(start, stop - width, 2 * width):
                middle, high = low + width, min(low + 2 * width, stop)
                if time[middle - 1] <= time[middle]:
                    continue
                for row in range(width):
                    spare_time[row], spare_order[row] = time[low + row], order[low + row]
                left, right, out = 0, middle, low
                while left < width and right < high:
                    overtakes = time[right] < spare_time[left]
                    time[out] = time[right] if overtakes else spare_time[left]
                    order[out] = order[right] if overtakes else spare_order[left]
                    right += overtakes
                    left += 1 - overtakes
                    out += 1
                for row in range(width - left):
                    time[out + row] = spare_time[left + row]
                    order[out + row] = spare_order[left + row]
            width *= 2
