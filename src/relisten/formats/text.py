"""Text files as blocks of whole lines in UTF-8."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import IO

from relisten.errors import InputError
from relisten.formats.files import File
from relisten.formats.options import option
from relisten.threads import ahead

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 16 << 20


class UnreadableError(InputError):
    """A file is not the text or the JSON that it seemed to be."""


def head_of(file: File, encoding: str) -> str:
    """The first of a file's text, without a byte-order mark."""
    if file.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableError(
            f"{file.origin} is an old or encrypted Office file. Save it as .xlsx or CSV."
        )
    with decoding(file.origin, encoding):
        head = codecs.getincrementaldecoder(encoding)().decode(file.head)
        if "\0" in head[:4]:
            raise UnicodeError
    return head.removeprefix("\ufeff")


def pieces_of(file: File, encoding: str, size: int | None = None) -> Iterator[bytes]:
    """A file's text in UTF-8, in pieces of about `size`, which may be cut anywhere."""
    size = size or BLOCK_BYTES
    with file.open() as stream, decoding(file.origin, encoding):
        if codecs.lookup(encoding).name == "utf-8":
            pieces = iter(lambda: stream.read(size + _to_end_of_line(stream, size, file)), b"")
        else:
            decoded = io.TextIOWrapper(stream, encoding, newline="")
            pieces = iter(lambda: decoded.read(size).encode(), b"")
        first = next(pieces, b"")
        rest = pieces if len(first) < size else ahead(pieces)
        yield first.removeprefix(codecs.BOM_UTF8)
        del first
        yield from rest


def _to_end_of_line(stream: IO[bytes], ahead: int, file: File) -> int:
    """Where looking ahead is free, a piece can end with a line, which saves copying it later."""
    if not (file.path and stream.seekable()):
        return 0
    here = stream.tell()
    stream.seek(here + ahead)
    rest = len(stream.readline(1 << 12))
    stream.seek(here)
    return rest


def blocks_of(
    origin: str, pieces: Iterator[bytes], cut: Callable[[bytes], int] | None = None
) -> Iterator[bytes]:
    """Join and cut `pieces` after a line. `cut` finds the place; by default, the last newline."""
    rest = b""
    for piece, following in pairwise(chain(pieces, [None])):
        assert piece is not None
        end = len(piece) if following is None else cut(piece) if cut else piece.rfind(b"\n") + 1
        if len(rest) + (piece.find(b"\n") if b"\n" in piece else len(piece)) > MAX_LINE_BYTES:
            raise InputError(
                f"{origin} has a line of over {MAX_LINE_BYTES >> 20} MB. A log has one row a line."
            )
        if end or following is None:
            yield b"".join([rest, memoryview(piece)[:end]]) if rest else piece[:end]
            rest = b""
        rest += piece[end:]


@contextmanager
def decoding(origin: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise UnreadableError(
            f"{origin} is not Parquet, a workbook, an archive or {encoding} text. Save it as "
            f"UTF-8, or name its encoding, such as utf-16 or {option('encoding', 'cp1252')}."
        ) from error
