"""When in a history loves come: the paper's Figures 4 to 6, and the corrected curve."""

import math

import numpy as np
import polars as pl

from relisten.errors import ParameterError
from relisten.loves.bootstrap import (
    LEAST_LOVES,
    Estimate,
    estimate_means,
    margins,
    resampling_groups,
)

_MOST_INTERVALS = 1000


def accumulation(loves: pl.DataFrame) -> pl.DataFrame:
    """One user's loves so far: at the start, at each play count with a love, and at the end."""
    position = np.sort(loves["position"].drop_nulls().to_numpy())
    plays = np.unique(np.r_[0, position, loves["plays"].head(1)]) if len(position) else position
    return pl.DataFrame({"plays": plays, "loves": np.searchsorted(position, plays, "right")})


def rate_curve(loves: pl.DataFrame, interval: int | None, seed: int) -> pl.DataFrame:
    """The paper's curve and the corrected one, over intervals of a user's running play count."""
    loves = loves.drop_nulls("position")
    plays = loves.unique("user")["plays"].to_numpy()
    width = interval or _round_width(plays)
    count = math.ceil(plays.max(initial=0) / width)
    if count > _MOST_INTERVALS:
        least = math.ceil(plays.max() / _MOST_INTERVALS)
        raise ParameterError(f"interval must be at least {least:,} for histories this long.")
    start = np.arange(count) * width
    loves = loves.with_columns(interval=(pl.col("position") - 1).clip(0) // width)
    return pl.DataFrame(
        {
            "plays_from": start + 1,
            "plays_to": start + width,
            "users": len(plays) - np.searchsorted(np.sort(plays), start, "right"),
            **_mean_shares(loves, len(plays), count),
            **_observed_over_expected(loves.filter("inside"), width, count, seed),
        },
        nan_to_null=True,
    )


def late_share(loves: pl.DataFrame, seed: int) -> Estimate | None:
    """The share of loves in the later half of their user's listens: 0.5 at a constant rate."""
    inside = loves.filter("inside")
    if inside.height < LEAST_LOVES:
        return None
    # The middle listen of an odd number belongs to both halves.
    side = np.sign(2 * inside["position"].to_numpy() - 1 - inside["plays"].to_numpy())
    [share] = estimate_means(inside["user"], (side[None] + 1) / 2, seed)
    return share._replace(low=max(share.low, 0.0), high=min(share.high, 1.0))


def _round_width(plays: np.ndarray) -> int:
    """1, 2 or 5 times a power of ten, so that most histories span 20 intervals or fewer."""
    least = max(np.quantile(plays, 0.95) / 20, plays.max() / 100, 1) if len(plays) else 1
    power = 10 ** int(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def _mean_shares(loves: pl.DataFrame, users: int, count: int) -> dict[str, np.ndarray]:
    """A user whose history ends before an interval has a share of zero there, as in the paper."""
    cells = loves.group_by("user", "interval", maintain_order=True).len()
    interval = cells["interval"].to_numpy()
    share = cells.select(pl.col("len") / pl.col("len").sum().over("user")).to_series().to_numpy()
    mean = np.bincount(interval, share, count) / users
    squares = np.maximum(np.bincount(interval, share**2, count) - users * mean**2, 0)
    return {"share": mean, "sd": np.sqrt(squares / (users - 1 or np.nan))}


def _observed_over_expected(
    loves: pl.DataFrame, width: int, count: int, seed: int
) -> dict[str, np.ndarray]:
    group = resampling_groups(loves["user"])
    groups = group.max(initial=0) + 1

    def tally(interval: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(group * count + interval, weight, groups * count).reshape(groups, count)

    # A love is expected equally at each of its user's listens: in whole intervals, then a last.
    plays = loves["plays"].to_numpy()
    last = (plays - 1) // width
    ending = tally(last, width / plays)
    whole = ending[:, ::-1].cumsum(axis=1)[:, ::-1] - ending
    expected_by_group = whole + tally(last, (plays - last * width) / plays)
    observed_by_group = tally(loves["interval"].to_numpy())

    observed, expected = observed_by_group.sum(axis=0), expected_by_group.sum(axis=0)
    divisor = np.where(expected > 0, expected, np.nan)
    ratio = observed / divisor
    # Resampling sees no spread in an interval with no love, so a count's own noise is the floor.
    noise = 2 * np.sqrt(observed + 1) / divisor
    margin = np.maximum(margins(observed_by_group, expected_by_group, seed), noise)
    return {
        "observed": observed,
        "expected": expected,
        "ratio": ratio,
        "low": np.maximum(ratio - margin, 0),
        "high": ratio + margin,
    }
