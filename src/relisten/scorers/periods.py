"""Cutting a log in time, so that nothing that came later shapes what is learnt from a part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relisten.log.log import Log
from relisten.log.recode import with_items


def times_at(log: Log, shares: Sequence[float]) -> list[int]:
    """When each of these shares of the events had happened, in microseconds."""
    times = np.concatenate([part.time for part in log.partitions])
    return np.quantile(times, shares, method="higher", overwrite_input=True).tolist()


def period(log: Log, start: int | None, stop: int | None) -> Log:
    """`log.between`, without the loves and bans that have no date and so may have come later."""
    return replace(log, coded_feedback=log.coded_feedback.drop_nulls("time")).between(start, stop)


def known_items_only(log: Log) -> tuple[Log, np.ndarray]:
    """`log` coded without the items it has no row for, and each old code's new one.

    Otherwise the mere existence of later items would shape a model, and cost it time and memory.
    The dropped items get the codes past the end.
    """
    known = log.totals.item_events > 0
    known[log.coded_feedback["item"].to_numpy()] = True
    return with_items(log, known)
