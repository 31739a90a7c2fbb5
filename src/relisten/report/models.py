"""Figures that judge models: the comparison of weightings, and the listen probability."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from relisten.compare import compare
from relisten.compare.result import Comparison
from relisten.compare.verdict import TARGET_WORDS
from relisten.errors import InputError
from relisten.report import style
from relisten.report.figure import Figure, from_log
from relisten.report.style import BLUE
from relisten.uncertainty.probability.evaluation import (
    ProbabilityEvaluation,
    evaluate_listen_probability,
)


@from_log(compare)
def comparison(source: Comparison) -> Figure:
    """Each method's difference in NDCG@10. Takes the result of `rl.compare`, or runs it."""
    target = source.arguments["target"]
    rows = source.table.filter(target=target)

    def draw(axes: Axes) -> None:
        points = rows.select(pl.col("difference", "low", "high").fill_null(0) * 100)
        style.intervals(axes, rows["method"].to_list(), points, null=0)
        style.label(axes, "Points, with 95% interval", "Difference in NDCG@10 from the leader")

    title = f"The methods on {TARGET_WORDS[target]}"
    return Figure(title, source.verdict, rows, draw, height=1 + 0.2 * rows.height)


@from_log(evaluate_listen_probability)
def calibration(source: ProbabilityEvaluation) -> Figure:
    """Observed against predicted listens, from `rl.evaluate_listen_probability` or its log."""
    if source.auc is None:
        raise InputError(source.finding)
    bins = source.calibration

    def draw(axes: Axes) -> None:
        predicted, observed, low, high = bins["predicted", "observed", "low", "high"].to_numpy().T
        ends = np.array([min(predicted.min(), low.min()), max(predicted.max(), high.max())])
        axes.plot(ends, ends, **style.DASHED)
        axes.vlines(predicted, low, high, color=BLUE, linewidth=1.3)
        axes.plot(predicted, observed, "o", color=BLUE)
        axes.margins(0.04)
        style.percent_axis(axes.xaxis)
        style.percent_axis(axes.yaxis)
        style.label(axes, "Predicted chance of a listen", "Share listened to, with 95% HDI")

    finding = (
        f"{source.finding} The dots lie {100 * source.calibration_error:.1f} points from the "
        "diagonal on average."
    )
    return Figure("Predicted against observed", finding, bins, draw)
