"""What a harvest remembers between runs, in a hidden SQLite file.

A transaction keeps each page together with the place after it, whenever the process dies. The
database's own lock, which the system frees with the process, keeps a second run out.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from relisten.errors import InputError, OutputError
from relisten.formats.reader import HARVEST_STATE
from relisten.services.service import Cursor, Row

APPLICATION_ID = int.from_bytes(b"RLSN")
VERSION = 1
SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE source (fingerprint TEXT);
    CREATE TABLE users (key TEXT PRIMARY KEY, record TEXT);
    CREATE TABLE staged (
        key, time, artist, title, kind, seconds_played, lb_msid, lb_mbid, copy,
        UNIQUE (key, time, artist, title, copy)
    );
    COMMIT;
"""


@dataclass
class Record:
    """All that is known of one user."""

    name: str
    plays: int | None = None
    loves: int | None = None
    friends: list[str] | None = None
    stored: int = 0
    """Plays in the user's file."""
    counted: int = 0
    """Plays that the profile counted when the latest download began."""
    uncovered: int = 0
    """The profile's count less the plays that a download of everything brought."""
    settled: int = 0
    """No play is expected to arrive with a time before this."""
    since: int = 0
    """Where the download in progress ends."""
    cursor: Cursor | None = None
    """Where the download in progress goes on; None if there is none."""
    outcome: tuple[str, str] | None = None
    """Status and reason, kept until the run ends so that a killed one need not ask again."""
    visited: float = 0

    @property
    def key(self) -> str:
        return self.name.lower()


class State:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        rows = database.execute("SELECT key, record FROM users ORDER BY key")
        self.records = {key: Record(**json.loads(record)) for key, record in rows}
        for record in self.records.values():
            record.cursor = record.cursor and Cursor(*record.cursor)

    def record(self, name: str) -> Record:
        return self.records.setdefault(name.lower(), Record(name))

    def save(self, *records: Record) -> None:
        with self._database:
            rows = ((record.key, json.dumps(asdict(record))) for record in records)
            self._database.executemany("INSERT OR REPLACE INTO users VALUES (?, ?)", rows)

    def stage(self, record: Record, plays: list[Row]) -> None:
        """Keep a page and `record` as one step. Plays that overlapping pages share count once."""
        copies: Counter[tuple[object, ...]] = Counter()
        with self._database:
            for play in plays:
                copies[identity := (play.time, play.artist, play.title)] += 1
                self._database.execute(
                    "INSERT OR IGNORE INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (record.key, *play, copies[identity]),
                )
            self.save(record)

    def staged(self, record: Record) -> list[tuple[object, ...]]:
        """The plays of the download in progress, oldest first, with the fields of a Row."""
        query = f"SELECT {', '.join(Row._fields)} FROM staged WHERE key = ? ORDER BY rowid DESC"
        return self._database.execute(query, [record.key]).fetchall()

    def end_download(self, record: Record) -> None:
        record.cursor = None
        with self._database:
            self._database.execute("DELETE FROM staged WHERE key = ?", [record.key])
            self.save(record)


@contextmanager
def open_state(folder: Path, fingerprint: str) -> Iterator[State]:
    """The state of `folder`, locked. `fingerprint` stands for the service and its server."""
    path = folder / HARVEST_STATE
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; BEGIN EXCLUSIVE; END;"
            )
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                database.executescript(SCHEMA)
            _check_origin(database, path, fingerprint)
            yield State(database)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise OutputError(
                f"Another run is fetching into {folder}. Wait for it, or choose another folder."
            ) from None
        if isinstance(error, sqlite3.OperationalError):
            raise OutputError(f"Cannot write {path}: {error}.") from None
        raise InputError(f"{path} is damaged ({error}). Fetch into a new folder.") from None


def _check_origin(database: sqlite3.Connection, path: Path, fingerprint: str) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise InputError(f"{path} was not written by relisten. Fetch into another folder.")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        raise InputError(
            f"{path} has version {version}, and this relisten reads version {VERSION}. "
            "Upgrade relisten, or fetch into another folder."
        )
    known = database.execute("SELECT fingerprint FROM source").fetchone()
    if known == (fingerprint,):
        return
    # A folder into which nobody was fetched, as after a mistyped address, is still free.
    if known and any(record.plays is not None for record in State(database).records.values()):
        raise InputError(
            f"{path.parent} holds users of another service or server, where the same name may "
            "be another person. Fetch into another folder."
        )
    with database:
        if known:
            database.execute("DELETE FROM users")
        database.execute("DELETE FROM source")
        database.execute("INSERT INTO source VALUES (?)", [fingerprint])
