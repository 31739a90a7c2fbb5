"""From listeners to their lists: which items may be in one, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relisten.leaders import best
from relisten.ragged import find, keys_of, offsets_of
from relisten.recommend.features import Situation
from relisten.recommend.listeners import Listeners, Scored
from relisten.recommend.model import Model
from relisten.recommend.offers import new_offers, repeat_offers, trending_offers
from relisten.threads import map_threads
from relisten.units import DAY

KINDS = ("new", "repeat", "forgotten", "all")
SOURCES = ("new", "repeat", "trending")
LIKED_OCCASIONS = 3
WORN_OUT_STREAK = 2
PIECE_LISTENERS = 256
PIECE_ENTRIES = 100_000


@dataclass(frozen=True, eq=False)
class Request:
    n: int
    kind: str
    at: int
    allowed: np.ndarray
    """A mask over the items."""
    per_artist: int | None = None


def make_lists(
    model: Model, listeners: Callable[[np.ndarray], Listeners], rows: np.ndarray, request: Request
) -> tuple[Scored, np.ndarray]:
    """The lists of `listeners(rows)`, best first, and the index in SOURCES of each entry."""
    step = max(1, min(PIECE_LISTENERS, PIECE_ENTRIES // request.n))

    def of_piece(start: int) -> tuple[np.ndarray, ...]:
        piece = listeners(rows[start : start + step])
        lists = _lists(model, piece, request, request.n)
        known = find(piece.keys, keys_of(lists.owner, lists.item)) >= 0
        source = np.where(piece.cold[lists.owner], SOURCES.index("trending"), known)
        return lists.owner + start, lists.item, lists.score, source

    pieces = map_threads(of_piece, range(0, max(len(rows), 1), step))
    *columns, source = map(np.concatenate, zip(*pieces, strict=True))
    return Scored(*columns), source


def _lists(model: Model, listeners: Listeners, request: Request, depth: int) -> Scored:
    offered = _offers(model, listeners, request, depth)
    keys = keys_of(offered.owner, offered.item)
    fit = offered.take(np.flatnonzero(find(listeners.banned, keys) < 0))
    if request.per_artist and (artists := model.items.artists) is not None:
        fit = fit.take(within_cap(fit, artists[fit.item], request.per_artist))
    lists = fit.take(best(offsets_of(fit.owner, len(listeners)), fit.score, request.n))

    # Bans and the cap on artists can use up a listener's offers: those look deeper.
    short = np.bincount(lists.owner, minlength=len(listeners)) < request.n
    short &= np.bincount(offered.owner, minlength=len(listeners)) >= depth
    if not short.any():
        return lists
    parts = [lists.take(~short[lists.owner])]
    for rows in np.array_split(np.flatnonzero(short), _pieces(short.sum(), 4 * depth)):
        deeper = _lists(model, listeners.subset(rows), request, 4 * depth)
        parts.append(deeper._replace(owner=rows[deeper.owner]))
    return Scored.merged(parts)


def within_cap(offers: Scored, groups: np.ndarray, most: int) -> np.ndarray:
    """Whether each offer is among its listener's `most` best of its group. -1 is no group."""
    keys = keys_of(offers.owner, groups + 1)
    order = np.lexsort((-offers.score, keys))
    within = groups < 0
    within[order[:most]] = True
    within[order[most:]] |= keys[order[most:]] != keys[order[:-most]]
    return within


def _pieces(listeners: int, depth: int) -> int:
    return min(listeners, 1 + listeners * depth // PIECE_ENTRIES)


def _offers(model: Model, listeners: Listeners, request: Request, depth: int) -> Scored:
    """At least `depth` scored items of each part of the kind, where there are so many."""
    situation, parts = Situation(model, listeners, request.at), []
    if request.kind != "new":
        parts.append(repeat_offers(situation, _eligible(model, listeners, request), depth))
    if request.kind in ("new", "all"):
        parts.append(new_offers(situation, request.allowed, depth))
    if len(cold := np.flatnonzero(listeners.cold)):
        parts.append(trending_offers(model, listeners, cold, request.allowed, depth))
    return Scored.merged(parts)


def _eligible(model: Model, listeners: Listeners, request: Request) -> np.ndarray:
    """Which pairs may be repeated."""
    eligible = listeners.heard & request.allowed[listeners.item]
    if request.kind == "forgotten":
        rows = listeners.pairs.rows
        liked = (rows["occasions"] >= LIKED_OCCASIONS) | (
            find(listeners.loved, listeners.keys) >= 0
        )
        usual_gap = rows["span"].astype(np.float32) / np.maximum(rows["occasions"] - 1.0, 1)
        unplayed = (request.at - rows["last"]) / DAY >= np.maximum(
            model.memory.horizon, 2 * usual_gap
        )
        eligible &= liked & unplayed & (rows["streak"] < WORN_OUT_STREAK)
    return eligible
