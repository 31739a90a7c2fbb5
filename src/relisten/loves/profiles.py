"""How much users play and love: the paper's Table 1 and Figures 1 to 3."""

from pathlib import Path

import polars as pl

from relisten.errors import InputError

_COUNTS = ("plays", "loves")


def read_profiles(source: pl.DataFrame | str | Path) -> pl.DataFrame:
    """user, plays and loves, from a frame or from the Parquet file that a harvest writes."""
    try:
        given = pl.read_parquet(source, glob=False) if isinstance(source, str | Path) else source
        profiles = pl.DataFrame(given).select("user", pl.col(_COUNTS).cast(pl.Int64)).drop_nulls()
    except (OSError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            "profiles must be a frame or a Parquet file with the columns user, plays and loves, "
            f"such as the profiles.parquet of `relisten fetch`: {str(error).splitlines()[0]}"
        ) from error
    if profiles["user"].is_duplicated().any() or any((profiles[c] < 0).any() for c in _COUNTS):
        raise InputError("profiles must have one row for each user, and no negative count.")
    return profiles


def summarise(profiles: pl.DataFrame) -> pl.DataFrame:
    """The mean, median and sample standard deviation of each count."""
    return (
        profiles.unpivot(list(_COUNTS), variable_name="measure")
        .group_by("measure", maintain_order=True)
        .agg(
            users=pl.len().cast(pl.Int64),
            mean=pl.col("value").mean(),
            median=pl.col("value").median(),
            sd=pl.col("value").std(),
        )
    )


def distribution(counts: pl.Series) -> pl.DataFrame:
    """Each count that occurs, and the share of users who have at most that."""
    users = counts.rename("count").value_counts(name="users").sort("count")
    return users.select("count", share=pl.col("users").cum_sum() / len(counts))
