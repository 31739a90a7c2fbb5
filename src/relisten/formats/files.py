"""From paths, globs, folders and archives to single files."""

import glob
import io
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from relisten import atomic
from relisten.caching import cached
from relisten.errors import InputError
from relisten.formats.expansion import Allowance, decompressed, readable

MAX_NESTING = 3
SMALL_BYTES = 32 << 20
HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive."""

    origin: str
    size: int
    """As it is stored, so before its own compression is undone."""
    open_stored: Callable[[], IO[bytes]]
    allowance: Allowance
    source: str
    """The path that was named or matched: this file, or the folder or archive that it is in."""
    path: Path | None = None
    transient: bool = False
    """It can be read only until the next file is asked for."""

    @property
    def stem(self) -> str:
        return name_of(self.origin)

    @property
    def is_named(self) -> bool:
        return self.origin == self.source

    @property
    def is_workbook(self) -> bool:
        """Any other zip has been unpacked into its members."""
        return self.head.startswith(b"PK\x03\x04")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        with (
            readable(self.origin),
            self.open_stored() as stored,
            decompressed(stored, self.allowance) as stream,
        ):
            yield stream

    @cached
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    def loaded(self) -> "File":
        """The same file, held in memory."""
        with readable(self.origin), self.open_stored() as stream:
            return replace(self, open_stored=partial(io.BytesIO, stream.read()))

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The content at a path, for containers that are not read from front to back."""
        with self.open() as stream, ExitStack() as stack:
            # Polars cannot open a name that is not UTF-8.
            if self.path and stream.seekable() and str(self.path).isprintable():
                yield self.path
                return
            copy = stack.enter_context(_scratch()) / "content"
            with copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
            yield copy


def name_of(path: str) -> str:
    """The last part of a path, without the extensions that say how it is stored."""
    name = PurePosixPath(path.replace(os.sep, "/")).name
    return re.sub(r"(?i)(?<=.)(\.\w+)?(\.(gz|bz2|xz|zst))?$", "", name, count=1)


def find(source: str | os.PathLike[str]) -> list[Path]:
    """The paths that a path or a glob stands for."""
    text = os.path.expanduser(source)  # noqa: PTH111 (Path fails on an unknown ~name)
    if os.path.lexists(text):
        return [Path(text)]
    matches = glob.glob(text, recursive=True) if "\0" not in text else []  # noqa: PTH207
    if not matches:
        raise InputError(f"There is no file or folder at {text!r}.")
    found = set(map(Path, matches))
    return sorted((path for path in found if found.isdisjoint(path.parents)), key=_natural)


def files_under(source: Path) -> Iterator[File]:
    """The files at a path, with folders walked and archives opened, in the order of their names."""
    with readable(str(source)), ExitStack() as stack:
        paths = [source]
        if source.is_dir():
            inside = (path for path in source.rglob("*") if path.is_file())
            paths = [path for path in inside if not _is_hidden(path.relative_to(source).as_posix())]
        elif not source.is_file():
            # A pipe can be read only once, and recognising a file takes more than one look.
            copy = stack.enter_context(_scratch()) / "content"
            with source.open("rb") as pipe, copy.open("wb") as target:
                shutil.copyfileobj(pipe, target)
            yield from _unpack(replace(_on_disk(copy, source), origin=str(source), transient=True))
            return
        for path in sorted(paths, key=_natural):
            yield from _unpack(_on_disk(path, source))


def _on_disk(path: Path, source: Path) -> File:
    return File(str(path), path.stat().st_size, _opener(path), Allowance(path), str(source), path)


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _unpack(file: File, depth: int = 0) -> Iterator[File]:
    head = file.head
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = _zip_members(file)
    elif head[257:262] == b"ustar" and head[262:263] in b"\0 " and b"\0" in head[:100]:
        members = _tar_members(file)
    else:
        yield file
        return
    for member in members:
        if member is file:
            yield file
        elif depth >= MAX_NESTING:
            raise InputError(
                f"{file.source} nests archives more than {MAX_NESTING} deep. Unpack it first."
            )
        else:
            yield from _unpack(member, depth + 1)


def _zip_members(file: File) -> Iterator[File]:
    """The members of a zip, or the file itself if it is a workbook."""
    with file.on_disk() as path, readable(file.origin), _zip_errors(file.origin):
        # It is closed by the last member that is done with it, which may be on another thread.
        archive = zipfile.ZipFile(path)
        entries = archive.infolist()
        file.allowance.spend(sum(entry.file_size for entry in entries))
        if any(entry.filename.startswith("xl/workbook.") for entry in entries):
            archive.close()
            yield file
            return
        for entry in sorted(entries, key=lambda entry: _natural(entry.filename)):
            file.allowance.count_member()
            if entry.filename.endswith("/") or _is_hidden(entry.filename):
                continue
            origin = f"{file.origin}/{entry.filename}"
            if entry.flag_bits & 1:
                raise InputError(f"{origin} is encrypted. Unpack it with its password first.")
            opener = partial(archive.open, entry)
            with _zip_errors(origin):
                opener().close()
            transient = path != file.path or file.transient
            yield File(
                origin, entry.file_size, opener, file.allowance, file.source, None, transient
            )


@contextmanager
def _zip_errors(origin: str) -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, ValueError) as error:
        raise InputError(
            f"Cannot unzip {origin} ({error}). Unpack it with another tool."
        ) from error


def _tar_members(file: File) -> Iterator[File]:
    """A tar is read from front to back, so each member is set aside while it is in use."""
    with (
        file.open() as stream,
        tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as archive,
        _scratch() as scratch,
    ):
        for entry in archive:
            file.allowance.count_member()
            if not entry.isfile() or _is_hidden(entry.name):
                continue
            if entry.issparse():
                file.allowance.spend(entry.size)
            content: Any = archive.extractfile(entry)
            member = replace(file, origin=f"{file.origin}/{entry.name}", size=entry.size)
            if entry.size <= SMALL_BYTES:
                opener = partial(io.BytesIO, content.read())
                yield replace(member, open_stored=opener, path=None, transient=False)
                continue
            copy = scratch / "member"
            with copy.open("wb") as target:
                shutil.copyfileobj(content, target)
            yield replace(member, open_stored=_opener(copy), path=copy, transient=True)


def _scratch() -> AbstractContextManager[Path]:
    return atomic.scratch_beside(atomic.temporary_root())


def _is_hidden(name: str) -> bool:
    return any(
        part.startswith((".", "~$", "__MACOSX", "_temporary")) and part != ".."
        for part in PurePosixPath(name).parts
    )


def _natural(path: Path | str) -> tuple[int, str]:
    """A key that puts a folder's own files before deeper ones, and part 2 before part 10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
    return len(Path(path).parts), padded
