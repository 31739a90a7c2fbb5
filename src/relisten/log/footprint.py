"""How much memory a log takes, and whether a job on it can fit."""

import numpy as np

from relisten.log.build import PARTITION_EVENTS
from relisten.log.log import Log
from relisten.log.partition import WORK_BYTES

HISTORY_BYTES = 22
"""For each event that is in memory, once its play count and recency have been traced."""

_SAMPLED_PARTITIONS = 16


def require_memory(log: Log, job: str, *, per_pair: float = 0, extra: float = 0) -> None:
    """Refuse `job` now if so many bytes, beside the log's own, are over its memory limit."""
    size = log_bytes(log) + extra
    # A log has no more pairs than events, so there is seldom a need to count them.
    if size + per_pair * len(log) > log.budget.spare:
        log.budget.require(job, size + (per_pair and per_pair * estimate_pairs(log)))


def spare_memory(log: Log) -> int:
    """The bytes that the memory limit of `log` leaves for a job."""
    return max(0, log.budget.spare - log_bytes(log))


def log_bytes(log: Log) -> int:
    """What `log` holds, and what working through its partitions adds."""
    tables = log.users.to_frame(), log.catalogue, log.coded_feedback
    size = sum(table.estimated_size() + 24 * table.height for table in tables)
    if log.in_memory:
        size += sum(part.size + HISTORY_BYTES * len(part) for part in log.partitions)
    heaviest = np.sort(log.totals.user_events)[-log.threads :].sum()
    return int(size + WORK_BYTES * min(len(log), heaviest + log.threads * PARTITION_EVENTS))


def estimate_pairs(log: Log) -> int:
    """The user-item pairs of `log`, from a few evenly spaced partitions."""
    count = len(log.partitions)
    chosen = np.linspace(0, count - 1, min(count, _SAMPLED_PARTITIONS)).round().astype(int)
    sizes = log.map(lambda part: (len(part.history.pair_item), len(part)), only=chosen.tolist())
    pairs, events = np.sum(list(sizes), axis=0)
    return round(len(log) * (pairs / events if events else 1))
