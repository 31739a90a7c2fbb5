"""The cells of a block of delimited text: where each lies, and a column of them as text.

The block is searched 64 bytes at a time, and only the columns that are asked for are copied.
"""

from dataclasses import dataclass
from typing import Any

import nanoarrow as na
import numpy as np
import polars as pl
from llvmlite import ir
from numba import extending, types

from relisten.jit import kernel

intrinsic: Any = extending.intrinsic  # Its type hints do not drop the first argument, as calls do.

_NEWLINE, _RETURN, _QUOTE, _SPACE = b'\n\r" '
_STRIDE = 64
_BYTES = ir.VectorType(ir.IntType(8), _STRIDE)


@dataclass(frozen=True)
class Cells:
    """One column. Row i holds `text[starts[i]:stops[i]]`, and is null if that is empty."""

    text: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    quoted: bool = False

    @classmethod
    def of(cls, column: pl.Series) -> "Cells":
        sizes = column.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
        stops = np.cumsum(sizes)
        text = column.str.join("").cast(pl.Binary).item()
        return cls(np.frombuffer(text, np.uint8), stops - sizes, stops)

    def as_text(self) -> pl.Series:
        """Raises a ComputeError unless the cells are UTF-8."""
        rows, given = len(self.starts), self.stops > self.starts
        if not given.any():
            return pl.Series(dtype=pl.String).clear(rows)
        content = np.empty(self.stops.sum() - self.starts.sum() + _STRIDE, np.uint8)
        offsets = np.empty(rows + 1, np.int64)
        _gather(self.text, self.starts, self.stops, self.quoted, content, offsets)
        buffers = [None if given.all() else np.packbits(given, bitorder="little"), offsets, content]
        array = na.c_array_from_buffers(na.large_binary(), rows, buffers)
        return pl.Series(array).cast(pl.String)


@dataclass(frozen=True)
class Grid:
    """A block that has been split into cells."""

    text: np.ndarray
    quoted: bool
    cell_starts: np.ndarray
    first_cells: np.ndarray
    """The number of each row's first cell. Both arrays have one entry more, for the end."""

    @classmethod
    def of(cls, block: bytes, separator: str, quoted: bool) -> "Grid | None":
        """None unless each line is one row, and each quote that opens a cell also closes it."""
        if block and not block.endswith(b"\n"):
            block += b"\n"
        text = np.frombuffer(block, np.uint8)
        most = _count(text, ord(separator))
        cell_starts, first_cells = np.empty((2, most + 2), np.uint32)
        rows = _split(text, ord(separator), quoted, cell_starts, first_cells)
        return cls(text, quoted, cell_starts, first_cells[: rows + 1]) if rows >= 0 else None

    def column(self, place: int) -> Cells:
        """Without the quotes around each cell. A row that is too short has an empty one."""
        starts, stops = np.empty((2, len(self.first_cells) - 1), np.int64)
        _locate(self.text, self.quoted, self.cell_starts, self.first_cells, place, starts, stops)
        return Cells(self.text, starts, stops, self.quoted)


def _stride_at(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    """Emit a pointer to _STRIDE bytes of an array."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [position])
    return builder.bitcast(first, _BYTES.as_pointer())


@intrinsic
def _matches(_: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of the _STRIDE bytes from `at`, which is set if it equals `byte`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stride = builder.load(_stride_at(context, builder, text, *args[:2]), align=1)
        one = builder.insert_element(_BYTES(None), args[2], ir.IntType(32)(0))
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _STRIDE)(None))
        return builder.bitcast(builder.icmp_unsigned("==", stride, every), ir.IntType(_STRIDE))

    return types.int64(text, types.int64, types.uint8), build


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), build


@intrinsic
def _copy_stride(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stride = builder.load(_stride_at(context, builder, source, *args[:2]), align=1)
        builder.store(stride, _stride_at(context, builder, target, *args[2:]), align=1)

    return types.none(source, types.int64, target, types.int64), build


@kernel
def _count(text: np.ndarray, separator: int) -> int:
    count = np.uint32(0)  # Narrow sums let more bytes be counted at once.
    for at in range(len(text)):
        count = np.uint32(count + ((text[at] == np.uint8(separator)) | (text[at] == _NEWLINE)))
    return int(count)


@kernel
def _split(
    text: np.ndarray, separator: int, quoted: bool, cell_starts: np.ndarray, first_cells: np.ndarray
) -> int:
    """The number of rows, or -1 if a quote is out of place. `text` ends in a newline."""
    cell_starts[0] = first_cells[0] = cells = rows = start = 0
    quote, in_quotes = _QUOTE if quoted else _NEWLINE, False
    for base in range(0, len(text), _STRIDE):
        marks = 0
        if base + _STRIDE <= len(text):
            marks = _matches(text, base, separator) | _matches(text, base, _NEWLINE)
            marks |= _matches(text, base, quote)
        else:
            for at in range(base, len(text)):
                is_mark = (text[at] == separator) | (text[at] == _NEWLINE) | (text[at] == quote)
                marks |= is_mark << (at - base)
        while marks:
            at = base + _lowest_bit(marks)
            marks &= marks - 1
            byte = text[np.uint64(at)]  # An unsigned index is not checked for its sign.
            if byte != _QUOTE and not in_quotes:
                cells += 1
                rows += byte == _NEWLINE
                cell_starts[np.uint64(cells)] = start = at + 1
                first_cells[np.uint64(rows + (byte != _NEWLINE))] = cells
            elif byte == _NEWLINE or text[start] == _SPACE:
                return -1
            elif byte == _QUOTE and text[start] == _QUOTE:
                in_quotes = not in_quotes
                after = text[at + 1]
                ends_row = after == _NEWLINE or (after == _RETURN and text[at + 2] == _NEWLINE)
                ends_cell = ends_row or after == separator
                if not (in_quotes or ends_cell or after == _QUOTE):
                    return -1
    return rows


@kernel
def _locate(
    text: np.ndarray,
    quoted: bool,
    cell_starts: np.ndarray,
    first_cells: np.ndarray,
    place: int,
    starts: np.ndarray,
    stops: np.ndarray,
) -> None:
    for row in range(len(starts)):
        cell, start, stop = first_cells[row] + place, 0, 0
        if cell < first_cells[row + 1]:
            start, stop = cell_starts[np.uint64(cell)] + 0, cell_starts[np.uint64(cell + 1)] - 1
            while stop > start and text[np.uint64(stop - 1)] == _RETURN:
                stop -= 1
            if quoted and text[np.uint64(start)] == _QUOTE:
                start, stop = start + 1, stop - 1
        starts[row], stops[row] = start, stop


@kernel
def _gather(
    text: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    quoted: bool,
    content: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Put the cells end to end in `content`, which has _STRIDE bytes to spare."""
    offsets[0] = size = 0
    for row in range(len(starts)):
        at, stop = starts[row], stops[row]
        in_quotes = quoted and text[at - 1] == _QUOTE
        if in_quotes or stop + _STRIDE > len(text):
            while at < stop:
                content[size] = text[at]
                size += 1
                at += 1 + (in_quotes and text[at] == _QUOTE)  # There, a quote is written twice.
        else:
            while at < stop:
                _copy_stride(text, at, content, size)
                size += min(stop - at, _STRIDE)
                at += _STRIDE
        offsets[row + 1] = size
