"""Teaching the ranker on a log's own past: what was known at a time, and what came next."""

from dataclasses import replace

import numpy as np

from relisten.forest import Forest
from relisten.log.log import Log
from relisten.progress import note, track
from relisten.ragged import find, keys_of
from relisten.recommend.boosting import Examples, fit_forest
from relisten.recommend.features import FEATURES, PRIORS, Situation
from relisten.recommend.model import Model
from relisten.recommend.offers import new_candidates, repeat_candidates
from relisten.recommend.pairs import HORIZON_SHARE, LONGEST_HORIZON, Memory
from relisten.recommend.ranker import Ranker
from relisten.recommend.taste import Taste
from relisten.scorers.periods import known_items_only, period, times_at
from relisten.scorers.settings import Settings
from relisten.threads import map_threads
from relisten.units import DAY

STEPS_BACK = (1, 2, 2.5, 3, 3.5, 4)
"""Where windows start, in windows before the end. The first, held out, overlaps no other."""
WINDOW_LISTS = 4000
ENOUGH_LISTS = 4000
FEWEST_REPEATS = 300
"""Candidates in a window, shared among its listeners: one listener's list is long."""
PIECE_LISTENERS = 500
RIDGES = {"new": 200.0, "repeat": 30.0}
"""Which new items catch on changes from window to window, so their model is held in harder."""
_SCORERS = {"trees": "boosted trees", "linear": "a linear model", "simple": "the simple scorer"}


def teach(log: Log, memory: Memory, settings: Settings, seed: int) -> dict[str, Forest]:
    """The forests for new items and for repeats, from a log that is in memory."""
    windows: list[dict[str, Examples]] = []
    lists = 0
    for start, stop in track(_windows(log), "Teaching the ranker"):
        past, code = known_items_only(period(log, None, start))
        user, item = _heard(log.between(start, stop))
        listens = np.bincount(user, minlength=len(log.users))
        users = np.flatnonzero((listens > 0) & (past.totals.user_events > 0))
        if len(users) and past.totals.item_listens.any():
            users = np.sort(np.random.default_rng(seed).permutation(users)[:WINDOW_LISTS])
            hits = np.sort(keys_of(user, code[item]))
            model = Model.of(past, memory, Taste.fit(past, settings, seed, memory.surface))
            windows.append(_examples(model, users, hits))
            lists += len(users)
        if len(windows) > 1 and lists >= ENOUGH_LISTS:
            break

    def fitted(part: str) -> Forest:
        return fit_forest([window[part] for window in windows], PRIORS[part], seed, RIDGES[part])

    forests = dict(zip(FEATURES, map_threads(fitted, FEATURES), strict=True))
    new, repeat = (_SCORERS[forest.name] for forest in forests.values())
    for_new = f" and {new} for new items" if len(log.users) > 1 else ""
    note(f"Held-out plays chose {repeat} for repeats{for_new}.")
    return forests


def _windows(log: Log) -> list[tuple[int, int]]:
    """Each holds HORIZON_SHARE of the events, but lasts no longer than LONGEST_HORIZON."""
    steps = sorted({*STEPS_BACK, *(n - 1 for n in STEPS_BACK)} - {0})
    # Days are counted from just short of the end, since a few times may lie far in the future.
    end, late, *by_share = times_at(log, [1, 0.999, *(1 - HORIZON_SHARE * n for n in steps)])
    back = {0.0: end + 1} | {
        n: max(time, late - round(n * LONGEST_HORIZON * DAY))
        for n, time in zip(steps, by_share, strict=True)
    }
    starts = {back[n]: n for n in reversed(STEPS_BACK)}
    return [(start, back[n - 1]) for start, n in reversed(starts.items())]


def _heard(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """The user and item of each listen."""
    user = np.concatenate([part.user[part.listened] for part in log.partitions])
    return user, np.concatenate([part.item[part.listened] for part in log.partitions])


def _examples(model: Model, users: np.ndarray, hits: np.ndarray) -> dict[str, Examples]:
    """The candidates of `users` as `recommend` would find them, marked if they are in `hits`."""
    everyone = model.listeners(users)
    linked = everyone.item[Situation(model, everyone, model.end).leading_pairs()]
    model = replace(model, ranker=Ranker.of(model.pairs, len(model.items), PRIORS, linked))

    def of_piece(piece: np.ndarray) -> dict[str, Examples]:
        listeners = model.listeners(piece)
        situation = Situation(model, listeners, model.end)

        def marked(features: np.ndarray, owner: np.ndarray, item: np.ndarray) -> Examples:
            return Examples(features, find(hits, keys_of(piece[owner], item)) >= 0, owner)

        new = new_candidates(situation, model.trends.heard)
        pairs = repeat_candidates(situation, listeners.heard, FEWEST_REPEATS // len(users))
        repeats = listeners.owner[pairs], listeners.item[pairs]
        return {
            "new": marked(situation.of_new(*new), *new),
            "repeat": marked(situation.of_repeats(pairs), *repeats),
        }

    pieces = list(map_threads(of_piece, np.array_split(users, -(-len(users) // PIECE_LISTENERS))))
    return {part: Examples.joined([piece[part] for piece in pieces]) for part in FEATURES}
