"""From all that the user named to one series of batches."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple

import polars as pl

from relisten.errors import InputError, ParameterError
from relisten.formats import columnar, files, listenbrainz, overlaps, recognise
from relisten.formats.batch import Batch
from relisten.formats.files import File
from relisten.formats.options import Columns
from relisten.formats.plan import read_table
from relisten.formats.table import NotALogError
from relisten.formats.text import UnreadableError
from relisten.progress import note
from relisten.threads import map_threads

DATA_FILE = re.compile(
    r"(?i).*\.(csv|tsv|jsonl?|ndjson|parquet|xlsx|listens|inter)(\.(gz|bz2|xz|zst))?"
)
HARVEST_STATE = ".state.sqlite"
"""The file that marks the folder of a harvest."""
_PART_OF_EXPORT = re.compile(
    r"(?i)streaming_?history.*|end(song|video).*|yourlibrary|mydata|spotify [a-z ]+|listens"
    r"|feedback|(part|page|chunk|shard)[-_ ]?\d.*"
)
"""Names that a service or a program gives, and that so tell nothing of whose file it is."""


def read_batches(sources: Iterable[Any], columns: Columns | None = None) -> Iterator[Batch]:
    """Read paths, globs, folders, archives, and pandas, Polars or Arrow frames, in bounded memory.

    >>> import polars as pl
    >>> [batch.events.columns for batch in read_batches([pl.DataFrame({"song": [7], "ts": [0]})])]
    [['item', 'time']]
    """
    columns = columns or Columns()
    batches = listenbrainz.name_feedback(_Reader(columns).batches(sources))
    return overlaps.reconcile(batches, columns.one_listener)


class _Refusal(NamedTuple):
    """Why a file was passed over."""

    origin: str
    source: str
    is_data: bool
    reason: str


@dataclass
class _Reader:
    columns: Columns
    owners: dict[str, str] = field(default_factory=dict)
    """The listener of all that lies under a path."""
    given_names: set[str] = field(default_factory=set)
    passed_over: list[_Refusal] = field(default_factory=list)
    fruitful: set[str] = field(default_factory=set)
    """The sources that held a log, and the folders that held a listener's export."""
    met_workbook: bool = False

    def batches(self, sources: Iterable[Any]) -> Iterator[Batch]:
        numbered = enumerate(sources, 1)
        for are_paths, run in groupby(
            numbered, lambda pair: isinstance(pair[1], str | os.PathLike)
        ):
            if are_paths:
                yield from self._from_paths([source for _, source in run])
                continue
            for number, frame in run:
                table = columnar.open_frame(frame, f"frame {number}")
                layout = recognise.layout_of(table, self.columns)
                for batch in read_table(table, layout, self.columns):
                    yield self._with_listener(batch, table.origin)
        self._account_for_the_rest()
        if self.columns.sheet is not None and not self.met_workbook:
            raise ParameterError(
                f"The sheet {self.columns.sheet!r} was asked for, but no source is an .xlsx "
                "workbook. Leave out --sheet (in Python, sheet=)."
            )

    def _from_paths(self, sources: list[Any]) -> Iterator[Batch]:
        paths = [path for source in sources for path in files.find(source)]
        found = (file for path in paths for file in files.files_under(path))
        for are_small, run in groupby(found, _is_small):
            # Threads unpack the next small files while this one is parsed.
            for file in map_threads(File.loaded, run) if are_small else run:
                self._learn_owner(file)
                self.met_workbook |= file.is_workbook
                for batch in self._read(file):
                    self.fruitful.add(file.source)
                    if batch.personal:
                        self.fruitful.add(str(PurePath(file.origin).parent))
                    yield self._with_listener(batch, file.origin)
        seen = self.fruitful | {refusal.source for refusal in self.passed_over}
        for path in paths:
            if str(path) not in seen:
                raise InputError(f"{path} holds no files.")

    def _read(self, file: File) -> Iterator[Batch]:
        if file.stem == "relisten-store":
            raise InputError(
                f"{PurePath(file.origin).parent} is a store, which is read only if its own folder "
                "is named. Name it beside the other files, unpacked if it is in an archive."
            )
        try:
            if (
                file.path
                and file.stem == "profiles"
                and file.path.with_name(HARVEST_STATE).exists()
            ):
                raise NotALogError(f"{file.origin} holds the counts of a harvest's profiles only.")
            yield from recognise.read_file(file, self.columns)
        except (NotALogError, UnreadableError) as error:
            is_data = DATA_FILE.fullmatch(file.origin)
            is_table = is_data and not is_data[1].lower().startswith("json")
            if (is_data and isinstance(error, UnreadableError)) or (is_table and file.is_named):
                raise
            self.passed_over.append(_Refusal(file.origin, file.source, bool(is_data), str(error)))

    def _learn_owner(self, file: File) -> None:
        if file.stem == "user" and (name := listenbrainz.owner_in(file)):
            self.owners[str(PurePath(file.origin).parent)] = name

    def _with_listener(self, batch: Batch, origin: str) -> Batch:
        """Say which export the batch is from, and whose it is if that is known."""
        path = PurePath(origin)
        places = [path, *path.parents]
        export = next((place for place in places if not _is_part_of_export(place)), path)
        owner = next((self.owners[str(at)] for at in places if str(at) in self.owners), None)
        if owner is None and self.columns.user_per_file:
            whose = export if batch.personal else path
            name = files.name_of(str(whose)) or str(path)
            owner = self.owners[str(whose)] = str(whose) if name in self.given_names else name
            self.given_names.add(name)

        def owned(rows: pl.DataFrame | None) -> pl.DataFrame | None:
            is_open = owner is not None and rows is not None and "user" not in rows
            return rows.select(pl.lit(owner).alias("user"), pl.all()) if is_open else rows  # type: ignore[union-attr]

        return replace(
            batch, events=owned(batch.events), feedback=owned(batch.feedback), export=str(export)
        )

    def _account_for_the_rest(self) -> None:
        """Files that are no logs are fine beside a log, but not as all that a source holds."""
        for origin, source, _, reason in sorted(self.passed_over, key=lambda r: not r.is_data):
            beside_export = origin == source and str(PurePath(origin).parent) in self.fruitful
            if source not in self.fruitful and not beside_export:
                raise InputError(reason if origin == source else f"{source} holds no log. {reason}")
        names = [PurePath(refusal.origin).name for refusal in self.passed_over]
        if names:
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            note(f"Passed over what holds no plays or loves: {', '.join(names[:5])}{more}.")


def _is_part_of_export(path: PurePath) -> bool:
    name = files.name_of(str(path))
    return bool(_PART_OF_EXPORT.fullmatch(name)) or (
        name.isdecimal() and "listens" in path.parts[-3:]
    )


def _is_small(file: File) -> bool:
    """Whether it is a member of an archive, and can be held in memory."""
    return file.path is None and not file.transient and file.size <= files.SMALL_BYTES
