"""Carrying pairs and their weights on through later events."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from relisten.caching import cached
from relisten.log.history import History, trace
from relisten.log.partition import Partition
from relisten.ragged import keys_of
from relisten.recommend.model import Model
from relisten.recommend.pairs import PAIR, Pairs
from relisten.units import DAY_SECONDS, SECOND
from relisten.weights.evidence import Evidence
from relisten.weights.schemes import PAPER_SCHEMES, SCHEMES

EXACT_SCHEMES = (*PAPER_SCHEMES, "binary")


class Carried(NamedTuple):
    pairs: Pairs
    weights: np.ndarray
    """One for each pair."""


def carry_on(
    model: Model,
    partition: Partition,
    earlier: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Carried:
    """The pairs of `partition`, given their `earlier` rows and `weights` if they have a past."""
    item = partition.history.pair_item
    earlier = np.zeros(len(item), PAIR) if earlier is None else earlier
    weights = np.zeros(len(item)) if weights is None else weights
    events = partition.offsets, partition.item, partition.time, partition.listened
    sequel = _Sequel(partition.first_user, *events, {}, earlier)
    settings, evidence = model.taste.settings, _Evidence(model, sequel, weights)
    if settings.scheme in EXACT_SCHEMES and settings.by is None:
        weights = SCHEMES[str(settings.scheme)](cast(Evidence, evidence))
    else:
        # The other schemes need the old log, so new listens count as under a plain log scheme.
        growth = np.log1p(evidence.listens) - np.log1p(earlier["listens"])
        weights = weights + model.taste.unit * growth
    order = keys_of(partition.pair_user, item).argsort()
    return Carried(model.memory.summarise(sequel, earlier), weights[order].astype(np.float32))


@dataclass(frozen=True, eq=False)
class _Sequel(Partition):
    """Events whose play counts and recencies run on from the `earlier` rows of their pairs."""

    earlier: np.ndarray

    @cached
    def history(self) -> History:
        own = trace(self.offsets, self.item, self.time, self.listened)
        old = self.earlier.take(own.pair)
        since = (self.time - old["last"]) / SECOND + old["rest"].astype(np.float64) * DAY_SECONDS
        resumed = (own.playcount == 0) & (old["listens"] > 0)
        playcount = np.minimum(own.playcount + old["listens"].astype(np.int64), 2**31 - 1)
        return own._replace(
            playcount=playcount.astype(np.int32), recency=np.where(resumed, since, own.recency)
        )


class _Evidence:
    """What the exact schemes read of `Evidence`, for old and new events together."""

    def __init__(self, model: Model, sequel: _Sequel, weights: np.ndarray) -> None:
        settings, item = model.taste.settings, sequel.history.pair_item
        self.epsilon = settings.epsilon
        self.listens = sequel.earlier["listens"].astype(np.int64) + sequel.history.pair_listens
        listens, listeners = model.trends.listens[item], model.trends.listeners[item]
        self.item_mean_listens = np.maximum(listens, 1) / np.maximum(listeners, 1)
        self.mean, self.hdi_width = model.taste.surface.read(sequel)
        self._sequel, self._counted = sequel, sequel.listened | settings.count_skips
        self._earlier = np.expm1(weights) if settings.scheme == "log-sum-posterior" else weights

    def total(self, values: np.ndarray) -> np.ndarray:
        added = self._sequel.sum_by_pair(values * self._counted)
        return (self._earlier + added) * (self.listens > 0)
