"""Decompression, with a limit on what a file may expand to."""

import bz2
import errno
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NoReturn

from isal import igzip, isal_zlib

from relisten.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 200
"""Bytes out for each byte of a compressed file, once past FREE_BYTES. Logs reach about 30."""
FREE_BYTES = 64 << 20
MAX_MEMBERS = 1_000_000

DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": igzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    isal_zlib.error,
    zlib.error,
    zstd.ZstdError,
)


class Allowance:
    """The bytes that one file on disk may still expand to, over all that is packed in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.left = FREE_BYTES + MAX_EXPANSION * path.stat().st_size
        self.members = 0

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            self.refuse()

    def refuse(self) -> NoReturn:
        raise InputError(
            f"{self.path} expands to over {MAX_EXPANSION} times its size, which no real log "
            "does. If you trust it, unpack it yourself and read what is inside."
        )

    def count_member(self) -> None:
        self.members += 1
        if self.members > MAX_MEMBERS:
            raise InputError(f"{self.path} holds over {MAX_MEMBERS:,} files. Unpack it first.")


@contextmanager
def readable(origin: str) -> Iterator[None]:
    """Turn the errors of a file that is cut short, damaged or locked into a message."""
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno and error.errno != errno.EINVAL:
            raise InputError(f"Cannot read {origin}: {error.strerror}.") from error
        raise InputError(
            f"{origin} is damaged or cut short ({error}). Download or copy it again."
        ) from error


def decompressed(stored: IO[bytes], allowance: Allowance) -> IO[bytes]:
    """`stored` itself, unless its first bytes are those of a compressed file."""
    magic = stored.read(10)
    stored.seek(0)
    for sign, decompress in DECOMPRESSORS.items():
        if re.match(sign, magic):
            return io.BufferedReader(_Metered(decompress(stored), stored, allowance))
    return stored


class _Metered(io.RawIOBase):
    """A decompressed stream that draws on an allowance."""

    def __init__(self, stream: Any, stored: IO[bytes], allowance: Allowance) -> None:
        self.stream, self.stored, self.allowance = stream, stored, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.allowance.spend(size)
        # Against what has been read so far, so that the refusal does not wait for the whole file.
        if self.stream.tell() > FREE_BYTES + MAX_EXPANSION * self.stored.tell():
            self.allowance.refuse()
        return size
