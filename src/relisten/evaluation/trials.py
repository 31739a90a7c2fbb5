"""Fitting and measuring many scorers: side by side, with progress, and resumable."""

import hashlib
import json
import math
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from relisten.atomic import replacing
from relisten.errors import OutputError
from relisten.evaluation.splits import Fold
from relisten.progress import note
from relisten.scorers import Scorer
from relisten.threads import map_threads, thread_count

NOTE_SECONDS = 30

Scores = dict[str, np.ndarray]
"""By kind of target: the metrics of each user, shaped (4, users), or just their means."""


class Range(NamedTuple):
    """Values to search on a logarithmic scale; whole ones if the ends are `int`."""

    low: float
    high: float


Space = Mapping[str, Range | list[Any]]


@dataclass(frozen=True, eq=False)
class Entry:
    """A competitor, with the settings that are open to choice."""

    name: str
    group: str
    build: Callable[[dict[str, Any], int, int], Scorer]
    """Makes the scorer from chosen settings, a seed and a number of threads."""
    space: Space = field(default_factory=dict)
    instant: bool = False
    """Whether its trials are too quick to be worth keeping, or counting toward progress."""


class Trial(NamedTuple):
    entry: Entry
    chosen: dict[str, Any]
    seed: int

    @property
    def key(self) -> str:
        return json.dumps([self.entry.name, self.chosen, self.seed], sort_keys=True)


class Runner:
    """Runs trials. Each result is kept in `folder` until the block ends without an error.

    Trials are seeded, so a run that is started again asks for the same ones, and finds them there.
    """

    def __init__(self, expected: int, folder: Path | None = None) -> None:
        self.folder = folder
        self.bar = tqdm(
            desc="Comparing", total=expected, unit="", smoothing=0, leave=False, disable=None
        )
        self.expected, self.done, self.resumed = expected, 0, 0
        self.started = self.noted = time.monotonic()

    def __enter__(self) -> "Runner":
        if self.folder is not None and (kept := len(list(self.folder.glob("*.npz")))):
            note(f"Resuming: {kept:,} fits are kept from an interrupted run.")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.bar.close()
        if self.folder is not None and failure is None:
            shutil.rmtree(self.folder, ignore_errors=True)
        elif self.folder is not None and failure is KeyboardInterrupt:
            note("Interrupted. Run the same comparison again to resume.")

    def means(self, fold: Fold, trials: Sequence[Trial]) -> list[Scores]:
        """The mean metrics of each trial on the validation fold."""
        return self._run(fold, trials, by_user=False)

    def by_user(self, fold: Fold, trials: Sequence[Trial]) -> list[Scores]:
        """The metrics of each user in each trial on the test fold."""
        return self._run(fold, trials, by_user=True)

    def _run(self, fold: Fold, trials: Sequence[Trial], by_user: bool) -> list[Scores]:
        distinct = {trial.key: trial for trial in trials}
        # With the slow ones first, the cores finish together.
        keys = sorted(distinct, key=lambda key: -distinct[key].chosen.get("factors", 0))
        threads = math.ceil(thread_count() / max(len(keys), 1))

        def measure(key: str) -> tuple[Scores, bool]:
            entry, chosen, seed = distinct[key]
            name = f"{hashlib.sha256(f'{by_user}{key}'.encode()).hexdigest()[:32]}.npz"
            if self.folder is not None and (self.folder / name).is_file():
                with np.load(self.folder / name) as kept:
                    return dict(kept), True
            scores = fold.measure(entry.build(chosen, seed, threads))
            if not by_user:
                scores = {kind: metrics.mean(axis=1) for kind, metrics in scores.items()}
            if not entry.instant:
                self._keep(name, scores)
            return scores, False

        results = {}
        for key, (scores, resumed) in zip(keys, map_threads(measure, keys), strict=True):
            results[key] = scores
            if not distinct[key].entry.instant:
                self._advance(resumed)
        return [results[trial.key] for trial in trials]

    def _keep(self, name: str, scores: dict[str, Any]) -> None:
        if (folder := self.folder) is None:
            return
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with replacing(folder / name) as draft:
                np.savez(draft, **scores)
        except (OSError, OutputError):
            self.folder = None
            note(f"Cannot write to {folder}, so this run cannot be resumed if it is interrupted.")

    def _advance(self, resumed: bool) -> None:
        self.done += not resumed
        self.resumed += resumed
        # Kept results take no time, so they leave the count rather than speed up its pace.
        self.bar.total = total = max(self.expected - self.resumed, self.done)
        self.bar.update(not resumed)
        now = time.monotonic()
        if self.bar.disable and not resumed and now - self.noted > NOTE_SECONDS:
            self.noted = now
            left = tqdm.format_interval((now - self.started) * (total / self.done - 1))
            note(f"Comparing: {self.done:,} of about {total:,} fits, {left} left.")
