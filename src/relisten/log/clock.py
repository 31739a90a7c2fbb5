"""Between the microseconds inside relisten and the times that people write and read."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from relisten import checks
from relisten.errors import ParameterError
from relisten.units import SECOND

Time = datetime | date | str | float
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = (end.replace(tzinfo=UTC) for end in (datetime.min, datetime.max))
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Clock:
    """A log's times are UTC dates if `calendar`, and else seconds from the log's own origin."""

    calendar: bool

    def times(self, microseconds: np.ndarray | pl.Series) -> pl.Series:
        """A `time` column: Datetime in UTC, or Float64 seconds."""
        column = pl.Series("time", microseconds, pl.Int64)
        return column.cast(pl.Datetime("us", "UTC")) if self.calendar else column / SECOND

    def time(self, microseconds: int) -> datetime | float:
        return _EPOCH + int(microseconds) * _MICROSECOND if self.calendar else microseconds / SECOND

    def microseconds(self, name: str, value: Time) -> int:
        """Read the parameter `name`: a date, ISO text (UTC unless it says otherwise) or seconds."""
        if isinstance(value, str):
            value = self._parse(name, value.strip())
        if not isinstance(value, date):
            # Anything larger is in milliseconds, and would silently mean the far future.
            return round(checks.number(f"{name} (seconds)", value, least=-6e10, most=1e11) * SECOND)
        if not self.calendar:
            raise ParameterError(f"This log has relative times, so give {name} in seconds.")
        moment = datetime.fromisoformat(value.isoformat())
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        return (min(max(moment, _EARLIEST), _LATEST) - _EPOCH) // _MICROSECOND

    def _parse(self, name: str, text: str) -> datetime | float:
        # As seconds, "2024" or "20240309" would be a moment in 1970.
        as_date = self.calendar and not re.fullmatch(r"\d{9,}(\.\d*)?", text)
        try:
            return datetime.fromisoformat(text) if as_date else float(text)
        except ValueError:
            wanted = "a date such as 2024-03-09" if self.calendar else "seconds, as this log counts"
            raise ParameterError(f"{name} must be {wanted}, not {text!r}.") from None
