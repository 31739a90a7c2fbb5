"""From one chunk of a table to a batch: read the cells, and count the rows that are left out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from relisten.formats import values
from relisten.formats.batch import FEEDBACK_KINDS, Batch
from relisten.formats.layout import Layout
from relisten.formats.table import Chunk
from relisten.formats.times import Clock

IDENTITY = ("user", "item", "artist", "title")
EVENT_COLUMNS = (*IDENTITY, "time", "start", "listened", "played", "skipped", "split")
RESERVED = (*EVENT_COLUMNS, "playcount", "recency", "kind", "stamp", "origin")
FLAGGED = ("love", "ban")
"""The kinds of feedback that a play's own row may mark."""
CHECKED = {
    "time": "a time (such as 2024-03-09T18:20:00Z, or Unix seconds)",
    "listened": "true or false",
    "played": "a time played",
    "skipped": "true or false",
    "kind": "play, skip, love, unlove, ban or unban",
    "split": "train, validation or test",
}
"""What each of these must hold, if anything, for its row to be kept."""
_UNREADABLE = {"kind": "other kind of row", "played": "unreadable time played"}


@dataclass(frozen=True)
class Reading:
    """All that has been settled about a table, and so holds for each of its chunks."""

    format: str
    origin: str
    untyped_ids: bool
    layout: Layout
    roles: dict[str, str]
    context: dict[str, str]
    clock: Clock
    played_unit: str
    decimal_mark: str
    kind: str | None
    user: str | None

    def batch(self, chunk: Chunk) -> Batch:
        cells = {role: cells_of(role, self.roles, chunk.rows) for role in self.roles}
        rows = pl.DataFrame({role: self.read(role, column) for role, column in cells.items()})
        faults = _faults(cells, rows)
        rows = self._completed(rows)
        reasons = faults | _applicable(self.layout.leave_out, rows) | _gaps(rows)
        # Under another name for now, since a helper may have the same.
        rows = rows.with_columns(
            self._as_context(chunk.rows[name]).alias(f"context {alias}")
            for alias, name in self.context.items()
        )
        rows, dropped = _leave_out(rows, reasons)
        events, feedback = self._separate(rows)
        return Batch(
            self.format,
            self.origin,
            events,
            feedback,
            dropped + Counter({"malformed": chunk.malformed}),
            calendar=self.clock.calendar,
            coarse_clock=self.clock.coarse,
            untyped_ids=self.untyped_ids,
            personal=self.layout.personal,
        )

    def read(self, role: str, cells: pl.Series) -> pl.Series:
        if role in ("user", "item"):
            return values.as_ids(cells)
        if role in ("artist", "title"):
            return values.as_labels(cells)
        if role == "time":
            return self.clock.read(cells)
        if role == "played":
            seconds = values.as_seconds(cells, self.played_unit, self.decimal_mark)
            return values.within(seconds, -1e9, 1e9)
        if role in ("listened", "skipped", *FLAGGED):
            return values.as_flags(cells)
        if role in ("kind", "split"):
            return values.look_up(cells, values.KINDS if role == "kind" else values.SPLITS)
        return values.as_numbers(cells) if role in self.layout.numbers else values.as_names(cells)

    def _as_context(self, cells: pl.Series) -> pl.Series:
        return values.as_names(cells) if self.untyped_ids else cells

    def _completed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add what holds for every row, null for absent helpers, and what the layout derives."""
        layout = self.layout
        constants = {
            helper: pl.lit(None, pl.Float64 if helper in layout.numbers else pl.String)
            for helper in layout.columns
            if helper not in (*RESERVED, *FLAGGED)
        }
        constants["time"] = pl.lit(None, pl.Int64)
        given = {"kind": self.kind, "user": self.user}
        constants |= {role: pl.lit(value) for role, value in given.items() if value}
        if layout.personal and "user" in rows and rows["user"].has_nulls():
            rows = _with_sole_user(rows)
        if absent := {name: value for name, value in constants.items() if name not in rows}:
            rows = rows.with_columns(**absent)
        if self.clock.undated_before:
            rows = rows.with_columns(values.within(rows["time"], self.clock.undated_before, 2**62))
        return rows.with_columns(**_applicable(layout.derive, rows))

    def _separate(self, rows: pl.DataFrame) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
        identity = [name for name in (*IDENTITY, *self.layout.carry) if name in rows]
        feedback = []
        if "kind" in rows:
            others = rows.filter(pl.col("kind") != "play")
            feedback.append(others.filter(_is_feedback(rows)).select(*identity, "time", "kind"))
            if feedback[0].height:
                rows = rows.filter(~_is_feedback(rows))
            if (others["kind"] == "skip").any():
                known = pl.col("listened") if "listened" in rows else True
                is_skip = pl.col("kind") == "skip"
                rows = rows.with_columns(listened=pl.when(is_skip).then(False).otherwise(known))
        for kind in (kind for kind in FLAGGED if kind in rows):
            flagged = rows.filter(kind).select(*identity, "time", kind=pl.lit(kind))
            if not self.layout.flags_are_dated:
                undated = flagged.with_columns(time=pl.lit(None, pl.Int64))
                flagged = undated.unique(maintain_order=True)
            feedback.append(flagged)
        kept = [name for name in (*EVENT_COLUMNS, *self.layout.carry) if name in rows]
        unknown = [name for name in ("start", "played") if name in rows and not rows[name].count()]
        events = rows.select(
            *(pl.col(n).cast(pl.Float32) if n == "played" else n for n in kept if n not in unknown),
            *(pl.nth(rows.columns.index(f"context {name}")).alias(name) for name in self.context),
        )
        given = pl.concat(feedback) if any(frame.height for frame in feedback) else None
        return (events if events.height or given is None else None), given


def cells_of(role: str, roles: dict[str, str], rows: pl.DataFrame) -> pl.Series:
    """A role's cells. The time may be spread over a date and a time of day."""
    cells = rows[roles[role]]
    if role != "time" or "clock" not in roles:
        return cells
    day = values.as_text(cells.dt.date() if cells.dtype == pl.Datetime else cells)
    clock = values.as_text(rows[roles["clock"]]).str.replace(r"^1899-12-3\d ", "")
    return day.str.strip_suffix(" 00:00:00") + " " + clock


def checked(roles: Collection[str]) -> list[str]:
    """Those of CHECKED that matter. Of the signs of a listen, that is the one that decides."""
    lesser = [sign for sign in ("listened", "played", "skipped") if sign in roles][1:]
    return [role for role in CHECKED if role in roles and role not in lesser]


def _with_sole_user(rows: pl.DataFrame) -> pl.DataFrame:
    """Some parts of an export name its listener, and others do not."""
    users = rows["user"].drop_nulls().unique()
    if len(users) == 1:
        return rows.with_columns(pl.col("user").fill_null(users[0]))
    return rows if len(users) else rows.drop("user")


def _applicable(expressions: Mapping[str, pl.Expr], rows: pl.DataFrame) -> dict[str, pl.Expr]:
    return {
        name: expression
        for name, expression in expressions.items()
        if set(expression.meta.root_names()) <= set(rows.columns)
    }


def _faults(cells: dict[str, pl.Series], rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """The rows that are blank, or hold a cell that is neither readable nor left open."""
    faults = {}
    if all(column.has_nulls() for column in rows):
        blank = [pl.lit(values.as_names(column).is_null()) for column in cells.values()]
        faults["blank"] = pl.all_horizontal(blank)
    for role in checked(cells):
        if rows[role].null_count() > cells[role].null_count():
            unreadable = rows[role].is_null() & ~values.is_missing(cells[role])
            faults[_UNREADABLE.get(role, f"unreadable {role}")] = pl.lit(unreadable)
    return faults


def _gaps(rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """The rows that lack what every event needs."""
    item = next(name for name in ("item", "title", "artist") if name in rows)
    gaps = {
        reason: pl.col(name).is_null()
        for reason, name in {"no user": "user", "no item": item}.items()
        if name in rows and rows[name].has_nulls()
    }
    if rows["time"].has_nulls():
        gaps["undated"] = pl.col("time").is_null() & ~_is_feedback(rows)
    if "played" in rows and (rows["played"] < 0).any():
        gaps["negative time played"] = pl.col("played") < 0
    return gaps


def _is_feedback(rows: pl.DataFrame) -> pl.Expr:
    if "kind" not in rows:
        return pl.lit(False)
    return pl.any_horizontal(pl.col("kind").eq_missing(kind) for kind in FEEDBACK_KINDS)


def _leave_out(
    rows: pl.DataFrame, reasons: dict[str, pl.Expr]
) -> tuple[pl.DataFrame, Counter[str]]:
    """Remove rows, and count each under the first reason that applies. A blank line is no row."""
    if not reasons:
        return rows, Counter()
    is_kept, dropped = np.ones(rows.height, np.bool_), Counter[str]()
    marked = rows.with_columns(**{why: rule.fill_null(False) for why, rule in reasons.items()})
    for why in reasons:
        applies = is_kept & marked[why].to_numpy()
        dropped[why] = int(np.count_nonzero(applies))
        is_kept ^= applies
    del dropped["blank"]
    return rows if is_kept.all() else rows.filter(is_kept), +dropped
