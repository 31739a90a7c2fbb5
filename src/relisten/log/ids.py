"""Raw ids become dense integers here, in the order of the sorted ids."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
import polars as pl

from relisten.log.codebook import Codebook
from relisten.log.spellings import SLICE_ROWS, commonest, identify_by_name, rivals

LONE_LISTENER = "listener"
"""The id of the user of a source that names nobody."""

_NOBODY = "nobody"

NAME_COLUMNS = ("artist", "title")

# As measured: the bytes for each spelling, and how many times its text is in memory.
_PEAK_BY_ID = 120, 2
_PEAK_BY_NAME = 160, 3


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
        self._typed_text = self._lacks_ids = False
        self._lock = Lock()

    @property
    def peak_bytes(self) -> int:
        """The most memory that the spellings met so far will take, up to the end of `settle`."""
        with self._lock:
            books = [book for _, book in self._books.values()]
            each, copies = _PEAK_BY_NAME if self._lacks_ids else _PEAK_BY_ID
        return sum(each * len(book) + copies * book.text_bytes for book in books)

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
            self._lacks_ids |= self._role == "item" and "item" not in keys
            if shape not in self._books:
                self._books[shape] = len(self._books), Codebook()
            index, book = self._books[shape]
        return index, book.encode(keys, counts)

    def settle(self) -> Ids:
        """The ids of all that was met. Nothing can be encoded afterwards."""
        role = self._role
        if not self._books:
            return Ids(pl.DataFrame(schema={role: pl.String}), [], np.zeros(0, np.int64))
        ends = np.cumsum([len(book) for _, book in self._books.values()])
        rows = _joined([book.close() for _, book in self._books.values()], role)
        if role in rows and not self._typed_text:
            rows = rows.with_columns(_integers_if_spelled_so(rows[role]))
        names = [name for name in NAME_COLUMNS if name in rows]
        if role not in rows or rows[role].has_nulls():
            rows = rows.with_columns(item=identify_by_name(rows, names))

        order = _sorting_order(rows[role])
        is_first = _starts_run(rows[role], order)
        codes = np.empty(rows.height, np.int32)
        codes[order] = np.cumsum(is_first, dtype=np.int32) - 1
        chosen = order[is_first]
        for run in rivals(order, is_first) if names else ():
            best = commonest(rows[run].with_columns(row=run, key=codes[run]), names)
            chosen[best["key"].to_numpy()] = best["row"].to_numpy()
        counts = np.zeros(len(chosen), np.int64)
        np.add.at(counts, codes, rows["count"].to_numpy())
        return Ids(rows[[role, *names]][chosen], np.split(codes, ends[:-1]), counts)


def _joined(books: list[pl.DataFrame], role: str) -> pl.DataFrame:
    books = _with_lone_listener(books)
    if len({book.schema[role] for book in books if role in book}) > 1:
        # Polars would join a signed and an unsigned type as floats, which lose digits.
        books = [book.with_columns(pl.col(f"^{role}$").cast(pl.String)) for book in books]
    return pl.concat(books, how="diagonal").rechunk()


def _sorting_order(ids: pl.Series) -> np.ndarray:
    if ids.dtype.is_integer():
        return ids.arg_sort().to_numpy()
    # With a second key, Polars sorts a compact copy of the text, which is twice as fast.
    order = pl.arg_sort_by(ids.name, pl.repeat(False, pl.len()))
    return ids.to_frame().select(order).to_series().to_numpy()


def _starts_run(ids: pl.Series, order: np.ndarray) -> np.ndarray:
    """For each id in `order`, whether it differs from the one before."""
    is_first = np.ones(len(ids), np.bool_)
    for start in range(0, len(ids), SLICE_ROWS):
        ordered = ids[order[start : start + SLICE_ROWS + 1]]
        is_first[start + 1 : start + len(ordered)] = (ordered[1:] != ordered[:-1]).to_numpy()
    return is_first


def _with_lone_listener(books: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """The rows that name nobody are those of the only user who is named, or else of their own."""
    if not any(_NOBODY in book.columns for book in books):
        return books
    named = [book["user"] for book in books if "user" in book.columns]
    # A book has a row for each spelling, so its first two may be one user.
    is_one = len({str(user) for users in named for user in users.unique().head(2)}) == 1
    user = pl.lit(named[0].head(1)) if is_one else pl.lit(LONE_LISTENER)
    return [book.select(user.alias("user"), "count") if _NOBODY in book else book for book in books]


def _integers_if_spelled_so(ids: pl.Series) -> pl.Series:
    if ids.dtype.is_integer():
        return ids
    integers = []
    for part in ids.to_frame().iter_slices(SLICE_ROWS):
        digits = part.to_series().str.strip_suffix(".0")  # As pandas writes a column with a gap.
        integers.append(digits.cast(pl.Int64, strict=False))
        if not integers[-1].cast(pl.String).equals(digits):
            return ids
    return pl.concat(integers).rechunk()
