"""The walk over users: profile, cohort limits, history, friends."""

import re
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relisten.progress import note
from relisten.services.errors import Fault, NotFound, ServiceError, Unavailable
from relisten.services.folder import Folder
from relisten.services.history import History
from relisten.services.service import Service
from relisten.services.state import Record, State
from relisten.units import DAY_SECONDS

FETCHED, OUTSIDE, SKIPPED, INCOMPLETE = "fetched", "outside cohort", "skipped", "incomplete"
MAX_FAILURES_IN_A_ROW = 5
FRESH_SECONDS = DAY_SECONDS
"""For this long, a run that resumes does not ask again about the friends it had dealt with."""
USERS_SCHEMA = pl.Schema(
    {
        "user": pl.String,
        "status": pl.String,
        "plays": pl.Int64,
        "loves": pl.Int64,
        "stored": pl.Int64,
        "reason": pl.String,
    }
)


@dataclass(frozen=True, repr=False)
class Harvest:
    """What a run of `fetch_lastfm` or `fetch_listenbrainz` did."""

    folder: Path
    """Where the data is. `rl.read(folder)` reads it."""
    users: pl.DataFrame
    """A row for each user of this run: user, status (fetched, outside cohort, skipped or
    incomplete), plays and loves as the profile counts them, stored (plays in the folder), reason.
    """
    profiles: pl.DataFrame
    """user, plays, loves, for every profile that any run on this folder has seen."""
    requests: int

    @property
    def complete(self) -> bool:
        """False if a fault left some user unfinished. Another run continues them."""
        return INCOMPLETE not in self.users["status"]

    def __repr__(self) -> str:
        counts = self.users["status"].value_counts().sort("status").rows()
        statuses = ", ".join(f"{count:,} {status}" for status, count in counts)
        plays = self.users["stored"].sum()
        return f"Users: {statuses}. Plays in {self.folder}: {plays:,}. Requests: {self.requests:,}."


@dataclass(frozen=True)
class Cohort:
    min_loves: int
    max_plays: int | None

    def objection(self, record: Record) -> str:
        """Why this user's history is not wanted; empty if it is."""
        if (record.loves or 0) < self.min_loves:
            return f"fewer than {self.min_loves:,} loves"
        if self.max_plays is not None and (record.plays or 0) > self.max_plays:
            return f"more than {self.max_plays:,} plays"
        return ""


@dataclass
class Harvester:
    service: Service
    folder: Folder
    state: State
    cohort: Cohort

    def run(self, names: list[str], max_users: int) -> Harvest:
        """Visit `names`, then their friends breadth first, until `max_users` were visited."""
        try:
            rows = self._walk(names, max_users)
        finally:
            profiles = self.folder.write_profiles(self.state.records.values())
        visited = [record for record in self.state.records.values() if record.outcome]
        for record in visited:
            record.outcome = None
        self.state.save(*visited)
        users = pl.DataFrame(rows, schema=USERS_SCHEMA, orient="row")
        return Harvest(self.folder.path, users, profiles, self.service.client.requests)

    def _walk(self, names: list[str], max_users: int) -> list[tuple[object, ...]]:
        queue = deque(names)
        seen = {name.lower() for name in names}
        rows: list[tuple[object, ...]] = []
        failures = 0
        while queue:
            record = self.state.record(queue.popleft())
            was_named = len(rows) < len(names)
            status, reason = (not was_named and self._recall(record)) or self._visit(record)
            if len(seen) < max_users and record.plays is not None:
                try:
                    friends = self._friends(record)
                except Fault as fault:
                    status, reason, friends = INCOMPLETE, f"friends: {fault}", []
                for friend in friends:
                    if friend and friend.lower() not in seen and len(seen) < max_users:
                        seen.add(friend.lower())
                        queue.append(friend)
            rows.append((record.name, status, record.plays, record.loves, record.stored, reason))
            progress = f"[{len(rows)}/{max(max_users, len(names))}]"
            note(f"{progress} {record.name!r}: {status}{reason and ': '}{reason}.")
            failures = failures + 1 if status == INCOMPLETE else 0
            if failures == MAX_FAILURES_IN_A_ROW:
                raise ServiceError(
                    f"Stopped after {failures} users in a row failed, the last because {reason}. "
                    "Run this again later to continue."
                )
        return rows

    def _recall(self, record: Record) -> tuple[str, str] | None:
        """What an interrupted run found, if that is recent and this run's limits agree."""
        if not record.outcome or time.time() - record.visited > FRESH_SECONDS:
            return None
        status, reason = record.outcome
        if status == SKIPPED:
            return status, reason
        if objection := self.cohort.objection(record):
            return OUTSIDE, objection
        return (status, reason) if status == FETCHED else None

    def _visit(self, record: Record) -> tuple[str, str]:
        try:
            outcome = self._fetch(record)
        except Unavailable as reason:
            outcome = SKIPPED, str(reason)
        except Fault as fault:
            return INCOMPLETE, str(fault)
        record.outcome, record.visited = outcome, time.time()
        self.state.save(record)
        return outcome

    def _fetch(self, record: Record) -> tuple[str, str]:
        record.outcome = None
        try:
            profile = self.service.profile(record.name)
        except NotFound as reason:
            # Only here does it mean what it says. Later, it is a fault of the service.
            is_odd = re.search(r"^@|[,/]", record.name)
            return SKIPPED, f"{reason}{' (give bare names, one by one)' if is_odd else ''}"
        if record.plays is None:
            record.name = profile.name
        record.plays, record.loves = profile.plays, profile.loves
        self.state.save(record)
        if objection := self.cohort.objection(record):
            return OUTSIDE, objection
        History(self.service, self.folder, self.state, record).update()
        missing = max(0, record.uncovered)
        return FETCHED, f"plays undated or not served: {missing:,}" if missing else ""

    def _friends(self, record: Record) -> list[str]:
        """Asked for once, so that later runs come to the same users."""
        if record.friends is None:
            try:
                record.friends = self.service.friends(record.name)
            except (Unavailable, NotFound):
                return []
            self.state.save(record)
        return record.friends
