"""A seeded sample of users, for work that needs its events in memory."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from relisten import checks
from relisten.log.build import PARTITION_EVENTS
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.log.recode import with_users
from relisten.progress import note


def sample_users(
    log: Log, *, events: int | None = None, users: int | None = None, seed: int = 0
) -> Log:
    """The whole histories of random users, in memory: at most `users`, with at most `events`.

    One user is taken even if that is over `events`. Items keep their codes, and users are coded
    afresh. A note says how many were taken, unless it is all of them.

    >>> import relisten as rl
    >>> len(rl.sample_users(rl.simulate(users=20, items=50, events=1000), users=5).users)
    5
    """
    require_log(log)
    chosen = _choose(log.totals.user_events, events, users, seed)
    if chosen.all():
        return log if log.in_memory else replace(log, partitions=list(log.map(lambda part: part)))
    sample = only_users(log, chosen)
    note(
        f"Using a sample of {len(sample.users):,} of the {len(log.users):,} users (seed {seed}), "
        f"with {len(sample):,} of the {len(log):,} events."
    )
    return sample


def only_users(log: Log, chosen: np.ndarray) -> Log:
    """The users for whom `chosen` is true, coded afresh and in memory. Items keep their codes."""
    kept = with_users(log, chosen)
    events_before = np.append(0, np.cumsum(log.totals.user_events[chosen]))
    pieces = kept.map(lambda part: part, "Sampling users")
    runs = groupby(pieces, lambda piece: events_before[piece.first_user] // PARTITION_EVENTS)
    return replace(kept, partitions=[_joined(list(run)) for _, run in runs])


def _choose(counts: np.ndarray, events: int | None, users: int | None, seed: int) -> np.ndarray:
    order = np.random.default_rng(checks.integer("seed", seed, least=0)).permutation(len(counts))
    if users is not None:
        order = order[: checks.integer("users", users)]
    if events is not None:
        most = checks.integer("events", events)
        order = order[counts[order] <= max(most, counts[order].min(initial=2**62))]
        order = order[: max(1, np.searchsorted(np.cumsum(counts[order]), most, "right"))]
    return np.bincount(order, minlength=len(counts)) > 0


def _joined(run: list[Partition]) -> Partition:
    counts = np.concatenate([[0], *(np.diff(part.offsets) for part in run)])
    return Partition(
        run[0].first_user,
        np.cumsum(counts),
        np.concatenate([part.item for part in run]),
        np.concatenate([part.time for part in run]),
        np.concatenate([part.listened for part in run]),
        {name: pl.concat([part.details[name] for part in run]) for name in run[0].details},
    )
