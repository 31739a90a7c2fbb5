"""How to read a table, where the table itself does not say."""

import io
from dataclasses import dataclass

from relisten import checks
from relisten.errors import ParameterError

ROLES = (
    "user",
    "item",
    "artist",
    "title",
    "time",
    "listened",
    "played",
    "skipped",
    "kind",
    "split",
)

MICROSECONDS = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6, "min": 6e7, "h": 3.6e9, "d": 8.64e10}
"""The length of each unit of time."""

TIME_UNITS = (*MICROSECONDS, "excel")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Columns:
    """What to read from a table. Whatever is left out is recognised.

    Column names match in any letter case and spacing.

    >>> Columns(user="Customer ID", item="sku", date_order="dmy").named()
    {'user': 'Customer ID', 'item': 'sku'}
    """

    user: str | None = None
    item: str | None = None
    """A column of ids, or "artist" for a log by artist."""
    artist: str | None = None
    title: str | None = None
    time: str | None = None
    listened: str | None = None
    played: str | None = None
    skipped: str | None = None
    kind: str | None = None
    """A column that tells plays from loves and bans, or the kind of every row, such as "love"."""
    split: str | None = None
    context: tuple[str, ...] = ()
    """More columns to carry along with the events."""
    time_unit: str | None = None
    """Of times that are numbers: one of TIME_UNITS, where "excel" is a spreadsheet's days."""
    played_unit: str | None = None
    date_order: str | None = None
    """How to read 01/02/03: "dmy", "mdy" or "ymd"."""
    user_per_file: bool = False
    """Each file, folder or archive that names no user is a listener of its own."""
    one_listener: bool = False
    """Exports that name no user are one person's, even if they disagree where they overlap."""
    format: str | None = None
    """The layout to assume, or "table" for none."""
    encoding: str = "utf-8"
    sheet: str | None = None
    """The sheet of a workbook."""

    def __post_init__(self) -> None:
        context = tuple(checks.listed(self.context))
        object.__setattr__(self, "context", context)
        for name, column in [*self.named().items(), *(("context", each) for each in context)]:
            if not isinstance(column, str):
                raise ParameterError(
                    f"{name} must be the name of a column, not {checks.shown(column)}."
                )
        for name, choices in [
            ("time_unit", TIME_UNITS),
            ("played_unit", tuple(MICROSECONDS)),
            ("date_order", DATE_ORDERS),
        ]:
            if getattr(self, name) is not None:
                checks.one_of(name, getattr(self, name), choices)
        per_file = checks.flag("user_per_file", self.user_per_file)
        if checks.flag("one_listener", self.one_listener) and per_file:
            raise ParameterError("Give either user_per_file or one_listener, not both.")
        try:
            io.TextIOWrapper(io.BytesIO(), checks.text("encoding", self.encoding))
        except (LookupError, TypeError, ValueError):
            raise ParameterError(
                f"encoding must be one such as utf-8, utf-16 or cp1252, not {self.encoding!r}."
            ) from None

    def named(self) -> dict[str, str]:
        """The columns that were named, by role."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role) is not None}


def option(name: str, value: str) -> str:
    """An option as it is typed on the command line and in Python, for error messages."""
    return f'--{name.replace("_", "-")} {value} (in Python, {name}="{value}")'
