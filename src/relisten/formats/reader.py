"""Recognise each source by its content, and read it."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from relisten.formats import columnar, delimited, files, roles, text
from relisten.formats.batch import Batch
from relisten.formats.layout import Layout
from relisten.formats.options import Columns
from relisten.formats.tabular import read_table


def read_batches(sources: Iterable[Any], columns: Columns | None = None) -> Iterator[Batch]:
    """Read paths, globs, folders, archives and frames, in bounded memory."""
    columns = columns or Columns()
    layout = Layout("table")
    for number, source in enumerate(sources, 1):
        if not isinstance(source, str | os.PathLike):
            yield from read_table(columnar.open_frame(source, f"frame {number}"), layout, columns)
            continue
        for file in (file for path in files.find(source) for file in files.files_under(path)):
            if file.head(4) == b"PAR1":
                with file.on_disk() as path:
                    yield from read_table(columnar.open_parquet(path, file.origin), layout, columns)
                continue
            head = text.head_of(file, columns.encoding)
            familiarity = partial(roles.familiarity, columns=columns, layouts=[])
            table = delimited.open_delimited(file, head, columns.encoding, [], familiarity)
            yield from read_table(table, layout, columns)
