"""The container of a model: a JSON header and raw arrays, under one checksum.

Nothing is compressed, so an array takes no more memory than it takes of the file.
"""

import json
import math
import os
import struct
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from relisten.atomic import replacing
from relisten.checks import expanded
from relisten.errors import InputError

MAGIC = b"\x89RELISTEN\r\n\n"
VERSION = 1
_PREFIX = struct.Struct("<12sIQQ")  # Magic, version, bytes of the header, bytes of the file.
_CHECKSUM = struct.Struct("<I")


class Damaged(ValueError):
    """What is wrong with a file's content."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Damaged(otherwise)


def write(
    path: str | os.PathLike[str], facts: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    shapes = {name: array.shape for name, array in arrays.items()}
    header = json.dumps(facts | {"shapes": shapes}, separators=(",", ":"), default=_plain).encode()
    bodies = [_bytes_of(np.ascontiguousarray(array)) for array in arrays.values()]
    size = _PREFIX.size + len(header) + sum(map(len, bodies)) + _CHECKSUM.size
    prefix = _PREFIX.pack(MAGIC, VERSION, len(header), size)
    with replacing(path) as draft, draft.open("wb") as file:
        checksum = 0
        for piece in [memoryview(prefix + header), *bodies]:
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def read(
    path: str | os.PathLike[str], dtypes: Mapping[str, DTypeLike]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays. Their types come from `dtypes`, never from the file."""
    try:
        with expanded(path).open("rb") as file:
            return _read(file, path, dtypes)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error


def is_model(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a file that begins as a model does."""
    try:
        with expanded(path).open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def _read(
    file: BinaryIO, path: object, dtypes: Mapping[str, DTypeLike]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    prefix = file.read(_PREFIX.size)
    if not prefix.startswith(MAGIC):
        raise InputError(f"{path} is not a relisten model. Make one with `relisten train`.")
    require(len(prefix) == _PREFIX.size, "it is cut short")
    _, version, header_size, size = _PREFIX.unpack(prefix)
    if version != VERSION:
        raise InputError(
            f"{path} is a model of format version {version}, and this relisten reads version "
            f"{VERSION}. Upgrade relisten, or train the model again."
        )
    actual = os.fstat(file.fileno()).st_size
    require(actual >= size, f"it is cut short, at {actual:,} of {size:,} bytes")
    require(actual == size and header_size < size, "its length is wrong")
    header = file.read(header_size)
    facts, checksum = json.loads(header), zlib.crc32(prefix + header)
    arrays = {}
    for name, shape in facts.pop("shapes").items():
        require(len(shape) <= 2, "a shape is wrong")
        require(all(type(side) is int and 0 <= side <= size for side in shape), "a shape is wrong")
        length = math.prod(shape) * np.dtype(dtypes[name]).itemsize
        require(length <= size - file.tell(), f"{name} is longer than the file")
        arrays[name] = np.zeros(shape, dtypes[name])
        file.readinto(body := _bytes_of(arrays[name]))  # type: ignore[attr-defined]
        checksum = zlib.crc32(body, checksum)
    require(file.read(_CHECKSUM.size + 1) == _CHECKSUM.pack(checksum), "its checksum is wrong")
    return facts, arrays


def _plain(value: Any) -> Any:
    """A setting may have been given as a NumPy number or array."""
    return np.asarray(value).tolist()


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
