"""Warnings about a request go to its sender, and stay out of the server's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """What the calling thread warns of inside the block."""
    warnings: list[str] = []
    token = _collected.set(warnings)
    try:
        yield warnings
    finally:
        _collected.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    if (warnings := _collected.get()) is None or record.levelno < logging.WARNING:
        return True
    warnings.append(record.getMessage())
    return False


logging.getLogger("relisten").addFilter(_divert)
