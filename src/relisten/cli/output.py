"""Where a command's table goes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from relisten.checks import expanded
from relisten.errors import OutputError
from relisten.progress import note

if TYPE_CHECKING:
    import polars as pl

PAGE_ROWS = 20_000
"""Aligned and printed at a time: as text, a row takes twenty times its memory."""


def deliver(table: "pl.DataFrame | Iterable[pl.DataFrame]", output: Path | None) -> None:
    """Write a table, whole or in pieces, to `output`; or print it if there is none."""
    import polars as pl

    from relisten.display import text_table
    from relisten.formats.write import write_table

    if output is None:
        rows = table if isinstance(table, pl.DataFrame) else pl.concat(table)
        print(text_table(rows.head(PAGE_ROWS)))
        for page in rows.slice(PAGE_ROWS).iter_slices(PAGE_ROWS):
            _names, _rule, body = text_table(page).split("\n", 2)
            print(body)
    else:
        write_table(table, output)
        note(f"Wrote {output}.")


def protect_inputs(inputs: Sequence[str | Path | None], *outputs: str | Path | None) -> None:
    """Refuse an output that is one of the files to be read, under whatever name."""
    from relisten.formats.files import find
    from relisten.formats.reader import DATA_FILE

    for output in filter(None, outputs):
        if not os.path.isfile(target := expanded(output)):  # noqa: PTH113 (it never raises)
            continue
        paths = [path for source in inputs if source for path in find(source)]
        places = [target, *(target.resolve().parents if DATA_FILE.fullmatch(target.name) else [])]
        if any(place.samefile(path) for place in places for path in paths if path.exists()):
            raise OutputError(
                f"Cannot write {output}: it is read as input, and would be lost. "
                "Choose another name or folder."
            )
