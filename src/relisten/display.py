"""Results as people read them, in a terminal or a notebook."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime

import polars as pl
from rich.cells import cell_len

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Printable(ABC):
    """A result that shows itself as sentences and tables.

    Declare a dataclass that inherits from it with `repr=False`.
    """

    @abstractmethod
    def blocks(self) -> Iterable[str | pl.DataFrame]:
        """The paragraphs and tables to show, in order."""

    def __repr__(self) -> str:
        return "\n\n".join(
            plain(block) if isinstance(block, str) else text_table(block) for block in self.blocks()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f'<p style="white-space: pre-wrap">{html.escape(block)}</p>'
            if isinstance(block, str)
            else _html_table(block)
            for block in self.blocks()
        )


def plain(text: str) -> str:
    """`text` without the characters that would steer a terminal. Line breaks stay."""
    return "\n".join(_CONTROL.sub("\ufffd", line) for line in text.split("\n"))


def text_table(frame: pl.DataFrame) -> str:
    """Every row of `frame` in aligned columns, with numbers to the right."""
    columns = []
    for column in frame:
        cells = [_CONTROL.sub("\ufffd", cell) for cell in (column.name, *_cells(column))]
        lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        width, numeric = max(lengths), column.dtype.is_numeric()
        padded = [
            " " * (width - length) + cell if numeric else cell + " " * (width - length)
            for cell, length in zip(cells, lengths, strict=True)
        ]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _html_table(frame: pl.DataFrame) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in zip(*map(_cells, frame), strict=True))
    return f"<table>{row('th', frame.columns)}{body}</table>"


def _cells(column: pl.Series) -> list[str]:
    def spell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 10_000 else f"{value:.4f}"
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M:%S}"
        return "" if value is None else str(value)

    return [spell(value) for value in column.to_list()]
