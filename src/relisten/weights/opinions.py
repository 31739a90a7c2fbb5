"""Which loves and bans still stand."""

import polars as pl


def standing_opinions(feedback: pl.DataFrame) -> pl.DataFrame:
    """user, item and opinion (1 for a love, -1 for a ban), from feedback rows in time order.

    A pair's last love or ban stands, unless an unlove or unban of it follows.
    """
    kind, row = pl.col("kind"), pl.col("row")
    last = {
        name: pl.when(kind == name).then(row).max().fill_null(-1)
        for name in ("love", "unlove", "ban", "unban")
    }
    loved = pl.col("love") > pl.max_horizontal("unlove", "ban")
    banned = pl.col("ban") > pl.max_horizontal("unban", "love")
    return (
        feedback.with_columns(row=pl.int_range(pl.len()))
        .group_by("user", "item")
        .agg(**last)
        .filter(loved | banned)
        .select("user", "item", opinion=loved.cast(pl.Int8) - banned.cast(pl.Int8))
        .sort("user", "item")
    )
