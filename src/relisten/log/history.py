"""What came before each event in its own user-item pair."""

from typing import NamedTuple

import numpy as np

from relisten.jit import kernel


class History(NamedTuple):
    """Arrays over the events of a partition, and over its pairs.

    Pairs are numbered by user, then in the order in which the user met the items.
    """

    pair: np.ndarray
    """Each event's pair."""
    playcount: np.ndarray
    """The pair's listens before each event."""
    recency: np.ndarray
    """Seconds from the pair's last listen to each event; NaN until there is one."""
    opens_playcount: np.ndarray
    """Whether each event is its pair's first at that play count."""
    pair_offsets: np.ndarray
    """The pairs of the partition's user `u` are `pair_offsets[u]:pair_offsets[u + 1]`."""
    pair_item: np.ndarray
    pair_listens: np.ndarray


def trace(offsets: np.ndarray, item: np.ndarray, time: np.ndarray, listened: np.ndarray) -> History:
    """The History of events that are ordered by user and time."""
    events, longest = len(item), int(np.diff(offsets).max(initial=0))
    history = History(
        pair=np.empty(events, np.int32),
        playcount=np.empty(events, np.int32),
        recency=np.empty(events, np.float64),
        opens_playcount=np.empty(events, np.bool_),
        pair_offsets=np.zeros(len(offsets), np.int64),
        pair_item=np.empty(events, np.int32),
        pair_listens=np.empty(events, np.int32),
    )
    slots = np.full(4 * longest + 2, -1, np.int32)
    last_listen, skipped_last = np.empty(longest, np.int64), np.empty(longest, np.bool_)
    _trace(offsets, item, time, listened, slots, last_listen, skipped_last, *history)
    pairs = history.pair_offsets[-1]
    return history._replace(
        pair_item=history.pair_item[:pairs].copy(), pair_listens=history.pair_listens[:pairs].copy()
    )


@kernel
def _trace(
    offsets: np.ndarray,
    item: np.ndarray,
    time: np.ndarray,
    listened: np.ndarray,
    slots: np.ndarray,
    last_listen: np.ndarray,
    skipped_last: np.ndarray,
    pair: np.ndarray,
    playcount: np.ndarray,
    recency: np.ndarray,
    opens_playcount: np.ndarray,
    pair_offsets: np.ndarray,
    pair_item: np.ndarray,
    pair_listens: np.ndarray,
) -> None:
    pairs = 0
    for user in range(len(offsets) - 1):
        # A hash table sized to this user stays in cache, however many items the log has.
        # Slots that hold an earlier user's pair count as empty, so it is never cleared.
        first_pair, mask = pairs, 1
        while mask < 2 * (offsets[user + 1] - offsets[user]):
            mask = 2 * mask + 1
        for event in range(offsets[user], offsets[user + 1]):
            slot = (item[event] * 0x9E3779B1 >> 15) & mask
            while slots[slot] >= first_pair and pair_item[slots[slot]] != item[event]:
                slot = (slot + 1) & mask
            if slots[slot] < first_pair:
                slots[slot] = pairs
                pair_item[pairs] = item[event]
                pair_listens[pairs] = 0
                skipped_last[pairs - first_pair] = False
                pairs += 1
            found = slots[slot]
            own = found - first_pair
            pair[event] = found
            playcount[event] = pair_listens[found]
            seconds = (time[event] - last_listen[own]) / 1e6
            recency[event] = seconds if pair_listens[found] else np.nan
            opens_playcount[event] = not skipped_last[own]
            skipped_last[own] = not listened[event]
            pair_listens[found] += listened[event]
            last_listen[own] = time[event] if listened[event] else last_listen[own]
        pair_offsets[user + 1] = pairs
