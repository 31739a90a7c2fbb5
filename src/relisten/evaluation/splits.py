"""Train, validation and test parts of a log, and the folds that scorers are measured on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from relisten.caching import cached
from relisten.errors import InputError, ParameterError
from relisten.evaluation.metrics import LIST_LENGTH, Targets
from relisten.log.clock import Time
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.scorers import KINDS, Past, Scorer
from relisten.scorers.periods import known_items_only, period, times_at

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
SHARES = (0.70, 0.85)


@dataclass(frozen=True, eq=False)
class Fold:
    """A past to fit on, and by kind the targets that followed it."""

    past: Past
    targets: dict[str, Targets]

    def measure(self, scorer: Scorer) -> dict[str, np.ndarray]:
        """Fit `scorer`, and give by kind the `METRICS` of each user who has such a target."""
        users, row = self._askers
        lists = scorer.fit(self.past).top(users, LIST_LENGTH, list(self.targets))
        return {
            kind: targets.measure(lists[kind], row[targets.users])
            for kind, targets in self.targets.items()
        }

    @cached
    def _askers(self) -> tuple[np.ndarray, np.ndarray]:
        """The users to make lists for, and by code the row of the list of each who has a target.

        Those of whom the past knows nothing are all alike, so one of them asks for all.
        """
        log = self.past.log
        asks, known = np.zeros(len(log.users), np.bool_), log.totals.user_events > 0
        known[log.coded_feedback["user"].to_numpy()] = True
        for targets in self.targets.values():
            asks[targets.users] = True
        strangers = np.flatnonzero(asks & ~known)
        asks[strangers[1:]] = False
        row = np.cumsum(asks) - 1
        row[strangers] = row[strangers[:1]]
        return np.flatnonzero(asks), row


@dataclass(frozen=True, eq=False)
class Split:
    """A log in three parts: by two cut times, or by its own split column if `cuts` is None.

    >>> import relisten as rl
    >>> from relisten.scorers import OwnCounts
    >>> split = Split.of(rl.simulate(users=50, items=100, events=5000))
    >>> list(split.fold(VALIDATION).measure(OwnCounts()))
    ['new', 'repeat', 'all']
    """

    log: Log
    cuts: tuple[int, int] | None
    """In microseconds: where validation and test begin."""

    @classmethod
    def of(cls, log: Log, cuts: Sequence[Time] | None = None, *, by: str = "events") -> "Split":
        """Cut at `cuts`, else by its split column, else at 70% and 85% of "events" or "time"."""
        if not len(log):
            raise InputError("The log has no events to compare on.")
        if cuts is not None:
            if not isinstance(cuts, list | tuple) or len(cuts) != 2:
                raise ParameterError("cuts must be two times: where validation and test begin.")
            first, second = (log.clock.microseconds("cuts", cut) for cut in cuts)
            if first >= second:
                raise ParameterError("cuts must be in order: validation begins before test.")
            return cls(log, (first, second))
        if "split" in log.partitions[0].details:
            unmarked = sum(log.map(lambda part: part.details["split"].null_count()))
            if unmarked:
                raise InputError(
                    f"{unmarked:,} of the {len(log):,} events have no value in the split column. "
                    "Mark each as train, validation or test, or give cuts to split by time."
                )
            return cls(log, None)
        if by == "events":
            first, second = times_at(log, SHARES)
        else:
            start, end = times_at(log, [0, 1])
            first, second = (start + round(share * (end - start)) for share in SHARES)
        return cls(log, (first, second))

    @property
    def times(self) -> list[str | float] | None:
        """`cuts` as `of` takes them, and as JSON can hold them."""
        if self.cuts is None:
            return None
        times = map(self.log.clock.time, self.cuts)
        return [time if isinstance(time, float) else time.isoformat() for time in times]

    def part_of(self, partition: Partition) -> np.ndarray:
        """TRAIN, VALIDATION or TEST for each event."""
        if self.cuts is None:
            return partition.details["split"].cast(pl.Enum(PARTS)).to_physical().to_numpy()
        return np.searchsorted(self.cuts, partition.time, "right")

    def events(self, first: int, last: int) -> Log:
        """The parts from `first` to `last` as a log that nothing in the other parts has shaped."""
        if self.cuts is not None:
            bounds = None, *self.cuts, None
            return period(self.log, bounds[first], bounds[last + 1])

        def inside(partition: Partition) -> Partition:
            part = self.part_of(partition)
            return partition.select((first <= part) & (part <= last))

        return _without_later_feedback(self.log.derive(inside))

    def sizes(self) -> pl.DataFrame:
        """part, users, items and events."""
        totals = [self.events(part, part).totals for part in (TRAIN, VALIDATION, TEST)]
        return pl.DataFrame(
            {
                "part": PARTS,
                "users": [total.users for total in totals],
                "items": [total.items for total in totals],
                "events": [total.events for total in totals],
            }
        )

    def fold(self, part: int) -> Fold:
        """All before `part` as the past, and each item listened to in it as a target.

        A kind of target that nobody has is left out.
        """
        log, code = known_items_only(self.events(TRAIN, part - 1))
        past, later = Past(log), Past(self.events(part, part))
        heard = later.listens > 0
        user, item = later.pair_user[heard], code[later.seen.indices[heard]]
        repeat = past.has(user, item)
        chosen = zip(KINDS, (~repeat, repeat, np.ones_like(repeat)), strict=True)
        return Fold(
            past, {kind: Targets.of_pairs(user[of], item[of]) for kind, of in chosen if of.any()}
        )


def _without_later_feedback(log: Log) -> Log:
    """Feedback has no split column, so it counts up to its user's last event."""
    last = np.full(len(log.users), -(2**63))
    for part in log.partitions:
        last[part.user[part.last_events]] = part.time[part.last_events]
    feedback = log.coded_feedback
    in_time = feedback["time"] <= pl.Series(last[feedback["user"].to_numpy()])
    return replace(log, coded_feedback=feedback.filter(in_time))
