"""Bringing one user's files of plays and loves up to date."""

import itertools
import time
from collections.abc import Iterator

import polars as pl

from relisten.formats.layout import FIRST_SCROBBLE
from relisten.formats.listenbrainz import named_as_played
from relisten.progress import note, track
from relisten.services.errors import Fault, LostPlace
from relisten.services.folder import Folder, as_frame
from relisten.services.service import Cursor, Row, Service
from relisten.services.state import Record, State
from relisten.units import DAY_SECONDS

LATE_SECONDS = 15 * DAY_SECONDS
"""Last.fm takes a scrobble for two weeks after it was played. A day is added for bad clocks."""
COUNT_LAG_SECONDS = 3600
"""A profile's count is cached, and is read before the history, so it may lack the latest plays."""
FEEDBACK_ATTEMPTS = 3


class History:
    """The history of the user of `record`, whose profile counts have just been fetched."""

    def __init__(self, service: Service, folder: Folder, state: State, record: Record) -> None:
        self._service = service
        self._folder = folder
        self._state = state
        self._record = record
        self._count = record.plays or 0
        self._plays = folder.read("plays", record)

    def update(self) -> None:
        self._update_plays()
        feedback = self._current_feedback(self._folder.read("loves", self._record))
        named = named_as_played(feedback, self._plays.reverse(), ["lb_msid", "lb_mbid"])
        self._folder.write("loves", self._record, named)

    def _update_plays(self) -> None:
        record = self._record
        if record.cursor:
            # An earlier run was cut short. What was played since then comes with the next step.
            self._download()
        if self._plays.is_empty():
            self._download_from(0)
            return
        self._download_from(record.settled)
        if self._excess(self._count - record.uncovered):
            note(f"{record.name!r}: older plays were added or deleted; fetching all again.")
            self._download_from(0)

    def _excess(self, count: int) -> int:
        """How far `count` is above the stored plays, or below those it must know of by now."""
        known = int((self._plays["time"] < time.time() - COUNT_LAG_SECONDS).sum())
        return count - min(max(count, known), self._plays.height)

    def _download_from(self, since: int) -> None:
        record = self._record
        record.since, record.cursor, record.counted = since, Cursor(), self._count
        self._download()

    def _download(self) -> None:
        """Finish the download in progress, and put it in the place of that span of the file.

        Doing so twice changes nothing, so a kill between the file and the state is harmless.
        """
        record = self._record
        try:
            for _ in track(self._stage_pages(), "Pages of plays"):
                pass
        except LostPlace:
            record.settled = record.since
            self._state.end_download(record)
            raise
        fetched = as_frame(self._state.staged(record))
        if fetched.is_empty() and self._plays.height and self._count:
            # At least the newest stored play was due, so this is too doubtful to erase anything.
            self._state.end_download(record)
            if not record.since:
                raise Fault("the service counts plays for this user but sent none")
            self._download_from(0)
            return
        kept = self._plays.filter(pl.col("time") < record.since)
        self._plays = pl.concat([kept, fetched]).sort("time", maintain_order=True)
        self._folder.write("plays", record, self._plays)
        record.stored = self._plays.height
        if record.stored:
            record.settled = min(self._plays["time"][-1], int(time.time())) - LATE_SECONDS
        if not record.since:
            record.uncovered = self._excess(record.counted)
        self._state.end_download(record)

    def _stage_pages(self) -> Iterator[None]:
        record = self._record
        start = max(record.since, FIRST_SCROBBLE)
        while record.cursor:
            plays, following = self._service.plays(record.name, record.since, record.cursor)
            wanted = [play for play in plays if play.time >= start]
            last = following is None or len(wanted) < len(plays)
            # The stored cursor stays on the last page until the file is written.
            record.cursor = record.cursor if last else following
            self._state.stage(record, wanted)
            yield
            if last:
                return

    def _current_feedback(self, stored: pl.DataFrame) -> pl.DataFrame:
        """The service's list as it is now, with no more pages than that takes.

        New feedback comes first. So once the pages so far and the stored rows older than them
        add up to the service's total, nothing older was removed.
        """
        for _ in range(FEEDBACK_ATTEMPTS):
            fetched: list[Row] = []
            totals = set()
            for page in itertools.count(1):
                rows, total, pages = self._service.feedback(self._record.name, page)
                totals.add(total)
                if len(totals) > 1 or (total and not rows):
                    break  # The list changed under us, which shifts its pages.
                fetched += rows
                if page >= pages or len(fetched) >= total:
                    return as_frame(fetched)
                older = stored.filter(pl.col("time") < rows[-1].time)
                if len(fetched) + older.height == total:
                    return pl.concat([as_frame(fetched), older])
        raise Fault("the list of loves kept changing or came with pages missing")
