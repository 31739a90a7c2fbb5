"""Figure 3 of Sguerra et al. (2025), and a heat map: listens by play count and recency at once."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from relisten.report import style, words
from relisten.report.curves import CHANCE, RECENCY, require_repeats, require_skips
from relisten.report.figure import Figure, from_log
from relisten.report.style import MUTED, RULE, SCALE
from relisten.uncertainty.surface import Surface

_MESH = 60


@from_log(Surface.fit, "Sguerra, Fig. 3a")
def surface(source: Surface) -> Figure:
    """The posterior means in 3D. Takes a log with `rl.Surface.fit`'s settings, or a Surface."""
    cells, grid = _cells(source), source.grid
    mean, colours = _plane(source, cells["mean"]), _colour_range(cells)

    def draw(axes: Any) -> None:
        x, y = np.meshgrid(np.log10(source.positions), np.log1p(np.arange(len(mean)) + 1))
        rows = np.unique(np.geomspace(1, len(mean), _MESH).round().astype(int)) - 1
        axes.plot_surface(
            *(plane[rows] for plane in (x, y, mean)),
            rcount=_MESH,
            ccount=2 * _MESH,
            cmap=SCALE,
            norm=colours,
            linewidth=0.15,
            edgecolor=(1, 1, 1, 0.35),
            rasterized=True,
        )
        axes.set_position((-0.03, 0.07, 1, 0.97))
        axes.set_box_aspect((1.55, 1.15, 0.8), zoom=1.14)
        axes.view_init(24, -58)
        axes.set_zlim(np.min([mean.min(), colours.vmin]), np.max([mean.max(), colours.vmax]))
        style.time_axis(axes.xaxis, source.positions[0], source.positions[-1], 4.2)
        style.log_count_axis(axes.yaxis, 1, len(mean), 5)
        style.percent_axis(axes.zaxis, 4)
        for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
            axis.set_pane_color((1, 1, 1, 0))
            axis.line.set_color(RULE)
        axes.tick_params(pad=-1, labelcolor=MUTED, color=RULE)
        axes.tick_params(axis="z", pad=2)
        axes.set_xlabel(RECENCY, labelpad=1)
        axes.set_ylabel("Earlier listens", labelpad=-2)
        style.headline(axes, CHANCE)

    a, b = source.prior
    finding = (
        f"Across {words.counted(grid.max_playcount, 'play count')} and {grid.bins} bins of "
        f"recency, the posterior means lie between {mean.min():.0%} and {mean.max():.0%}; where "
        f"events are few, the surface rests on the prior's {a / (a + b):.0%}."
    )
    return Figure("The surface", finding, cells, draw, projection="3d")


@from_log(Surface.fit, "Sguerra, Fig. 3b")
def surface_projection(source: Surface) -> Figure:
    """The surface from the side: a few play counts by recency, each with its HDI."""
    cells, cap = _cells(source), source.grid.max_playcount
    counts = np.unique(np.geomspace(1, max(cap // 2, 1), 3).round().astype(int)).tolist()
    lines = [cells.filter(playcount=count) for count in counts]

    def draw(axes: Axes) -> None:
        for count, line, shade in zip(counts, lines, (0.05, 0.5, 0.85), strict=False):
            rows = style.thinned(line)
            x = np.log10(rows["recency"].to_numpy())
            style.band(axes, x, rows["mean"], rows["hdi_low"], rows["hdi_high"], SCALE(shade))
            axes.lines[-1].set(label=str(count), linewidth=1.4)
        axes.figure.subplots_adjust(top=0.81)
        legend = axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
        axes.annotate(
            "Earlier listens:", (0, 0.5), xycoords=legend, ha="right", va="center", size=9
        )
        style.time_axis(axes.xaxis, source.positions[0], source.positions[-1])
        style.percent_axis(axes.yaxis)
        style.label(axes, RECENCY, f"{CHANCE}, with 95% HDI")

    widths = [
        f"{100 * line.select((pl.col('hdi_high') - pl.col('hdi_low')).median()).item():.1f}"
        f"{' points wide' * (count == 1)} after {words.counted(count, 'listen')}"
        for count, line in zip(counts, lines, strict=True)
    ]
    finding = f"In the median bin, the HDI is {', '.join(widths)}."
    return Figure("The surface from the side", finding, pl.concat(lines), draw)


@from_log(Surface.fit)
def heat_map(source: Surface) -> Figure:
    """The surface from above. A cell is faded if its prior outweighs its events."""
    cells, edges = _cells(source), source.grid.edges
    solid = cells.filter(pl.col("data_weight") >= 0.5)

    def draw(axes: Axes) -> None:
        shades = ScalarMappable(_colour_range(cells), SCALE)
        weight = _plane(source, cells["data_weight"])
        colours = shades.to_rgba(_plane(source, cells["mean"]))
        # Fading is mixed in, since transparent cells would show their seams.
        strength = np.where(weight >= 0.5, 1, 0.06 + 0.5 * np.sqrt(weight / 2))[..., None]
        rows = np.log1p(np.arange(len(weight) + 1) + 0.5)
        axes.grid(False)
        axes.pcolormesh(np.log10(edges), rows, 1 - strength * (1 - colours), rasterized=True)
        axes.figure.subplots_adjust(left=0.09, right=0.84)
        box = axes.get_position()
        key = axes.figure.add_axes((0.855, box.y0, 0.025, box.height))
        axes.figure.colorbar(shades, key, extend="both").outline.set_visible(False)
        style.percent_axis(key.yaxis)
        style.time_axis(axes.xaxis, edges[0], edges[-1], 5.3)
        style.log_count_axis(axes.yaxis, 1, len(weight), 9)
        style.label(axes, RECENCY, "Earlier listens")
        style.headline(axes, CHANCE, 0.988, ha="right")

    share = 1000 * int(solid["events"].sum()) // int(cells["events"].sum()) / 1000
    finding = (
        f"{solid.height:,} of the {cells.height:,} cells, with {share:.1%} of the events, rest "
        f"mostly on data. A cell with under {sum(source.prior):,.0f} events rests mostly on the "
        "prior, and is faded."
    ) + " The top row pools all higher play counts." * (source.grid.outside == "nearest")
    return Figure("Where the surface rests on data", finding, cells, draw)


def _cells(source: Surface) -> pl.DataFrame:
    """The cells that have a recency, with the share of each mean that its events decide."""
    cells, events = source.cells.drop_nulls("recency"), pl.col("events")
    for axis in ("recency", "playcount"):
        require_repeats(cells.group_by(axis).agg(events.sum()))
    return require_skips(cells).with_columns(data_weight=events / (events + sum(source.prior)))


def _plane(source: Surface, column: pl.Series) -> np.ndarray:
    return column.to_numpy().reshape(source.grid.max_playcount, source.grid.bins)


def _colour_range(cells: pl.DataFrame) -> Normalize:
    """That of nearly all the means, but at least five points, so that noise shows little."""
    low, middle, high = np.quantile(cells["mean"].to_numpy(), [0.01, 0.5, 0.99])
    high = min(max(high, middle + 0.025), 1)
    return Normalize(max(min(low, high - 0.05), 0), high)
