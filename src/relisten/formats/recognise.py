"""Recognise what a file holds by its content, and read it."""

import re
from collections.abc import Iterator
from functools import partial

from relisten import checks
from relisten.errors import InputError
from relisten.formats import (
    columnar,
    deezer,
    delimited,
    lastfm,
    listenbrainz,
    records,
    research,
    roles,
    spotify,
    text,
    values,
)
from relisten.formats.batch import FEEDBACK_KINDS, Batch
from relisten.formats.files import File
from relisten.formats.layout import TABLE, Layout
from relisten.formats.options import Columns
from relisten.formats.plan import read_table
from relisten.formats.table import NotALogError, Table

LAYOUTS = (
    *spotify.LAYOUTS,
    *lastfm.LAYOUTS,
    *listenbrainz.LAYOUTS,
    *deezer.LAYOUTS,
    *research.LAYOUTS,
)
FORMATS = tuple(dict.fromkeys(layout.name for layout in (TABLE, *LAYOUTS)))
_SIDE_TABLE = r"(?i)(tracks|items|songs|products|artists|albums|catalog(ue)?|.*meta(data)?|.*_info)"


def read_file(file: File, columns: Columns) -> Iterator[Batch]:
    """The batches of each table in `file`, or a NotALogError if none is a log."""
    refusals = []
    found = False
    for table in _tables(file, columns):
        try:
            layout = layout_of(table, columns)
            if layout is TABLE and not file.is_named:
                _refuse_side_table(table, file.stem)
            kind = kind_in(table.sheet) or kind_in(file.stem)
            for batch in read_table(table, layout, columns, kind):
                found = True
                yield batch
        except NotALogError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0] if refusals else NotALogError(f"{file.origin} is empty.")


def layout_of(table: Table, columns: Columns) -> Layout:
    layout = next((each for each in _candidates(columns) if roles.fits(each, table.names)), TABLE)
    if columns.format not in (None, layout.name) and table.names:
        raise NotALogError(
            f"{table.origin} lacks the columns of {columns.format}. {roles.listing(table)}"
        )
    if layout.refusal:
        raise InputError(f"{table.origin} {layout.refusal}")
    return layout


def kind_in(name: str) -> str | None:
    """The kind of feedback that the name of a file or sheet announces, as loved_tracks does."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    kinds = {values.KINDS.get(re.sub("(?<=ed)(tracks|songs)$|(?<=ite)s$", "", w)) for w in words}
    kinds -= {None}
    is_about_plays = {"history", "scrobbles", "streams", "and", "with", "no", "without"} & {*words}
    if len(kinds) != 1 or is_about_plays or {"save", "saved", "heart"} & {*words}:
        return None
    return next((kind for kind in FEEDBACK_KINDS if kind in kinds), None)


def _candidates(columns: Columns) -> list[Layout]:
    if columns.format is not None:
        checks.one_of("format", columns.format, FORMATS)
    return [layout for layout in LAYOUTS if columns.format in (None, layout.name)]


def _tables(file: File, columns: Columns) -> Iterator[Table]:
    layouts = _candidates(columns)
    familiarity = partial(roles.familiarity, columns=columns, layouts=layouts)
    if file.head.startswith(b"PAR1"):
        with file.on_disk() as path:
            yield columnar.open_parquet(path, file.origin)
    elif file.is_workbook:
        from relisten.formats.workbook import open_sheets

        with file.on_disk() as path:
            yield from open_sheets(path, file.origin, columns.sheet, familiarity)
    elif records.looks_like_json(head := text.head_of(file, columns.encoding)):

        def is_declared(names: list[str]) -> bool:
            return any(roles.fits(layout, names) for layout in layouts)

        yield records.open_json(file, head, columns.encoding, kind_in(file.stem), is_declared)
    elif head.strip():
        yield delimited.open_delimited(file, head, columns.encoding, layouts, familiarity)


def _refuse_side_table(table: Table, name: str) -> None:
    """A list of tracks with their dates of release has the columns of one listener's plays."""
    if re.fullmatch(_SIDE_TABLE, name) and "user" not in roles.usual(table.names):
        raise NotALogError(f"{table.origin} seems to describe items. Name it to read it as a log.")
