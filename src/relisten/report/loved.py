"""Figures 1 to 8 of Jawaheer et al. (2010), and the corrected ones that belong beside them.

Each takes a log with the settings of `rl.loves`, or its result, or that result's `bans`.
"""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from relisten.errors import InputError
from relisten.loves.analysis import loves
from relisten.loves.result import Loves
from relisten.report import style, words
from relisten.report.figure import Figure, from_log
from relisten.report.style import BLUE, MUTED, ORANGE

_PLAYS_SO_FAR = "The user's plays so far"
_MOST_POINTS = 1_000
_MOST_TRACKS = 150


@from_log(loves, "Jawaheer, Fig. 1")
def love_distribution(source: Loves) -> Figure:
    """The share of users with at most so many loves."""
    return _distribution(source, source.love_distribution, source.kind)


@from_log(loves, "Jawaheer, Fig. 2")
def play_distribution(source: Loves) -> Figure:
    """The share of users with at most so many plays."""
    return _distribution(source, source.play_distribution, "play")


@from_log(loves, "Jawaheer, Fig. 3")
def loves_against_plays(source: Loves) -> Figure:
    """A dot for each user, or for 1,000 of them spread evenly by their plays."""
    _require_users(source.profiles.height)
    profiles, kind = source.profiles, source.kind
    shown = style.thinned(profiles.sort("plays", maintain_order=True), _MOST_POINTS)

    def draw(axes: Axes) -> None:
        plays, given = shown["plays"].to_numpy(), shown["loves"].to_numpy()
        alpha = 0.3 if len(plays) > 100 else 0.7
        axes.plot(np.log1p(plays), np.log1p(given), "o", color=BLUE, alpha=alpha, ms=4, mew=0)
        style.log_count_axis(axes.xaxis, plays.min(), plays.max())
        style.log_count_axis(axes.yaxis, given.min(), given.max())
        style.label(axes, "The user's plays", f"The user's {kind}s")

    ratio = profiles.select((pl.col("plays") / pl.col("loves")).median()).item()
    finding = f"The median user has {words.counted(ratio, 'play')} for each {kind}" + (
        f"; {shown.height:,} of the {profiles.height:,} users are drawn"
    ) * (shown.height < profiles.height)
    return Figure(f"{kind.capitalize()}s against plays", f"{finding}.", profiles, draw)


@from_log(loves, "Jawaheer, Fig. 4")
def love_accumulation(source: Loves) -> Figure:
    """One user's loves as their plays add up."""
    table, kind = _require_dates(source, source.accumulation), source.kind
    plays, given = table.row(-1)
    half = table.filter(pl.col("loves") >= given / 2)["plays"][0]

    def draw(axes: Axes) -> None:
        rows = style.thinned(table)
        axes.plot([0, plays], [0, given], **style.DASHED)
        axes.step(rows["plays"], rows["loves"], color=BLUE, where="post")
        axes.set_ylim(bottom=0)
        style.count_axis(axes.xaxis)
        style.count_axis(axes.yaxis)
        style.label(axes, _PLAYS_SO_FAR, f"{kind.capitalize()}s so far (dashed: an even pace)")

    finding = (
        f"{_who(source)} gave {words.counted(given, kind)} over {words.counted(plays, 'play')}, "
        f"and had given half of them by play {half:,}."
    )
    return Figure(f"One listener's {kind}s", finding, table, draw)


@from_log(loves, "Jawaheer, Fig. 5")
def love_share(source: Loves) -> Figure:
    """The mean share of a user's loves in each interval of their play count."""
    rate = _require_dates(source, source.rate)
    first = rate.row(0, named=True)
    finding = (
        f"{first['share']:.0%} of a user's {source.kind}s come in their first "
        f"{words.counted(first['plays_to'], 'play')}"
    ) + (", on average. Short histories add nothing further right, so the slope is no trend") * (
        first["users"] > 1
    )
    return _shares(source, f"When {source.kind}s come", f"{finding}.", spread=False)


@from_log(loves, "Jawaheer, Fig. 6")
def love_share_spread(source: Loves) -> Figure:
    """Figure 5 with the standard deviation over users."""
    first = _require_dates(source, source.rate).row(0, named=True)
    _require_users(first["users"])
    finding = (
        f"In the first {words.counted(first['plays_to'], 'play')}, the share has a standard "
        f"deviation of {100 * first['sd']:.0f} points between users, around {first['share']:.0%}."
    )
    return _shares(source, "How far users differ", finding, spread=True)


@from_log(loves)
def love_rate(source: Loves) -> Figure:
    """The corrected Figure 5: observed over expected loves, which is 1 at a constant rate."""
    if source.late_share is None:
        raise InputError(source.findings["rate"])
    # An interval that expects hardly a love would set the scale, and say nothing.
    expected = pl.col("expected")
    rows = source.rate.filter(expected >= (expected.max() / 4).clip(upper_bound=3))

    def draw(axes: Axes) -> None:
        ratio, low, high = rows.select("ratio", "low", "high").to_numpy().T
        axes.axhline(1, **style.DASHED)
        style.band(axes, _middles(rows), ratio, low, high)
        axes.set_ylim(0, max(2, 1.15 * ratio.max()))
        axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
        style.count_axis(axes.xaxis)
        style.label(axes, _PLAYS_SO_FAR, "Observed ÷ expected, with 95% interval")

    return Figure(f"When {source.kind}s come, corrected", source.findings["rate"], rows, draw)


@from_log(loves, "Jawaheer, Fig. 7")
def track_effects(source: Loves) -> Figure:
    """(after - before) / all listens, for each track that one user loved."""
    table = _require_dates(source, source.track_effects)

    def draw(axes: Axes) -> None:
        rows = style.thinned(table.with_row_index(offset=1), _MOST_TRACKS)
        x, effect = rows["index"].to_numpy(), rows["effect"].to_numpy()
        colours, size = np.where(effect < 0, ORANGE, BLUE), min(600 / len(x), 16)
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.vlines(x, 0, effect, colors=colours.tolist(), linewidth=min(120 / len(x), 1.4))
        axes.scatter(x, effect, size, colours, linewidths=0, zorder=3)
        axes.set(ylim=(-1.08, 1.08), yticks=[-1, -0.5, 0, 0.5, 1])
        style.count_axis(axes.xaxis)
        style.label(axes, f"Tracks, in order of {source.kind}", "(After − before) ÷ all listens")

    effect = table["effect"]
    finding = (
        f"{_who(source)} played {(effect > 0).sum():,} of {words.counted(table.height, 'track')} "
        f"more after the {source.kind} than before, and {(effect < 0).sum():,} less."
    ) + f" {_MOST_TRACKS} of them are drawn." * (table.height > _MOST_TRACKS)
    return Figure("One listener, track by track", finding, table, draw)


@from_log(loves, "Jawaheer, Fig. 8")
def user_effects(source: Loves) -> Figure:
    """How the users' mean effects are spread."""
    table = _require_dates(source, source.user_effects)
    _require_users(table.height)

    def draw(axes: Axes) -> None:
        users, edges = np.histogram(table["effect"].to_numpy(), np.arange(-10, 11) / 10)
        colours = np.where(edges[:-1] < 0, ORANGE, BLUE)
        axes.bar(edges[:-1] + 0.05, users / table.height, 0.088, color=colours)
        axes.set_xticks([-1, -0.5, 0, 0.5, 1])
        style.percent_axis(axes.yaxis)
        style.label(axes, "Mean of (after − before) ÷ all listens", "Share of users")

    title = f"After a {source.kind}"
    return Figure(title, source.findings["effect"], table, draw)


@from_log(loves)
def controlled_effect(source: Loves) -> Figure:
    """The change in listens after a love against matched tracks, beside its placebo."""
    findings, kind = source.findings, source.kind
    if source.controlled is None:
        raise InputError(findings["controlled"])
    names = {"controlled": f"After the {kind}", "placebo": "Placebo"}
    rows = source.estimates.filter(pl.col("measure").is_in(list(names)))

    def draw(axes: Axes) -> None:
        shown = [names[measure] for measure in rows["measure"]]
        style.intervals(axes, shown, rows.select("value", "low", "high"), null=0)
        for place, value in enumerate(rows["value"]):
            spelled, ground = f"{value:+z.2f}", {"color": "white", "pad": 1}
            axes.text(value, place - 0.14, spelled, ha="center", weight="bold", bbox=ground)
        days = f"{source.window_days:g} days"
        style.label(axes, f"Extra listens in {days}", "Against similar tracks, with 95% interval")

    finding = f"{findings['controlled']} {findings['placebo']}"
    return Figure(f"After a {kind}, with controls", finding, rows, draw)


@from_log(loves)
def love_prediction(source: Loves) -> Figure:
    """How well each weighting scheme, from earlier plays, ranks the tracks that are loved later."""
    rows, finding = source.prediction, source.findings["prediction"]
    if rows.is_empty():
        raise InputError(finding)

    def draw(axes: Axes) -> None:
        style.intervals(axes, rows["scheme"].to_list(), rows.select("auc", "low", "high"), null=0.5)
        style.label(axes, "AUC, with 95% interval", "Weighting scheme")

    title = f"Do the weights foretell {source.kind}s?"
    return Figure(title, finding, rows, draw, height=1 + 0.22 * rows.height)


def _distribution(source: Loves, table: pl.DataFrame, noun: str) -> Figure:
    _require_users(source.profiles.height)
    median, most = (table.filter(pl.col("share") >= share)["count"][0] for share in (0.5, 0.9))

    def draw(axes: Axes) -> None:
        counts, shares = style.thinned(table).to_numpy().T
        axes.step(np.log1p(np.r_[counts[0], counts]), np.r_[0, shares], color=BLUE, where="post")
        axes.set_ylim(0, 1.03)
        style.log_count_axis(axes.xaxis, counts[0], counts[-1])
        style.percent_axis(axes.yaxis, 6)
        style.label(axes, f"{noun.capitalize()}s", "Share of users with at most this many")

    finding = (
        f"Of the {source.profiles.height:,} users with a {source.kind}, half have at most "
        f"{words.counted(median, noun)}, and nine in ten at most {most:,}."
    )
    return Figure(f"{noun.capitalize()}s per user", finding, table, draw)


def _shares(source: Loves, title: str, finding: str, spread: bool) -> Figure:
    def draw(axes: Axes) -> None:
        share, sd = source.rate.select("share", "sd").to_numpy().T
        reach = sd if spread else 0
        style.band(axes, _middles(source.rate), share, np.maximum(share - reach, 0), share + reach)
        axes.set_ylim(bottom=0)
        style.count_axis(axes.xaxis)
        style.percent_axis(axes.yaxis)
        style.label(axes, _PLAYS_SO_FAR, f"Mean share of a user's {source.kind}s{' ± sd' * spread}")

    return Figure(title, finding, source.rate, draw)


def _middles(rate: pl.DataFrame) -> pl.Series:
    return (rate["plays_from"] + rate["plays_to"]) / 2


def _who(source: Loves) -> str:
    return f"User {words.shortened(source.user)}" if source.profiles.height > 1 else "The listener"


def _require_users(users: int) -> None:
    if users < 2:
        raise InputError("The figures that compare users need feedback from at least two.")


def _require_dates(source: Loves, table: pl.DataFrame) -> pl.DataFrame:
    if table.is_empty():
        raise InputError(source.findings["effect"])
    return table
