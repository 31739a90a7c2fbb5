"""Items that the same listeners take up at about the same time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relisten.jit import kernel
from relisten.leaders import empty_heaps, in_order, offer
from relisten.log.arrange import group
from relisten.ragged import offsets_of, owners
from relisten.recommend.listeners import Scored
from relisten.recommend.pairs import Pairs
from relisten.threads import map_threads
from relisten.units import DAY

SHRINKAGE = 5.0
"""Listeners added to every item, so that a chance meeting of rare items makes a weak link."""
MOST_PAIRS = 10_000_000
"""Above this, links come from evenly spaced users."""
PIECE_VISITS = 400_000


@dataclass(frozen=True, eq=False)
class Links:
    """For each item, other things and how strongly it leads to each. Both are (items, links)."""

    target: np.ndarray
    """Int32. A link of strength 0 is padding."""
    strength: np.ndarray

    def padded(self, items: int) -> "Links":
        """With no links for the items that have been added."""
        if items == len(self.target):
            return self
        more = (0, items - len(self.target)), (0, 0)
        return Links(np.pad(self.target, more), np.pad(self.strength, more))

    def votes(self, voters: Scored, owner: np.ndarray, target: np.ndarray, size: int) -> np.ndarray:
        """What the items of each listener in `owner` give the `target` beside it, of `size`."""
        return self._spread(voters, owner, target, size, 0)[0]

    def reached(self, voters: Scored, owner: np.ndarray, target: np.ndarray, size: int) -> Scored:
        """Every target that gets votes, except those named."""
        return self._spread(voters, owner, target, size, len(voters.item) * self.target.shape[1])[1]

    def _spread(
        self, voters: Scored, owner: np.ndarray, target: np.ndarray, size: int, room: int
    ) -> tuple[np.ndarray, Scored]:
        listeners = 1 + max(voters.owner.max(initial=-1), owner.max(initial=-1))
        votes = np.empty(len(target), np.float32)
        others = Scored(*(np.empty(room, dtype) for dtype in (np.int64, np.int32, np.float32)))
        count = _spread(
            offsets_of(voters.owner, listeners),
            voters.item.astype(np.int32),
            voters.score.astype(np.float32),
            self.target,
            self.strength,
            offsets_of(owner, listeners),
            target.astype(np.int32),
            np.zeros(size, np.float32),
            votes,
            *others,
        )
        return votes, Scored(*(column[:count] for column in others))


@dataclass(frozen=True)
class Linking:
    """How items are linked: by standing near in the order in which a user first heard them."""

    reach: int
    """The most places apart."""
    fade: float
    """Items d places apart count (d + 1) ** -fade."""
    damping: float
    """A link to an item with n listeners is multiplied by n ** -damping."""
    links: int


BROAD = Linking(reach=50, fade=0.5, damping=0.3, links=40)
CLOSE = Linking(reach=6, fade=1.0, damping=0.5, links=20)


def link_items(
    pairs: Pairs, items: int, linkings: Iterable[Linking], only: np.ndarray | None = None
) -> Iterator[Links]:
    """The strongest links of each item, or of `only` these, under each of `linkings`."""
    if (step := 1 + len(pairs.rows) // MOST_PAIRS) > 1:
        pairs = pairs.of_users(np.arange(0, len(pairs.offsets) - 1, step))
    heard = pairs.rows["listens"] > 0
    rows, user = pairs.rows, owners(pairs.offsets).astype(np.int32)[heard]
    first = (rows["last"] / DAY - rows["rest"] - rows["span"])[heard]
    sequence = rows["item"][heard][np.lexsort((first, user))]
    orders = _Orders.of(sequence, user, offsets_of(user, len(pairs.offsets) - 1), items)
    wanted = np.ones(items) if only is None else np.bincount(only, minlength=items)
    numbers = np.flatnonzero(wanted[orders.codes])
    return (_linked(orders, numbers, items, linking) for linking in linkings)


class _Orders(NamedTuple):
    """Each user's items in the order in which they were first heard, laid end to end.

    Items are numbered as they appear, so that rare ones lie near their neighbours in memory.
    """

    codes: np.ndarray
    """The item that each number stands for."""
    starts: np.ndarray
    """Number n stands at `places[starts[n] : starts[n + 1]]`."""
    places: np.ndarray
    sequence: np.ndarray
    """The number at each place."""
    user: np.ndarray
    bounds: np.ndarray
    """Of each user's places."""

    @classmethod
    def of(cls, item: np.ndarray, user: np.ndarray, bounds: np.ndarray, items: int) -> "_Orders":
        first = np.full(items, len(item))
        np.minimum.at(first, item, np.arange(len(item)))
        codes = item[np.sort(first[first < len(item)])]
        number = np.empty(items, np.int32)
        number[codes] = np.arange(len(codes))
        places, starts = group(sequence := number[item], len(codes))
        return cls(codes, starts, places, sequence, user, bounds)


def _linked(orders: _Orders, numbers: np.ndarray, items: int, linking: Linking) -> Links:
    codes, starts, lists = orders.codes, orders.starts, orders[2:]
    listeners, shape = np.diff(starts), (items, linking.links)
    closeness = (np.arange(1.0, linking.reach + 2) ** -linking.fade).astype(np.float32)
    damping = ((listeners + SHRINKAGE) ** -linking.damping).astype(np.float32)
    links = Links(np.zeros(shape, np.int32), np.zeros(shape, np.float32))

    def link(piece: np.ndarray) -> None:
        own = listeners[piece]
        heaps = empty_heaps(len(own), linking.links)
        met = np.empty(min(2 * linking.reach * own.max(initial=0), len(codes)) + 1, np.int32)
        scratch = np.zeros(len(codes), np.float32)
        _count(piece, starts, *lists, closeness, damping, met, scratch, heaps)
        others, scores = in_order(heaps)
        links.target[codes[piece]] = codes.take(others) * (others >= 0)
        links.strength[codes[piece]] = np.maximum(scores, 0) / np.sqrt(own + SHRINKAGE)[:, None]

    visits = np.cumsum(listeners[numbers]) * 2 * linking.reach
    list(map_threads(link, np.split(numbers, np.flatnonzero(np.diff(visits // PIECE_VISITS)) + 1)))
    return links


@kernel
def _count(
    numbers: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    sequence: np.ndarray,
    user: np.ndarray,
    bounds: np.ndarray,
    closeness: np.ndarray,
    damping: np.ndarray,
    met: np.ndarray,
    scratch: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Offer each item's heap the items that it meets. The nearest come first, as heaps like."""
    for row in range(len(heaps)):
        item, count = numbers[row], 0
        for entry in range(starts[item], starts[item + 1]):
            place = np.int64(places[entry])
            low, high = bounds[user[place]], bounds[user[place] + 1]
            for apart in range(1, min(len(closeness), high - low)):
                for near in (place - apart, place + apart):
                    if low <= near < high:
                        other = met[count] = sequence[near]
                        count += scratch[other] == 0
                        scratch[other] += closeness[apart]
        for at in range(count):
            other = np.int64(met[at])
            offer(heaps, row, scratch[other] * damping[other], other)
            scratch[other] = 0


@kernel
def _spread(
    voter_offsets: np.ndarray,
    voter: np.ndarray,
    say: np.ndarray,
    links: np.ndarray,
    strength: np.ndarray,
    asked_offsets: np.ndarray,
    asked: np.ndarray,
    scratch: np.ndarray,
    votes: np.ndarray,
    other_owner: np.ndarray,
    other: np.ndarray,
    other_votes: np.ndarray,
) -> int:
    total = 0
    for owner in range(len(voter_offsets) - 1):
        for entry in range(voter_offsets[owner], voter_offsets[owner + 1]):
            for link in range(links.shape[1]):
                scratch[links[voter[entry], link]] += say[entry] * strength[voter[entry], link]
        for entry in range(asked_offsets[owner], asked_offsets[owner + 1]):
            votes[entry] = scratch[asked[entry]]
        for entry in range(asked_offsets[owner], asked_offsets[owner + 1]):
            scratch[asked[entry]] = 0
        for entry in range(voter_offsets[owner], voter_offsets[owner + 1]):
            for link in range(links.shape[1]):
                target = links[voter[entry], link]
                if total < len(other):
                    other_owner[total], other[total] = owner, target
                    other_votes[total] = scratch[target]
                    total += scratch[target] > 0
                scratch[target] = 0
    return total
