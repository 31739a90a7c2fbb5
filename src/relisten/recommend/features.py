"""What the ranker knows of a listener and an item.

Times are in horizons, and popularity is a share, so that what is learnt on an earlier part of a
log, or on a sample of its users, holds for the whole. No feature depends on the other candidates.
"""

from dataclasses import dataclass

import numpy as np

from relisten.caching import cached
from relisten.forest import Forest
from relisten.leaders import best
from relisten.ragged import find, places_of
from relisten.recommend.listeners import Listeners, Scored
from relisten.recommend.model import Model
from relisten.recommend.trends import TRAITS
from relisten.units import DAY, DAY_SECONDS

Columns = dict[str, np.ndarray]

_USER = ("user_idle", "user_items", "activity", "momentum", "novelty", "loyalty", "mainstream")
_MATCH = ("als", "log_als", "cosine", "lately", "broad", "close", "artist", "artist_lately")
_PAIR = (
    *("strength", "recent_0", "recent_1", "recent_2", "occasions", "replays", "idle", "behind"),
    *("age", "gap", "due", "rate", "return_rate", "fading", "share"),
    *("skip_rate", "streak", "reliability", "posterior", "hdi_width", "loved"),
)
FEATURES = {"new": (*_MATCH, *_USER, *TRAITS), "repeat": (*_PAIR, *_MATCH, *_USER, *TRAITS)}
"""The first of each is its simple scorer."""
PRIORS = {
    part: Forest(np.array([slope, *[0] * (len(FEATURES[part]) - 1), intercept], np.float32))
    for part, slope, intercept in [("new", 3, -5), ("repeat", 1, -1.5)]
}
"""The simple scorers, for a log too small to calibrate them on."""
LONGEST_ABSENCE = 2.0
"""In horizons. A listener's history ages no further than this after their last event."""
VOTERS, LATEST_VOTERS = 60, 20


@dataclass(frozen=True, eq=False)
class Situation:
    """Some listeners at a time. Private arrays have one value a pair."""

    model: Model
    listeners: Listeners
    at: int
    others: np.ndarray | float = 0.0
    """The `totals` of any pairs that `listeners` leaves out: none may be a voter or the latest."""

    def of_new(self, owner: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Float32 (features, candidates) for items that their listeners have not heard."""
        return self._matrix("new", self._match(owner, item), owner, item)

    def of_repeats(self, pairs: np.ndarray) -> np.ndarray:
        """The same for these pairs of the listeners."""
        owner, item = self.listeners.owner[pairs], self.listeners.item[pairs]
        return self._matrix("repeat", self._pair(pairs) | self._match(owner, item), owner, item)

    @cached
    def strength(self) -> np.ndarray:
        """Each pair's occasions: the recent ones, and a slowly fading half of them all."""
        return self._recent[2] + self._occasions * np.exp2(-1 - self._idle / 4)

    @cached
    def voters(self) -> Scored:
        """The items that speak for each listener's taste, with their shares of the say."""
        return self._leading(*self._ballots[0])

    @cached
    def totals(self) -> np.ndarray:
        """Sums over each listener's pairs, shaped (sums, listeners)."""
        listeners, memory, heard = self.listeners, self.model.memory, self.listeners.heard
        arrivals = memory.decay(self._age * memory.horizon)[1]
        popularity = self.model.trends.traits[listeners.item, TRAITS.index("popularity")]
        terms = heard, arrivals * heard, self._occasions, popularity * heard, *self._recent
        return np.array([listeners.total(values) for values in terms]) + self.others

    def leading_pairs(self, spare: int = 0) -> np.ndarray:
        """The voters of both kinds, and the `spare` pairs that are next in line for each."""
        offsets = self.listeners.pairs.offsets
        return np.concatenate([best(offsets, say, count + spare) for say, count in self._ballots])

    @cached
    def _latest_voters(self) -> Scored:
        return self._leading(*self._ballots[1])

    @cached
    def _ballots(self) -> list[tuple[np.ndarray, int]]:
        recent = self._recent
        return [(recent[2], VOTERS), (recent[0] + 0.1 * recent[1], LATEST_VOTERS)]

    def _leading(self, occasions: np.ndarray, count: int) -> Scored:
        listeners = self.listeners
        pairs = best(listeners.pairs.offsets, occasions, count)
        owner, say = listeners.owner[pairs], np.log1p(occasions[pairs])
        return Scored(owner, listeners.item[pairs], say / (np.bincount(owner, say)[owner] + 1e-30))

    def _matrix(self, part: str, own: Columns, owner: np.ndarray, item: np.ndarray) -> np.ndarray:
        rows = [own[name] for name in FEATURES[part][: len(own)]]
        shared = self._user.take(owner, axis=1), self.model.trends.traits.take(item, axis=0).T
        return np.concatenate([np.array(rows, np.float32), *shared])

    def _match(self, owner: np.ndarray, item: np.ndarray) -> Columns:
        model, ranker, factors = self.model, self.model.ranker, self.listeners.factors
        assert ranker is not None
        voters, latest, items = self.voters, self._latest_voters, len(model.items)
        als = model.taste.scores(factors, owner, item)
        lengths = model.taste.lengths[item]
        by_artist = {"artist": voters, "artist_lately": latest}
        return {
            "als": als,
            "log_als": _log(np.maximum(als, 0), 0.02),
            "cosine": als / (np.linalg.norm(factors, axis=1)[owner] * lengths + 1e-12),
            "lately": model.taste.scores(self._latest_direction, owner, item) / lengths,
            "broad": _log(ranker.broad.votes(voters, owner, item, items), 1e-4),
            "close": _log(ranker.close.votes(latest, owner, item, items), 1e-4),
            **{name: self._artist_share(who, owner, item) for name, who in by_artist.items()},
        }

    def _artist_share(self, voters: Scored, owner: np.ndarray, item: np.ndarray) -> np.ndarray:
        if (links := self.model.artist_links) is None:
            return np.zeros(len(item))
        share = links.votes(voters, owner, links.target[item, 0], len(links.target))
        return _log(share * links.strength[item, 0])

    def _pair(self, pairs: np.ndarray) -> Columns:
        listeners, memory = self.listeners, self.model.memory
        rows, owner = listeners.pairs.rows.take(pairs), listeners.owner[pairs]
        idle, age, recent = self._idle[pairs], self._age[pairs], self._recent[:, pairs]
        occasions, listens = np.maximum(self._occasions[pairs], 1), rows["listens"].astype(np.int32)
        absence, gap = self._absence[owner], (age - idle) / np.maximum(occasions - 1, 1)
        recency = (idle.astype(np.float64) * memory.horizon + rows["rest"]) * DAY_SECONDS
        posterior, hdi_width = memory.surface.at(listens, recency)
        return {
            "strength": _log(self.strength[pairs], 1e-20),
            **{f"recent_{index}": _log(values) for index, values in enumerate(recent)},
            "occasions": _log(occasions),
            "replays": _log(listens / occasions),
            "idle": _log(idle),
            "behind": _log(np.maximum(idle - absence, 0)),
            "age": _log(age),
            "gap": _log(gap),
            "due": _log(idle / (gap + 0.01)),
            "rate": _log(occasions / (age + 0.5)),
            "return_rate": _log((occasions - 0.7) / (np.maximum(age - absence, 0) + 0.5)),
            "fading": recent[1] / (recent[2] + 1e-9),
            "share": _log(recent[2] / self._activity[2, owner]),
            "skip_rate": rows["skips"] / (1.0 + rows["skips"] + listens),
            "streak": np.minimum(rows["streak"], 5),
            "reliability": rows["mean"],
            "posterior": posterior,
            "hdi_width": hdi_width,
            "loved": find(listeners.loved, listeners.keys[pairs]) >= 0,
        }

    @cached
    def _user(self) -> np.ndarray:
        """Float32 (features, listeners)."""
        pairs, arrivals, occasions, popularity = self.totals[:4]
        items, activity = np.maximum(pairs, 1), self._activity
        columns = {
            "user_idle": self._absence,
            "user_items": np.log(items),
            "activity": np.log(activity[1]),
            "momentum": activity[0] / activity[2],
            "novelty": arrivals / activity[1],
            "loyalty": _log(occasions / items),
            "mainstream": popularity / items,
        }
        return np.array([columns[name] for name in _USER], np.float32)

    @cached
    def _latest_direction(self) -> np.ndarray:
        owner, item, say = self._latest_voters
        shape = len(self.listeners), LATEST_VOTERS
        cells = owner, places_of(owner, shape[0])
        items, says = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        items[cells], says[cells] = item, say
        return np.einsum("lv,lvf->lf", says, self.model.taste.directions(items))

    @cached
    def _last_event(self) -> np.ndarray:
        """Of each listener."""
        last = np.full(len(self.listeners), -(2**62))
        np.maximum.at(last, self.listeners.owner, self.listeners.pairs.rows["last"].copy())
        return last

    @cached
    def _absence(self) -> np.ndarray:
        """Of each listener."""
        horizons = (self.at - self._last_event) / (DAY * self.model.memory.horizon)
        return np.minimum(horizons, LONGEST_ABSENCE).astype(np.float32)

    @cached
    def _idle(self) -> np.ndarray:
        owner, last = self.listeners.owner, self.listeners.pairs.rows["last"]
        behind = (self._last_event[owner] - last) / (DAY * self.model.memory.horizon)
        return behind.astype(np.float32) + self._absence[owner]

    @cached
    def _age(self) -> np.ndarray:
        rows = self.listeners.pairs.rows
        days = rows["span"].astype(np.float32) + rows["rest"]
        return self._idle + days / self.model.memory.horizon

    @cached
    def _occasions(self) -> np.ndarray:
        return self.listeners.pairs.rows["occasions"].astype(np.float32)

    @cached
    def _recent(self) -> np.ndarray:
        """Decayed occasions, one row a half-life."""
        memory = self.model.memory
        return memory.decay(self._idle * memory.horizon) * self.listeners.pairs.rows["recent"].T

    @cached
    def _activity(self) -> np.ndarray:
        """`_recent`, summed for each listener."""
        return self.totals[4:] + 1e-3


def _log(values: np.ndarray, floor: float = 1e-3) -> np.ndarray:
    return np.log(values + floor)
