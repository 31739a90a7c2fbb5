"""The memory that training takes. The figures are measured peaks, rounded up."""

from relisten.log.budget import MB
from relisten.log.footprint import estimate_pairs, require_memory, spare_memory
from relisten.log.log import Log
from relisten.recommend.neighbours import BROAD, CLOSE, MOST_PAIRS
from relisten.recommend.pairs import PAIR
from relisten.recommend.teaching import WINDOW_LISTS

PAIR_BYTES = PAIR.itemsize + 12
"""A pair's state and its weight. ALS, which runs before the state is made, takes less."""

_FACTOR_BYTES = 8
_ID_BYTES = 300
"""An id and any names while they are saved, and an item's trends."""
_FEEDBACK_BYTES = 80
_BOOSTER_BYTES = 100 * MB
_LIST_BYTES = 100_000
"""One listener's candidates and their features, in all windows."""
_SAMPLE_EVENT_BYTES = 200
_LINKED_PAIR_BYTES = 80


def require_training_memory(log: Log, factors: int, ranker: bool) -> None:
    """Refuse now to train a model that would go over the memory limit of `log`."""
    extra = _table_bytes(log, factors)
    if ranker:
        # The allocator keeps much of what teaching took.
        extra += _teaching_bytes(log) + _LINKED_PAIR_BYTES * min(estimate_pairs(log), MOST_PAIRS)
    require_memory(log, "Training", per_pair=PAIR_BYTES, extra=extra)


def teachable_events(log: Log, factors: int) -> int:
    """How many events the ranker has room to be taught on."""
    room = spare_memory(log) - _table_bytes(log, factors) - _teaching_bytes(log)
    return room // _SAMPLE_EVENT_BYTES


def _table_bytes(log: Log, factors: int) -> int:
    rows = len(log.users) + len(log.items)
    feedback = _FEEDBACK_BYTES * log.coded_feedback.height
    return rows * (_FACTOR_BYTES * factors + _ID_BYTES) + feedback


def _teaching_bytes(log: Log) -> int:
    links = 8 * (BROAD.links + CLOSE.links) * len(log.items)
    return _BOOSTER_BYTES + links + _LIST_BYTES * min(len(log.users), WINDOW_LISTS)
