"""The store: a Log in a folder, to be worked on partition by partition.

Its manifest is the only file that is ever overwritten. It names the one `data-N` folder that
counts, so a store changes from old to new in a single rename.
"""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from relisten import atomic
from relisten.checks import expanded, resolved
from relisten.errors import InputError, OutputError
from relisten.formats.batch import Batch
from relisten.formats.files import find
from relisten.log.budget import Budget
from relisten.log.clock import Clock
from relisten.log.log import Log, Provenance
from relisten.log.partition import LazyPartitions, Partition
from relisten.log.parts import Part, PartFiles, Seal, damaged, pack, parquet_bytes, part_path
from relisten.log.totals import Totals
from relisten.progress import track
from relisten.threads import map_threads

MANIFEST = "relisten-store.json"
FORMAT, VERSION = "relisten store", 1
_DATA = re.compile(r"data-([0-9]{1,9})")
_SYNCS_AT_ONCE = 16


@dataclass(frozen=True)
class _Heading:
    format: str
    version: int


@dataclass(frozen=True)
class _Manifest(_Heading):
    generation: int
    clock: Clock
    provenance: Provenance
    first: int | None
    last: int | None
    users: Seal
    items: Seal
    feedback: Seal
    parts: list[Part]


def is_store(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST)  # noqa: PTH113 (Path raises where access is denied)


def find_stores(sources: list[Any]) -> tuple[list[Path], list[Any]]:
    """The stores that `sources` name or match, and all the rest."""
    stores, others = [], []
    for source in sources:
        paths = find(source) if isinstance(source, str | os.PathLike) else []
        own = [path for path in paths if is_store(path)]
        stores += own
        others += [path for path in paths if path not in own] if own else [source]
    return stores, others


def names_store(path: str | os.PathLike[str]) -> bool:
    """Whether an output is meant to be a store: a folder, or a name with no table's extension."""
    full = expanded(path)
    return os.fspath(path).endswith(("/", os.sep)) or full.suffix in ("", ".store") or full.is_dir()


def open_store(path: Path, budget: Budget) -> Log:
    """The Log in the store at `path`. Its events stay on disk."""
    manifest = _read_manifest(path)
    folder = path.resolve() / f"data-{manifest.generation}"
    users, items, feedback = (
        pl.read_parquet(getattr(manifest, name).read(folder / f"{name}.parquet")).rechunk()
        for name in ("users", "items", "feedback")
    )
    _check_parts(folder, manifest.parts, users.height)
    counts = (column.to_numpy() for column in (users["events"], items["events"], items["listens"]))
    totals = Totals(next(counts), next(counts), next(counts), manifest.first, manifest.last)
    files = PartFiles(folder, manifest.parts, totals.user_events, items.height)
    return Log(
        LazyPartitions(len(manifest.parts), files),
        users["user"],
        items.drop("events", "listens"),
        feedback.select(user="user_row", item="catalogue_row", time="microseconds", kind="kind"),
        manifest.clock,
        manifest.provenance,
        budget,
    ).knowing(totals)


def write_store(log: Log, path: str | os.PathLike[str]) -> None:
    """Make `path` a store of `log`, whole or not at all. It may be new, empty, or a store."""
    target = check_store_writable(path)
    exists = target.is_dir()
    with atomic.as_output_error(path), atomic.scratch_beside(_first_entry(target)) as scratch:
        old = [entry for entry in target.glob("data-*") if _DATA.fullmatch(entry.name)]
        generation = 1 + max((int(entry.name.removeprefix("data-")) for entry in old), default=0)
        draft = scratch / "store"
        data = draft / f"data-{generation}"
        data.mkdir(parents=True)
        (draft / MANIFEST).write_bytes(msgspec.json.encode(_write_data(log, data, generation)))
        # Many at once, so that the disk can serve them together.
        list(map_threads(_sync, [*data.iterdir(), draft / MANIFEST], _SYNCS_AT_ONCE))
        if not exists:
            draft.rename(target)
            return
        data.rename(target / data.name)
        (draft / MANIFEST).replace(target / MANIFEST)
        for entry in filter(_is_data, old):
            shutil.rmtree(entry, ignore_errors=True)


def check_store_writable(path: str | os.PathLike[str]) -> Path:
    """Raise now the OutputError that `write_store` would raise after the work is done."""
    target = resolved(path)
    with atomic.as_output_error(path):
        if is_store(target):
            _check_heading(target)
        elif target.exists() and not (target.is_dir() and all(map(_is_leftover, target.iterdir()))):
            raise OutputError(
                f"Cannot write a store to {path}: something else is there. "
                "Name a new or empty folder."
            )
        with atomic.scratch_beside(_first_entry(target)):
            return target


def batches_of(log: Log, origin: str) -> Iterator[Batch]:
    """`log` as raw rows again, to be read together with other sources."""

    def batch(**frames: pl.DataFrame) -> Batch:
        named = {
            role: rows.with_columns(log.users.gather(rows["user"]), *log.catalogue[rows["item"]])
            for role, rows in frames.items()
        }
        return Batch(
            log.provenance.format,
            origin,
            named.get("events"),
            named.get("feedback"),
            calendar=log.clock.calendar,
            coarse_clock=log.provenance.coarse_clock,
        )

    def events(part: Partition) -> Batch:
        columns = {"user": part.user, "item": part.item, "time": part.time}
        rows = pl.DataFrame(columns | {"listened": part.listened} | part.details)
        if "stamp" in rows:
            rows = rows.rename({"time": "start", "stamp": "time"})
        return batch(events=rows)

    yield from log.map(events, "Reading the store")
    yield batch(feedback=log.coded_feedback)


def _write_data(log: Log, folder: Path, generation: int) -> _Manifest:
    parts, totals = _write_parts(log, folder), log.totals
    tables = {
        "users": pl.DataFrame({"user": log.users, "events": totals.user_events}),
        "items": log.catalogue.with_columns(events=totals.item_events, listens=totals.item_listens),
        "feedback": log.coded_feedback.select(
            user_row="user", catalogue_row="item", microseconds="time", kind="kind"
        ),
    }
    seals = {}
    for name, table in tables.items():
        content = parquet_bytes(table)
        (folder / f"{name}.parquet").write_bytes(content)
        seals[name] = Seal.of(content)
    facts = log.clock, log.provenance, totals.first, totals.last
    return _Manifest(
        FORMAT,
        VERSION,
        generation,
        *facts,
        seals["users"],
        seals["items"],
        seals["feedback"],
        parts,
    )


def _write_parts(log: Log, folder: Path) -> list[Part]:
    if isinstance(files := getattr(log.partitions, "load", None), PartFiles):
        for index in track(range(len(files.parts)), "Writing the store"):
            files.copy(index, folder)
        return files.parts
    parts = []
    packed = log.map(lambda part: pack(part, log.users, log.clock), "Writing the store")
    for index, (part, content) in enumerate(packed):
        part_path(folder, index).write_bytes(content)
        parts.append(part)
    return parts


def _sync(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def _first_entry(target: Path) -> Path:
    """What a write puts in place. A folder that exists may be a mount point, so it stays."""
    return target / MANIFEST if target.is_dir() else target


def _is_data(entry: Path) -> bool:
    """Whether a store made `entry`, and nobody has put anything else in it."""
    own = re.compile(r"(events-[0-9]+|users|items|feedback)\.parquet")
    return (
        bool(_DATA.fullmatch(entry.name))
        and part_path(entry, 0).is_file()
        and all(own.fullmatch(file.name) for file in entry.iterdir())
    )


def _is_leftover(entry: Path) -> bool:
    return entry.name.startswith((f".{MANIFEST}.partial-", ".relisten.partial-")) or _is_data(entry)


def _check_heading(path: Path) -> bytes:
    try:
        content = (path / MANIFEST).read_bytes()
        heading = msgspec.json.decode(content, type=_Heading)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot read {path / MANIFEST} ({error}). Make the store anew, in another folder."
        ) from error
    if (heading.format, heading.version) != (FORMAT, VERSION):
        raise InputError(
            f"{path} is version {heading.version} of the format {heading.format!r}, but this "
            f"relisten knows version {VERSION} of {FORMAT!r}. Upgrade relisten, or make the store "
            "anew, in another folder."
        )
    return content


def _read_manifest(path: Path) -> _Manifest:
    try:
        return msgspec.json.decode(_check_heading(path), type=_Manifest)
    except msgspec.DecodeError as error:
        raise damaged(path / MANIFEST, str(error)) from error


def _check_parts(folder: Path, parts: list[Part], users: int) -> None:
    """Find a missing or cut file now, and not hours into a job."""
    cuts = [0, *(part.stop_user for part in parts)]
    in_order = list(pairwise(cuts)) == [(part.first_user, part.stop_user) for part in parts]
    if not (parts and in_order and cuts[-1] == users and (np.diff(cuts) >= 0).all()):
        raise damaged(folder.parent / MANIFEST, "Its partitions do not cover the users")
    for index, part in enumerate(parts):
        path = part_path(folder, index)
        if not path.is_file() or path.stat().st_size != part.size:
            raise damaged(path, "It is missing or cut short")
