"""The weighting schemes. Each gives one weight a pair; a weight of 0 gives the pair no entry."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from relisten.log.log import Log
from relisten.progress import warn
from relisten.weights.evidence import Evidence

Scheme = Callable[[Evidence], np.ndarray]


def linear(pairs: Evidence) -> np.ndarray:
    return pairs.listens


def logarithmic(pairs: Evidence) -> np.ndarray:
    return np.log1p(pairs.listens / pairs.epsilon)


def log_popularity(pairs: Evidence) -> np.ndarray:
    return np.log1p(pairs.listens / (pairs.item_mean_listens * pairs.epsilon))


def sum_posterior(pairs: Evidence) -> np.ndarray:
    return pairs.total(pairs.mean)


def log_sum_posterior(pairs: Evidence) -> np.ndarray:
    return np.log1p(sum_posterior(pairs))


def sum_confidence(pairs: Evidence) -> np.ndarray:
    return pairs.total(pairs.mean / (pairs.epsilon + pairs.hdi_width))


def binary(pairs: Evidence) -> np.ndarray:
    return pairs.listens > 0


def decay(pairs: Evidence) -> np.ndarray:
    return pairs.over_listens(pairs.freshness)


def aged_confidence(pairs: Evidence) -> np.ndarray:
    return pairs.total(pairs.freshness * pairs.mean / (pairs.epsilon + pairs.hdi_width))


def context_confidence(pairs: Evidence) -> np.ndarray:
    return sum_confidence(replace(pairs, context=pairs.context.by_context))


def cluster_confidence(pairs: Evidence) -> np.ndarray:
    return sum_confidence(replace(pairs, context=pairs.context.by_cluster))


def typical_confidence(pairs: Evidence) -> np.ndarray:
    return sum_confidence(pairs) * pairs.typicality


def loved(pairs: Evidence) -> np.ndarray:
    pairs = pairs.with_unplayed
    return _signed_log(pairs, _with_loves(pairs, pairs.listens))


def signed(pairs: Evidence) -> np.ndarray:
    pairs = pairs.with_unplayed
    return _signed_log(pairs, _with_bans(pairs, _balance(pairs, 1.0)))


def combined(pairs: Evidence) -> np.ndarray:
    pairs = pairs.with_unplayed
    balance = _balance(pairs, pairs.freshness)
    return _signed_log(pairs, _with_bans(pairs, _with_loves(pairs, balance)))


def _balance(pairs: Evidence, worth: np.ndarray | float) -> np.ndarray:
    return pairs.over_listens(worth) - pairs.settings.skip_weight * pairs.over_skips(worth)


def _with_loves(pairs: Evidence, balance: np.ndarray) -> np.ndarray:
    return np.where(pairs.opinion > 0, np.maximum(balance, 0) + pairs.settings.love_weight, balance)


def _with_bans(pairs: Evidence, balance: np.ndarray) -> np.ndarray:
    return np.where(pairs.opinion < 0, np.minimum(balance, 0) - pairs.settings.ban_weight, balance)


def _signed_log(pairs: Evidence, balance: np.ndarray) -> np.ndarray:
    return np.sign(balance) * np.log1p(np.abs(balance) / pairs.epsilon)


@dataclass(frozen=True)
class Recipe:
    """A named scheme, with what a search over schemes has to know of it."""

    function: Scheme
    settings: tuple[str, ...] = ()
    """The parameters of `weigh` that are worth tuning for it."""
    needs: tuple[str, ...] = ()
    """Of "skip", "love" and "ban". It is not worth comparing on a log with none of these."""

    def __call__(self, pairs: Evidence) -> np.ndarray:
        return self.function(pairs)

    def suits(self, log: Log) -> bool:
        """Whether `log` has what this scheme is for."""
        present = set(log.coded_feedback["kind"].unique())
        if log.totals.skips:
            present.add("skip")
        return not self.needs or not present.isdisjoint(self.needs)


PAPER_SCHEMES = {
    "linear": Recipe(linear),
    "log": Recipe(logarithmic, ("epsilon",)),
    "log-popularity": Recipe(log_popularity, ("epsilon",)),
    "sum-posterior": Recipe(sum_posterior, ("surface",)),
    "log-sum-posterior": Recipe(log_sum_posterior, ("surface",)),
    "sum-confidence": Recipe(sum_confidence, ("surface", "epsilon")),
}
SCHEMES = PAPER_SCHEMES | {
    "binary": Recipe(binary),
    "decay": Recipe(decay, ("half_life",)),
    "aged-confidence": Recipe(aged_confidence, ("surface", "epsilon", "half_life")),
    "context-confidence": Recipe(context_confidence, ("surface", "epsilon", "by"), ("skip",)),
    "cluster-confidence": Recipe(cluster_confidence, ("surface", "epsilon"), ("skip",)),
    "typical-confidence": Recipe(typical_confidence, ("surface", "epsilon"), ("skip",)),
    "loved": Recipe(loved, ("epsilon", "love_weight"), ("love",)),
    "signed": Recipe(signed, ("epsilon", "skip_weight", "ban_weight"), ("skip", "ban")),
    "combined": Recipe(
        combined, ("epsilon", "half_life", "skip_weight", "love_weight", "ban_weight")
    ),
}

_OF_SURFACE = (
    "count_skips",
    "by",
    "timezone",
    "prior",
    "bins",
    "min_recency",
    "max_playcount",
    "outside",
)


def warn_of_unused(scheme: str | Scheme, given: Iterable[str]) -> None:
    """Say which of the settings that were `given` cannot change the weights of `scheme`."""
    if not isinstance(scheme, str) or scheme not in SCHEMES:
        return
    own = SCHEMES[scheme].settings
    used = {*own, *(_OF_SURFACE if "surface" in own else ())}
    others = {*_OF_SURFACE, *(name for each in SCHEMES.values() for name in each.settings)} - used
    if unused := sorted(others.intersection(given)):
        warn(f"The scheme {scheme} makes no use of {', '.join(unused)}.")
