"""The arguments of a comparison, checked."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from typing import Any, cast

import numpy as np
import platformdirs

from relisten import checks
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.scorers import Settings
from relisten.weights.schemes import SCHEMES, Scheme

Schemes = str | Scheme | Iterable[str | Scheme] | Mapping[str, str | Scheme]
MOST_FITS = 10_000
"""For one scheme."""
LIBRARIES = "relisten numpy scipy numba polars optuna xgboost xgboost-cpu".split()  # noqa: SIM905


@dataclass(frozen=True)
class Plan:
    """What `compare` was asked for; its docstring describes the fields."""

    preset: str | None
    target: str
    schemes: dict[str, str | Scheme] | None
    own: dict[str, str | Scheme]
    baselines: bool
    recommender: bool
    trials: int
    seeds: int
    iterations: int
    values: dict[str, list[Any]]
    """By setting, the values to try in place of the protocol's."""
    seed: int
    identity: str | None
    """The same for runs that are the same; None if this one is not to be resumable."""

    def checkpoint(self, weights: str) -> Path | None:
        """Where results are kept. `weights` is a digest that tells when a scheme has changed."""
        if self.identity is None:
            return None
        return platformdirs.user_cache_path("relisten") / "compare" / digest(self.identity, weights)


def named_schemes(parameter: str, schemes: Schemes) -> dict[str, str | Scheme]:
    """Schemes by the names that their rows get."""
    if isinstance(schemes, Mapping):
        listed = [(str(name), scheme) for name, scheme in schemes.items()]
    else:
        listed = [
            (getattr(scheme, "__name__", "own") if callable(scheme) else scheme, scheme)
            for scheme in checks.listed(schemes)
        ]
    named: dict[str, str | Scheme] = {}
    for name, scheme in listed:
        if not callable(scheme):
            checks.one_of(f"Each of {parameter}, unless it is a function,", scheme, SCHEMES)
        # A function that borrows a name must not pass for the scheme that has it.
        label, taken = name, {*named, *(SCHEMES.keys() - {scheme} if name == scheme else SCHEMES)}
        for number in range(2, len(taken) + 2):
            label = f"{name} ({number})" if label in taken else label
        # Weights are cached by their scheme, so it must have a hash.
        unhashable = callable(scheme) and not isinstance(scheme, Hashable)
        named[label] = partial(cast(Scheme, scheme)) if unhashable else scheme
    return named


def listed_values(**given: Any) -> dict[str, list[Any]]:
    """The distinct values of each setting that was given one value or several."""
    values = {}
    for name, listed in given.items():
        if listed is None:
            continue
        plain: Callable[[Any], Any] = int if name == "factors" else float
        checked = [getattr(Settings(**{name: value}), name) for value in checks.listed(listed)]
        values[name] = list(dict.fromkeys(map(plain, checked)))
        if not checked:
            raise ParameterError(f"{name} needs at least one value to try.")
    if np.prod([len(listed) for listed in values.values()], dtype=float) > MOST_FITS:
        raise ParameterError(f"{' × '.join(values)} must be at most {MOST_FITS:,} combinations.")
    return values


def versions() -> dict[str, str]:
    """Of Python, and of the installed libraries that can shape a result."""
    found = {"python": python_version()}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def log_digest(log: Log) -> str:
    """Changes with any event or feedback."""
    arrays: list[Any] = [log.coded_feedback.write_csv()]
    for part in log.partitions:
        arrays += [part.offsets, part.item, part.time, part.listened]
        if "split" in part.details:
            arrays.append(part.details["split"].cast(str).str.len_bytes().to_numpy())
    return digest(*arrays)


def digest(*contents: Any) -> str:
    """A short hash of arrays and of whatever JSON can hold."""
    hashed = hashlib.sha256()
    for content in contents:
        is_array = isinstance(content, np.ndarray)
        hashed.update(content.tobytes() if is_array else json.dumps(content).encode())
    return hashed.hexdigest()[:16]
