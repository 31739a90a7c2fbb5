"""The result of a comparison, and its files."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from relisten.atomic import replacing
from relisten.checks import expanded
from relisten.compare import layout, markup
from relisten.display import Printable
from relisten.errors import InputError, OutputError
from relisten.formats.write import csv_text
from relisten.scorers.settings import Settings, read_json

FORMAT = {"format": "relisten comparison", "version": 1}
WRITERS = {".csv": "to_csv", ".json": "to_json", ".md": "to_markdown", ".tex": "to_latex"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """What `rl.compare` found. It prints as tables, in a terminal or a notebook."""

    verdict: str
    """One sentence on the target that steered the search."""
    winner: str
    """The weighting that was best on validation."""
    settings: Settings | None
    """The winner's, for `Recommender`. None in a loaded result that your own scheme won."""
    table: pl.DataFrame
    """One row a target and method: target, method, group, users, the four test metrics, and
    `validation` (NDCG@10); `difference` in NDCG@10 from the method `against`, with `low`, `high`
    and `p`; `settings` as JSON. The paper protocol adds `_sd` and `_stars` for each metric."""
    gains: pl.DataFrame
    """The recommender's relative gains in NDCG@10: target, against, group, gain, low, high, p."""
    trials: pl.DataFrame
    """Every trial: method, settings, and its validation NDCG@10 on each kind of target."""
    parts: pl.DataFrame
    """part, users, items and events, before any filter."""
    filters: pl.DataFrame
    """The users and events that each filter of the paper protocol removed."""
    training: pl.DataFrame
    """The paper's Table 1, under its protocol."""
    arguments: dict[str, Any]
    """`rl.compare(log, **arguments)` repeats the run; your own schemes appear by name."""
    source: dict[str, Any]
    """The log's events and users, the users sampled, and a digest of their events."""
    versions: dict[str, str]

    def blocks(self) -> Iterable[str | pl.DataFrame]:
        return layout.blocks(self)

    def to_csv(self) -> str:
        """`table`, with what repeats the run in three more columns."""
        record = {name: json.dumps(getattr(self, name)) for name in layout.RECORD}
        return csv_text(self.table.with_columns(**{k: pl.lit(v) for k, v in record.items()}))

    def to_json(self) -> str:
        """Everything. `Comparison.load` and `relisten train --settings` read it."""
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        storable = self.settings is not None and not callable(self.settings.scheme)
        content["settings"] = self.settings.to_dict() if self.settings and storable else None
        return json.dumps(FORMAT | content, indent=2, default=pl.DataFrame.to_dicts) + "\n"

    def to_markdown(self) -> str:
        return markup.markdown(self.blocks())

    def to_latex(self) -> str:
        """Paragraphs and tables for a document that loads booktabs."""
        return markup.latex(self.blocks())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .csv, .json, .md or .tex file."""
        text = getattr(self, writer_for(path))()
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Comparison":
        """Read the .json file that `save` wrote."""
        content = read_json(path, "relisten comparison")
        try:
            values: dict[str, Any] = {
                field.name: pl.DataFrame(content[field.name], infer_schema_length=None)
                if field.type is pl.DataFrame
                else content[field.name]
                for field in fields(cls)
            }
            values["settings"] = content["settings"] and Settings(**content["settings"])
            result = cls(**values)
            repr(result)
        except (
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            pl.exceptions.PolarsError,
        ) as error:
            raise InputError(f"{path} is damaged. Write it again with relisten compare.") from error
        return result


def writer_for(path: str | os.PathLike[str]) -> str:
    """The method of `Comparison` that gives the text for a file of this name."""
    if (extension := expanded(path).suffix.lower()) not in WRITERS:
        raise OutputError(
            f"Cannot tell what to write from the name {path}. End it in {', '.join(WRITERS)}."
        )
    return WRITERS[extension]
