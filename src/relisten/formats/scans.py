"""Compiled passes over raw bytes, for two jobs that would each take as long as parsing."""

import numpy as np
import polars as pl

from relisten.jit import kernel
from relisten.units import DAY_SECONDS, SECOND

_NO_TIME = np.iinfo(np.int64).min
_ZERO, _PLUS, _MINUS, _SPACE, _TAB, _QUOTE, _NEWLINE = b'0+- \t"\n'
_MONTHS = np.arange("1900-01", "2100-02", dtype="datetime64[M]")
_MONTH_STARTS = _MONTHS.astype("datetime64[D]").astype(np.int64)


def may_respell_ids(block: bytes, separator: str) -> bool:
    """Whether a cell could hold 007, +7 or -0, which as numbers would become other ids."""
    start = np.frombuffer(b"\n" + block[:2], np.uint8)
    return any(
        _odd_starts(each, ord(separator)) for each in (start, np.frombuffer(block, np.uint8))
    )


def times_like_first(text: pl.Series) -> pl.Series:
    """Microseconds for cells such as 2024-03-09T18:20:00.5+01:00, which must have seconds.

    Null for a cell that differs from the first in more than its digits, or is no time from 1900
    to 2099. All are null unless all have one length.
    """
    binary = text.cast(pl.Binary)
    model = np.frombuffer(binary[0] or b"", np.uint8)
    cells = binary.bin.reinterpret(dtype=pl.Array(pl.UInt8, len(model)))
    if cells.has_nulls():
        return pl.Series(text.name, dtype=pl.Int64).clear(len(text))
    codes, times = cells.to_numpy().view(), np.empty(len(text), np.int64)
    codes.flags.writeable = False  # One signature to compile.
    _read_times(codes, model, _MONTH_STARTS, times)
    return pl.Series(text.name, times).scatter(np.flatnonzero(times == _NO_TIME), None)


@kernel
def _odd_starts(codes: np.ndarray, separator: int) -> bool:
    mark, found = np.uint8(separator), False
    for at in range(len(codes) - 2):  # With no branch, it compiles to vector instructions.
        before, first, second = codes[at], codes[at + 1], codes[at + 2]
        opens = (before == mark) | (before == _NEWLINE) | (before == _QUOTE)
        is_padded = ((first == _SPACE) | (first == _TAB)) & (first != mark) & (second <= _ZERO)
        leading_zero = (first == _ZERO) & (np.uint8(second - _ZERO) < 10)
        is_signed = (first == _PLUS) | (first == _MINUS) & (second == _ZERO)
        found |= opens & (is_padded | leading_zero | is_signed)
    return found


@kernel
def _read_times(
    cells: np.ndarray, model: np.ndarray, month_starts: np.ndarray, times: np.ndarray
) -> None:
    def two_digits(row: int, at: int) -> int:
        return int(10 * np.int64(cells[row, at]) + np.int64(cells[row, at + 1]) - 11 * _ZERO)

    least, span = model.copy(), np.zeros(len(model), np.uint8)
    zone, sign = len(model), 0
    for at in range(len(model)):
        if _ZERO <= model[at] <= _ZERO + 9:
            least[at], span[at] = _ZERO, 9
        elif at >= 19 and (model[at] == _PLUS or model[at] == _MINUS):
            zone, sign = at, 1 if model[at] == _PLUS else -1
    for row in range(len(cells)):
        year = 100 * two_digits(row, 0) + two_digits(row, 2)
        month, day = two_digits(row, 5), two_digits(row, 8)
        hour, minute, second = two_digits(row, 11), two_digits(row, 14), two_digits(row, 17)
        zone_hours = two_digits(row, zone + 1) if sign else 0
        zone_minutes = two_digits(row, len(model) - 2) if len(model) > zone + 3 else 0
        is_valid = (1900 <= year < 2100) & (1 <= month <= 12) & (day >= 1)
        is_valid &= (hour < 24) & (minute < 60) & (second < 60)
        is_valid &= (zone_hours < 24) & (zone_minutes < 60)
        for at in range(len(model)):
            is_valid &= np.uint8(cells[row, at] - least[at]) <= span[at]
        months = 12 * (year - 1900) + month - 1
        if not is_valid or month_starts[months] + day > month_starts[months + 1]:
            times[row] = _NO_TIME
            continue
        days = month_starts[months] + day - 1
        minute -= sign * (60 * zone_hours + zone_minutes)
        time = (days * DAY_SECONDS + 3600 * hour + 60 * minute + second) * SECOND
        worth = SECOND
        for at in range(20, zone):
            worth //= 10
            time += worth * (np.int64(cells[row, at]) - np.int64(least[at]))
        times[row] = time
