"""The look that all figures share: colours, type and axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from relisten.display import plain
from relisten.report.words import compact, duration
from relisten.units import DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS

WIDTH = 4.0
"""In inches. On a phone of 360 pixels, the type is then about 11 pixels high."""

# Blue and orange are Okabe and Ito's, and viridis is ordered by lightness, so that every kind of
# colour vision tells them apart. Viridis stops short of its palest, which would look faded.
BLUE, ORANGE, PALE = "#0072b2", "#c85200", "#b9d3e6"
INK, MUTED, RULE = "#1c2530", "#566270", "#e4e7eb"
SCALE = ListedColormap(colormaps["viridis"](np.linspace(0, 0.92, 128)))

DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "dashes": (4, 3)}
"""For a line to compare with."""

STYLE: dict[str, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.xmargin": 0.03,
    "axes.ymargin": 0.08,
    "grid.color": RULE,
    "grid.linewidth": 0.7,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 0.8,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.handlelength": 1,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
    "lines.solid_capstyle": "round",
    "xtick.color": MUTED,
    "xtick.major.size": 3,
    "xtick.major.width": 0.7,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}

_TIMES = {
    "1 hour": HOUR_SECONDS,
    "1 day": DAY_SECONDS,
    "1 min": MINUTE_SECONDS,
    "30 days": 30 * DAY_SECONDS,
    "1 s": 1,
    "1 year": 365 * DAY_SECONDS,
    "7 days": 7 * DAY_SECONDS,
    "10 min": 10 * MINUTE_SECONDS,
    "6 hours": 6 * HOUR_SECONDS,
    "10 s": 10,
    "3 days": 3 * DAY_SECONDS,
    "90 days": 90 * DAY_SECONDS,
    "3 min": 3 * MINUTE_SECONDS,
    "5 min": 5 * MINUTE_SECONDS,
}
"""Ticks for a recency, the most wanted first."""


def label(axes: Axes, x: str, y: str) -> None:
    """Name the axes. The name of y stands upright above it, which spares width."""
    axes.set_xlabel(x)
    headline(axes, y)


def headline(axes: Axes, text: str, x: float = 0.012, **look: Any) -> None:
    canvas: Any = axes.figure
    canvas.text(x, 1 - 0.17 / canvas.get_figheight(), text, **{"color": MUTED} | look)


def band(axes: Axes, x: ArrayLike, y: Any, low: Any, high: Any, colour: Any = BLUE) -> None:
    """A line inside its interval, with a dot at each point if they are few."""
    axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
    axes.plot(x, y, color=colour, marker="o" if len(y) <= 25 else "", markersize=3)


def intervals(axes: Axes, names: Sequence[str], rows: pl.DataFrame, null: float) -> None:
    """A line for each row of (value, low, high), with a filled dot if it excludes `null`."""
    value, low, high = rows.cast(pl.Float64).to_numpy().T
    place, clear = np.arange(len(names)), (low > null) | (high < null)
    shown = [" ".join(plain(name).split())[:24] for name in names]
    axes.axvline(null, color=MUTED, linewidth=0.8)
    axes.hlines(place, low, high, color=BLUE, linewidth=1.7)
    axes.scatter(value, place, 26, np.where(clear, BLUE, "white"), edgecolors=BLUE, zorder=3)
    axes.set_yticks(place, shown, color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.figure.subplots_adjust(left=0.05 + 0.0175 * max(map(len, shown)))


def percent_axis(axis: Axis, ticks: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6):zg}%"))


def count_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda count, _: compact(count)))


def log_count_axis(axis: Axis, least: float, most: float, ticks: int = 7) -> None:
    """Tick an axis whose positions are `log1p` of counts."""
    counts = [0, *(step * 10**power for step in (1, 5, 2) for power in range(13))]
    places = {compact(count): float(np.log1p(count)) for count in counts}
    own = {compact(count): float(np.log1p(count)) for count in (least, most)}
    _spaced_ticks(axis, places, own, ticks)


def time_axis(axis: Axis, least: float, most: float, ticks: float = 6.1) -> None:
    """Tick an axis whose positions are `log10` of seconds, in minutes, hours and days."""
    places = {name: float(np.log10(seconds)) for name, seconds in _TIMES.items()}
    _spaced_ticks(axis, places, {duration(s): float(np.log10(s)) for s in (least, most)}, ticks)


def _spaced_ticks(
    axis: Axis, wanted: dict[str, float], ends: dict[str, float], most: float
) -> None:
    """As many of `wanted` as fit between the `ends`, which serve if fewer than two do."""
    low, high = min(ends.values()), max(ends.values())
    chosen: dict[str, float] = {}
    for name, place in wanted.items():
        apart = all(abs(place - other) >= (high - low) / most for other in chosen.values())
        if low <= place <= high and apart:
            chosen[name] = place
    chosen = chosen if len(chosen) > 1 else ends
    axis.set_ticks(list(chosen.values()), list(chosen))


def thinned(rows: pl.DataFrame, most: int = 300, *, geometric: bool = False) -> pl.DataFrame:
    """At most `most` rows, with the first and last, so that a figure does not grow with its log."""
    if rows.height <= most:
        return rows
    places = (np.geomspace if geometric else np.linspace)(1, rows.height, most)
    return rows[np.unique(places.round().astype(int)) - 1]
