"""One weighted ALS model in full: what `compare` chooses and `train` takes."""

import json
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from relisten import checks
from relisten.als import ALS
from relisten.atomic import replacing
from relisten.errors import InputError, OutputError, ParameterError
from relisten.log.log import Log
from relisten.uncertainty.presets import PRESETS
from relisten.uncertainty.surface import Surface
from relisten.weights.schemes import SCHEMES, Scheme

FORMAT = {"format": "relisten settings", "version": 1}


@dataclass(frozen=True)
class Settings:
    """A weighting scheme, its surface, and the ALS that is fitted on its weights.

    - `scheme`, `epsilon`, `half_life` (days): as in `rl.weigh`.
    - `surface`: "default" for the convention of `Surface.fit`, or one of its presets. `bins`
      overrides its bins of recency.
    - `alpha`: confidence is 1 + α·w with the weights scaled to mean 1, or α·w if `paper`.
    - `factors`, `penalty`, `iterations`: as in `rl.ALS`.

    >>> Settings("log", alpha=4.0).als(seed=1).factors
    64
    """

    scheme: str | Scheme = "log"
    alpha: float = 10.0
    epsilon: float = 0.1
    half_life: float = 90.0
    surface: str = "paper"
    bins: int | None = None
    paper: bool = False
    factors: int = 64
    penalty: float = 100.0
    iterations: int = 15

    def __post_init__(self) -> None:
        if not callable(self.scheme):
            checks.one_of("scheme", self.scheme, SCHEMES)
        for name in ("alpha", "epsilon", "half_life"):
            checks.positive(name, getattr(self, name))
        checks.one_of("surface", self.surface, ["default", *PRESETS])
        checks.one_of("paper", self.paper, [False, True])
        if self.bins is not None:
            checks.integer("bins", self.bins)
        self.als()

    def fit_surface(self, log: Log) -> Surface:
        """The surface that the posterior schemes read."""
        preset = None if self.surface == "default" else self.surface
        return Surface.fit(log, preset=preset, bins=self.bins)

    def als(self, seed: int = 0, threads: int | None = None) -> ALS:
        """The model, not yet fitted."""
        return ALS(
            self.factors, self.penalty, iterations=self.iterations, seed=seed, threads=threads
        )

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that `load` and `relisten train --settings` read."""
        if callable(self.scheme):
            raise OutputError("A file cannot hold your own scheme. Pass these settings in Python.")
        with replacing(path) as draft:
            draft.write_text(json.dumps(FORMAT | {"settings": self.to_dict()}, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Settings":
        """Read a settings file, or the winner from the JSON result of a comparison."""
        content = read_json(path, "relisten settings", "relisten comparison")
        try:
            return cls(**content["settings"])
        except (KeyError, TypeError) as error:
            names = ", ".join(field.name for field in fields(cls))
            raise InputError(f'{path} must hold "settings", with keys among {names}.') from error
        except ParameterError as error:
            raise InputError(f"In {path}, {error}") from error


def read_json(path: str | os.PathLike[str], *formats: str) -> dict[str, Any]:
    """The content of a JSON file that is in one of `formats`, at a version that can be read."""
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).") from error
    if not isinstance(content, dict) or content.get("format") not in formats:
        raise InputError(
            f"{path} is not a {formats[0]} file. Make one with: relisten compare LOG -o FILE.json"
        )
    if content.get("version") != FORMAT["version"]:
        raise InputError(f"{path} is from another version of relisten. Upgrade, or write it again.")
    return content
