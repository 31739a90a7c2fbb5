"""Who competes: weighting schemes, simple baselines and the recommender."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from relisten.compare.plan import Plan, digest
from relisten.errors import ParameterError
from relisten.evaluation.search import rounded
from relisten.evaluation.trials import Entry, Range, Space
from relisten.scorers import (
    KINDS,
    ActR,
    DecayedHistory,
    OwnCounts,
    Past,
    Popularity,
    Scorer,
    Settings,
    Trending,
    WeightedALS,
)
from relisten.scorers.settings import SURFACE_SETTINGS
from relisten.uncertainty.grouping import groupings
from relisten.weights.schemes import PAPER_SCHEMES, SCHEMES, Scheme

PAPER, EXTRA, OWN, BASELINE, RECOMMENDER = "paper", "extra", "own", "baseline", "recommender"
WEIGHTINGS = (PAPER, EXTRA, OWN)


@dataclass(frozen=True)
class Weighting:
    """Builds ALS scorers from settings that a search completes."""

    fixed: Settings

    def settings(self, chosen: dict[str, Any]) -> Settings:
        return replace(self.fixed, **chosen)

    def __call__(self, chosen: dict[str, Any], seed: int, threads: int) -> Scorer:
        return WeightedALS(self.settings(chosen), seed, threads)


def weightings(
    plan: Plan, usual: Sequence[str], fixed: Settings, past: Past, of_scheme: Space, of_als: Space
) -> tuple[list[Entry], str]:
    """An entry for each scheme, and a digest of their weights.

    A scheme's space has those settings in `of_scheme` that change its weights on `past`.
    """
    schemes: dict[str, str | Scheme] = dict(zip(usual, usual, strict=True))
    schemes = schemes if plan.schemes is None else plan.schemes
    names = [*schemes, *plan.own, *(entry.name for entry in (*baselines(past), RANKER))]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ParameterError(f"Two rows would be named {repeated[0]}. Rename your scheme.")
    entries, digests = [], []
    for name, scheme in (schemes | plan.own).items():
        settings = replace(fixed, scheme=scheme)
        space, found = _settings_that_matter(past, settings, of_scheme)
        group = OWN if callable(scheme) else PAPER if scheme in PAPER_SCHEMES else EXTRA
        entries.append(Entry(name, group, Weighting(settings), {**space, **of_als}))
        digests.append(found)
    if not entries:
        raise ParameterError("schemes needs at least one scheme.")
    return entries, digest(digests)


def _settings_that_matter(past: Past, settings: Settings, space: Space) -> tuple[Space, list[str]]:
    def weights_with(**changed: Any) -> str:
        matrix = past.weights(replace(settings, **changed)).matrix
        return digest(matrix.indices, matrix.data)

    if not callable(settings.scheme):
        read = SCHEMES[settings.scheme].settings
        read += SURFACE_SETTINGS if "surface" in read else ()
        space = {name: values for name, values in space.items() if name in read}
    usual = weights_with()
    ends = {
        name: [weights_with(**{name: value}) for value in (values[0], values[-1])]
        for name, values in space.items()
    }
    mattering = {name: space[name] for name in space if {*ends[name]} != {usual}}
    return mattering, [usual, *map(digest, ends.values())]


def scheme_ranges(past: Past) -> dict[str, Range | list[Any]]:
    """What the default protocol searches of a scheme's own settings."""
    return {
        "epsilon": Range(0.01, 10.0),
        "preset": [None, "paper"],
        "bins": Range(5, 100),
        "half_life": Range(rounded(past.days / 50), rounded(past.days * 4)),
        "skip_weight": Range(0.02, 2.0),
        "love_weight": Range(1.0, 100.0),
        "ban_weight": Range(1.0, 100.0),
        "by": groupings(past.log),
    }


def baselines(past: Past) -> list[Entry]:
    """The simple scorers, each with a grid of at most 20 points that follows the log's length."""
    half_lives = [rounded(past.days / 2**power) for power in range(-1, 9)]
    leads = [rounded(past.days / 10**power) for power in range(1, 5)]
    counts = ["listeners", "listens"]

    def entry(name: str, scorer: Callable[..., Scorer], **space: list[Any]) -> Entry:
        return Entry(name, BASELINE, lambda chosen, *_: scorer(**chosen), space, instant=True)

    return [
        entry("popularity", Popularity, count=counts),
        entry("trending", Trending, half_life=half_lives, count=counts),
        entry("own counts", OwnCounts),
        entry("decayed history", DecayedHistory, half_life=half_lives),
        entry("ACT-R", ActR, decay=[0.25, 0.5, 0.75, 1.0, 1.5], lead=leads),
    ]


@dataclass
class DefaultRecommender:
    """`rl.Recommender()` as a scorer."""

    seed: int = 0

    def fit(self, past: Past) -> Self:
        from relisten import Recommender

        self.model = Recommender(seed=self.seed).fit(past.log)
        return self

    def top(self, users: np.ndarray, k: int, kinds: Sequence[str] = KINDS) -> dict[str, np.ndarray]:
        return {kind: self.model.top_k(users, k, kind) for kind in kinds}


RANKER = Entry("recommender", RECOMMENDER, lambda chosen, seed, threads: DefaultRecommender(seed))


def settings_of(entry: Entry, chosen: Mapping[str, Any]) -> Settings:
    """All the settings of a weighting's trial."""
    assert isinstance(entry.build, Weighting)
    return entry.build.settings(dict(chosen))
