"""The listen probability by play count and by recency: Figures 1 and 2 of Sguerra et al. (2025)."""

import numpy as np
import polars as pl

from relisten import checks
from relisten.log.log import Log, require_log
from relisten.log.partition import Partition
from relisten.uncertainty.beta import Prior, posteriors
from relisten.uncertainty.grid import Extent, Grid, add_histograms
from relisten.uncertainty.presets import preset_named

_PAPER_PRIOR = Prior(5.0, 5.0)


def playcount_curve(
    log: Log,
    *,
    prior: tuple[float, float] | None = None,
    max_playcount: int | None = None,
    preset: str | None = None,
) -> pl.DataFrame:
    """playcount, events, listens, mean, hdi_low, hdi_high: a row for each play count reached.

    Only a pair's first event at each play count is counted. The prior is fitted to the log, or is
    Beta(5, 5) under a preset. `max_playcount` ends the curve early; it drops no pair.

    >>> import relisten as rl
    >>> rl.playcount_curve(rl.simulate(users=20, items=50, events=1000), max_playcount=3).shape
    (4, 6)
    """
    require_log(log)

    def count(partition: Partition) -> np.ndarray:
        history = partition.history
        playcount = history.playcount[history.opens_playcount]
        listened = partition.listened[history.opens_playcount]
        return np.stack([np.bincount(playcount), np.bincount(playcount, listened)])

    counts = preset_named(preset).labelled(log).total(count, merge=add_histograms)
    if max_playcount is not None:
        counts = counts[:, : checks.integer("max_playcount", max_playcount) + 1]
    return _curve(pl.Series("playcount", np.arange(counts.shape[1])), counts, prior, preset)


def recency_curve(
    log: Log,
    *,
    bins: int | None = None,
    prior: tuple[float, float] | None = None,
    min_recency: float | None = None,
    preset: str | None = None,
) -> pl.DataFrame:
    """recency, events, listens, mean, hdi_low, hdi_high: a row for each log-spaced bin.

    It counts the events with a recency of at least `min_recency` (1 s). A bin stands at the mean of
    its recencies, in seconds, and an empty one holds the prior. By default `bins` grows with the
    log from 5 to 100. A log with no repeats gives no rows.

    >>> import relisten as rl
    >>> rl.recency_curve(rl.simulate(users=20, items=50, events=1000), bins=8).shape
    (8, 6)
    """
    require_log(log)
    settings = preset_named(preset)
    log = settings.labelled(log)
    min_recency = settings.min_recency if min_recency is None else min_recency
    extent = Extent.of_log(log, checks.positive("min_recency", min_recency))
    grid = Grid(extent.edges(settings.bins if bins is None else bins), 1, "prior")

    def tally_in_one_row(partition: Partition) -> np.ndarray:
        counted = partition.history.recency >= min_recency
        return grid.tally(partition, counted.astype(np.int32))

    tally = log.total(tally_in_one_row)
    curve = _curve(pl.Series("recency", grid.positions(tally)), tally[:2, 1:], prior, preset)
    return curve if tally.any() else curve.clear()


def _curve(
    axis: pl.Series, counts: np.ndarray, prior: tuple[float, float] | None, preset: str | None
) -> pl.DataFrame:
    events, listens = counts.astype(np.int64)
    if prior is None:
        prior = Prior.fit(events, listens) if preset is None else _PAPER_PRIOR
    return posteriors(events, listens, *Prior.checked(prior)).insert_column(0, axis)
