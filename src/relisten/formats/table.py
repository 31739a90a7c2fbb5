"""A table as a container holds it, before its columns mean anything."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from relisten.errors import InputError

CHUNK_ROWS = 500_000
MAX_COLUMNS = 10_000


class Chunk(NamedTuple):
    """Consecutive rows, and how many among them could not be split into columns."""

    rows: pl.DataFrame
    malformed: int = 0


Piece = Callable[[], Chunk]
"""A chunk that has yet to be parsed, which any thread may do."""


@dataclass
class Table:
    origin: str
    container: str
    """csv, tsv, json, jsonl, parquet, xlsx or frame."""
    names: list[str]
    pieces: Callable[[Sequence[str]], Iterator[Piece]]
    """Go through the named columns from the first row. There is always at least one piece."""
    sheet: str = ""
    likely_types: dict[str, pl.DataType] = field(default_factory=dict)
    """What the first piece showed columns of text to hold. Later ones may be parsed as that."""

    @property
    def is_text(self) -> bool:
        """Whether the container cannot tell the number 7 from the text "7"."""
        return self.container in ("csv", "tsv", "xlsx")


class NotALogError(InputError):
    """A file holds something else. In a folder or an archive, it is passed over."""


@lru_cache(4096)
def key(name: str) -> str:
    """What is left of a column's name without case, spacing, accents and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def distinct_names(names: Sequence[str]) -> list[str]:
    """The cells of a header, with blank and repeated ones numbered."""
    numbered: dict[str, None] = {}
    for position, cell in enumerate(names, 1):
        name = cell.strip() or f"column {position}"
        while name in numbered:
            name = f"{name} ({position})"
        numbered[name] = None
    return list(numbered)
