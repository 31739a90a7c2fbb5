"""Cells that hold plain numbers or ISO times, as those of large logs do, read without a copy."""

import numpy as np
import polars as pl

from relisten.formats.cells import Cells
from relisten.jit import kernel

_POINT, _ZERO, _PLUS, _MINUS, _COLON, _SPACE, _T, _Z = b".0+-: TZ"
_POWERS = 10.0 ** np.arange(19)
_DAYS_BEFORE_MONTH = np.arange("1900-01", "2300-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
_NO_TIME = np.iinfo(np.int64).min


def parse_as(cells: Cells, dtype: pl.DataType) -> pl.Series | None:
    """The cells as Int64, Float64 or Datetime; or None if that would lose anything.

    A number is taken only if that is how it would be written, so an id such as 007 stays text.
    """
    empty = cells.starts == cells.stops
    if dtype == pl.Datetime:
        times = iso_times(cells)
        return times.cast(dtype) if times.null_count() == np.count_nonzero(empty) else None
    digits, places = np.empty(len(empty), np.int64), np.empty(len(empty), np.uint8)
    if not _parse_numbers(cells.text, cells.starts, cells.stops, dtype.is_float(), digits, places):
        return None
    return _series(digits / _POWERS.take(places) if dtype.is_float() else digits, empty)


def iso_times(cells: Cells) -> pl.Series:
    """Int64 microseconds, and null for all but 2024-03-09[T18:20[:00[.5]][Z|+01[[:]00]]].

    Leap seconds and years before 1900 or after 2299 are null too.
    """
    times = np.empty(len(cells.starts), np.int64)
    _parse_times(cells.text, cells.starts, cells.stops, _DAYS_BEFORE_MONTH, times)
    return _series(times, times == _NO_TIME)


def _series(numbers: np.ndarray, null: np.ndarray) -> pl.Series:
    return pl.Series(numbers).set(pl.Series(null), None) if null.any() else pl.Series(numbers)


@kernel
def _parse_numbers(
    text: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    fractional: bool,
    digits: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Each number's digits as one integer, and how many of them follow the point."""
    largest = 2**53 if fractional else 2**63 - 1
    for row in range(len(starts)):
        start, stop = starts[row], stops[row]
        value, point = 0, stop
        for at in range(start, stop):
            digit = text[np.uint64(at)] - _ZERO  # An unsigned index is not checked for its sign.
            if 0 <= digit <= 9:
                value = 10 * value + digit
            elif digit == _POINT - _ZERO and fractional and point == stop and at > start:
                point = at
            else:
                return False
        # 19 digits overflow to a negative number.
        if stop - start > 19 or not 0 <= value <= largest:
            return False
        if text[start] == _ZERO and point > start + 1:
            return False
        digits[row], places[row] = value, max(stop - point - 1, 0)
    return True


@kernel
def _two_digits(tens: int, ones: int) -> int:
    """A number above that of any part of a time, if these bytes are not digits."""
    are_digits = (np.uint8(tens - _ZERO) <= 9) & (np.uint8(ones - _ZERO) <= 9)
    return 10 * (tens - _ZERO) + ones - _ZERO if are_digits else 10_000


@kernel
def _parse_times(
    text: np.ndarray, starts: np.ndarray, stops: np.ndarray, days: np.ndarray, times: np.ndarray
) -> None:
    for row in range(len(starts)):
        iso = text[starts[row] : stops[row]]
        size, times[row] = len(iso), _NO_TIME
        if size < 10 or iso[4] != _MINUS or iso[7] != _MINUS:
            continue
        year = 100 * _two_digits(iso[0], iso[1]) + _two_digits(iso[2], iso[3])
        month, day = _two_digits(iso[5], iso[6]), _two_digits(iso[8], iso[9])
        if not (1900 <= year < 2300 and 1 <= month <= 12):
            continue
        month += 12 * (year - 1900) - 1
        valid = 1 <= day <= days[month + 1] - days[month]
        at, seconds, fraction = 10, 86_400 * (days[month] + day - 1), 0
        if size >= 16 and (iso[10] == _T or iso[10] == _SPACE) and iso[13] == _COLON:
            hour, minute = _two_digits(iso[11], iso[12]), _two_digits(iso[14], iso[15])
            at, second = 16, 0
            if size >= 19 and iso[16] == _COLON:
                at, second = 19, _two_digits(iso[17], iso[18])
                if size >= 21 and iso[19] == _POINT and 0 <= iso[20] - _ZERO <= 9:
                    at, worth = 20, 100_000
                    while at < size and 0 <= iso[at] - _ZERO <= 9:
                        fraction += worth * (iso[at] - _ZERO)
                        at, worth = at + 1, worth // 10
            valid &= (hour < 24) & (minute < 60) & (second < 60)
            seconds += 3600 * hour + 60 * minute + second
            if size == at + 1 and iso[at] == _Z:
                at = size
            elif size >= at + 3 and (iso[at] == _PLUS or iso[at] == _MINUS):
                hour, rest = _two_digits(iso[at + 1], iso[at + 2]), size - at - 3
                minute = _two_digits(iso[-2], iso[-1]) if rest else 0
                valid &= (hour < 24) & (minute < 60)
                valid &= (rest == 0) | (rest == 2) | ((rest == 3) & (iso[-3] == _COLON))
                seconds += (3600 * hour + 60 * minute) * (1 if iso[at] == _MINUS else -1)
                at = size
        if valid and at == size:
            times[row] = 1_000_000 * seconds + fraction
