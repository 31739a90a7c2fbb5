"""Times, as numbers or as people spell them, to microseconds."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import polars as pl

from relisten.errors import InputError
from relisten.formats import scans, values
from relisten.formats.options import MICROSECONDS, Columns, option
from relisten.units import DAY, SECOND

CALENDAR_FROM = 600_000_000
"""1989 in Unix seconds. Smaller numbers count from an origin of their own."""
CALENDAR_UNTIL = 4_102_444_800
"""2100."""
LATEST = 253_402_300_800 * SECOND
"""The year 10000."""
EXCEL_1970 = 25_569
EXCEL_OUR_AGE = (36_526, 54_789)
"""2000 to 2050, in a spreadsheet's days."""

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
SPELLED = rf"""(?x)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+)?
    (?<first>[0-9]{{1,4}}|{_MONTH})(?:st|nd|rd|th)?[-/.\s]+
    (?<second>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?[-/.,\s]+
    (?<third>[0-9]{{1,4}})\.?
    (?:(?:t|[,_\s]+(?:at\s)?)(?<hour>[0-9]{{1,2}})[:.](?<minute>[0-9]{{2}})
        (?:[:.](?<seconds>[0-9]{{2}})(?:[.,](?<fraction>[0-9]+))?)?\s*(?:(?<half>[ap])\.?m\.?)?)?
    \s*(?:z|utc|gmt)?
    (?:(?<sign>[+\-−])(?<zone_hours>[0-9]{{1,2}}):?(?<zone_minutes>[0-9]{{2}})?)?
    (?:\s?utc|\[[a-z_/]+\])?$"""
COMPACT = r"^([0-9]{4})([01][0-9])([0-3][0-9])(?:t?([0-2][0-9])([0-5][0-9])([0-5][0-9]))?(z?)$"
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?")
"""Parsed many times faster than by SPELLED, to the same result."""
SCANNED_ROWS = 50_000
"""Fewer times than this are not worth loading compiled code for."""


@dataclass(frozen=True)
class Clock:
    """How one file writes its times. It is settled once and holds for every row."""

    unit: str | None = None
    """Of numbers. Without one they are Unix times, and the size of each tells its unit."""
    date_order: str | None = None
    calendar: bool = True
    coarse: bool = False
    undated_before: int | None = None
    """Stand-ins for a missing date, such as 0 or 1, lie before this time."""

    def read(self, column: pl.Series) -> pl.Series:
        """Int64 microseconds, and null for what is not a time."""
        if column.dtype == pl.Date:
            times = column.cast(pl.Int64) * DAY
        elif column.dtype == pl.Datetime:
            times = column.dt.epoch("us")
        elif column.dtype == pl.Duration:
            times = column.dt.total_microseconds()
        elif column.dtype.is_numeric() and self.unit != "compact":
            return self._from_numbers(column)
        else:
            times = self._from_text(values.as_text(column))
        return values.within(times, -LATEST, LATEST)

    def _from_numbers(self, numbers: pl.Series) -> pl.Series:
        if self.unit == "excel":
            # Days in floating point are exact to about a microsecond, and cells to a millisecond.
            days = numbers.cast(pl.Float64) - EXCEL_1970
            return _scaled((days * 86_400_000).round(), "ms")
        if self.unit in MICROSECONDS:
            return _scaled(numbers, self.unit)
        least, most = numbers.min(), numbers.max()
        if most is None or _unix_unit(least) == _unix_unit(most):
            return _scaled(numbers, _unix_unit(most or 0))
        times = _scaled(numbers, "s")
        for unit, start in (("ms", 1e11), ("us", 1e14), ("ns", 1e17)):
            larger = (numbers.cast(pl.Float64) >= start).fill_null(False)
            times = _scaled(numbers, unit).zip_with(larger, times)
        return times

    def _from_text(self, text: pl.Series) -> pl.Series:
        first = str(text.first(ignore_nulls=True))
        if form := _iso_format(first):
            times = _from_iso(text, form)
        elif self.unit != "compact" and re.fullmatch(r"[\d.]+", first):
            times = self._from_numbers(values.as_numbers(text))
        else:
            times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
        return values.retry(times, text, self._from_any_text)

    def _from_any_text(self, text: pl.Series) -> pl.Series:
        if self.unit == "compact":
            return _from_spelled(_expand_compact(text), None)
        numbers = self._from_numbers(values.as_numbers(text))
        return _from_spelled(text, self.date_order).fill_null(numbers) if self.calendar else numbers


def settle_clock(
    column: pl.Series, whole: Callable[[], Iterable[pl.Series]], columns: Columns, where: str
) -> Clock:
    """Work out a file's clock from its first times, or from the `whole` column if need be."""
    if column.dtype == pl.Duration:
        return Clock(calendar=False)
    sample = column.drop_nulls()
    sample = sample.gather_every(len(sample) // 2000 + 1)
    if column.dtype.is_temporal():
        return _calendar_clock(sample, coarse=column.dtype == pl.Date)
    text = values.as_text(sample)
    form = _iso_format(str(text.first()))
    if form and not _from_iso(text, form).has_nulls():
        return _calendar_clock(sample, columns.time_unit, columns.date_order, "%S" not in form)
    if not columns.time_unit and _is_compact(text):
        return Clock("compact", coarse=bool((text.str.len_bytes() == 8).all()))
    numbers = values.as_numbers(sample).cast(pl.Float64).drop_nulls()
    if 2 * len(numbers) > len(sample):
        return _numeric_clock(numbers, columns, where)
    parts = _parts(text)
    order = columns.date_order
    if not order and parts.select(_needs_order().any()).item():
        order = _settle_order(whole(), where)
    coarse = parts["first"].count() > 0 and parts["seconds"].count() == 0
    return _calendar_clock(sample, columns.time_unit, order, coarse)


def _calendar_clock(
    sample: pl.Series, unit: str | None = None, order: str | None = None, coarse: bool = False
) -> Clock:
    late = Clock(unit, order).read(sample).quantile(0.9) or 0
    undated_before = 30 * DAY if late >= CALENDAR_FROM * SECOND else None
    return Clock(unit, order, coarse=coarse, undated_before=undated_before)


def _numeric_clock(numbers: pl.Series, columns: Columns, where: str) -> Clock:
    late = numbers.quantile(0.9, "higher") or 0
    unit = columns.time_unit
    like_days = not unit and numbers.is_between(*EXCEL_OUR_AGE).all()
    if unit == "excel" or (like_days and re.search("(?i)date|[ _]at$", numbers.name)):
        return Clock("excel", columns.date_order, coarse=bool((numbers % 1 == 0).all()))
    if like_days:
        raise InputError(
            f"{where} holds numbers such as {late:g}, which may be a spreadsheet's dates or "
            f"seconds. Say which with {option('time_unit', 'excel')} or --time-unit s."
        )
    seconds = late * MICROSECONDS[unit or _unix_unit(late)] / SECOND
    if not unit and (seconds >= CALENDAR_UNTIL or (seconds < CALENDAR_FROM and late >= 1e11)):
        raise InputError(
            f"{where} holds numbers such as {late:.0f}, which are no Unix time of our age. "
            f"Give their unit, such as {option('time_unit', 'ms')}."
        )
    coarse = MICROSECONDS[unit or "s"] >= MICROSECONDS["min"]
    if seconds < CALENDAR_FROM:
        return Clock(unit or ("ms" if _says_ms(numbers.name) else "s"), None, False, coarse)
    return Clock(unit, columns.date_order, coarse=coarse, undated_before=30 * DAY)


def _says_ms(name: str) -> bool:
    return values.unit_in(name) == "ms"


def _unix_unit(number: object) -> str:
    size = float(number)  # type: ignore[arg-type]
    return "ns" if size >= 1e17 else "us" if size >= 1e14 else "ms" if size >= 1e11 else "s"


def _scaled(numbers: pl.Series, unit: str) -> pl.Series:
    factor = MICROSECONDS[unit]
    if not numbers.dtype.is_integer():
        scaled = (numbers.cast(pl.Float64) * factor).round().cast(pl.Int64, strict=False)
        return values.within(scaled, -LATEST, LATEST)
    whole = numbers.cast(pl.Int64, strict=False)
    if unit == "ns":
        return whole // 1000
    return values.within(whole, -LATEST // int(factor), LATEST // int(factor)) * int(factor)


def _iso_format(time: str) -> str | None:
    if not (match := ISO.fullmatch(time)):
        return None
    divider, seconds, fraction, zone = match.groups()
    clock = f"{divider}%H:%M{':%S' * bool(seconds)}{'%.f' * bool(fraction)}" if divider else ""
    return f"%Y-%m-%d{clock}{'Z' if zone == 'Z' else '%#z' * bool(zone)}"


def _from_iso(text: pl.Series, form: str) -> pl.Series:
    if len(text) >= SCANNED_ROWS and "%S" in form:
        return values.retry(scans.times_like_first(text), text, partial(_by_format, form=form))
    return _by_format(text, form)


def _by_format(text: pl.Series, form: str) -> pl.Series:
    times = text.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.epoch("us")
    # The format also takes 01-02-03, as the year 1.
    return values.within(times, -25_567 * DAY, LATEST)


def _is_compact(text: pl.Series) -> bool:
    """Whether these are dates such as 20240309, not numbers of seconds."""
    if not re.match(COMPACT, str(text.first()).lower()):
        return False
    times = _from_spelled(_expand_compact(text), None).fill_null(0)
    return times.is_between(CALENDAR_FROM * SECOND, CALENDAR_UNTIL * SECOND).all()


def _expand_compact(text: pl.Series) -> pl.Series:
    spaced = text.str.to_lowercase().str.replace(COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}")
    return spaced.str.strip_suffix(" ::")


def _parts(text: pl.Series) -> pl.DataFrame:
    return text.str.strip_chars().str.to_lowercase().str.extract_groups(SPELLED).struct.unnest()


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _needs_order() -> pl.Expr:
    in_figures = _number("first").is_not_null() & _number("second").is_not_null()
    return in_figures & (pl.col("first").str.len_bytes() < 3)


def _settle_order(chunks: Iterable[pl.Series], where: str) -> str:
    """Day or month first, by the first rows that can be read in only one way."""
    unsettled = None
    for chunk in chunks:
        text = values.as_text(chunk)
        dates = _parts(text).with_columns(text=text).filter(_needs_order())
        first, second = _number("first"), _number("second")
        day_first = dates.filter(first.is_between(13, 31), second <= 12)["text"]
        month_first = dates.filter(second.is_between(13, 31), first <= 12)["text"]
        if len(day_first) and len(month_first):
            raise InputError(
                f"{where} has dates with the day first ({day_first[0]}) and with the month first "
                f"({month_first[0]}). Spell them all in one way."
            )
        short_years = dates.filter(pl.col("third").str.len_bytes() < 4)["text"]
        if len(month_first):
            return "mdy"
        if len(day_first) and not (len(short_years) and "-" in short_years[0][:3]):
            return "dmy"
        differing = dates.filter((first != second) | (pl.col("third").str.len_bytes() < 4))
        unsettled = unsettled or differing["text"].first()
    if unsettled:
        raise InputError(
            f"{where} has dates such as {unsettled!r}, and none that shows whether the day or the "
            f"month comes first. Say which with {option('date_order', 'dmy')}, mdy or ymd."
        )
    return "dmy"


def _from_spelled(text: pl.Series, order: str | None) -> pl.Series:
    def named_month(part: str) -> pl.Expr:
        numbers = {name: number for number, name in enumerate(MONTHS, 1)}
        return pl.col(part).str.head(3).replace_strict(numbers, default=None, return_dtype=pl.Int64)

    first, third = _number("first"), _number("third")
    second = _number("second").fill_null(named_month("second"))
    year_first = (pl.col("first").str.len_bytes() == 4) & first.is_not_null()
    year_first |= _needs_order() & (order == "ymd")
    month_first = first.is_null() | (_needs_order() & (order == "mdy"))
    year = pl.when(year_first).then(first).otherwise(third)
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month = pl.when(month_first).then(first.fill_null(named_month("first"))).otherwise(second)
    day = pl.when(year_first).then(third).when(month_first).then(_number("second")).otherwise(first)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)

    hour, minute, seconds = (_number(part).fill_null(0) for part in ("hour", "minute", "seconds"))
    valid = (hour <= 24) & (minute < 60) & (seconds <= 60) & (year >= 1900)
    valid &= ~_needs_order() | (order is not None)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = 60 * _number("zone_hours").fill_null(0) + _number("zone_minutes").fill_null(0)
    minute = minute + pl.when(pl.col("sign") == "+").then(-zone).otherwise(zone)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    time = date.cast(pl.Int64) * DAY + ((hour * 60 + minute) * 60 + seconds) * SECOND + fraction
    return _parts(text).select(pl.when(valid).then(time).alias(text.name)).to_series()
