"""The ALS part of a model: weights, and the factors fitted to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from relisten.als import ALS, FoldIn, TopK
from relisten.als.basis import gram
from relisten.als.products import products
from relisten.caching import cached
from relisten.log.log import Log
from relisten.ragged import offsets_of
from relisten.recommend.pairs import Lookup
from relisten.scorers.settings import Settings
from relisten.weights.confidence import confidences, mean_size
from relisten.weights.schemes import SCHEMES

Factorise = Callable[[csr_matrix, ALS], tuple[np.ndarray, np.ndarray]]
"""Gives user and item factors for a confidence matrix, under the settings of an ALS."""


def factorise(confidence: csr_matrix, als: ALS) -> tuple[np.ndarray, np.ndarray]:
    als.fit(confidence)
    return als.user_factors, als.item_factors


@dataclass(frozen=True, eq=False)
class Taste:
    settings: Settings
    """With the penalty that was used."""
    surface: Lookup
    """The one that the scheme reads, if it reads one."""
    weights: csr_matrix
    """Float32, users by items."""
    unit: float
    """The mean size of a weight at fitting. Later weights are measured by it too."""
    user_factors: np.ndarray
    item_factors: np.ndarray

    @classmethod
    def fit(
        cls,
        log: Log,
        settings: Settings,
        seed: int,
        spare: Lookup,
        factorise: Factorise = factorise,
    ) -> "Taste":
        """`spare` stands in for the surface of a scheme that reads none."""
        reads = callable(settings.scheme) or "surface" in SCHEMES[settings.scheme].settings
        surface = settings.fit_surface(log) if reads else None
        weights = settings.weigh(log, surface or spare).matrix
        weights.data = weights.data.astype(np.float32)
        unit = mean_size(weights)
        confidence = confidences(weights, settings.alpha, None if settings.raw_weights else unit)
        als = settings.als(confidence, seed)
        users, items = (
            np.require(side, np.float32, ["C", "W"]) for side in factorise(confidence, als)
        )
        lookup = Lookup.of(surface) if surface else spare
        return cls(replace(settings, penalty=als.penalty), lookup, weights, unit, users, items)

    def confidence(self, weights: csr_matrix) -> csr_matrix:
        settings = self.settings
        return confidences(weights, settings.alpha, None if settings.raw_weights else self.unit)

    def solver(self, fixed: np.ndarray) -> FoldIn:
        """What finds one side's factors from the `fixed` other side's."""
        return FoldIn(fixed, self.settings.penalty or 0, self.settings.penalty_per_entry)

    @cached
    def fold_in(self) -> FoldIn:
        return self.solver(self.item_factors)

    @cached
    def gram(self) -> np.ndarray:
        return gram(self.item_factors)

    def scores(self, users: np.ndarray, owner: np.ndarray, item: np.ndarray) -> np.ndarray:
        """`users[owner] · item_factors[item]`, where `owner` ascends."""
        return products(users, offsets_of(owner, len(users)), self.item_factors, item)

    @cached
    def lengths(self) -> np.ndarray:
        """Of the item factors, and never 0."""
        squares = np.einsum("ij,ij->i", self.item_factors, self.item_factors)
        return np.maximum(np.sqrt(squares), 1e-18)

    def directions(self, items: np.ndarray | slice) -> np.ndarray:
        """The factors of `items` at length 1, or 0."""
        return self.item_factors[items] / self.lengths[items][..., None]

    @cached
    def by_cosine(self) -> TopK:
        return TopK(self.directions(slice(None)))
