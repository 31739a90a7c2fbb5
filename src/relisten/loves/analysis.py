"""`rl.loves`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from relisten import checks
from relisten.errors import InputError
from relisten.log.clock import Time
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.lookup import user_code
from relisten.loves import effect, prediction, rate
from relisten.loves.join import first_loves, join_listens
from relisten.loves.profiles import distribution, read_profiles, summarise
from relisten.loves.result import Loves
from relisten.units import DAY

_COHORT_LEAST_LOVES = 20
_COHORT_MOST_PLAYS = 2_000
_BYTES_PER_LOVE = 500


def loves(
    log: Log,
    *,
    user: Any = None,
    cohort: bool = False,
    window_days: float = 30,
    interval: int | None = None,
    cut: Time | None = None,
    schemes: Sequence[str] | str | None = None,
    profiles: pl.DataFrame | str | Path | None = None,
    seed: int = 0,
) -> Loves:
    """Set the loves of `log` against its plays, and its bans too if it has any.

    Args:
        user: Analyse this listener alone.
        cohort: Past Table 1 and Figures 1 to 3, keep to the paper's users: those with at least 20
            loves and at most 2,000 plays. Their bans are the ones analysed.
        window_days: The window on each side of a love, for the controlled estimate.
        interval: The plays in each interval of the love-rate curve. By default a round number.
        cut: Weights from plays before this time predict the loves after it. By default, when 70%
            of the loves and bans had been given.
        schemes: The weighting schemes that predict them, which see no feedback. By default the
            six of Sguerra et al., decay and aged-confidence. Linear is always there.
        profiles: Counts for Table 1 and Figures 1 to 3 in place of the log's own: a frame or
            Parquet file with the columns user, plays and loves, as `relisten fetch` writes.
        seed: For the bootstrap.

    >>> import relisten as rl
    >>> found = rl.loves(rl.simulate(love_effect=2))
    >>> found.controlled.low > 0
    True
    """
    require_log(log)
    window_days = checks.number("window_days", window_days, least=0.01, most=36_500)
    interval = None if interval is None else checks.integer("interval", interval, most=10**12)
    cohort = checks.flag("cohort", cohort)
    seed = checks.integer("seed", seed, least=0)
    schemes = prediction.choose_schemes(schemes)
    counted = None if profiles is None else read_profiles(profiles)
    given = first_loves(log)
    if user is not None:
        given = given.filter(pl.col("user") == user_code(log, user))
        if counted is not None:
            counted = counted.filter(pl.col("user").cast(pl.String) == str(user))
    if given.is_empty() and counted is None:
        raise InputError(
            f"{'This log' if user is None else f'User {user!r}'} has no loves or bans. Read a file "
            "of loved tracks together with the plays, or a table with a kind column."
        )
    cut_at = prediction.usual_cut(log, given) if cut is None else log.clock.microseconds("cut", cut)

    require_memory(log, "Analysing loves", extra=_BYTES_PER_LOVE * given.height)
    joined = join_listens(log, given, round(window_days * DAY))
    ranks = prediction.rank_later_loves(log, given, cut_at, schemes)
    chosen = _in_cohort(joined) if cohort else pl.lit(True)

    def analyse(kind: str, counted: pl.DataFrame | None) -> Loves:
        of_kind = pl.col("kind") == kind
        if counted is None:
            counted = _with_ids(log, _profiles(joined.filter(of_kind)))
        counted = counted.filter(pl.col("loves") > 0)
        own = joined.filter(of_kind & chosen)
        effects = effect.paper_effects(own)
        example = _example_user(own)
        return Loves(
            kind=kind,
            loves=own.height,
            dated=own["time"].count(),
            joined=effects.height,
            summary=summarise(counted),
            love_distribution=distribution(counted["loves"]),
            play_distribution=distribution(counted["plays"]),
            profiles=counted,
            user=log.users.gather(example).first(),
            accumulation=rate.accumulation(own.filter(pl.col("user").is_in(example))),
            rate=rate.rate_curve(own, interval, seed),
            late_share=rate.late_share(own, seed),
            track_effects=_with_names(log, effects.filter(pl.col("user").is_in(example))),
            user_effects=_with_ids(log, effect.effects_by_user(effects)),
            window_days=window_days,
            controlled=effect.controlled_estimate(own, seed),
            placebo=effect.placebo_estimate(own, seed),
            cut=log.clock.time(cut_at),
            prediction=prediction.compare_schemes(ranks.filter(of_kind & chosen), seed),
        )

    bans = analyse("ban", None) if "ban" in joined.filter(chosen)["kind"] else None
    return replace(analyse("love", counted), bans=bans)


def _profiles(loves: pl.DataFrame) -> pl.DataFrame:
    return loves.group_by("user", maintain_order=True).agg(
        pl.col("plays").first(), loves=pl.len().cast(pl.Int64)
    )


def _in_cohort(joined: pl.DataFrame) -> pl.Expr:
    members = _profiles(joined.filter(pl.col("kind") == "love")).filter(
        pl.col("loves") >= _COHORT_LEAST_LOVES, pl.col("plays") <= _COHORT_MOST_PLAYS
    )
    if members.is_empty():
        raise InputError(
            f"No user has at least {_COHORT_LEAST_LOVES} loves and at most "
            f"{_COHORT_MOST_PLAYS:,} plays. Leave out cohort to analyse every user."
        )
    return pl.col("user").is_in(members["user"].implode())


def _example_user(loves: pl.DataFrame) -> list[int]:
    """The code of the user with most joined loves, in a list that is empty if there is no user."""
    counts = loves.group_by("user").agg(pl.col("before").count())
    return counts.sort("before", "user", descending=[True, False])["user"].head(1).to_list()


def _with_ids(log: Log, table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(log.users.gather(table["user"]))


def _with_names(log: Log, effects: pl.DataFrame) -> pl.DataFrame:
    effects = effects.sort("time", "item")
    figures = effects.select(log.clock.times(effects["time"]), "before", "after", "effect")
    return log.catalogue[effects["item"]].hstack(figures)
