"""How a source's table is declared."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Headerless:
    """The columns of a file with no header, and a pattern that its lines match."""

    names: tuple[str, ...]
    line: str
    separator: str = "\t"
    quoted: bool = False


@dataclass(frozen=True)
class Layout:
    """What the columns of a known source mean.

    The expressions see the columns by their names in `columns`, after these have been read: `time`
    in microseconds, `played` in seconds, the names in `numbers` as numbers, others as text. A
    column that the file lacks is null.
    """

    name: str
    signature: tuple[str, ...] = ()
    """Columns that together tell this source from all others. "a|b" is either."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each role or helper, the source's column. "a|b" is the first of these that it has."""
    numbers: tuple[str, ...] = ()
    derive: Mapping[str, pl.Expr] = field(default_factory=dict)
    leave_out: Mapping[str, pl.Expr] = field(default_factory=dict)
    """The rows that are no plays of music, by reason."""
    flags_are_dated: bool = False
    """The helpers `love` and `ban` mark what was done during the play, not how things stand now."""
    headerless: Headerless | None = None
    time_unit: str | None = None
    played_unit: str | None = None
    undated_before: int | None = None
    """In Unix seconds."""
    coarse_clock: bool = False
    user_is_file: bool = False
