"""CSV and its relatives: find the separator and the header, then parse block by block."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from relisten.formats import formulas, scans, text
from relisten.formats.files import File
from relisten.formats.layout import Layout
from relisten.formats.table import MAX_COLUMNS, Chunk, NotALogError, Piece, Table, distinct_names

SEPARATORS = ",\t;|"
HEADER_LINES = 50
"""How far down a header is looked for."""
OVERFLOW = ""
"""A column after the last, which only a row with too many fields fills."""

Familiarity = Callable[[Sequence[str]], int]
"""How many of a row's cells are column names that mean something."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    lines_before: int = 0
    quoted: bool = True
    padded: bool = False
    """A space follows each separator, and so comes before any quote."""


def open_delimited(
    file: File, head: str, encoding: str, layouts: Sequence[Layout], familiarity: Familiarity
) -> Table:
    lines = re.split(r"\r*\n|\r", head, maxsplit=HEADER_LINES)[:HEADER_LINES]
    dialect = _headerless(lines, layouts) or _from_header(lines, familiarity)
    if len(dialect.names) > MAX_COLUMNS:
        raise NotALogError(f"{file.origin} has over {MAX_COLUMNS:,} columns.")

    likely_types: dict[str, pl.DataType] = {}

    def pieces(wanted: Sequence[str]) -> Iterator[Piece]:
        parts = text.pieces_of(file, encoding, _block_bytes(head))
        if "\n" not in head.rstrip():
            parts = (part.replace(b"\r", b"\n") for part in parts)
        parts = chain(iter([_after_lines(next(parts), dialect.lines_before)]), parts)
        for block in text.blocks_of(file.origin, parts, partial(_end_of_last_row, dialect)):
            yield partial(_parse, block, dialect, wanted, likely_types, file.origin)

    container = "tsv" if dialect.separator == "\t" else "csv"
    return Table(file.origin, container, dialect.names, pieces, likely_types=likely_types)


def _block_bytes(head: str) -> int:
    """Each block has a fixed cost, so one of long lines is larger, to hold enough of them."""
    line = len(head) // (head.count("\n") + 1)
    return text.BLOCK_BYTES * (2 if line > 80 else 1)


def _headerless(lines: list[str], layouts: Sequence[Layout]) -> Dialect | None:
    """The columns of a source that has no header, if most lines look like its lines."""
    filled = [line[:2000] for line in lines if line.strip()] or [" "]
    for layout in layouts:
        if form := layout.headerless:
            matches = [bool(re.fullmatch(form.line, line)) for line in filled]
            # A first line of another shape is a header, unless it only lacks its time.
            if 2 * sum(matches) >= len(matches) and (matches[0] or filled[0][-1] == form.separator):
                return Dialect(form.separator, list(form.names), quoted=form.quoted)
    return None


def _from_header(lines: list[str], familiarity: Familiarity) -> Dialect:
    """Take the line and separator that give the most known names, or else the most columns."""

    def promise(choice: tuple[int, str]) -> tuple[int, bool, int, int]:
        cells = _cells(lines[choice[0]], choice[1])
        return familiarity(cells), len(cells) > 1, -choice[0], len(cells)

    choices = [(row, each) for row in range(len(lines)) for each in SEPARATORS]
    row, separator = max(choices, key=promise)
    names = _cells(lines[row], separator)
    if familiarity(names) < 2 <= familiarity(lines[0].split()):
        row, separator, names = 0, " ", _cells(lines[0], " ")
    numbers = [str(position) for position in range(1, len(names) + 1)]
    if familiarity(numbers) > familiarity(names):
        return Dialect(separator, numbers, row)
    padded = separator != " " and any(f'{separator} "' in line for line in lines)
    padded |= f"{separator} " in lines[row]
    return Dialect(separator, distinct_names(names), row + 1, padded=padded)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _after_lines(block: bytes, count: int) -> bytes:
    start = re.match(rb"(?:[^\r\n]*(?:\r*\n|\r|$)){%d}" % count, block)
    return block[start.end() :] if start else b""


def _end_of_last_row(dialect: Dialect, block: bytes) -> int:
    """A newline that is not inside quotes: one that ends a line which is a whole row.

    Counting quotes from the start would be slower, and one stray quote would upset it for good.
    """
    last = end = block.rfind(b"\n") + 1
    for _ in range(1000):
        if not end:
            break
        start = block.rfind(b"\n", 0, end - 1) + 1
        line = block[start:end]
        fields = line.count(dialect.separator.encode()) + 1
        if start and fields >= len(dialect.names) and line.count(b'"') % 2 == 0:
            return end
        end = start
    return last


def _parse(
    block: bytes,
    dialect: Dialect,
    wanted: Sequence[str],
    likely_types: dict[str, pl.DataType],
    origin: str,
) -> Chunk:
    is_typed = likely_types and not scans.may_respell_ids(block, dialect.separator)
    split = partial(_split, dialect=dialect, wanted=wanted, types=likely_types if is_typed else {})
    has_quotes = dialect.quoted and b'"' in block
    rows = None if has_quotes and dialect.padded else split(block, has_quotes)
    # A stray quote may also swallow the lines after it, with no error.
    if rows is None or (has_quotes and rows.height != block.count(b"\n", 0, -1) + 1):
        with text.decoding(origin, "utf-8"):
            lines = io.StringIO(block.decode(), newline="\n").readlines()
        rows = split("".join(_requoted(lines, dialect)).encode(), has_quotes)
    if rows is None:
        raise text.UnreadableError(f"{origin} cannot be split into rows. Save it again as CSV.")
    whole = rows
    if rows[OVERFLOW].null_count() < rows.height:
        whole = rows.filter(pl.col(OVERFLOW).str.strip_chars().fill_null("") == "")
    malformed, whole = rows.height - whole.height, whole.drop(OVERFLOW)
    return Chunk(formulas.restore(whole) if b"'" in block else whole, malformed)


def _split(
    block: bytes,
    has_quotes: bool,
    dialect: Dialect,
    wanted: Sequence[str],
    types: dict[str, pl.DataType],
) -> pl.DataFrame | None:
    """The rows, in `types` if all cells fit them. None if quotes or bytes are out of place."""
    names = [*dialect.names, OVERFLOW]
    if block.startswith((b"x\x01", b"x^", b"x\xda")):  # Polars would take it for zlib's header.
        block = codecs.BOM_UTF8 + block
    try:
        return pl.read_csv(
            block,
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if has_quotes else None,
            schema={name: types.get(name, pl.String) for name in names},
            columns=sorted(names.index(name) for name in [*wanted, OVERFLOW]),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
    except (pl.exceptions.PolarsError, OSError) as error:
        if not types or re.search("as dtype `str`|^CSV malformed", str(error)):
            return None
    return _split(block, has_quotes, dialect, wanted, {})


def _requoted(lines: list[str], dialect: Dialect) -> list[str]:
    """Quote by the rules. A quote that does not open a well-formed field is part of the text."""
    mark, width = re.escape(dialect.separator), len(dialect.names)
    field = rf'(?:"[^"]*"|[^"{mark}\r\n]*)'
    is_plain = re.compile(rf"{field}(?:{mark}{field})*+\r?\n").fullmatch
    for at in [at for at, line in enumerate(lines) if '"' in line and not is_plain(line)]:
        if not lines[at]:  # It was part of the row before.
            continue
        literal = lines[at].rstrip("\r\n").split(dialect.separator), 1
        cells, used = _quoted_row(lines[at : at + 100], dialect) or literal
        cells = [*cells[:width], "".join(cells[width:])]
        quoted = (cell and '"' + cell.replace('"', '""') + '"' for cell in cells)
        lines[at : at + used] = [dialect.separator.join(quoted) + "\n", *[""] * (used - 1)]
    return lines


def _quoted_row(lines: list[str], dialect: Dialect) -> tuple[list[str], int] | None:
    """The cells of the row that starts `lines`, and how many lines it takes."""
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return _row_with_trailing_text(lines[0], dialect)
    width = len(dialect.names)
    swallows_rows = reader.line_num > 1 and all(
        line.count(dialect.separator) + 1 == width for line in lines[: reader.line_num]
    )
    return None if swallows_rows else (cells, reader.line_num)


def _row_with_trailing_text(line: str, dialect: Dialect) -> tuple[list[str], int] | None:
    """A row whose only fault is spaces after a closing quote."""
    tidy = re.sub(f'" +(?={re.escape(dialect.separator)}|\r?$)', '"', line)
    return None if tidy == line else _quoted_row([tidy], dialect)
