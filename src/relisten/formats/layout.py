"""How a source's table is declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from relisten.formats.table import Table

FIRST_SCROBBLE = 1_033_430_400
"""October 2002, in Unix seconds. A service's dates from before are stand-ins for none."""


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
    in microseconds, `played` in seconds, those in `numbers` as numbers, and other helpers as text.
    A helper that the file lacks is null.
    """

    name: str
    signature: tuple[str, ...] = ()
    """Columns that together tell this source from all others. "a|b" is either, and * anything."""
    headerless: Headerless | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each role or helper, the source's column. With none, columns go by their usual names."""
    numbers: tuple[str, ...] = ()
    derive: Mapping[str, pl.Expr] = field(default_factory=dict)
    leave_out: Mapping[str, pl.Expr] = field(default_factory=dict)
    """The rows that are no plays of music, by reason."""
    carry: tuple[str, ...] = ()
    """Helpers that stay in the batch, for joining it to another."""
    user: Callable[[Table], str | None] = lambda table: None
    """Who the listener is, where no column says."""
    time_unit: str | None = None
    played_unit: str | None = None
    undated_before: int | None = None
    coarse_clock: bool = False
    flags_are_dated: bool = False
    """The helpers `love` and `ban` mark what was done during the play, not how things stand now."""
    personal: bool = False
    """A listener's own export, which may overlap their others."""
    needs_kind: bool = False
    """The rows are feedback, and only the file's name says of which kind."""
    refusal: str = ""
    """Why this source is of no use."""


TABLE = Layout("table")
