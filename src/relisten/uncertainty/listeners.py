"""How typical each user is, and which users listen alike.

One user has too few events for a whole surface, so both rest on 13 coarse zones of it.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import softmax

from relisten import checks
from relisten.blas import one_blas_thread
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.progress import note
from relisten.uncertainty.grid import Grid
from relisten.units import HOUR_SECONDS

MAX_CLUSTERS = 20

_PLAYCOUNT_BAND = np.array([0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3], np.int32)
_ZONES = Grid(np.array([0, 1, 36, 14 * 24, np.inf]) * HOUR_SECONDS, 3, "nearest")
_PRIOR_EVENTS = 20
"""The events, behaving as everyone's do, that are added to each user's own."""
_USUAL_MOST_CLUSTERS = 8
_FITTED_USERS = 5000
_PIECE_USERS = 5000


def typicality(log: Log) -> pl.DataFrame:
    """user, events, typicality, habits, outcomes. The scores fall from 1, for a user like the log.

    `habits` compares where a user's events fall by play count and recency, and `outcomes` how often
    they are listens there. Each is exp(-KL divergence) from the whole log, and `typicality` is
    their product. A user with few events is taken to be typical.

    >>> import relisten as rl
    >>> rl.typicality(rl.simulate(users=20, items=50, events=1000)).shape
    (20, 5)
    """
    require_log(log)
    everyone = log.total(lambda part: _zone_counts(part, 0, 1)[0], "Profiling users") + 1e-9
    everyone /= everyone.sum()

    def likeness(users: np.ndarray) -> np.ndarray:
        whole = _divergence(users.reshape(len(users), everyone.size), everyone.ravel())
        habits = _divergence(users[..., 0] + users[..., 1], everyone.sum(axis=1))
        return np.exp([-whole, -habits]).clip(max=1)

    whole, habits = _for_each_user(log, likeness)
    scores = {"typicality": whole, "habits": habits, "outcomes": (whole / habits).clip(max=1)}
    return pl.DataFrame({"user": log.users, "events": log.totals.user_events} | scores)


def cluster_users(log: Log, clusters: int | None = None, *, seed: int = 0) -> pl.DataFrame:
    """user and cluster, for users whose listen rates by play count and recency are alike.

    The model is a mixture of binomials. By default clusters are added, up to 8, while they clearly
    improve the prediction of half of each user's items from the other half. Cluster 0 is the
    largest. Pass the frame to `GroupedSurface.fit` as `by`.

    >>> import relisten as rl
    >>> rl.cluster_users(rl.simulate(users=20, items=50, events=1000), clusters=2).columns
    ['user', 'cluster']
    """
    require_log(log)
    if clusters is not None:
        checks.integer("clusters", clusters, most=MAX_CLUSTERS)
    random = np.random.default_rng(checks.integer("seed", seed, least=0))
    cluster = np.zeros(len(log.users), np.int64)
    if log.totals.listens and log.totals.skips:
        sample = random.permutation(np.flatnonzero(log.totals.user_events))[:_FITTED_USERS]
        halves = _halves(log, sample)
        with one_blas_thread():
            number = clusters or _supported_clusters(halves, random)
            mixture = _Mixture(halves.sum(axis=0), number, random)
            found = _for_each_user(log, lambda counts: mixture.evidence(counts).argmax(axis=1))
        cluster = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    if clusters and cluster.max(initial=0) + 1 < clusters:
        note(f"The users' skips tell only {cluster.max(initial=0) + 1} of the clusters apart.")
    return pl.DataFrame({"user": log.users, "cluster": cluster})


class _Mixture:
    """Clusters fitted by EM to counts shaped (users, zones, outcomes): the best of a few starts."""

    shares: np.ndarray
    rates: np.ndarray
    """The chance of each outcome, shaped (clusters, zones, outcomes)."""

    def __init__(self, counts: np.ndarray, clusters: int, random: np.random.Generator) -> None:
        fits = []
        for _ in range(3):
            likelihood = self._fit(counts, random.dirichlet(np.ones(clusters), len(counts)))
            fits.append((likelihood, self.shares, self.rates))
        _, self.shares, self.rates = max(fits, key=lambda fit: fit[0])

    def evidence(self, counts: np.ndarray) -> np.ndarray:
        """The log probability of each user's outcomes together with each cluster."""
        log_rates = np.log(self.rates).reshape(len(self.rates), -1)
        return counts.reshape(len(counts), -1) @ log_rates.T + np.log(self.shares)

    def prediction(self, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """The log likelihood of each user's `unknown` outcomes, going by the `known` ones."""
        rates = np.tensordot(softmax(self.evidence(known), axis=1), self.rates, 1)
        return (unknown * np.log(rates)).sum(axis=(1, 2))

    def _fit(self, counts: np.ndarray, membership: np.ndarray) -> float:
        counts = counts.astype(np.float64)
        everyone = counts.sum(axis=0) + 0.5
        prior = 2 * everyone / everyone.sum(axis=1, keepdims=True)
        likelihood = -np.inf
        for step in range(100):
            self.shares = (membership.sum(axis=0) + 1) / sum(membership.shape)
            outcomes = np.tensordot(membership.T, counts, 1) + prior
            self.rates = outcomes / outcomes.sum(axis=2, keepdims=True)
            evidence = self.evidence(counts)
            best = evidence.max(axis=1, keepdims=True)
            membership = np.exp(np.maximum(evidence - best, -100))  # Denormals are slow.
            total = membership.sum(axis=1, keepdims=True)
            membership /= total
            before, likelihood = likelihood, float((best + np.log(total)).sum())
            # The clusters start out alike, and need some steps to draw apart.
            if step > 10 and likelihood - before < 1e-3 * len(counts):
                break
        return likelihood


def _supported_clusters(halves: np.ndarray, random: np.random.Generator) -> int:
    def predicted(clusters: int) -> np.ndarray:
        return _Mixture(halves[0], clusters, random).prediction(halves[0], halves[1])

    most = min(_USUAL_MOST_CLUSTERS, halves.shape[1] // 5)
    clusters, fit = 1, predicted(1)
    while clusters < most:
        gain = predicted(clusters + 1) - fit
        if gain.sum() <= np.sqrt(len(gain) * gain.var()) + 5:
            break
        clusters, fit = clusters + 1, fit + gain
    return clusters


def _divergence(counts: np.ndarray, everyone: np.ndarray) -> np.ndarray:
    """The KL divergence from `everyone` of each user's row of `counts`, with the prior added."""
    # Most cells of most users are empty, and all those fall short of `everyone` by one factor.
    user, cell = np.divmod(filled := np.flatnonzero(counts > 0), len(everyone))
    own, prior = counts.take(filled), _PRIOR_EVENTS * everyone[cell]
    events = np.bincount(user, own, len(counts)) + _PRIOR_EVENTS
    excess = np.bincount(user, (own + prior) * np.log1p(own / prior), len(counts))
    return excess / events + np.log(_PRIOR_EVENTS / events)


def _for_each_user(log: Log, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`function` of the users' counts, a piece at a time. Users are the last axis of its result."""

    def apply(partition: Partition) -> np.ndarray:
        users = len(partition.users)
        counts = _zone_counts(partition, partition.user - partition.first_user, users)
        return np.hstack(list(map(function, np.array_split(counts, 1 + users // _PIECE_USERS))))

    return np.hstack(list(log.map(apply, "Profiling users")))


def _halves(log: Log, sample: np.ndarray) -> np.ndarray:
    """The counts in two halves of each user's pairs, shaped (2, sample, zones, outcomes)."""
    others = len(sample)
    place = np.full(len(log.users), others, np.int32)
    place[sample] = np.arange(others)

    def count(partition: Partition) -> np.ndarray:
        history, user = partition.history, partition.user
        half = (history.pair - history.pair_offsets[user - partition.first_user]) % 2
        return _zone_counts(partition, 2 * place[user] + half, 2 * (others + 1))

    counts = log.total(count, "Profiling users").reshape(others + 1, 2, _ZONES.size, 2)
    return counts[:others].swapaxes(0, 1)


def _zone_counts(partition: Partition, group: np.ndarray | int, groups: int) -> np.ndarray:
    """Skips and listens, shaped (groups, zones, outcomes). `group` is that of each event."""
    history = partition.history
    zone = _ZONES.cells(_PLAYCOUNT_BAND.take(history.playcount, mode="clip"), history.recency)
    slot = (np.asarray(group, np.int64) * _ZONES.size + zone) * 2 + partition.listened
    return np.bincount(slot, minlength=groups * _ZONES.size * 2).reshape(groups, _ZONES.size, 2)
