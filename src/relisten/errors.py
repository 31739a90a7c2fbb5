"""The errors that relisten raises. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class RelistenError(Exception):
    """The base of every error that a user can put right."""


class InputError(RelistenError):
    """A file, frame or model cannot be used as it is."""


class ParameterError(RelistenError, ValueError):
    """A parameter has a value that is not allowed."""


class UnknownIdError(ParameterError):
    """A model has no such user or item."""


class OutputError(RelistenError):
    """A result could not be written. What was at its path is unchanged."""


class MemoryLimitError(RelistenError):
    """A job was not begun, because it needs more memory than it may use."""


class MissingExtraError(RelistenError, ImportError):
    """A feature needs packages that are not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}, which comes with the '{extra}' extra. "
            f'In a clone of relisten, run: pip install ".[{extra}]"'
        ) from error
