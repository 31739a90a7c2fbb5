"""Items that are spelled in several ways: which spellings are one item, and which to show.

Rows have a `count`, and some of `artist` and `title` (the `names`). Text is worked on in slices,
so that its passing copies take little memory.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from relisten.formats.values import fold
from relisten.threads import map_threads

SLICE_ROWS = 50_000


def commonest(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A row of each `key` that has its most frequent spelling, whatever the order of the input."""
    unnamed = [pl.col(name).is_null() for name in names]
    rarity = -pl.col("count").sum().over("key", *names)
    return rows.sort("key", *unnamed, rarity, *names).filter(pl.col("key").is_first_distinct())


def rivals(order: np.ndarray, is_first: np.ndarray) -> Iterator[np.ndarray]:
    """The rows that share their key with another, in slices that part no key's rows.

    `order` puts the rows of a key together, and `is_first` marks where each key starts in it.
    """
    is_shared = ~(is_first & np.append(is_first[1:], True))
    order, starts = order[is_shared], np.flatnonzero(is_first[is_shared])
    cuts = starts[np.diff(starts // SLICE_ROWS, prepend=-1) > 0]
    for start, stop in pairwise([*cuts, len(order)]):
        yield order[start:stop]


def identify_by_name(rows: pl.DataFrame, names: list[str]) -> pl.Series:
    """Each row's `item`. One that has none takes its namesake's, or else "Artist - Title"."""
    dtype = rows.schema.get("item", pl.String)
    given = pl.col("item").cast(pl.String) if "item" in rows else pl.lit(None, pl.String)
    key = pl.concat_str([fold(pl.col(name)).fill_null("") for name in names], separator="\x1f")
    own = pl.coalesce(given, pl.concat_str(names, separator=" - ", ignore_nulls=True))

    def alone(part: pl.DataFrame) -> pl.DataFrame:
        return part.select(item=own, hash=key.hash(), labelled=given.is_null())

    item, hashes, labelled = pl.concat(map_threads(alone, rows.iter_slices(SLICE_ROWS)))
    item, is_labelled = item.rechunk(), labelled.to_numpy(writable=True)

    donor = np.arange(rows.height, dtype=np.uint32)
    for run in _alike(hashes):
        spellings = rows[run].with_columns(row=run, item=given, key=key)
        # A spelling has a row in each codebook that met it.
        rarity = -pl.col("count").sum().over("item", *names)
        with_id = spellings.drop_nulls("item").sort(rarity, "item")
        best = pl.concat([with_id, commonest(spellings, names)]).unique("key", keep="first")
        lacking = spellings.filter(pl.col("item").is_null())["key", "row"]
        _, takers, givers = lacking.join(best["key", "row"], on="key")
        donor[takers.to_numpy()] = givers.to_numpy()

    # "A - B" with "C" and "A" with "B - C" are two tracks, so they need two ids.
    tracks = np.flatnonzero(is_labelled & (donor == np.arange(rows.height, dtype=np.uint32)))
    for run in _alike(item.hash()[tracks]):
        alike = rows[tracks[run]].select(row=tracks[run], item=own, key=key)
        nth = pl.col("key").rank("dense").over("item")
        clashes = alike.with_columns(nth=nth).filter(pl.col("nth") > 1)
        item.scatter(clashes["row"], clashes["item"] + " (" + clashes["nth"].cast(pl.String) + ")")
    return item[donor] if len(tracks) else item[donor].cast(dtype)


def _alike(hashes: pl.Series) -> Iterator[np.ndarray]:
    """The `rivals` for each hash. They are few as a rule, so only they are put in order."""
    ordered = np.sort(hashes.to_numpy())
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = hashes.is_in(repeated.implode()).arg_true()
    order = rows.gather(hashes[rows].arg_sort())
    return rivals(order.to_numpy(), hashes[order].is_first_distinct().to_numpy())
