"""Figures 1 and 2 of Sguerra et al. (2025): listens by play count and by recency."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from relisten.errors import InputError
from relisten.log.log import Log
from relisten.report import style, words
from relisten.report.figure import Figure, from_log
from relisten.report.style import BLUE, ORANGE, PALE
from relisten.uncertainty.curves import playcount_curve, recency_curve
from relisten.uncertainty.presets import DEFAULT, preset_named
from relisten.uncertainty.shape import Shape, playcount_shape, recency_shape

CHANCE = "Chance of a listen"
PLAYCOUNT = "Earlier listens to the track"
RECENCY = "Time since the last listen"

_LEAST_EVENTS = 20
_LEAST_SHARE = 0.001
"""The curve is drawn while it has so many events, and this share of those that it began with."""


@dataclass(frozen=True)
class PlaycountCurve:
    """The curve as far as it has events to show, and what the bootstrap makes of it."""

    table: pl.DataFrame
    shape: Shape

    @classmethod
    def of(cls, log: Log, *, seed: int = 0, **settings: Any) -> "PlaycountCurve":
        log = preset_named(settings.get("preset")).labelled(log)
        table, cap = playcount_curve(log, **settings), settings.get("max_playcount")
        shape = playcount_shape(log, max_playcount=cap, seed=seed)
        least = cap or max([5, *(turn.start + 1 for turn in shape.turns)])
        events = pl.col("events")
        enough = (events >= _LEAST_EVENTS) & (events >= _LEAST_SHARE * events.first())
        shown = enough | (pl.col("playcount") <= least)
        return cls(table.filter(shown), shape)


@dataclass(frozen=True)
class RecencyCurve:
    """The curve, and what the bootstrap makes of it."""

    table: pl.DataFrame
    shape: Shape

    @classmethod
    def of(cls, log: Log, *, seed: int = 0, **settings: Any) -> "RecencyCurve":
        preset = preset_named(settings.get("preset"))
        log = preset.labelled(log)
        if settings.get("bins") is None and preset is DEFAULT:
            # Finer than the surface's bins, which must share their events among play counts.
            settings["bins"] = int(np.clip(len(log) ** (1 / 3), 5, 100))
        table = recency_curve(log, **settings)
        least = settings.get("min_recency") or preset.min_recency
        return cls(table, recency_shape(log, min_recency=least, seed=seed))


@from_log(PlaycountCurve.of, "Sguerra, Fig. 1")
def playcount(source: PlaycountCurve) -> Figure:
    """The chance of a listen by play count, with its HDI. Settings: `rl.playcount_curve`'s.

    >>> import relisten as rl
    >>> "peak" in rl.figures.playcount(rl.simulate()).finding
    True
    """
    table = require_skips(require_repeats(source.table))
    rows = style.thinned(table, geometric=True)

    def draw(axes: Axes) -> None:
        _draw_curve(axes, np.log1p, rows, source.shape, reach=0.5)
        style.log_count_axis(axes.xaxis, 0, table.height - 1, 10)
        style.label(axes, PLAYCOUNT, f"{CHANCE}, with 95% HDI")

    finding = words.shape_sentence(source.shape, "play count", words.at_playcounts)
    return Figure("Listens by play count", finding, table, draw)


@from_log(PlaycountCurve.of, "Sguerra, Fig. 1")
def playcount_evidence(source: PlaycountCurve) -> Figure:
    """The events at each play count, and the width of the HDI that they give."""
    table = require_repeats(source.table).with_columns(
        hdi_width=pl.col("hdi_high") - pl.col("hdi_low")
    )
    rows, has_skips = style.thinned(table, geometric=True), _has_skips(table)
    first, last = table.row(0, named=True), table.row(-1, named=True)

    def draw(axes: Axes) -> None:
        x, most = np.log1p(rows["playcount"].to_numpy()), first["events"]
        events = np.log1p(rows["events"].to_numpy())
        axes.fill_between(x, events, color=PALE, alpha=0.55, linewidth=0)
        axes.plot(x, events, color=BLUE)
        style.log_count_axis(axes.xaxis, 0, last["playcount"], 10)
        style.log_count_axis(axes.yaxis, 0, most, 9)
        axes.set_ylim(0, 1.06 * np.log1p(most))
        axes.set_xlabel(PLAYCOUNT)
        style.headline(axes, "Events", color=BLUE)
        if has_skips:
            axes.figure.subplots_adjust(right=0.89)
            widths = axes.twinx()
            widths.plot(x, 100 * rows["hdi_width"].to_numpy(), color=ORANGE, dashes=(3, 1.5))
            widths.set_ylim(bottom=0)
            widths.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
            widths.grid(False)
            widths.tick_params(labelcolor=ORANGE)
            style.headline(axes, "HDI width in points (dashed)", 0.988, color=ORANGE, ha="right")

    finding = (
        f"Of {words.counted(first['events'], 'first hearing')}, {last['events']:,} led to a return "
        f"after {words.counted(last['playcount'], 'listen')}"
    ) + has_skips * (
        f"; over that span, the HDI's width goes from {100 * first['hdi_width']:.1f} to "
        f"{100 * last['hdi_width']:.1f} percentage points"
    )
    return Figure("Evidence by play count", f"{finding}.", table, draw)


@from_log(RecencyCurve.of, "Sguerra, Fig. 2")
def recency(source: RecencyCurve) -> Figure:
    """The chance of a listen by recency, with its HDI. Settings: `rl.recency_curve`'s."""
    table = require_skips(require_repeats(source.table))
    rows = style.thinned(table.filter(pl.col("events") > 0))

    def draw(axes: Axes) -> None:
        _draw_curve(axes, np.log10, rows, source.shape, reach=0)
        style.time_axis(axes.xaxis, rows["recency"][0], rows["recency"][-1])
        style.label(axes, RECENCY, f"{CHANCE}, with 95% HDI")

    finding = words.shape_sentence(source.shape, "recency", words.at_recencies)
    return Figure("Listens by recency", finding, table, draw)


@from_log(RecencyCurve.of, "Sguerra, Fig. 2")
def recency_evidence(source: RecencyCurve) -> Figure:
    """The events in each bin of recency."""
    table = require_repeats(source.table)
    seconds, events = table["recency"].to_numpy(), table["events"].to_numpy()
    fullest, middle = events.argmax(), np.searchsorted(events.cumsum(), events.sum() / 2)

    def draw(axes: Axes) -> None:
        x = np.log10(seconds)
        half = (x[-1] - x[0]) / (len(x) - 1) / 2
        edges = np.r_[x[0] - half, (x[1:] + x[:-1]) / 2, x[-1] + half]
        axes.stairs(events, edges, fill=True, color=PALE, alpha=0.55)
        axes.stairs(events, edges, color=BLUE, linewidth=1.3)
        style.time_axis(axes.xaxis, 10 ** edges[0], 10 ** edges[-1])
        style.count_axis(axes.yaxis)
        style.label(axes, RECENCY, f"Events in each of {len(x)} bins")

    finding = (
        f"Half of the {events.sum():,} returns to a track come within about "
        f"{words.duration(seconds[middle])}; the fullest bin, near "
        f"{words.duration(seconds[fullest])}, holds {events[fullest] / events.sum():.0%} of them."
    )
    return Figure("When tracks come back", finding, table, draw)


def require_repeats(table: pl.DataFrame) -> pl.DataFrame:
    if (table["events"] > 0).sum() < 2:
        raise InputError("Too few tracks come back after a listen to draw this.")
    return table


def require_skips(table: pl.DataFrame) -> pl.DataFrame:
    if not _has_skips(table):
        raise InputError("None of these events is a skip, so the chance of a listen is not drawn.")
    return table


def _has_skips(table: pl.DataFrame) -> bool:
    return (table["listens"] < table["events"]).any()


def _draw_curve(
    axes: Axes, place: Callable[[Any], Any], rows: pl.DataFrame, shape: Shape, reach: float
) -> None:
    """The posterior, and a bar across each range that the finding names, `reach` to its left."""
    x = rows[:, 0].to_numpy()
    style.band(axes, place(x), rows["mean"], rows["hdi_low"], rows["hdi_high"])
    for turn in shape.turns:
        ends = place(np.clip([turn.start - reach, turn.stop - reach], x[0], x[-1]))
        axes.plot(ends, [turn.rate] * 2, color=ORANGE, linewidth=2.6)
    if shape.turns:
        style.headline(axes, "▬ raw rate", 0.988, color=ORANGE, ha="right")
    else:
        overall = int(rows["listens"].sum()) / int(rows["events"].sum())
        axes.axhline(overall, **style.DASHED)
        style.headline(axes, "- - overall", 0.988, ha="right")
    # A narrow axis would blow noise up into hills.
    low, high = axes.get_ylim()
    spare = max(0.05 - (high - low), 0) / 2
    axes.set_ylim(max(low - spare, 0), min(high + spare, 1.002))
    style.percent_axis(axes.yaxis)
