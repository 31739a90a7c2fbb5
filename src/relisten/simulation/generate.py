"""A simulated log, whole or as a stream of batches."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relisten import checks
from relisten.formats.batch import Batch
from relisten.log.build import build_log, user_ranges
from relisten.log.log import Log
from relisten.progress import track
from relisten.simulation.catalogue import invent_catalogue
from relisten.simulation.effects import choose_effects
from relisten.simulation.listener import DAY, EVENT_SECONDS, LOVE, play
from relisten.threads import map_threads
from relisten.units import SECOND

_START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
_USERS, _ITEMS, _EVENTS, _DAYS = 1_000, 2_000, 200_000, 180
_BATCH_EVENTS = 500_000


def simulate(
    users: int = _USERS,
    items: int = _ITEMS,
    events: int = _EVENTS,
    *,
    seed: int = 0,
    days: float = _DAYS,
    listen_probability: float | None = None,
    **effects: float,
) -> Log:
    """A log of exactly `events` plays and skips, with loves and bans, the same for each `seed`.

    Args:
        users: Every one of them has an event, if there are enough to go round.
        items: The size of the catalogue. Its rarest tracks may never be played.
        events: Shared unevenly between the users.
        seed: Any whole number from 0.
        days: The period, from 1 January 2024. It grows if the busiest user would otherwise
            listen for more than half of it.
        listen_probability: Make every event a listen with this probability, whatever the effects.
        **effects: Strengths for any fields of `relisten.simulation.Effects`; 0 or False is off.

    >>> import relisten as rl
    >>> rl.simulate(users=50, items=200, events=5_000, exposure=0).events.height
    5000
    """
    return build_log(
        simulate_batches(
            users,
            items,
            events,
            seed=seed,
            days=days,
            listen_probability=listen_probability,
            **effects,
        )
    )


def simulate_batches(
    users: int = _USERS,
    items: int = _ITEMS,
    events: int = _EVENTS,
    *,
    seed: int = 0,
    days: float = _DAYS,
    listen_probability: float | None = None,
    **effects: float,
) -> Iterator[Batch]:
    """The log of `simulate`, in batches of whole users with about 500,000 events each.

    Memory grows with the users, the items and the busiest user, but not with the events.
    """
    users = checks.integer("users", users, most=100_000_000)
    items = checks.integer("items", items, most=100_000_000)
    events = checks.integer("events", events, most=users * 100_000_000)
    seed = checks.integer("seed", seed, least=0)
    days = checks.positive("days", days, most=36_500)
    probability = math.nan
    if listen_probability is not None:
        probability = checks.number("listen_probability", listen_probability, most=1)
    chosen = choose_effects(effects)

    rng = np.random.default_rng(seed)
    counts = _share_events(users, events, rng)
    period = max(days * DAY, 2 * EVENT_SECONDS * float(counts.max()))
    catalogue, names = invent_catalogue(items, chosen.popularity, period, rng)

    def make_batch(own: range) -> Batch:
        first, last = own.start, own.stop
        own_rng = np.random.default_rng([seed, 1, first])
        records = play(counts[first:last], catalogue, chosen, period, probability, own_rng)
        return _to_batch(np.repeat(np.arange(first, last), counts[first:last]), records, names)

    ranges = user_ranges(counts, _BATCH_EVENTS)
    return iter(track(map_threads(make_batch, ranges), "Simulating", len(ranges)))


def simulator_bytes(users: int, items: int, events: int) -> int:
    """The memory that `simulate_batches` holds, beside its batches."""
    return 30 * min(users, events) + 220 * items


def _share_events(users: int, events: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """A long-tailed number of events for each user, at least one, adding up to `events`."""
    users = min(users, events)
    activity = rng.lognormal(0, 0.8, users)
    return 1 + rng.multinomial(events - users, activity / activity.sum())


def _to_batch(user: NDArray[np.int64], records: np.ndarray, names: pl.DataFrame) -> Batch:
    events = pl.DataFrame(
        {
            "user": user,
            **names[records["track"]].to_dict(),
            "time": (records["time"] + _START).astype(np.int64) * SECOND,
            "played": records["played"],
        }
    )
    given = np.flatnonzero(records["feedback"])
    feedback = events[given].select(
        pl.exclude("time", "played"),
        time=pl.col("time") + pl.col("played").cast(pl.Int64) * SECOND,
        kind=pl.Series(np.where(records["feedback"][given] == LOVE, "love", "ban")),
    )
    return Batch("simulated", "simulation", events, feedback)
