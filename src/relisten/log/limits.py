"""What about a log will limit the results drawn from it."""

from collections.abc import Iterator

import numpy as np

from relisten.log.log import Log
from relisten.log.partition import Partition

RARE_SKIPS = 0.01
RARE_REPEATS = 0.05
FEW_USERS = 0.1
"""This share of the users dominate if they supply over half of the events."""
SHARED_BY = 5
"""The users that an item needs before much can be learnt of who else would like it."""


def limits(log: Log) -> Iterator[str]:
    """One sentence for each finding."""
    events = len(log)
    if not events:
        yield "There are no plays, so there is nothing to measure or to recommend from."
        return
    if (skips := log.totals.skips) < RARE_SKIPS * events:
        found = f"Only {skips:,} of the events are skips" if skips else "There are no skips"
        yield f"{found}: the curves will be flat, and the weights will differ little from counts."
    item_users = np.zeros(len(log.items), np.int64)
    for items, users in log.map(_users_of_items, "Counting"):
        item_users[items] += users
    pairs = int(item_users.sum())
    if events - pairs < RARE_REPEATS * events:
        yield (
            f"Only {1 - pairs / events:.1%} of the events repeat an earlier one's user and item, "
            "so play count and recency say little."
        )
    user_events = np.sort(log.totals.user_events[log.totals.user_events > 0])[::-1]
    if len(user_events) == 1:
        yield "There is one listener: recommendations can bring back known items, but no new ones."
        return
    heavy = int(np.searchsorted(np.cumsum(user_events), events / 2, side="right")) + 1
    if heavy <= max(FEW_USERS * len(user_events), len(user_events) > 2):
        yield (
            f"A few users dominate: {heavy:,} of {len(user_events):,} supply over half of the "
            "events, so the curves describe mostly them."
        )
    if item_users[item_users < SHARED_BY].sum() > pairs / 2:
        alone = np.mean(item_users[item_users > 0] == 1)
        yield (
            f"Hardly any items are shared: {alone:.0%} have one user, and most of what users play "
            f"has under {SHARED_BY}, so recommendations of new items will be weak."
        )


def _users_of_items(part: Partition) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(part.history.pair_item, return_counts=True)
