"""The data filters of Sguerra et al. (2025). None is applied unasked."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from relisten import checks
from relisten.log.clock import Time
from relisten.log.core import too_rare
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.log.recode import with_items, with_users
from relisten.log.skips import Thinning


def filter_log(
    log: Log,
    *,
    burn_in: Time | None = None,
    since: Time | None = None,
    until: Time | None = None,
    min_user_items: int | None = None,
    min_item_users: int | None = None,
    max_listens: int | None = None,
    drop_single_listens: bool = False,
) -> Log:
    """A log without the events that the filters name, in this order. Each counts what it drops.

    - `burn_in`: items that anyone played before this time, leaving true first exposures.
    - `since`, `until`: events before the one, and from the other onward.
    - `min_user_items`, `min_item_users`: users and items with fewer (the paper has 20 and 100),
      again and again until both hold.
    - `max_listens`: pairs with more listens (the paper has 57).
    - `drop_single_listens`: pairs whose only event is a listen.

    The last two select on the outcome, and make a flat play-count curve fall.

    >>> import relisten as rl
    >>> log = rl.filter_log(rl.simulate(users=50, items=200, events=5000), max_listens=5)
    >>> log.events["playcount"].max()
    5
    """
    require_log(log)
    given = log
    if burn_in is not None:
        early = log.between(stop=log.clock.microseconds("burn_in", burn_in)).totals.item_events > 0
        log = _keep(log, Thinning.BURN_IN, lambda part: ~early[part.item])
    if since is not None or until is not None:
        start = None if since is None else log.clock.microseconds("since", since)
        stop = None if until is None else log.clock.microseconds("until", until)
        inside = log.between(start, stop)
        log = _counted(inside, "outside since and until", len(log) - len(inside))
    if min_user_items is not None or min_item_users is not None:
        log = _core(
            log,
            checks.integer("min_user_items", min_user_items or 0, least=0),
            checks.integer("min_item_users", min_item_users or 0, least=0),
        )
    if max_listens is not None:
        most = checks.integer("max_listens", max_listens)
        log = _keep_pairs(log, Thinning.HEAVY_PAIR, lambda p: p.history.pair_listens <= most)
    if checks.flag("drop_single_listens", drop_single_listens):
        log = _keep_pairs(
            log,
            Thinning.SINGLE_LISTEN,
            lambda part: (part.sum_by_pair() > 1) | (part.history.pair_listens == 0),
        )
    return log if log is given else _without_emptied(log, given)


def _counted(log: Log, reason: str, rows: int) -> Log:
    dropped = Counter(log.dropped) + Counter({str(reason): rows})
    return replace(log, provenance=replace(log.provenance, dropped=dict(dropped)))


def _keep(log: Log, reason: str, events: Callable[[Partition], np.ndarray]) -> Log:
    kept = log.derive(lambda part: part.select(events(part)))
    return _counted(kept, reason, len(log) - len(kept))


def _keep_pairs(log: Log, reason: str, pairs: Callable[[Partition], np.ndarray]) -> Log:
    return _keep(log, reason, lambda part: pairs(part)[part.history.pair])


def _core(log: Log, min_user_items: int, min_item_users: int) -> Log:
    require_memory(log, "Filtering by min_user_items and min_item_users", per_pair=24)
    pairs = log.map(lambda part: (part.pair_user, part.history.pair_item))
    user, item = map(np.concatenate, zip(*pairs, strict=True))
    few_at_first = np.bincount(user, minlength=len(log.users)) < min_user_items
    shape = len(log.users), len(log.items)
    few_items, few_users = too_rare(user, item, shape, (min_user_items, min_item_users))
    log = _keep(log, "user under min_user_items", lambda part: ~few_at_first[part.user])
    log = _keep(log, Thinning.RARE_ITEM, lambda part: ~few_users[part.item])
    return _keep(log, "user under min_user_items", lambda part: ~few_items[part.user])


def _without_emptied(log: Log, given: Log) -> Log:
    """Code `log` afresh, without the users and items that have lost all their events."""
    user_stays = (log.totals.user_events > 0) | (given.totals.user_events == 0)
    item_stays = (log.totals.item_events > 0) | (given.totals.item_events == 0)
    log, _ = with_items(with_users(log, user_stays), item_stays)
    lost = given.coded_feedback.height - log.coded_feedback.height
    return _counted(log, "feedback removed by a filter", lost)
