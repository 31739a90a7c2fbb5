"""The one table reader: a Table and its Layout in, batches out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from relisten.errors import InputError
from relisten.formats import roles as naming
from relisten.formats import values
from relisten.formats.batch import FEEDBACK_KINDS, SECOND, Batch
from relisten.formats.layout import Layout
from relisten.formats.options import Columns, option
from relisten.formats.table import Chunk, Table, key
from relisten.formats.times import Clock, settle_clock
from relisten.threads import map_threads

IDENTITY = ("user", "item", "artist", "title")
EVENT_COLUMNS = (*IDENTITY, "time", "start", "listened", "played", "skipped", "split")
CHECKED = ("time", "listened", "played", "skipped", "kind", "split")
"""A row is left out if one of these holds something that cannot be read."""
RESERVED = (*EVENT_COLUMNS, "playcount", "recency", "kind")


def read_table(
    table: Table,
    layout: Layout,
    columns: Columns,
    kind: str | None = None,
    threads: int | None = None,
) -> Iterator[Batch]:
    """`kind` is that of every row, unless the table has a column of kinds or signs of plays."""
    roles = naming.assign(table, layout, columns)
    if {"listened", "played", "skipped"} & roles.keys():
        kind = None
    if columns.kind and not naming.find(table.names, columns.kind):
        kind = values.KINDS.get(key(columns.kind))
        roles.pop("kind", None)
    is_feedback = kind in FEEDBACK_KINDS or "kind" in roles or "kind" in layout.derive
    naming.require(table, roles, needs_time=not is_feedback)
    context = _context(table, columns, required=not is_feedback)

    pieces = table.pieces(list(dict.fromkeys([*roles.values(), *context.values()])))
    first = next(pieces)()
    _check_types(first.rows, roles, table.origin)
    if not layout.columns:
        roles = naming.confirm(roles, first.rows, columns)
    is_feedback = kind in FEEDBACK_KINDS or "kind" in roles or "kind" in layout.derive
    naming.require(table, roles, needs_time=not is_feedback)
    reading = Reading(
        table,
        layout,
        roles,
        context,
        _clock(table, layout, roles, first.rows, columns),
        _played_unit(table, layout, roles, first.rows, columns),
        kind,
    )
    reading.check(first)
    pieces = chain([lambda chunk=first: chunk], pieces)  # type: ignore[misc]
    del first
    yield from map_threads(lambda piece: reading.batch(piece()), pieces, threads)


@dataclass(frozen=True)
class Reading:
    """All that has been settled about a table, and so holds for each of its chunks."""

    table: Table
    layout: Layout
    roles: dict[str, str]
    context: dict[str, str]
    clock: Clock
    played_unit: str
    kind: str | None

    def check(self, first: Chunk) -> None:
        """Refuse a table that is mostly unreadable, since the fault then lies with the reading."""
        rows = first.rows.head(2000)
        if first.malformed > first.rows.height:
            raise InputError(
                f"Most rows of {self.table.origin} have more fields than its header has names "
                f"({len(self.table.names)}). Name every column, and quote text that holds the "
                "separator."
            )
        for role in (role for role in CHECKED if role in self.roles):
            cells = cells_of(role, self.roles, rows)
            given = ~values.is_missing(cells)
            unreadable = given & self._read(role, cells).is_null()
            if 2 * unreadable.sum() > given.sum() and (role != "kind" or unreadable.all()):
                row = unreadable.arg_true()[0]
                raise InputError(
                    f"{self.table.origin}, row {row + 1}: cannot read {str(cells[row])[:60]!r} in "
                    f"column {self.roles[role]!r} as {EXPECTED[role]}. Correct the column, or name "
                    f"another with {option(role, 'COLUMN')}."
                )

    def batch(self, chunk: Chunk) -> Batch:
        dropped = Counter({"too many fields or broken syntax": chunk.malformed})
        cells = {role: cells_of(role, self.roles, chunk.rows) for role in self.roles}
        rows = pl.DataFrame({role: self._read(role, column) for role, column in cells.items()})
        faults = self._faults(cells, rows)
        rows = self._derive(rows).with_columns(
            self._read_context(chunk.rows[name]).alias(alias)
            for alias, name in self.context.items()
        )
        rows = _leave_out(rows, faults | self._reasons(rows), dropped)
        dropped.pop("blank", None)
        events, feedback = self._separate(rows)
        return Batch(
            self.layout.name if self.layout.name != "table" else self.table.container,
            self.table.origin,
            events,
            feedback,
            +dropped,
            calendar=self.clock.calendar,
            coarse_clock=self.clock.coarse
            or self.layout.coarse_clock
            or "occurrence" in self.roles,
            untyped_ids=self.table.is_text,
        )

    def _read(self, role: str, cells: pl.Series) -> pl.Series:
        if role in ("user", "item"):
            return values.as_ids(cells)
        if role == "time":
            return self.clock.read(cells)
        if role == "played":
            return values.within(values.as_seconds(cells, self.played_unit), -1e9, 1e9)
        if role in ("listened", "skipped", "love", "ban"):
            return values.as_flags(cells)
        if role in ("kind", "split"):
            return values.look_up(cells, values.KINDS if role == "kind" else values.SPLITS)
        return values.as_numbers(cells) if role in self.layout.numbers else values.as_names(cells)

    def _read_context(self, cells: pl.Series) -> pl.Series:
        return values.as_names(cells) if cells.dtype == pl.String else cells

    def _faults(self, cells: dict[str, pl.Series], rows: pl.DataFrame) -> dict[str, pl.Expr]:
        """The rows that are blank, or hold a cell that is neither readable nor left open."""
        faults = {}
        if all(column.has_nulls() for column in rows):
            blank = [values.as_names(column).is_null() for column in cells.values()]
            faults["blank"] = pl.all_horizontal(map(pl.lit, blank))
        for role in CHECKED:
            if role in cells and rows[role].null_count() > cells[role].null_count():
                unreadable = rows[role].is_null() & ~values.is_missing(cells[role])
                faults[UNREADABLE.get(role, f"unreadable {role}")] = pl.lit(unreadable)
        return faults

    def _derive(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add what the layout computes, and null for the helpers that this file lacks."""
        absent = {
            role: pl.lit(None, pl.Float64 if role in self.layout.numbers else pl.String)
            for role in self.layout.columns
            if role not in rows and role not in (*RESERVED, "love", "ban")
        }
        if "time" not in rows:
            absent["time"] = pl.lit(None, pl.Int64)
        if self.kind and "kind" not in rows:
            absent["kind"] = pl.lit(self.kind)
        rows = rows.with_columns(**absent)
        for name, expression in self.layout.derive.items():
            if set(expression.meta.root_names()) <= set(rows.columns):
                rows = rows.with_columns(expression.alias(name))
        if floor := self.layout.undated_before:
            return self._without_stand_ins(rows, floor * SECOND)
        return self._without_stand_ins(rows, self.clock.undated_before)

    @staticmethod
    def _without_stand_ins(rows: pl.DataFrame, floor: int | None) -> pl.DataFrame:
        return rows.with_columns(values.within(rows["time"], floor, 2**62)) if floor else rows

    def _reasons(self, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        reasons = {
            reason: expression
            for reason, expression in self.layout.leave_out.items()
            if set(expression.meta.root_names()) <= set(rows.columns)
        }
        if "user" in rows and rows["user"].has_nulls():
            reasons["no user"] = pl.col("user").is_null()
        names = ["item"] if "item" in rows else [name for name in IDENTITY[2:] if name in rows]
        if rows[names[-1]].has_nulls():
            reasons["no item"] = pl.col(names[-1]).is_null()
        if rows["time"].has_nulls():
            reasons["undated"] = pl.col("time").is_null() & ~_is_feedback(rows)
        if "played" in rows and (rows["played"].min() or 0) < 0:  # type: ignore[operator]
            reasons["negative time played"] = pl.col("played") < 0
        return reasons

    def _separate(self, rows: pl.DataFrame) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
        identity = [name for name in IDENTITY if name in rows]
        feedback = []
        if "kind" in rows:
            feedback.append(rows.filter(_is_feedback(rows)).select(*identity, "time", "kind"))
            rows = rows.filter(~_is_feedback(rows))
            if (rows["kind"] == "skip").any():
                known = pl.col("listened") if "listened" in rows else None
                rows = rows.with_columns(
                    listened=pl.when(pl.col("kind") == "skip").then(False).otherwise(known)
                )
        for kind in ("love", "ban"):
            if kind in rows:
                flagged = rows.filter(kind).select(*identity, "time", kind=pl.lit(kind))
                if not self.layout.flags_are_dated:
                    undated = flagged.with_columns(time=pl.lit(None, pl.Int64))
                    flagged = undated.unique(maintain_order=True)
                feedback.append(flagged)
        events = rows.select(name for name in (*EVENT_COLUMNS, *self.context) if name in rows)
        if "played" in events:
            events = events.cast({"played": pl.Float32})
        given = pl.concat(feedback) if any(frame.height for frame in feedback) else None
        return (events if events.height or given is None else None), given


EXPECTED = {
    "time": "a time (such as 2024-03-09T18:20:00Z, or Unix seconds)",
    "listened": "true or false",
    "played": "a time played",
    "skipped": "true or false",
    "kind": "play, skip, love, unlove, ban or unban",
    "split": "train, validation or test",
}
UNREADABLE = {"kind": "other kind of row", "played": "unreadable time played"}


def cells_of(role: str, roles: dict[str, str], rows: pl.DataFrame) -> pl.Series:
    """A role's cells. The time may be spread over a date and a time of day."""
    cells = rows[roles[role]]
    if role != "time" or "clock" not in roles:
        return cells
    day = cells.dt.date() if cells.dtype == pl.Datetime else cells
    clock = values.as_text(rows[roles["clock"]]).str.replace(r"^1899-12-3\d ", "")
    return values.as_text(day).str.strip_suffix(" 00:00:00") + " " + clock


def _is_feedback(rows: pl.DataFrame) -> pl.Expr:
    if "kind" not in rows:
        return pl.lit(False)
    return pl.col("kind").is_in(FEEDBACK_KINDS).fill_null(False)


def _leave_out(
    rows: pl.DataFrame, reasons: dict[str, pl.Expr], dropped: Counter[str]
) -> pl.DataFrame:
    """Remove rows, and count each under the first reason that applies to it."""
    if not reasons:
        return rows
    first = pl.coalesce(pl.when(applies).then(pl.lit(why)) for why, applies in reasons.items())
    reason = rows.with_columns(first.alias(""))[""]
    dropped.update(dict(reason.drop_nulls().alias("reason").value_counts().iter_rows()))
    return rows.filter(reason.is_null())


def _context(table: Table, columns: Columns, required: bool) -> dict[str, str]:
    found = {alias: naming.find(table.names, alias) for alias in columns.context}
    for alias, name in found.items():
        if alias in RESERVED:
            raise InputError(f"{alias!r} cannot be context, since a log has that column itself.")
        if required and not name:
            raise naming.UnknownColumnError(
                f"{table.origin} has no column {alias!r}, which was named as context. "
                + naming.listing(table)
            )
    return {alias: name for alias, name in found.items() if name}


def _check_types(rows: pl.DataFrame, roles: dict[str, str], origin: str) -> None:
    for role, name in roles.items():
        if rows[name].dtype.is_nested() or rows[name].dtype == pl.Object:
            raise InputError(
                f"{origin}: column {name!r}, the {role}, holds lists or objects, not plain values."
            )


def _clock(
    table: Table, layout: Layout, roles: dict[str, str], rows: pl.DataFrame, columns: Columns
) -> Clock:
    if "time" not in roles:
        return Clock()
    if layout.undated_before and not columns.time_unit and not _is_spelled(rows[roles["time"]]):
        return Clock()

    def whole() -> Iterator[pl.Series]:
        names = list(dict.fromkeys(roles[role] for role in ("time", "clock") if role in roles))
        return (cells_of("time", roles, piece().rows) for piece in table.pieces(names))

    options = replace(columns, time_unit=columns.time_unit or layout.time_unit)
    where = f"{table.origin}: column {roles['time']!r}"
    return settle_clock(cells_of("time", roles, rows), whole, options, where)


def _is_spelled(times: pl.Series) -> bool:
    return times.dtype.is_temporal() or not values.as_numbers(times.head(100)).count()


def _played_unit(
    table: Table, layout: Layout, roles: dict[str, str], rows: pl.DataFrame, columns: Columns
) -> str:
    if "played" not in roles:
        return "s"
    name = roles["played"]
    declared = None if columns.played else layout.played_unit
    if unit := columns.played_unit or declared or values.unit_in(name):
        return unit
    typical = values.as_seconds(rows[name].head(2000), "s").quantile(0.75) or 0
    if typical > 20_000:
        raise InputError(
            f"{table.origin}: column {name!r} holds times played such as {typical:.0f}, too long "
            f"for seconds. Give their unit, such as {option('played_unit', 'ms')}."
        )
    return "s"
