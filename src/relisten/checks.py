"""Checks on parameters. Each returns the value, or raises a ParameterError that names it."""

import math
import os
from collections.abc import Collection, Hashable, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from relisten.errors import ParameterError

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")


def integer(name: str, value: Any, *, least: int = 1, most: int = 2**63 - 1) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(
            f"{name} must be a whole number of at least {least}, not {shown(value)}."
        )
    if int(value) > most:
        raise ParameterError(f"{name} must be at most {most:,}, not {shown(value)}.")
    return int(value)


def number(name: str, value: Any, *, least: float = 0, most: float = math.inf) -> float:
    """A finite number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ParameterError(f"{name} must be a finite number, not {shown(value)}.")
    if float(value) < least:
        raise ParameterError(f"{name} must be at least {least:g}, not {shown(value)}.")
    if float(value) > most:
        raise ParameterError(f"{name} must be at most {most:g}, not {shown(value)}.")
    return float(value)


def positive(name: str, value: Any, *, most: float = math.inf) -> float:
    """A finite number above zero."""
    if number(name, value, least=-math.inf, most=most) <= 0:
        raise ParameterError(f"{name} must be above 0, not {shown(value)}.")
    return float(value)


def broadcast(**given: Any) -> "tuple[np.ndarray, ...]":
    """Numbers or arrays, as Float64 arrays of one shape."""
    import numpy as np

    try:
        return np.broadcast_arrays(*(np.asarray(value, np.float64) for value in given.values()))
    except (TypeError, ValueError):
        names = " and ".join(given)
        raise ParameterError(f"{names} must be numbers, or arrays of the same shape.") from None


def flag(name: str, value: Any) -> bool:
    """True or False. Text such as "no" would pass for True."""
    return bool(one_of(name, value, (True, False)))


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ParameterError(f"{name} must be text, not {shown(value)}.")
    return value


def listed(value: Any) -> list[Any]:
    """What was given as one value, several or None. The values are still to be checked."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def expanded(path: Any) -> Path:
    """A path, with ~ as the home folder. A name such as ~notes.csv stays as it is."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise ParameterError(f"A path is needed, not {shown(path)}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path fails on an unknown ~name)


def resolved(path: Any) -> Path:
    """An `expanded` path, absolute and past any links. Unlike `Path.resolve`, it takes a loop."""
    return Path(os.path.realpath(expanded(path)))


def one_of(name: str, value: T, choices: Collection[T]) -> T:
    """One of `choices`."""
    if not isinstance(value, Hashable) or value not in list(choices):
        listed = ", ".join(map(str, choices))
        raise ParameterError(f"{name} must be one of {listed}; not {shown(value)}.")
    return value


def shown(value: Any) -> str:
    """A value for an error message, or its type if it is as long as a table."""
    spelled = repr(value)
    short = isinstance(value, str) or (len(spelled) <= 80 and "\n" not in spelled)
    return spelled[:200] if short else f"a {type(value).__name__}"
