"""The sheets of an Excel workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from relisten.errors import InputError
from relisten.formats import deezer
from relisten.formats.columnar import slices
from relisten.formats.delimited import HEADER_LINES, Familiarity
from relisten.formats.table import Piece, Table, distinct_names, key

MAX_CELLS = 100_000_000
"""In the rectangle around a sheet's cells, for all of which the parser takes memory."""


def open_sheets(
    path: Path, origin: str, sheet: str | None, familiarity: Familiarity
) -> Iterator[Table]:
    try:
        _check_extent(path, origin)
        book = fastexcel.read_excel(path.read_bytes())
        names = deezer.sheets_of(book.sheet_names) or book.sheet_names
        if sheet is not None:
            names = [name for name in book.sheet_names if key(name) == key(sheet)]
        sheets = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in names
        }
    except (
        fastexcel.FastExcelError,
        NotImplementedError,
        RuntimeError,
        pl.exceptions.PanicException,
    ) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{origin} is a damaged workbook ({cause}). Save it again.") from error
    if sheet is not None and not sheets:
        raise InputError(f"{origin} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}.")
    for name, cells in sheets.items():
        if cells.height:
            yield _table(cells, f"{origin}, sheet {name}", name, familiarity)


def _table(cells: pl.DataFrame, origin: str, sheet: str, familiarity: Familiarity) -> Table:
    top = [[cell or "" for cell in row] for row in cells.head(HEADER_LINES).iter_rows()]
    header = max(
        range(len(top)), key=lambda row: (familiarity(top[row]), sum(map(bool, top[row])) > 1)
    )
    rows = cells.slice(header + 1)
    rows.columns = distinct_names(top[header])

    def pieces(wanted: Sequence[str]) -> Iterator[Piece]:
        return slices(rows, wanted)

    return Table(origin, "xlsx", rows.columns, pieces, sheet)


def _check_extent(path: Path, origin: str) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                content = archive.read(member)
                columns = set(re.findall(rb' r="([A-Z]{1,9})\d', content))
                rows = set(re.findall(rb' r="[A-Z]*(\d{1,12})"', content))
                width = max(map(_column_number, columns), default=0)
                if width * max(map(int, rows), default=0) > MAX_CELLS:
                    raise InputError(
                        f"{origin} has a sheet that spans over {MAX_CELLS:,} cells. Delete what "
                        "lies far from the table, or save the table as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
