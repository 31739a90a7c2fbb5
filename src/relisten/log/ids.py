"""Raw ids become dense integers here, in the order of the sorted ids."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
import polars as pl

from relisten.formats.values import fold, tidy
from relisten.log.codebook import Codebook

LONE_LISTENER = "listener"
"""The id of the user of a source that names nobody."""

_NOBODY = "nobody"

NAME_COLUMNS = ("artist", "title")


@dataclass(frozen=True)
class Ids:
    """The settled ids, and the way from each codebook's numbers to their codes."""

    table: pl.DataFrame
    """One row a code: the raw id, then for items any artist and title."""
    codes: list[np.ndarray]
    counts: np.ndarray
    """Rows seen with each code."""


class IdCoder:
    """Gives users or items draft numbers as batches pass, and settles their codes at the end.

    Who is who, and the type of the ids, can only be decided once every file has been seen. The
    draft numbers depend on which thread came first, and the codes do not.
    """

    def __init__(self, role: str) -> None:
        self._role = role
        self._books: dict[tuple[object, ...], tuple[int, Codebook]] = {}
        self._typed_text = False
        self._lock = Lock()

    def __len__(self) -> int:
        """The spellings met so far."""
        with self._lock:
            return sum(len(book) for _, book in self._books.values())

    def encode(
        self, frame: pl.DataFrame, untyped: bool, counts: np.ndarray | None = None
    ) -> tuple[int, np.ndarray]:
        """Which codebook numbered the rows of `frame`, and their numbers. Safe on threads."""
        wanted = ("item", *NAME_COLUMNS) if self._role == "item" else ("user",)
        if columns := [name for name in wanted if name in frame.columns]:
            keys = frame[columns]
        else:
            keys = pl.DataFrame({_NOBODY: pl.zeros(frame.height, pl.Int8, eager=True)})
        is_text = self._role in keys.columns and not keys.dtypes[0].is_integer()
        shape = tuple((name, dtype.base_type()) for name, dtype in keys.schema.items())
        with self._lock:
            self._typed_text |= is_text and not untyped
            if shape not in self._books:
                self._books[shape] = len(self._books), Codebook()
            index, book = self._books[shape]
        return index, book.encode(keys, counts)

    def settle(self) -> Ids:
        role = self._role
        books = [book.rows() for _, book in self._books.values()]
        if not books:
            return Ids(pl.DataFrame(schema={role: pl.String}), [], np.zeros(0, np.int64))
        books = _with_lone_listener(books)
        if len({book.schema[role] for book in books if role in book.columns}) > 1:
            # Polars would join a signed and an unsigned type as floats, which lose digits.
            books = [book.with_columns(pl.col(f"^{role}$").cast(pl.String)) for book in books]
        rows = pl.concat(books, how="diagonal")
        rows = rows.with_columns(
            tidy(pl.col(text.name)) for text in rows if text.dtype == pl.String
        )
        if role in rows.columns and not self._typed_text:
            rows = rows.with_columns(_integers_if_spelled_so(rows[role]))
        names = [name for name in NAME_COLUMNS if name in rows.columns]
        if role not in rows.columns or rows[role].has_nulls():
            rows = _identify_by_name(rows, names)
        order = _sorting_order(rows[role])
        ordered = rows.rechunk()[order]
        ordered = ordered.with_columns(code=pl.col(role).rle_id().cast(pl.Int32))
        codes = np.empty(rows.height, np.int32)
        codes[order.to_numpy()] = ordered["code"].to_numpy()
        return Ids(
            _commonest(ordered, "code", names).select(role, *names),
            np.split(codes, np.cumsum([book.height for book in books])[:-1]),
            np.bincount(codes, rows["count"].to_numpy()).astype(np.int64),
        )


def _sorting_order(ids: pl.Series) -> pl.Series:
    """With a second key, Polars sorts a compact copy of the text, which is twice as fast."""
    return ids.to_frame().select(pl.arg_sort_by(ids.name, pl.int_range(pl.len()))).to_series()


def _with_lone_listener(books: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """The rows that name nobody are those of the only user who is named, or else of their own."""
    if not any(_NOBODY in book.columns for book in books):
        return books
    named = [book["user"] for book in books if "user" in book.columns]
    is_one = len({str(user) for users in named for user in users.head(2)}) == 1
    user = pl.lit(named[0].head(1)) if is_one else pl.lit(LONE_LISTENER)
    return [book.select(user.alias("user"), "count") if _NOBODY in book else book for book in books]


def _integers_if_spelled_so(ids: pl.Series) -> pl.Series:
    if ids.dtype.is_integer():
        return ids
    digits = ids.str.strip_suffix(".0")  # As pandas writes a column that had a gap in it.
    integers = digits.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(digits) else ids


def _may_repeat(keys: pl.Series) -> pl.Series:
    """True for each key that is not alone, and perhaps for another. Hashes compare faster."""
    hashes = keys.hash()
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def _commonest(rows: pl.DataFrame, key: str, names: list[str]) -> pl.DataFrame:
    """The row of each key that has its most frequent spelling, whatever the order of the input."""
    rivals = rows.with_row_index("row").filter(_may_repeat(rows[key]))
    unnamed = [pl.col(name).is_null() for name in names]
    rarity = -pl.col("count").sum().over(key, *names)
    losers = rivals.sort(*unnamed, rarity, *names).filter(~pl.col(key).is_first_distinct())
    is_kept = np.ones(rows.height, np.bool_)
    is_kept[losers["row"].to_numpy()] = False
    return rows.filter(is_kept)


def _identify_by_name(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Give each row with no item id that of its namesake, or else the id "Artist - Title"."""
    given = pl.col("item").cast(pl.String) if "item" in rows.columns else pl.lit(None, pl.String)
    key = pl.concat_str([fold(pl.col(name)).fill_null("") for name in names], separator="\x1f")
    dtype = rows.schema.get("item", pl.String)
    label = pl.concat_str(names, separator=" - ", ignore_nulls=True)
    rows = rows.lazy().with_columns(item=given, key=key, found=label).collect()

    # Only the few names that are spelled in several ways need to be matched up.
    spellings = rows.with_row_index().filter(_may_repeat(rows["key"]))
    namesakes = spellings.drop_nulls("item").sort("count", "item", descending=[True, False])
    best = pl.concat(
        [namesakes.select("key", found="item"), _commonest(spellings, "key", names)["key", "found"]]
    ).unique("key", keep="first")
    matched = spellings["index", "key"].join(best, on="key")
    rows = rows.with_columns(rows["found"].scatter(matched["index"], matched["found"]))
    is_labelled = pl.col("item").is_null() & ~pl.col("key").is_in(namesakes["key"].implode())
    rows = rows.with_columns(labelled=is_labelled, item=pl.coalesce("item", "found"))

    # "A - B" with "C" and "A" with "B - C" are two tracks, so they need two ids.
    alike = rows.with_row_index().filter(_may_repeat(rows["item"]) & rows["labelled"])
    clashes = alike.with_columns(nth=pl.col("key").rank("dense").over("item")).filter(
        pl.col("nth") > 1
    )
    numbered = clashes.select(pl.format("{} ({})", "item", "nth")).to_series()
    item = rows["item"].scatter(clashes["index"], numbered)
    item = item if rows["labelled"].any() else item.cast(dtype)
    return rows.with_columns(item).drop("key", "found", "labelled")
