"""Writes that happen whole or not at all."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from relisten.checks import resolved
from relisten.errors import OutputError

_RUN = os.urandom(4).hex()
"""Tells this run from an earlier one with the same process id, as is usual in a container."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft path to write to; it takes the place of `path` if the block succeeds."""
    target = resolved(path)
    with as_output_error(path), scratch_beside(target) as scratch:
        draft = scratch / target.name
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def as_output_error(what: object, remedy: str = "") -> Iterator[None]:
    """Turn a full disk or a missing permission inside the block into a message."""
    try:
        yield
    except OSError as error:
        message = f"Cannot write {what}: {error.strerror or error}. {remedy}"
        raise OutputError(message.strip()) from error


def temporary_root(folder: str | os.PathLike[str] | None = None) -> Path:
    """What to make scratch folders beside, where they belong to no output."""
    return resolved(folder or tempfile.gettempdir()) / "relisten"


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A temporary folder next to `target`. Those that killed runs left there are removed."""
    sweep_beside(target)
    owner = os.getpid()
    folder = tempfile.mkdtemp(prefix=f".{target.name}.partial-{owner}-{_RUN}", dir=target.parent)
    try:
        yield Path(folder)
    finally:
        if os.getpid() == owner:  # And not a fork of it.
            shutil.rmtree(folder, ignore_errors=True)


def sweep_beside(target: Path) -> None:
    """Remove the scratch folders that killed runs left next to `target`."""
    prefix = f".{target.name}.partial-"
    for leftover in target.parent.glob(f"{glob.escape(prefix)}*-*"):
        owner, _, run = leftover.name.removeprefix(prefix).partition("-")
        if owner == str(os.getpid()):
            ended = not run.startswith(_RUN)
        else:
            ended = owner.isdecimal() and not psutil.pid_exists(int(owner))
        if ended:
            shutil.rmtree(leftover, ignore_errors=True)
