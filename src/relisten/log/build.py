"""From batches of raw rows to a Log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from relisten import checks
from relisten.caching import cached
from relisten.errors import InputError
from relisten.formats.batch import FEEDBACK_KINDS, Batch
from relisten.log.arrange import arrange, arrange_feedback, group
from relisten.log.clock import Clock
from relisten.log.ids import NAME_COLUMNS, IdCoder, Ids
from relisten.log.log import Log, Provenance
from relisten.log.partition import Partition
from relisten.log.skips import LISTEN_SECONDS, NO_SKIPS, listened_rule
from relisten.threads import map_threads

PARTITION_EVENTS = 250_000
"""Small enough for a partition's arrays to stay in cache, and for threads to share the work."""

_CODED = {"user": pl.Int32, "item": pl.Int32, "time": pl.Int64}
_KINDS = pl.Enum(FEEDBACK_KINDS)
_NO_FEEDBACK = pl.DataFrame(schema=_CODED | {"kind": _KINDS})
_NO_EVENTS = pl.DataFrame(schema=_CODED | {"listened": pl.Boolean})


@dataclass(frozen=True)
class Draft:
    """Rows whose users and items still carry the numbers of a codebook."""

    rows: pl.DataFrame
    user_book: int
    item_book: int
    origin: int | None = None
    """The number of the file, if its equal rows are separate plays."""

    def coded(self, users: Ids, items: Ids) -> pl.DataFrame:
        rows = self.rows.with_columns(
            user=users.codes[self.user_book].take(self.rows["user"].to_numpy()),
            item=items.codes[self.item_book].take(self.rows["item"].to_numpy()),
        )
        if self.origin is None:
            return rows
        return rows.with_columns(origin=pl.lit(self.origin, pl.UInt32))


class Intake:
    """Makes each batch compact as it passes, and keeps what is known of the log as a whole."""

    def __init__(self, threshold: float = LISTEN_SECONDS, duplicates: str = "collapse") -> None:
        self.threshold = checks.number("threshold", threshold, most=1e9)
        self.keep_equal = checks.one_of("duplicates", duplicates, ["collapse", "keep"]) == "keep"
        self.users, self.items = IdCoder("user"), IdCoder("item")
        self.dropped: Counter[str] = Counter()
        self.feedback: list[Draft] = []
        self.empty = _NO_EVENTS
        """No rows, but every column that any batch has had."""
        self.feedback_rows = 0
        self._coarse_clock = False
        self._origins: dict[str, int] = {}
        self._formats: dict[str, None] = {}
        self._skip_rules: dict[str, None] = {}
        self._clocks: dict[bool, str] = {}

    @property
    def clock(self) -> Clock:
        return Clock(calendar=False not in self._clocks)

    @cached
    def ids(self) -> tuple[Ids, Ids]:
        """The users and the items, to be asked for once all batches have passed."""
        return self.users.settle(), self.items.settle()

    def drafts(self, batches: Iterable[Batch]) -> Iterator[Draft]:
        """The events of each batch."""
        for feedback, events, rule in map_threads(self._drafted, map(self._admit, batches)):
            if feedback:
                self.feedback.append(feedback)
                self.feedback_rows += feedback.rows.height
            if events:
                self._skip_rules[rule] = None
                self.empty = pl.concat([self.empty, events.rows.clear()], how="diagonal_relaxed")
                yield events

    def log(self, partitions: Sequence[Partition]) -> Log:
        """The Log of `partitions`, which were arranged from the drafts."""
        users, items = self.ids
        feedback = self._settled_feedback()
        repeated = self.feedback_rows - feedback.height
        dropped = self.dropped + Counter({"duplicate feedback": repeated})
        formats, skip_rule = ", ".join(self._formats), "; ".join(self._skip_rules) or NO_SKIPS
        return Log(
            partitions,
            users.table["user"],
            items.table,
            feedback,
            self.clock,
            Provenance(formats, skip_rule, dict(dropped), coarse_clock=self._coarse_clock),
        )

    def _settled_feedback(self) -> pl.DataFrame:
        counts = np.zeros(self.ids[0].table.height, np.int64)
        for draft in self.feedback:
            np.add.at(counts, draft.coded(*self.ids)["user"].to_numpy(), 1)
        piles = _piles(self.feedback, self.ids, user_ranges(counts, PARTITION_EVENTS), _NO_FEEDBACK)
        settled = map_threads(
            lambda pile: arrange_feedback(join(pile)[_NO_FEEDBACK.columns]), piles
        )
        return join(settled).cast({"kind": pl.String})

    def _admit(self, batch: Batch) -> Batch:
        """Take note of a batch, in the order of the input."""
        self.dropped += batch.dropped
        self._formats[batch.format] = None
        self._origins.setdefault(batch.origin, len(self._origins))
        if batch.events is not None and batch.events.height:
            self._coarse_clock |= batch.coarse_clock
        if any(
            rows is not None and rows["time"].count() for rows in (batch.feedback, batch.events)
        ):
            self._clocks.setdefault(batch.calendar, batch.origin)
        if len(self._clocks) > 1:
            raise InputError(
                f"{self._clocks[True]} has calendar times but {self._clocks[False]} has relative "
                "ones, so their rows cannot be put in order. Read them apart."
            )
        return batch

    def _drafted(self, batch: Batch) -> tuple[Draft | None, Draft | None, str]:
        """A batch's feedback, its events and their rule for skips. Any thread may make them."""
        feedback = None
        if batch.feedback is not None and batch.feedback.height:
            feedback = self._draft(batch, batch.feedback.cast({"kind": _KINDS}))
        if batch.events is None or not batch.events.height:
            return feedback, None, NO_SKIPS
        listened, rule = listened_rule(batch.events, self.threshold)
        events = self._draft(batch, batch.events.with_columns(listened=listened))
        if batch.coarse_clock or self.keep_equal:
            events = replace(events, origin=self._origins[batch.origin])
        return feedback, events, rule

    def _draft(self, batch: Batch, rows: pl.DataFrame) -> Draft:
        user_book, user = self.users.encode(rows, batch.untyped_ids)
        item_book, item = self.items.encode(rows, batch.untyped_ids)
        kept = {each.name: each for each in rows if each.name not in (*NAME_COLUMNS, "skipped")}
        coded = pl.DataFrame(kept | {"user": user, "item": item})
        return Draft(coded, user_book, item_book)


def build_log(
    batches: Iterable[Batch], threshold: float = LISTEN_SECONDS, duplicates: str = "collapse"
) -> Log:
    """Code, order and de-duplicate `batches`, in memory."""
    intake = Intake(threshold, duplicates)
    return assemble(intake, list(intake.drafts(batches)))


def assemble(intake: Intake, drafts: list[Draft]) -> Log:
    """The Log of all the `drafts` of `intake`, in memory. The list is emptied."""
    ranges = user_ranges(intake.ids[0].counts, PARTITION_EVENTS)
    piles = zip(_piles(drafts, intake.ids, ranges, intake.empty), ranges, strict=True)
    partitions = []
    for partition, dropped in map_threads(lambda own: arrange(join(own[0]), own[1]), piles):
        partitions.append(partition)
        intake.dropped += dropped
    return intake.log(partitions)


def _piles(
    drafts: list[Draft], ids: tuple[Ids, Ids], ranges: list[range], empty: pl.DataFrame
) -> Iterator[list[pl.DataFrame]]:
    """For each range of users, its coded rows in pieces, which follow the input's order.

    Each stage lets go of its input piece by piece, so the rows are in memory about once.
    """

    def dealt(run: list[Draft]) -> dict[int, pl.DataFrame]:
        coded = [run.pop(0).coded(*ids) for _ in range(len(run))]
        return deal(pl.concat(coded, how="diagonal_relaxed"), ranges)

    piles = [[empty] for _ in ranges]
    for pieces in map_threads(dealt, _runs(drafts)):
        for index, piece in pieces.items():
            piles[index].append(piece)
    while piles:
        yield piles.pop(0)


def _runs(drafts: list[Draft]) -> Iterator[list[Draft]]:
    """Empty `drafts` into runs that are long enough to leave no partition with mere crumbs."""
    while drafts:
        run, events = [], 0
        while drafts and events < 2 * PARTITION_EVENTS:
            run.append(drafts.pop(0))
            events += run[-1].rows.height
        yield run


def user_ranges(counts: np.ndarray, events: int) -> list[range]:
    """Runs of user codes with about `events` events each. There is always at least one."""
    window = (np.cumsum(counts) - counts) // events
    cuts = [0, *(np.flatnonzero(np.diff(window)) + 1).tolist(), len(counts)]
    return [range(start, stop) for start, stop in pairwise(cuts)]


def join(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Pieces end to end, with every column that any of them has."""
    return pl.concat(pieces, how="diagonal_relaxed").rechunk()


def deal(rows: pl.DataFrame, ranges: list[range]) -> dict[int, pl.DataFrame]:
    """Coded `rows`, by the index of the range that holds their user. The ranges adjoin."""
    order, offsets = order_by_range(rows, ranges)
    rows = rows if order is None else rows.rechunk()
    return {
        index: rows.slice(start, stop - start) if order is None else rows[order[start:stop]]
        for index, (start, stop) in enumerate(pairwise(offsets))
        if start < stop
    }


def order_by_range(rows: pl.DataFrame, ranges: list[range]) -> tuple[np.ndarray | None, np.ndarray]:
    """The order that `deal` gives the rows, unless they have it, and where each range starts."""
    range_of_user = np.repeat(np.arange(len(ranges), dtype=np.int32), [*map(len, ranges)])
    keys = range_of_user.take(rows["user"].to_numpy() - ranges[0].start)
    if np.all(keys[1:] >= keys[:-1]):
        return None, np.searchsorted(keys, np.arange(len(ranges) + 1, dtype=np.int32))
    return group(keys, len(ranges))
