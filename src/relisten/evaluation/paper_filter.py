"""The iterative filter of Sguerra et al. (2025), section 5.1."""

from typing import NamedTuple

import numpy as np
import polars as pl

from relisten.evaluation.metrics import Targets
from relisten.evaluation.splits import TEST, TRAIN, VALIDATION, Fold, Split
from relisten.log.partition import Partition
from relisten.log.sample import only_users
from relisten.scorers import Past
from relisten.scorers.periods import known_items_only

TRAIN_ITEMS = 10
TARGETS = 2
FILTERS = (
    f"fewer than {TRAIN_ITEMS} items in train",
    f"fewer than {TARGETS} new items in validation",
    f"fewer than {TARGETS} new items in test",
)


class Filtered(NamedTuple):
    validation: Fold
    test: Fold
    """It has the same past: the paper does not fit again before the test."""
    removed: pl.DataFrame
    """filter, and the users and events that it removed."""


def paper_folds(split: Split) -> Filtered:
    """Drop users until each has 10 train items, and 2 targets in validation and 2 in test.

    A target is an item that is in the train part of the users who remain, and that the user
    listened to at their first event with it. The earliest two count.
    """
    parts = [Past(split.events(part, part)) for part in (TRAIN, VALIDATION, TEST)]
    train = parts[TRAIN].seen
    candidates = [_discoveries(parts[part], parts[:part]) for part in (VALIDATION, TEST)]
    events = split.log.totals.user_events
    stays, removed_by = events > 0, np.full(len(events), -1)
    while True:
        in_train = np.bincount(train[stays].indices, minlength=train.shape[1]) > 0
        candidates = [pairs[:, in_train[pairs[1]]] for pairs in candidates]
        enough = np.stack(
            [np.diff(train.indptr) >= TRAIN_ITEMS]
            + [np.bincount(user, minlength=len(stays)) >= TARGETS for user, _ in candidates]
        )
        going = stays & ~enough.all(axis=0)
        if not going.any():
            break
        removed_by[going] = enough[:, going].argmin(axis=0)
        stays &= ~going

    log, item_code = known_items_only(only_users(parts[TRAIN].log, stays))
    past, user_code = Past(log), np.cumsum(stays) - 1

    def fold(user: np.ndarray, item: np.ndarray) -> Fold:
        earliest = stays[user] & (np.arange(len(user)) - user.searchsorted(user) < TARGETS)
        targets = Targets.of_pairs(user_code[user[earliest]], item_code[item[earliest]])
        return Fold(past, {"new": targets})

    removed = [
        (name, int((removed_by == number).sum()), int(events[removed_by == number].sum()))
        for number, name in enumerate(FILTERS)
    ]
    table = pl.DataFrame(removed, ["filter", "users", "events"], orient="row")
    return Filtered(fold(*candidates[0]), fold(*candidates[1]), table)


def training_statistics(past: Past) -> pl.DataFrame:
    """The paper's Table 1. Repetitions are the listens of each pair that has any."""
    repetitions = pl.Series(past.listens[past.listens > 0])
    return pl.DataFrame(
        {
            "users": len(past.log.users),
            "items": past.log.totals.items,
            "events": len(past.log),
            "median_repetitions": repetitions.median(),
            "mean_repetitions": repetitions.mean(),
            "max_repetitions": repetitions.max(),
        }
    )


def _discoveries(part: Past, earlier: list[Past]) -> np.ndarray:
    """The users and items, shaped (2, pairs), of first events that are listens; in time order."""

    def opens_with_listen(rows: Partition) -> np.ndarray:
        first = rows.history.opens_playcount & (rows.history.playcount == 0)
        return rows.sum_by_pair(first & rows.listened) > 0

    pairs = np.stack([part.pair_user, part.seen.indices])[:, part.by_pair(opens_with_listen)]
    for past in earlier:
        pairs = pairs[:, ~past.has(*pairs)]
    return pairs
