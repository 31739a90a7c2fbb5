"""From the ids that people give to codes, and back.

Nothing here runs on Polars' thread pool, which does not survive a fork.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from relisten.caching import cached
from relisten.errors import ParameterError
from relisten.formats.values import fold_one
from relisten.log.ids import NAME_COLUMNS

_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,38}")


@dataclass(frozen=True, eq=False)
class Directory:
    """Users or items, one a code. 42 and "42" are the same id; "042" is another."""

    columns: list[pl.Series]
    """The ids, and then any artist and title."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> "Directory":
        return cls([column.rechunk() for column in table])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def ids(self) -> pl.Series:
        return self.columns[0]

    def codes(self, ids: Iterable[str]) -> np.ndarray:
        """The code of each id from `spelled`, or -1. "Artist - Title" finds an item too."""
        codes = [code if (code := self._exact(id_)) >= 0 else self._near(id_) for id_ in ids]
        return np.array(codes, np.int64)

    def rows(self, codes: np.ndarray) -> list[pl.Series]:
        return gathered(self.columns, codes)

    def typed(self, ids: list[str]) -> pl.Series:
        """Any ids as a column: of this directory's type if they fit it."""
        text = pl.Series(self.ids.name, ids, pl.String)
        if self.ids.dtype.is_integer():
            for dtype in (self.ids.dtype, pl.Int64):
                column = text.cast(dtype, strict=False)
                if not column.has_nulls() and list(map(str, column.to_list())) == ids:
                    return column
        return text

    def extended(self, table: pl.DataFrame) -> "Directory":
        """With the rows of `table` that are new. Existing codes stay."""
        ids = spelled(self.ids.name, table.to_series(0))
        new = table.filter(self.codes(ids) < 0)
        if new.is_empty():
            return self
        added = self.typed(spelled(self.ids.name, new.to_series(0)))
        if added.dtype.is_integer() and self.ids.cast(added.dtype, strict=False).has_nulls():
            added = added.cast(pl.String)
        new = new.cast(pl.String).with_columns(added)
        both = pl.concat(
            [pl.DataFrame(self.columns).cast({added.name: added.dtype}), new], how="diagonal"
        )
        return Directory.of(both.select(added.name, *(n for n in NAME_COLUMNS if n in both)))

    @cached
    def artists(self) -> np.ndarray | None:
        """A number for each item's artist, or -1; None if there are no artists."""
        for column in self.columns:
            if column.name == "artist":
                names = column.to_list()
                numbers: dict[str, int] = {}
                number_of = {
                    name: numbers.setdefault(fold_one(name), len(numbers)) if name else -1
                    for name in dict.fromkeys(names)
                }
                return np.array([number_of[name] for name in names], np.int32)
        return None

    def _exact(self, id_: str) -> int:
        is_number = self._holds_numbers and _WHOLE_NUMBER.fullmatch(id_)
        return self._by_id.get(int(id_) if is_number else id_, -1)

    def _near(self, id_: str) -> int:
        if (code := self._exact(id_.strip())) >= 0:
            return code
        return self._by_name.get(fold_one(id_), -1) if len(self.columns) > 1 else -1

    @cached
    def _holds_numbers(self) -> bool:
        return self.ids.dtype.is_integer()

    @cached
    def _by_id(self) -> dict[int | str, int]:
        return dict(zip(self.ids.to_list(), range(len(self)), strict=True))

    @cached
    def _by_name(self) -> dict[str, int]:
        names = zip(*(column.to_list() for column in self.columns[1:]), strict=True)
        by_name: dict[str, int] = {}
        for code, parts in enumerate(names):
            # A bare title or number could be taken for another item's id.
            if all(parts) and (len(parts) > 1 or parts[0] == self.ids[code]):
                by_name.setdefault(fold_one(" - ".join(parts)), code)
        return by_name


def gathered(columns: list[pl.Series], rows: np.ndarray) -> list[pl.Series]:
    """Several times quicker than `Series.gather` for a few rows."""
    positions = pl.Series(values=rows.astype(np.uint32))
    return [column[positions] for column in columns]


def spelled(name: str, given: Any) -> list[str]:
    """One id or many, as text."""
    if isinstance(given, pl.Series | np.ndarray):
        given = given.to_list() if isinstance(given, pl.Series) else given.tolist()
    one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    return [_spell(name, id_) for id_ in ([given] if one else given)]


def _spell(name: str, id_: Any) -> str:
    if isinstance(id_, str):
        return id_ if id_.isascii() else id_.encode(errors="replace").decode()
    whole = isinstance(id_, Integral) or (isinstance(id_, float) and id_.is_integer())
    if isinstance(id_, bool) or not whole or not abs(int(id_)) < 2**128:
        raise ParameterError(f"An id in {name} must be text or a whole number of up to 38 digits.")
    return str(int(id_))
