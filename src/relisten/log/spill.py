"""Building a Log that may be larger than memory: a distribution sort by user, through files.

Rows wait on disk until all ids are known. They are then dealt into buckets of users, and each
bucket is arranged in memory, just as a small log is.
"""

import math
import os
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import polars as pl

from relisten import atomic
from relisten.formats.batch import Batch
from relisten.log import build
from relisten.log.arrange import arrange
from relisten.log.budget import MB, Budget
from relisten.log.build import Draft, Intake, assemble, deal, join, order_by_range, user_ranges
from relisten.log.footprint import HISTORY_BYTES
from relisten.log.log import Log
from relisten.log.parking import Parked, Parking, foreseen
from relisten.log.partition import WORK_BYTES, LazyPartitions
from relisten.log.parts import Part, PartFiles, pack, part_path
from relisten.log.totals import Counts, Totals
from relisten.progress import note, track
from relisten.threads import at_most, map_threads, thread_count

READER_BYTES = 150 * MB
"""What one thread needs to parse a batch and hand it on."""
HELD_SHARE = 0.25
"""A log stays in memory if it takes no more of the budget. The rest is for what is made of it."""

_FEEDBACK_BYTES = 80
_PIECE_EVENTS = 50_000


def build_within(
    batches: Iterable[Batch],
    intake: Intake,
    budget: Budget,
    folder: str | os.PathLike[str] | None = None,
) -> Log:
    """The Log of `batches`: in memory if it is small for `budget`, or else in files in `folder`.

    The files last as long as the log, or any that is derived from it.
    """
    budget.require("Reading a log", READER_BYTES)
    root = atomic.temporary_root(folder)
    atomic.sweep_beside(root)
    # Readers get a quarter of the memory, since the ids may turn out to need the rest.
    with at_most(budget.threads(2 * READER_BYTES, on_disk=True)):
        drafts = _watched(intake.drafts(batches), intake, budget)
        held, size = [], 0.0
        for draft in drafts:
            held.append(draft)
            size += draft.rows.estimated_size() + HISTORY_BYTES * draft.rows.height
            if size > HELD_SHARE * (budget.spare - _resident_bytes(intake)):
                break
        else:
            return replace(assemble(intake, held), budget=budget)
        note(f"This log is large for the memory, so it goes to disk, in {root.parent}.")
        released = (held.pop(0) for _ in range(len(held)))
        remedy = "Make room there, or name another folder with --spill (in Python, spill=)."
        with atomic.as_output_error(f"temporary files in {root.parent}", remedy):
            return _spill(chain(released, drafts), intake, budget, root)


def _spill(drafts: Iterable[Draft], intake: Intake, budget: Budget, root: Path) -> Log:
    with ExitStack() as stack:
        scratch = stack.enter_context(atomic.scratch_beside(root))
        files, totals = _Sorter(intake, budget, scratch, Parking(scratch)).sort(drafts)
        weakref.finalize(files, stack.pop_all().close)
    log = intake.log(LazyPartitions(len(files.parts), files))
    return replace(log, budget=budget).knowing(totals)


def _watched(drafts: Iterator[Draft], intake: Intake, budget: Budget) -> Iterator[Draft]:
    """Stop as soon as what has to stay in memory is too much."""
    for draft in drafts:
        job = "Reading the users, items and feedback met so far"
        budget.require(job, thread_count() * READER_BYTES + _resident_bytes(intake))
        yield draft


def _resident_bytes(intake: Intake) -> int:
    ids = intake.users.peak_bytes + intake.items.peak_bytes
    return ids + _FEEDBACK_BYTES * intake.feedback_rows


@dataclass(frozen=True)
class _Sorter:
    intake: Intake
    budget: Budget
    folder: Path
    parking: Parking

    def sort(self, drafts: Iterable[Draft]) -> tuple[PartFiles, Totals]:
        parked = list(map_threads(self._park_draft, drafts))
        users, items = self.intake.ids
        ranges = user_ranges(users.counts, build.PARTITION_EVENTS)
        sizes = np.array([users.counts[run.start : run.stop].sum() for run in ranges])
        bucket_events, threads = self._plan([rows for _, rows in parked], int(sizes.max()))
        buckets = user_ranges(sizes, bucket_events)
        piles = self._deal(parked, ranges, buckets, bucket_events, threads)

        def finish(bucket: int) -> list[tuple[Part, Counts, Counter[str]]]:
            own = [ranges[index] for index in buckets[bucket]]
            dealt = [deal(self.parking.take(piece), own) for piece in piles[bucket]]
            finished = []
            for place, index in enumerate(buckets[bucket]):
                rows = join([self.intake.empty, *(run[place] for run in dealt if place in run)])
                partition, dropped = arrange(rows, own[place])
                part, content = pack(partition, users.table["user"], self.intake.clock)
                part_path(self.folder, index).write_bytes(content)
                finished.append((part, Counts.of(partition), dropped))
            return finished

        parts = []

        def counts() -> Iterator[Counts]:
            finished = map_threads(finish, foreseen(piles), threads)
            for part, own, dropped in chain.from_iterable(
                track(finished, "Ordering", len(buckets))
            ):
                parts.append(part)
                self.intake.dropped += dropped
                yield own

        totals = Totals.of(counts(), items.table.height)
        shape = totals.user_events, items.table.height
        return PartFiles(self.folder, parts, *shape, temporary=True), totals

    def _plan(self, parked: list[Parked], largest: int) -> tuple[int, int]:
        """The events of a bucket, and the threads that may each hold one."""
        events = sum(rows.height for rows in parked)
        # Dealing holds the rows twice, with their order, and the allocator lags behind.
        per_event = 3 * (sum(rows.size for rows in parked) / events + 12)
        least = largest * (per_event + WORK_BYTES)
        resident = _resident_bytes(self.intake)
        self.budget.require("Ordering this log", resident + least)
        room = self.budget.spare - resident
        threads = self.budget.threads(least + resident, on_disk=True)
        fitting = (room / threads - least) / per_event
        # Small buckets are quick to arrange, but every run of rows leaves a file in each.
        return max(int(min(fitting, math.sqrt(events * _PIECE_EVENTS))), largest), threads

    def _deal(
        self,
        parked: list[tuple[Draft, Parked]],
        ranges: list[range],
        buckets: list[range],
        run_events: int,
        threads: int,
    ) -> list[list[Parked]]:
        """For each bucket of ranges, its coded rows from each run of the input, by range."""
        before = np.cumsum([0, *(rows.height for _, rows in parked)])
        indices = groupby(range(len(parked)), lambda index: before[index] // run_events)
        # The last come first, since the system is likely to have them in its cache still.
        runs = [[parked[index] for index in run] for _, run in indices][::-1]

        def dealt(run: int) -> dict[int, Parked]:
            drafts = (replace(draft, rows=self.parking.take(rows)) for draft, rows in runs[run])
            rows = join(draft.coded(*self.intake.ids) for draft in drafts)
            order, offsets = order_by_range(rows, ranges)
            rows = rows if order is None else rows[order]
            pieces = (rows[offsets[own.start] : offsets[own.stop]] for own in buckets)
            return {
                bucket: self.parking.park(own) for bucket, own in enumerate(pieces) if own.height
            }

        piles: list[list[Parked]] = [[] for _ in buckets]
        order = foreseen([[rows for _, rows in run] for run in runs])
        for pieces in track(map_threads(dealt, order, threads), "Dealing by user", len(runs)):
            for bucket, piece in pieces.items():
                piles[bucket].append(piece)
        return [pile[::-1] for pile in piles]

    def _park_draft(self, draft: Draft) -> tuple[Draft, Parked]:
        return replace(draft, rows=pl.DataFrame()), self.parking.park(draft.rows)
