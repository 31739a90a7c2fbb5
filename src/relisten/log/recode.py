"""A log with fewer users or items. The codes that remain close ranks, and keep their order."""

from dataclasses import replace

import numpy as np

from relisten.log.log import Log
from relisten.log.partition import Partition


def with_users(log: Log, stays: np.ndarray) -> Log:
    """`log` with only the users for whom `stays` is true."""
    code = np.append(0, np.cumsum(stays)).astype(np.int32)

    def recoded(partition: Partition) -> Partition:
        own = stays[partition.users]
        kept = partition.select(np.repeat(own, np.diff(partition.offsets)))
        offsets = kept.offsets[np.append(own, True)]
        return replace(kept, first_user=int(code[partition.first_user]), offsets=offsets)

    user = log.coded_feedback["user"].to_numpy()
    return replace(
        log.derive(recoded),
        users=log.users.filter(stays),
        coded_feedback=log.coded_feedback.with_columns(user=code[user]).filter(stays[user]),
    )


def with_items(log: Log, stays: np.ndarray) -> tuple[Log, np.ndarray]:
    """`log` with only the items for which `stays` is true, and each old code's new one.

    The other items must have no events. They get the codes past the end.
    """
    code = np.argsort(np.argsort(~stays, kind="stable")).astype(np.int32)
    item = log.coded_feedback["item"].to_numpy()
    recoded = replace(
        log.derive(lambda partition: replace(partition, item=code[partition.item])),
        catalogue=log.catalogue.filter(stays),
        coded_feedback=log.coded_feedback.with_columns(item=code[item]).filter(stays[item]),
    )
    return recoded, code
