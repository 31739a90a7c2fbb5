"""The one table reader. It settles how to read a table from its first rows, then reads on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from relisten.errors import InputError
from relisten.formats import roles as naming
from relisten.formats import values
from relisten.formats.batch import FEEDBACK_KINDS, Batch
from relisten.formats.layout import TABLE, Layout
from relisten.formats.options import Columns, option
from relisten.formats.reading import CHECKED, RESERVED, Reading, cells_of, checked
from relisten.formats.table import Chunk, NotALogError, Piece, Table, key
from relisten.formats.times import Clock, settle_clock
from relisten.threads import map_threads
from relisten.units import SECOND

SAMPLE_ROWS = 2000


def read_table(
    table: Table,
    layout: Layout,
    columns: Columns,
    kind: str | None = None,
) -> Iterator[Batch]:
    """`kind` is that of every row, unless the table has a column of kinds or signs of plays."""
    if not table.names:
        yield Batch(table.container, table.origin)
        return
    reading, pieces = plan(table, layout, columns, kind)
    yield from map_threads(lambda piece: reading.batch(piece()), pieces)


def plan(
    table: Table, layout: Layout, columns: Columns, kind: str | None = None
) -> tuple[Reading, Iterator[Piece]]:
    """How to read the table, and its pieces, of which the first has been parsed to find out."""
    roles = naming.assign(table, layout, columns)
    if {"listened", "played", "skipped"} & {*roles, *layout.derive}:
        kind = None
    if columns.kind and not naming.find(table.names, columns.kind):
        kind = values.KINDS.get(key(columns.kind), kind)
    _require(table, layout, roles, kind)
    context = _context(table, columns, required=not _may_lack_time(layout, roles, kind))

    pieces = table.pieces(list(dict.fromkeys([*roles.values(), *context.values()])))
    first = next(pieces)()
    _check_types(first.rows, roles, table.origin)
    if not layout.columns:
        roles = naming.confirm(roles, first.rows, columns)
        _require(table, layout, roles, kind)
        if "user" not in roles and not (columns.user_per_file or columns.one_listener):
            _refuse_possible_users(table, roles)
    reading = Reading(
        table.container if layout is TABLE else layout.name,
        table.origin,
        table.is_text,
        layout,
        roles,
        context,
        _clock(table, layout, roles, first.rows, columns),
        *_played_spelling(table, layout, roles, first.rows, columns),
        kind,
        layout.user(table),
    )
    _check_first_rows(reading, first, len(table.names))
    if table.is_text:
        table.likely_types.update(_likely_types(reading, first.rows))
    return reading, chain(iter([partial(Chunk, *first)]), pieces)


def _likely_types(reading: Reading, rows: pl.DataFrame) -> dict[str, pl.DataType]:
    """The types to try first. A whole number loses nothing as one, whatever its column is for."""
    uses = Counter([*reading.roles.values(), *reading.context.values()])
    sole = {role: name for role, name in reading.roles.items() if uses[name] == 1}
    fractional = [sole.get("played")] if reading.decimal_mark == "." else []
    types: dict[str, pl.DataType] = {}
    for column in rows:
        dtype = pl.Float64() if column.name in fractional else pl.Int64()
        sample = column.alias("sample").head(1000).drop_nulls()
        if (
            sample.dtype == pl.String
            and len(sample)
            and not sample.cast(dtype, strict=False).has_nulls()
        ):
            types[column.name] = dtype
    return types


def _may_lack_time(layout: Layout, roles: dict[str, str], kind: str | None) -> bool:
    return kind in FEEDBACK_KINDS or "kind" in roles or "kind" in layout.derive


def _require(table: Table, layout: Layout, roles: dict[str, str], kind: str | None) -> None:
    if layout.needs_kind and not kind and "kind" not in roles:
        raise InputError(
            f"{table.origin} holds feedback, but neither its columns nor its name say of which "
            f"kind. Say it with {option('kind', 'love')}, unlove, ban or unban."
        )
    has_item = bool({"item", "artist", "title"} & {*roles, *layout.derive})
    has_time = "time" in roles or _may_lack_time(layout, roles, kind)
    missing = ["item"] * (not has_item) + ["time"] * (not has_time)
    if not missing:
        return
    advice = f"Name it with {option(missing[0], 'COLUMN')}."
    if table.container in ("csv", "tsv") and not naming.usual(table.names):
        advice += " If the file has no header, number the columns: --user 1 --item 2 --time 3."
    # A table of users and items is meant as a log and not passed over, unless it holds totals.
    is_meant = has_item and "user" in roles and not naming.find(table.names, "*count|plays")
    raise (InputError if is_meant else NotALogError)(
        f"{table.origin} has no {' and no '.join(missing)} column that is known by its name. "
        f"{naming.listing(table)} {advice}"
    )


def _refuse_possible_users(table: Table, roles: dict[str, str]) -> None:
    """Many people's plays must not pass for one listener's because of an unusual column name."""
    hints = "*user*|*customer*|*member*|*account*|*listener*|*client*|*person*|*visitor*"
    for name in table.names:
        if name in roles.values() or not naming.find([name], hints) or "agent" in key(name):
            continue
        seen: set[str] = set()
        for piece in table.pieces([name]):
            seen.update(map(str, piece().rows[name].drop_nulls().unique().head(2)))
            if len(seen) > 1:
                raise InputError(
                    f"{table.origin} has no user column that is known by its name. If {name!r} "
                    f"tells its users apart, give {option('user', name)}. If all rows are one "
                    "person's, give --one-listener (one_listener=True)."
                )


def _context(table: Table, columns: Columns, required: bool) -> dict[str, str]:
    found = {alias: naming.find(table.names, alias) for alias in columns.context}
    for alias, name in found.items():
        if alias in RESERVED:
            raise InputError(f"{alias!r} cannot be context, since a log has that column itself.")
        if required and not name:
            raise naming.unknown_column(table, alias, "context")
    return {alias: name for alias, name in found.items() if name}


def _check_types(rows: pl.DataFrame, roles: dict[str, str], origin: str) -> None:
    for role, name in roles.items():
        if rows[name].dtype.is_nested() or rows[name].dtype == pl.Object:
            raise InputError(
                f"{origin}: column {name!r}, the {role}, holds lists or objects, not plain values."
            )


def _check_first_rows(reading: Reading, first: Chunk, width: int) -> None:
    """Refuse a table that is mostly unreadable, since the fault then lies with the reading."""
    if first.malformed > first.rows.height:
        raise InputError(
            f"Most rows of {reading.origin} are broken, or have more fields than its {width} "
            "column names. Name every column, and quote text that holds the separator."
        )
    filled = [column.name for column in first.rows if column.count()]
    for role in ("user", "item", "title"):
        name = reading.roles.get(role)
        is_needed = role != "title" or "item" not in reading.roles
        if filled and is_needed and name and name not in filled and not reading.layout.columns:
            raise InputError(
                f"{reading.origin}: column {name!r}, the {role}, is empty. Remove it, or name "
                f"another with {option(role, 'COLUMN')}."
            )
    step = first.rows.height // SAMPLE_ROWS + 1
    rows = first.rows.gather_every(step)
    for role in checked(reading.roles):
        cells = cells_of(role, reading.roles, rows)
        read = reading.read(role, cells)
        if read.null_count() == cells.null_count():
            continue
        given = ~values.is_missing(cells)
        unreadable = given & read.is_null()
        if 2 * unreadable.sum() > given.sum() and (role != "kind" or not read.count()):
            at = unreadable.arg_true()[0]
            raise InputError(
                f"{reading.origin}, row {at * step + 1}: cannot read {str(cells[at])[:60]!r} in "
                f"column {reading.roles[role]!r} as {CHECKED[role]}. Correct the column, or "
                f"name another with {option(role, 'COLUMN')}."
            )


def _clock(
    table: Table, layout: Layout, roles: dict[str, str], rows: pl.DataFrame, columns: Columns
) -> Clock:
    if "time" not in roles:
        return Clock()
    times = cells_of("time", roles, rows)

    def whole() -> Iterator[pl.Series]:
        names = list(dict.fromkeys(roles[role] for role in ("time", "clock") if role in roles))
        return (cells_of("time", roles, piece().rows) for piece in table.pieces(names))

    options = replace(columns, time_unit=columns.time_unit or layout.time_unit)
    if layout.undated_before and not options.time_unit and values.are_numbers(times):
        clock = Clock()  # They are Unix times, even if most are stand-ins.
    else:
        clock = settle_clock(times, whole, options, f"{table.origin}: column {roles['time']!r}")
    if layout.undated_before:
        clock = replace(clock, undated_before=layout.undated_before * SECOND)
    return replace(clock, coarse=clock.coarse or layout.coarse_clock or "occurrence" in roles)


def _played_spelling(
    table: Table, layout: Layout, roles: dict[str, str], rows: pl.DataFrame, columns: Columns
) -> tuple[str, str]:
    """The unit and the decimal mark of the times played."""
    if "played" not in roles:
        return "s", "."
    name = roles["played"]
    cells = rows[name].gather_every(rows.height // SAMPLE_ROWS + 1)
    is_declared = naming.find([name], layout.columns.get("played", ""))
    unit = (is_declared and layout.played_unit) or columns.played_unit or values.unit_in(name)
    mark = values.decimal_mark(cells, unit or "s")
    if not unit and (typical := values.as_seconds(cells, "s", mark).quantile(0.75) or 0) > 20_000:
        raise InputError(
            f"{table.origin}: column {name!r} holds times played such as {typical:.0f}, too long "
            f"for seconds. Give their unit, such as {option('played_unit', 'ms')}."
        )
    return unit or "s", mark
