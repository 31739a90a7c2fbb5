"""What follows a love: the paper's Figures 7 and 8, and the controlled estimate."""

import polars as pl

from relisten.loves.bootstrap import LEAST_LOVES, Estimate, estimate_means


def paper_effects(loves: pl.DataFrame) -> pl.DataFrame:
    """The loves that have a date and a listen, with (after - before) / all listens as `effect`."""
    before, after = pl.col("before"), pl.col("after")
    return loves.drop_nulls("before").with_columns(effect=(after - before) / (after + before))


def effects_by_user(effects: pl.DataFrame) -> pl.DataFrame:
    """user, tracks and their mean effect."""
    # Rounding keeps effects that cancel, such as 1/3 and twice -1/6, from falling below zero.
    mean = pl.col("effect").mean().round(12) + 0.0
    return effects.group_by("user", maintain_order=True).agg(
        tracks=pl.len().cast(pl.Int64), effect=mean
    )


def controlled_estimate(loves: pl.DataFrame, seed: int) -> Estimate | None:
    """The mean difference from matched controls.

    A control that is loved later in its window has part of the effect too, which would shrink the
    difference. Leaving it out would select on the future, so the difference is divided by the
    share of time in which the controls stayed unloved (a Wald estimate).
    """
    matched = loves.filter(pl.col("controls") > 0)
    unloved = 1 - matched["crossover"].to_numpy()
    if unloved.sum() < LEAST_LOVES:
        return None
    return estimate_means(matched["user"], matched["difference"].to_numpy()[None], seed, unloved)[0]


def placebo_estimate(loves: pl.DataFrame, seed: int) -> Estimate | None:
    """The mean difference from the same controls one window earlier, when nothing had happened.

    Matching afresh at that date would not do: a track that will be loved is bound to be played
    again and its controls are not, so that placebo is above zero even where the estimate is sound.
    """
    matched = loves.filter(pl.col("placebo_controls") > 0)
    if matched.height < LEAST_LOVES:
        return None
    return estimate_means(matched["user"], matched["placebo_difference"].to_numpy()[None], seed)[0]
