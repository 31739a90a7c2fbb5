"""How one simulated user chooses, skips, loves and bans tracks. Times are in seconds."""

import math

import numpy as np
from numpy.typing import NDArray

from relisten.jit import inner, kernel
from relisten.simulation.catalogue import Catalogue
from relisten.simulation.effects import Effects

DAY = 86_400.0
EVENT_SECONDS = 180.0
"""About how long an event lasts, skips included."""

EVENT = np.dtype(
    [("time", "f8"), ("track", "i4"), ("played", "f4"), ("feedback", "i1")], align=True
)
LOVE, BAN = 1, 2
"""The values of an event's `feedback`, which is given as the play ends."""

_PAIR = np.dtype(
    [
        ("liking", "f8"),
        ("last_listen", "f8"),
        ("track", "i4"),
        ("listens", "i4"),
        ("streak", "i4"),
        ("feedback", "i4"),
    ]
)
_FAVOURITE_CLUSTERS = 3
_TRIES = 8
_NEXT_DAY = 0.3


@inner
def _draw_track(reach: NDArray[np.float64], low: int, high: int, chance: float) -> int:
    """A row from `low` up to `high`, in proportion to popularity."""
    target = reach[low] + chance * (reach[high] - reach[low])
    while high - low > 1:
        middle = (low + high) // 2
        if reach[middle] <= target:
            low = middle
        else:
            high = middle
    return low


@inner
def _discover(
    catalogue: Catalogue, effects: Effects, cluster: int, artist: int, rng: np.random.Generator
) -> int:
    """A track from anywhere, from a favourite `cluster`, or by a known `artist` (-1: none)."""
    low, high = 0, len(catalogue.length)
    if rng.random() < effects.taste and rng.random() >= effects.noise:
        if artist >= 0 and rng.random() < 0.3:
            low, high = catalogue.artist_start[artist], catalogue.artist_start[artist + 1]
        else:
            low, high = catalogue.cluster_start[cluster], catalogue.cluster_start[cluster + 1]
    return _draw_track(catalogue.reach, low, high, rng.random())


@inner
def _in_fashion(age: float, trends: float) -> float:
    """The chance of taking up a track that came out `age` seconds ago."""
    pull = 0.0 if age < 0 else 0.4 + 0.6 * math.exp(-age / (30 * DAY))
    return 1 - trends + trends * pull


@inner
def _appetite(listens: int, recency: float, length: float, effects: Effects) -> float:
    """What exposure and recency add to the log-odds of a listen."""
    if listens == 0:
        return 0.0
    squared = listens**2.0  # Numba is slow to compile a whole exponent.
    exposure = listens / 7 * math.exp(1 - listens / 7) - 3 * squared / (squared + 40**2)
    replay = math.exp(-(((recency - length) / 90) ** 2.0))
    daily = math.exp(-(((recency - DAY) / (DAY / 6)) ** 2.0))
    return effects.exposure * exposure + 1.5 * (
        effects.replay_peak * replay + effects.daily_peak * daily
    )


@inner
def _next_session(
    last_start: float, now: float, spare: float, sessions_left: float, rng: np.random.Generator
) -> float:
    """Spread the sessions left over the `spare` seconds; many come a day after the last."""
    tomorrow = last_start + DAY + 3600 * (rng.random() - 0.5)
    if spare > sessions_left * DAY:
        if tomorrow > now and rng.random() < _NEXT_DAY:
            return tomorrow
        sessions_left -= _NEXT_DAY * (sessions_left - 1)
    return now + max(spare, 0.0) * (1 - rng.random() ** (1 / sessions_left))


@inner
def _play_user(
    events: np.ndarray,
    pairs: np.ndarray,
    pair_of: NDArray[np.int32],
    history: NDArray[np.int32],
    promised: NDArray[np.int32],
    favourites: NDArray[np.int32],
    catalogue: Catalogue,
    effects: Effects,
    period: float,
    listen_probability: float,
    rng: np.random.Generator,
) -> None:
    """Fill `events` with one user's. The other arrays are scratch; `pair_of` is all zeros."""
    for place in range(_FAVOURITE_CLUSTERS):
        favourites[place] = int(rng.random() * (len(catalogue.cluster_start) - 1))
    patience = 0.5 + 0.6 * effects.user_spread * rng.standard_normal()
    repeats = effects.repeats ** math.exp(0.4 * rng.standard_normal())
    now, session_start = 0.0, -math.inf
    sessions_left = float(math.ceil(len(events) / (1 + effects.sessions)))
    known = remembered = listens = loves_due = promises = kept = 0

    for index in range(len(events)):
        left = len(events) - index
        if index == 0 or rng.random() * left < sessions_left:
            spare = period - now - left * EVENT_SECONDS
            now = session_start = math.floor(
                _next_session(session_start, now, spare, sessions_left, rng)
            )
            sessions_left -= 1

        # Pairs are numbered from 1, so that 0 stands for none.
        number = 0
        caused_by_love = kept < promises and rng.random() < 0.25
        if caused_by_love:
            number = promised[kept]
        elif rng.random() < repeats * remembered / (remembered + 4):
            # Every scale of lag is about as likely as any other, so tracks come in bursts and fade.
            lag = min(int(4 * (1 + remembered / 4) ** rng.random()) - 4, remembered - 1)
            number = history[remembered - 1 - lag]
        if number == 0 or pairs[number].feedback == BAN:
            for _ in range(_TRIES):
                cluster = favourites[int(_FAVOURITE_CLUSTERS * rng.random() ** 1.5)]
                artist = -1
                if remembered:
                    earlier = pairs[history[int(rng.random() * remembered)]]
                    artist = catalogue.artist[earlier.track]
                track = _discover(catalogue, effects, cluster, artist, rng)
                fashion = _in_fashion(now - catalogue.release[track], effects.trends)
                if pair_of[track] == 0 and rng.random() < fashion:
                    break
            if pair_of[track] == 0:
                known += 1
                pair_of[track] = known
                to_taste = -1.5
                for cluster in favourites:
                    if cluster == catalogue.cluster[track]:
                        to_taste = 0.5
                new = pairs[known]
                new.liking = patience + effects.taste * to_taste
                new.liking += 0.7 * effects.pair_spread * rng.standard_normal()
                new.track, new.listens, new.streak, new.feedback = track, 0, 0, 0
                new.last_listen = -math.inf
            number = pair_of[track]

        pair, event = pairs[number], events[index]
        length, recency = catalogue.length[pair.track], now - pair.last_listen
        probability = listen_probability
        if math.isnan(probability):
            log_odds = pair.liking + _appetite(pair.listens, recency, length, effects)
            probability = 1 / (1 + math.exp(-log_odds))
        listened = rng.random() < probability
        event.time, event.track = now, pair.track
        event.played = length if listened else 1 + int(28 * rng.random() ** 2.0)

        if listened:
            pair.streak = pair.streak + 1 if recency < 3 * DAY else 1
            pair.listens += 1
            pair.last_listen = now
            # Loves fall due at their rate, and wait for a track that can take one.
            loves_due += rng.random() < effects.love_rate * 0.5 ** (
                effects.love_fading * listens / 1000
            )
            listens += 1
            lovable = not pair.feedback and pair.streak >= effects.love_burst
            if lovable and effects.love_trigger:
                loves_due += rng.random() < effects.love_trigger
            if lovable and loves_due:
                loves_due -= 1
                pair.feedback = event.feedback = LOVE
                for _ in range(int(effects.love_effect + rng.random())):
                    if promises < len(promised):
                        promised[promises] = number
                        promises += 1
        elif not pair.feedback and rng.random() < effects.ban_rate:
            pair.feedback = event.feedback = BAN

        # A listen caused by a love leads to no others, so that the effect has a known size.
        if caused_by_love:
            kept += listened
        elif listened or rng.random() < 0.3:
            history[remembered] = number
            remembered += 1
        now += event.played + 1

    for number in range(1, known + 1):
        pair_of[pairs[number].track] = 0


def play(
    counts: NDArray[np.int64],
    catalogue: Catalogue,
    effects: Effects,
    period: float,
    listen_probability: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """`counts[u]` records of EVENT for each user in turn. A NaN probability follows the effects."""
    most = counts.max()
    events = np.zeros(counts.sum(), EVENT)
    scratch = (
        np.empty(most + 1, _PAIR),
        np.zeros(len(catalogue.length), np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(_FAVOURITE_CLUSTERS, np.int32),
    )
    _play_users(counts, events, scratch, catalogue, effects, period, listen_probability, rng)
    return events


@kernel
def _play_users(
    counts: NDArray[np.int64],
    events: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    catalogue: Catalogue,
    effects: Effects,
    period: float,
    listen_probability: float,
    rng: np.random.Generator,
) -> None:
    start = 0
    for count in counts:
        own = events[start : start + count]
        _play_user(own, *scratch, catalogue, effects, period, listen_probability, rng)
        start += count
