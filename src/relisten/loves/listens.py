"""A partition's listens by pair, and the comparison of loved tracks with similar unloved ones."""

from typing import NamedTuple

import numpy as np

from relisten.jit import inner, kernel
from relisten.log.partition import Partition
from relisten.units import SECOND

DURING_PLAY = 600 * SECOND
"""A love this soon after a listen started was given while the track played."""

NEVER = np.iinfo(np.int64).max

# Play counts match exactly up to 7, and then to within about a fifth.
_BAND_STARTS = np.unique(np.ceil(1.2 ** np.arange(120) - 0.5).astype(np.int64))
_CONTROLS = 10
_CANDIDATES = 200


class Listens(NamedTuple):
    """The start times of a partition's listens, in two orders."""

    by_user: np.ndarray
    user_offsets: np.ndarray
    by_pair: np.ndarray
    pair_offsets: np.ndarray


class Candidates(NamedTuple):
    """The listens that can serve as controls, ordered by play-count band, user and time."""

    stratum: np.ndarray
    """The band times the number of users, plus the user."""
    time: np.ndarray
    pair: np.ndarray
    position: np.ndarray
    """In `Listens.by_pair`."""


class Matches(NamedTuple):
    """One value for each case. A case with no control holds zeros."""

    controls: np.ndarray
    difference: np.ndarray
    """The case's change in listens from the window before to the one after, less its controls'."""
    crossover: np.ndarray
    """The share of the window after in which its controls had been loved too."""
    placebo_controls: np.ndarray
    """Those of its controls whose history, like its own, reaches back one more window."""
    placebo_difference: np.ndarray
    """The same difference from those controls, one window earlier."""


def index_listens(partition: Partition) -> tuple[Listens, Candidates]:
    """Arrange the listens of `partition` for counting and for matching."""
    history, rows = partition.history, np.flatnonzero(partition.listened)
    time, pair, playcount = partition.time[rows], history.pair[rows], history.playcount[rows]
    user_offsets = np.searchsorted(rows, partition.offsets)
    pair_offsets = np.append(0, np.cumsum(history.pair_listens, dtype=np.int64))
    position = pair_offsets[pair] + playcount
    by_pair = np.empty_like(time)
    by_pair[position] = time

    users = len(user_offsets) - 1
    band = _band(np.arange(playcount.max(initial=0) + 1) + 1).astype(np.uint8)[playcount]
    stratum = band * np.int64(users) + np.repeat(np.arange(users), np.diff(user_offsets))
    order = np.argsort(band, kind="stable")
    return (
        Listens(time, user_offsets, by_pair, pair_offsets),
        Candidates(stratum[order], time[order], pair[order], position[order]),
    )


def count_until(
    times: np.ndarray, offsets: np.ndarray, runs: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    """For each of `runs` in `times`, how many of its times are at or before its moment."""
    ends = np.empty(len(runs), np.int64)
    _search_each(times, offsets[runs], offsets[runs + 1], np.array(moments), ends)
    return ends - offsets[runs]


def match(
    partition: Partition,
    listens: Listens,
    candidates: Candidates,
    loved_at: np.ndarray,
    pair: np.ndarray,
    date: np.ndarray,
    window: int,
) -> Matches:
    """Compare each case, a `pair` at a `date`, with the same user's tracks in the same state.

    A control is another track, not yet loved by `loved_at`, at the moment when its last listen was
    as long ago as the case's. It has a similar play count, and similar listens in the window
    before, its last quarter and its last thirtieth. Those nearest in time are taken. Both windows
    of a case and of a control lie inside the user's history.
    """
    user = np.searchsorted(partition.history.pair_offsets, pair, "right") - 1
    playcount = count_until(listens.by_pair, listens.pair_offsets, pair, date)
    stratum = _band(playcount) * (len(partition.offsets) - 1) + user
    matches = Matches(*np.zeros((len(Matches._fields), len(pair))))
    _match(
        listens,
        candidates,
        loved_at,
        pair,
        date,
        playcount,
        np.searchsorted(candidates.stratum, stratum),
        np.searchsorted(candidates.stratum, stratum, "right"),
        partition.time[partition.offsets[user]] + window,
        partition.time[partition.offsets[user + 1] - 1] - window,
        window,
        matches,
    )
    return matches


def _band(playcount: np.ndarray) -> np.ndarray:
    return np.searchsorted(_BAND_STARTS, playcount, "right")


@inner
def _search(times: np.ndarray, low: int, high: int, moment: int) -> int:
    """The first position from `low` to `high` whose time is after `moment`."""
    while low < high:
        middle = (low + high) // 2
        if times[middle] <= moment:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _search_each(
    times: np.ndarray, low: np.ndarray, high: np.ndarray, moments: np.ndarray, ends: np.ndarray
) -> None:
    for index in range(len(ends)):
        ends[index] = _search(times, low[index], high[index], moments[index])


@inner
def _alike(count: int, other: int) -> bool:
    """Equal, or for counts above 7 within a seventh."""
    return 7 * abs(count - other) < max(min(count, other), 1)


@kernel
def _match(
    listens: Listens,
    candidates: Candidates,
    loved_at: np.ndarray,
    case_pair: np.ndarray,
    case_date: np.ndarray,
    playcount: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    earliest: np.ndarray,
    latest: np.ndarray,
    window: int,
    matches: Matches,
) -> None:
    times, offsets = listens.by_pair, listens.pair_offsets
    for case in range(len(case_pair)):
        pair, date = case_pair[case], case_date[case]
        if playcount[case] == 0 or not earliest[case] <= date <= latest[case]:
            continue
        start, now = offsets[pair], offsets[pair] + playcount[case]
        last_listen = times[now - 1]
        recency = date - last_listen
        before = now - _search(times, start, now, date - window)
        lately = now - _search(times, start, now, date - window // 4)
        just_now = now - _search(times, start, now, date - window // 30)
        change = _search(times, now, offsets[pair + 1], date + window) - now - before
        past_change = 2 * before - (now - _search(times, start, now, date - 2 * window))
        has_past = date - window >= earliest[case]

        first = _search(candidates.time, low[case], high[case], earliest[case] - recency - 1)
        stop = _search(candidates.time, first, high[case], latest[case] - recency)
        right = _search(candidates.time, first, stop, last_listen)
        left = right - 1
        controls, changes, crossover, past_controls, past_changes = 0, 0, 0.0, 0, 0
        for _ in range(min(_CANDIDATES, stop - first)):
            if right == stop or (
                left >= first
                and last_listen - candidates.time[left] < candidates.time[right] - last_listen
            ):
                candidate, left = left, left - 1
            else:
                candidate, right = right, right + 1
            other, date = candidates.pair[candidate], candidates.time[candidate] + recency
            start, now, end = offsets[other], candidates.position[candidate] + 1, offsets[other + 1]
            if other == pair or loved_at[other] <= date or (now < end and times[now] <= date):
                continue
            other_before = now - _search(times, start, now, date - window)
            if not (
                _alike(before, other_before)
                and _alike(lately, now - _search(times, start, now, date - window // 4))
                and _alike(just_now, now - _search(times, start, now, date - window // 30))
            ):
                continue
            controls += 1
            changes += _search(times, now, end, date + window) - now - other_before
            if loved_at[other] < date + window:
                crossover += (date + window - loved_at[other]) / window
            if has_past and date - window >= earliest[case]:
                past_controls += 1
                both = now - _search(times, start, now, date - 2 * window)
                past_changes += 2 * other_before - both
            if controls == _CONTROLS:
                break
        if controls:
            matches.controls[case] = controls
            matches.difference[case] = change - changes / controls
            matches.crossover[case] = crossover / controls
        if past_controls:
            matches.placebo_controls[case] = past_controls
            matches.placebo_difference[case] = past_change - past_changes / past_controls
