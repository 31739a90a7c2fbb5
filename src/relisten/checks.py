"""Checks on parameters. Each returns the value, or raises a ParameterError that names it."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

from relisten.errors import ParameterError

T = TypeVar("T")


def integer(name: str, value: Any, *, least: int = 1, most: int = 2**63 - 1) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ParameterError(f"{name} must be at most {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, *, least: float = 0, most: float = math.inf) -> float:
    """A finite number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ParameterError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < least:
        raise ParameterError(f"{name} must be at least {least:g}, not {value!r}.")
    if float(value) > most:
        raise ParameterError(f"{name} must be at most {most:g}, not {value!r}.")
    return float(value)


def positive(name: str, value: Any, *, most: float = math.inf) -> float:
    """A finite number above zero."""
    if number(name, value, least=-math.inf, most=most) <= 0:
        raise ParameterError(f"{name} must be above 0, not {value!r}.")
    return float(value)


def expanded(path: Any) -> Path:
    """A path, with ~ as the home folder. A name such as ~notes.csv stays as it is."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise ParameterError(f"A path is needed, not {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path fails on an unknown ~name)


def resolved(path: Any) -> Path:
    """An `expanded` path, absolute and past any links. Unlike `Path.resolve`, it takes a loop."""
    return Path(os.path.realpath(expanded(path)))


def one_of(name: str, value: T, choices: Collection[T]) -> T:
    """One of `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(str, choices))
        raise ParameterError(f"{name} must be one of {listed}; not {value!r}.")
    return value
