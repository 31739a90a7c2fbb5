"""Where a command's table goes."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def deliver(table: "pl.DataFrame | Iterable[pl.DataFrame]", output: Path | None) -> None:
    """Write a table, whole or in pieces, to `output`; or print it if there is none."""
    import polars as pl

    from relisten.display import text_table
    from relisten.formats.write import write_table
    from relisten.progress import note

    if output is None:
        print(text_table(table if isinstance(table, pl.DataFrame) else pl.concat(table)))
    else:
        write_table(table, output)
        note(f"Wrote {output}.")
