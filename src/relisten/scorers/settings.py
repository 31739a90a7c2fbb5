"""One weighted ALS model in full: what `compare` chooses and `train` takes."""

import json
import os
from dataclasses import dataclass, fields
from typing import Any

from relisten import checks
from relisten.als import ALS
from relisten.atomic import replacing
from relisten.checks import expanded
from relisten.errors import InputError, OutputError, ParameterError
from relisten.log.log import Log
from relisten.scorers.penalty import usual_penalty
from relisten.uncertainty.presets import preset_named
from relisten.uncertainty.surface import Reliability, Surface
from relisten.weights.schemes import SCHEMES, Scheme
from relisten.weights.settings import Settings as SchemeSettings
from relisten.weights.weigh import Weights, all_weights

FORMAT = {"format": "relisten settings", "version": 1}
SURFACE_SETTINGS = ("preset", "prior", "bins", "min_recency", "max_playcount", "outside")


@dataclass(frozen=True, kw_only=True)
class Settings(SchemeSettings):
    """A weighting scheme, its surface, and the ALS that is fitted on its weights.

    - `scheme`, `epsilon`, `half_life` and the other settings of schemes: as in `rl.weigh`.
    - `preset`, `prior`, `bins`, `min_recency`, `max_playcount`, `outside`: as in `Surface.fit`.
    - `alpha`: confidence is 1 + α·w with the weights scaled to mean 1, or α·w with `raw_weights`.
    - `factors`, `penalty`, `penalty_per_entry`, `iterations`: as in `rl.ALS`. By default the
      penalty follows the log: see `usual_penalty`.

    >>> Settings(scheme="log", alpha=4.0).factors
    64
    """

    scheme: str | Scheme = "log"
    preset: str | None = "paper"
    prior: tuple[float, float] | None = None
    bins: int | None = None
    min_recency: float | None = None
    max_playcount: int | None = None
    outside: str | None = None
    alpha: float = 3.0
    raw_weights: bool = False
    factors: int = 64
    penalty: float | None = None
    penalty_per_entry: float = 0.0
    iterations: int = 15

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.scheme):
            checks.one_of("scheme", self.scheme, SCHEMES)
        preset_named(self.preset)
        checks.positive("alpha", self.alpha, most=1e9)
        checks.flag("raw_weights", self.raw_weights)
        penalty = 0 if self.penalty is None else self.penalty
        ALS(self.factors, penalty, self.penalty_per_entry, self.iterations)

    @property
    def of_surface(self) -> dict[str, Any]:
        """The arguments of `Surface.fit`."""
        return {name: getattr(self, name) for name in SURFACE_SETTINGS}

    def fit_surface(self, log: Log) -> Surface:
        """The surface that the posterior schemes read."""
        return Surface.fit(log, **self.of_surface)

    def weigh(self, log: Log, surface: Reliability | None = None) -> Weights:
        """The weights of `log`. Pass the result of `fit_surface` if it is at hand."""
        own = {field.name: getattr(self, field.name) for field in fields(SchemeSettings)}
        return all_weights(log, self.scheme, surface=surface or self.fit_surface(log), **own)

    def als(self, confidence: Any, seed: int = 0, threads: int | None = None) -> ALS:
        """The model, not yet fitted, for a CSR matrix or a `Confidence`."""
        penalty = usual_penalty(confidence) if self.penalty is None else self.penalty
        return ALS(self.factors, penalty, self.penalty_per_entry, self.iterations, seed, threads)

    def to_dict(self) -> dict[str, Any]:
        """The keyword arguments for `Recommender`."""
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
        if content.get("settings", {}) is None:
            raise InputError(
                f"The winner in {path} is your own scheme, which a file cannot hold. "
                "In Python, use Recommender(**result.settings.to_dict())."
            )
        try:
            given = {**content["settings"]}
            given |= {name: tuple(value) for name, value in given.items() if type(value) is list}
            return cls(**given)
        except (KeyError, TypeError) as error:
            names = ", ".join(field.name for field in fields(cls))
            raise InputError(f'{path} must hold "settings", with keys among {names}.') from error
        except ParameterError as error:
            raise InputError(f"In {path}, {error}") from error


def read_json(path: str | os.PathLike[str], *formats: str) -> dict[str, Any]:
    """The content of a JSON file that is in one of `formats`, at a version that can be read."""
    try:
        content = json.loads(expanded(path).read_bytes())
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
