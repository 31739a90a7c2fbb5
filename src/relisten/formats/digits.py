"""A short cut for delimited text whose wanted columns hold only plain numbers, as large logs do.

A general parser would have to keep the ids as text, in case one of them is 007. This one takes a
number only if that is how the number would be written, and else declines the whole block.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from relisten.jit import kernel

_SKIPPED, _WHOLE, _FRACTIONAL = range(3)
_NEWLINE, _RETURN, _QUOTE, _POINT, _ZERO, _NINE = b'\n\r".09'
_POWERS = 10.0 ** np.arange(19)


def count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE))


def parse_digits(
    block: bytes,
    separator: str,
    names: Sequence[str],
    wanted: Collection[str],
    fractional: Collection[str],
) -> pl.DataFrame | None:
    """The `wanted` columns as Int64, or Float64 if `fractional`; or None if any cell is not so."""
    if not block.endswith(b"\n"):
        return None
    modes = [(name in wanted) * (_FRACTIONAL if name in fractional else _WHOLE) for name in names]

    def parse(lines: bytes) -> list[np.ndarray] | None:
        whole = np.empty((modes.count(_WHOLE), count_lines(lines)), np.int64)
        fractions = np.empty((modes.count(_FRACTIONAL), whole.shape[1]))
        text = np.frombuffer(lines, np.uint8)
        if not _parse(text, ord(separator), np.array(modes), whole, fractions):
            return None
        columns = {_WHOLE: iter(whole), _FRACTIONAL: iter(fractions)}
        return [next(columns[mode]) for mode in modes if mode != _SKIPPED]

    columns = parse(block[: block.index(b"\n") + 1]) and parse(block)
    return (
        pl.DataFrame(columns, [name for name in names if name in wanted], orient="col")
        if columns
        else None
    )


@kernel
def _parse(
    text: np.ndarray, separator: int, modes: np.ndarray, whole: np.ndarray, fractions: np.ndarray
) -> bool:
    """`text` ends in a newline, at which every loop stops."""
    at, one = np.uint64(0), np.uint64(1)  # Unsigned, so that no index is checked for its sign.
    for row in range(whole.shape[1]):
        wholes = parts = 0
        for column in range(len(modes)):
            start, mode = at, modes[column]
            if mode == _SKIPPED:
                while text[at] != separator and text[at] != _NEWLINE and text[at] != _QUOTE:
                    at += one
            else:
                value = 0
                while _ZERO <= text[at] <= _NINE:
                    value = 10 * value + text[at] - _ZERO
                    at += one
                if at == start or (text[start] == _ZERO and at > start + one):
                    return False
                if mode == _WHOLE:
                    if at - start > 19 or value < 0:  # 19 digits overflow to a negative number.
                        return False
                    whole[wholes, row] = value
                    wholes += 1
                else:
                    places = 0
                    if text[at] == _POINT:
                        at += one
                        while _ZERO <= text[at] <= _NINE:
                            value = 10 * value + text[at] - _ZERO
                            places += 1
                            at += one
                    if at - start > 19 or value < 0:
                        return False
                    fractions[parts, row] = value / _POWERS[places]
                    parts += 1
            is_last = column == len(modes) - 1
            if is_last and text[at] == _RETURN:
                at += one
            if text[at] != (_NEWLINE if is_last else separator):
                return False
            at += one
    return True
