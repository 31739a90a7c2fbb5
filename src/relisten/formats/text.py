"""Text files as blocks of whole lines in UTF-8."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from relisten.errors import InputError
from relisten.formats.files import File
from relisten.formats.options import option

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


def pieces_of(file: File, encoding: str) -> Iterator[bytes]:
    """A file's text in UTF-8, cut anywhere."""
    with file.open() as stream, decoding(file.origin, encoding):
        if codecs.lookup(encoding).name == "utf-8":
            pieces = iter(lambda: stream.read(BLOCK_BYTES), b"")
        else:
            decoded = io.TextIOWrapper(stream, encoding, newline="")
            pieces = iter(lambda: decoded.read(BLOCK_BYTES).encode(), b"")
        yield next(pieces, b"").removeprefix(codecs.BOM_UTF8)
        yield from pieces


def blocks_of(
    origin: str, pieces: Iterator[bytes], cut: Callable[[bytes], int] | None = None
) -> Iterator[bytes]:
    """Join and cut `pieces` after a line. `cut` finds the place; by default, the last newline."""
    block = next(pieces)
    for piece in pieces:
        end = cut(block) if cut else block.rfind(b"\n") + 1
        if len(block) - end > MAX_LINE_BYTES:
            raise InputError(
                f"{origin} has a line of over {MAX_LINE_BYTES >> 20} MB. A log has one row a line."
            )
        if end:
            yield block[:end]
        block = block[end:] + piece
    yield block


@contextmanager
def decoding(origin: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise UnreadableError(
            f"{origin} is not Parquet, a workbook, an archive or {encoding} text. Save it as "
            f"UTF-8, or name its encoding, such as utf-16 or {option('encoding', 'cp1252')}."
        ) from error
