"""The tables in a harvest's folder: plays and loves, one file a user, and the profile counts."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from relisten.atomic import replacing
from relisten.checks import expanded
from relisten.errors import InputError, OutputError
from relisten.formats.layout import FIRST_SCROBBLE
from relisten.formats.reader import DATA_FILE, HARVEST_STATE
from relisten.progress import warn
from relisten.services.service import Row
from relisten.services.state import Record

PROFILES = "profiles.parquet"
ROW_SCHEMA = dict.fromkeys(Row._fields, pl.String) | {
    "time": pl.Int64,
    "seconds_played": pl.Float64,
}


def as_frame(rows: Sequence[tuple[object, ...]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=ROW_SCHEMA, orient="row")


class Folder:
    """Reads and writes frames with the fields of a Row. `table` is "plays" or "loves"."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expanded(path)
        try:
            if DATA_FILE.fullmatch(self.path.name) and not self.path.exists():
                warn(f"{path} will be a folder. `relisten convert` can make one file of it.")
            taken = [name for name in ("plays", "loves", PROFILES) if (self.path / name).exists()]
            if taken and not (self.path / HARVEST_STATE).exists():
                raise OutputError(
                    f"{self.path} already has {taken[0]}, but no {HARVEST_STATE} to show that "
                    "relisten fetched it. Choose another folder."
                )
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot make the folder {path}: {error.strerror}.") from error

    def read(self, table: str, record: Record) -> pl.DataFrame:
        path = self._file(table, record)
        if not path.exists():
            return as_frame([])
        try:
            stored = pl.read_parquet(path, glob=False).with_columns(pl.col("time").dt.epoch("s"))
            rows = pl.concat([as_frame([]), stored.drop("user")], how="diagonal")
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"Cannot read {path}. Delete it to fetch it again.") from error
        return rows.with_columns(
            pl.col("time").fill_null(0), pl.col("artist", "title").fill_null("")
        )

    def write(self, table: str, record: Record, rows: pl.DataFrame) -> None:
        path = self._file(table, record)
        try:
            if rows.is_empty():
                path.unlink(missing_ok=True)
                return
            path.parent.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
        optional = [name for name in Row._field_defaults if rows[name].count()]
        time = pl.when(pl.col("time") >= FIRST_SCROBBLE).then(pl.from_epoch("time"))
        with replacing(path) as draft:
            rows.select(
                pl.lit(record.name).alias("user"),
                pl.col("artist", "title").replace("", None),
                time.dt.replace_time_zone("UTC"),
                *optional,
            ).write_parquet(draft)

    def write_profiles(self, records: Iterable[Record]) -> pl.DataFrame:
        profiles = pl.DataFrame(
            [(each.name, each.plays, each.loves) for each in records if each.plays is not None],
            schema={"user": pl.String, "plays": pl.Int64, "loves": pl.Int64},
            orient="row",
        ).sort("user")
        with replacing(self.path / PROFILES) as draft:
            profiles.write_parquet(draft)
        return profiles

    def _file(self, table: str, record: Record) -> Path:
        """A name that is safe on every file system. The hash keeps similar names apart.

        "history" keeps the plays of a user called "loved" from being read as a list of loves.
        """
        legible = re.sub(r"[^a-z0-9]+", "_", record.key)[:40]
        digest = hashlib.sha256(record.key.encode()).hexdigest()[:16]
        return self.path / table / f"history-{legible}-{digest}.parquet"
