"""`rl.weigh`: a scheme applied to a log."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from relisten import checks
from relisten.errors import ParameterError
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.matrix import stack
from relisten.log.partition import Partition
from relisten.uncertainty.surface import Reliability
from relisten.weights.confidence import confidences, mean_size
from relisten.weights.evidence import Context, Evidence
from relisten.weights.schemes import SCHEMES, Scheme, warn_of_unused
from relisten.weights.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """A weight for each pair that has one. Rows follow `users`, and columns `items`."""

    matrix: csr_matrix
    users: pl.Series
    items: pl.Series

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"<Weights: {self.matrix.nnz:,} pairs of {users:,} users and {items:,} items>"

    def to_csr(self) -> csr_matrix:
        """A SciPy matrix of users by items, which is the caller's to change."""
        return self.matrix.copy()

    def to_frame(self) -> pl.DataFrame:
        """user, item, weight."""
        rows = np.repeat(np.arange(len(self.users), dtype=np.uint32), np.diff(self.matrix.indptr))
        weight = pl.Series("weight", self.matrix.data)
        return pl.DataFrame(
            [self.users.gather(rows), self.items.gather(self.matrix.indices), weight]
        )

    def to_confidence(self, alpha: float = 1.0, *, paper: bool = False) -> csr_matrix:
        """The Float32 matrix for `ALS.fit`: 1 + α·w, with the weights scaled to a mean size of 1.

        With `paper` it is α·w, unscaled. A negative weight gives a negative entry.
        """
        alpha = checks.positive("alpha", alpha, most=1e9)
        unit = None if checks.flag("paper", paper) else mean_size(self.matrix)
        return confidences(self.matrix, alpha, unit)


def weigh(log: Log, scheme: str | Scheme = "sum-confidence", **settings: Any) -> Weights:
    """Weigh every pair of `log` by a named scheme, or by a function of `Evidence`.

    - `surface`: for the posterior schemes; by default `Surface.fit(log, preset="paper")`.
    - `epsilon` (0.1): ε in the log schemes, and the floor added to HDI widths in "sum-confidence".
    - `count_skips` (False): sum posteriors over a pair's skips as well as its listens.
    - `half_life` (90): the days in which an event loses half its worth, in the schemes that age.
    - `skip_weight` (0.5), `love_weight` (10), `ban_weight` (10): what each is worth, in listens.
    - `by`, `timezone`: read posteriors from a surface for each group, as in `GroupedSurface.fit`.

    >>> import relisten as rl
    >>> log = rl.simulate(users=20, items=50, events=1000)
    >>> rl.weigh(log, "sum-confidence", epsilon=0.1).to_frame().columns
    ['user', 'item', 'weight']
    """
    require_log(log)
    # A surface also decides what is a skip, so every scheme has a use for it.
    warn_of_unused(scheme, settings.keys() - {"surface"})
    return all_weights(log, scheme, **settings)


def all_weights(log: Log, scheme: str | Scheme, **settings: Any) -> Weights:
    """`weigh`, for a caller that passes every setting to every scheme."""
    if not log.in_memory:
        require_memory(log, "Holding all weights at once", per_pair=14)
    pieces = weigh_by_partition(log, scheme, **settings)
    matrix = stack((piece.matrix for piece in pieces), len(log.items))
    return Weights(matrix, log.users, log.items)


def weigh_by_partition(
    log: Log, scheme: str | Scheme = "sum-confidence", **settings: Any
) -> Iterator[Weights]:
    """`weigh` for one run of users after another, for a log whose weights need not all be held."""
    log, weighed = weigher(log, scheme, **settings)
    return log.map(weighed, "Weighing pairs")


def weigher(
    log: Log, scheme: str | Scheme, *, surface: Reliability | None = None, **settings: Any
) -> tuple[Log, Callable[[Partition], Weights]]:
    """`log` under the surface's rule for skips, and the function that weighs a partition of it.

    All that the scheme needs of the whole log has been computed, so the function reads no other
    partition.
    """
    function = scheme if callable(scheme) else SCHEMES[checks.one_of("scheme", scheme, SCHEMES)]
    if surface is not None:
        if not isinstance(surface, Reliability):
            raise ParameterError(
                f"surface must come from Surface.fit, not be {checks.shown(surface)}."
            )
        log = surface.labelled(log)
    context = Context(log, surface, Settings.named(settings))

    def weighed(partition: Partition) -> Weights:
        rows = apply_scheme(function, Evidence(partition, context), len(log.items))
        return Weights(rows, log.users.slice(partition.first_user, rows.shape[0]), log.items)

    # A trial run fills in what the scheme needs of the context, once and not in every thread.
    if len(log.partitions) > 1 or not callable(scheme):
        # It needs no events, but a user's own function may not cope with none.
        (trial,) = log.map(lambda part: part.select(np.full(len(part), callable(scheme))), only=[0])
        weighed(trial)
    return log, weighed


def apply_scheme(scheme: Scheme, pairs: Evidence, items: int) -> csr_matrix:
    """The weights of one partition, as rows of a matrix."""
    weights = np.asarray(scheme(pairs), np.float64)
    if weights.shape != pairs.listens.shape:
        pairs = pairs.with_unplayed
    if weights.shape != pairs.listens.shape or not np.isfinite(weights).all():
        raise ParameterError(
            f"The scheme {getattr(scheme, '__name__', scheme)} must give one finite weight a pair."
        )
    return pairs.rows(weights, items)
