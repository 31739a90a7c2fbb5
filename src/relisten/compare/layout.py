"""A comparison as the paragraphs and tables that people read."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

from relisten.compare.entries import BASELINE
from relisten.compare.verdict import TARGET_WORDS
from relisten.evaluation.metrics import METRICS

if TYPE_CHECKING:
    from relisten.compare.result import Comparison

RECORD = ("arguments", "source", "versions")
TITLES = dict(zip(METRICS, ("Recall@10", "Recall@20", "NDCG@10", "NDCG@20"), strict=True))


def blocks(result: "Comparison") -> Iterator[str | pl.DataFrame]:
    arguments, source = result.arguments, result.source
    if source["sampled_users"] < source["users"]:
        yield (
            f"These results are for a sample of {source['sampled_users']:,} of the "
            f"{source['users']:,} users (seed {arguments['seed']})."
        )
    cuts = arguments["cuts"]
    yield "Split at {} and {}:".format(*cuts) if cuts else "Split by the log's own column:"
    yield result.parts
    if not result.training.is_empty():
        yield "Removed by the paper's filter:"
        yield result.filters
        yield "The training set that is left (Table 1):"
        yield result.training.rename(lambda name: name.replace("_", " "))
    for table in result.table.partition_by("target", maintain_order=True):
        yield _heading(table, arguments)
        yield scores(table)
    if not result.gains.is_empty():
        yield "The recommender's gain in NDCG@10 over the rivals that led on validation:"
        yield gains(result.gains)
    chosen = result.table.filter(pl.col("settings") != "{}", target=arguments["target"])
    yield f"Settings chosen on validation for {TARGET_WORDS[arguments['target']]}:"
    yield pl.DataFrame(
        {"method": name, "settings": _spelled(json.loads(settings))}
        for name, settings in chosen.select("method", "settings").rows()
    )
    yield "\n".join(f"{name.capitalize()}: {_spelled(getattr(result, name))}" for name in RECORD)
    yield result.verdict


def scores(table: pl.DataFrame) -> pl.DataFrame:
    """The rows of one target, in percent."""

    def cell(row: dict[str, Any], metric: str) -> str:
        if f"{metric}_sd" not in row:
            return f"{100 * row[metric]:5.2f}"
        return f"{100 * row[metric]:.3f} ± {100 * row[f'{metric}_sd']:.3f}{row[f'{metric}_stars']}"

    def difference(row: dict[str, Any]) -> dict[str, str]:
        if row["method"] == row["against"]:
            return {"difference": "led on validation", "p": ""}
        return {"difference": _interval(row, "difference", 2), "p": _p(row["p"])}

    return pl.DataFrame(
        {"method": row["method"]}
        | {title: cell(row, metric) for metric, title in TITLES.items()}
        | difference(row)
        for row in table.iter_rows(named=True)
    )


def gains(table: pl.DataFrame) -> pl.DataFrame:
    """The recommender's gains, in percent."""
    return pl.DataFrame(
        {
            "target": row["target"],
            "over the best": "simple baseline" if row["group"] == BASELINE else "paper scheme",
            "which is": row["against"],
            "gain in %": "" if row["gain"] is None else _interval(row, "gain", 1),
            "p": _p(row["p"]),
        }
        for row in table.iter_rows(named=True)
    )


def _heading(table: pl.DataFrame, arguments: dict[str, Any]) -> str:
    first, seeds = table.row(0, named=True), arguments["seeds"]
    heading = (
        f"Test results on {TARGET_WORDS[first['target']]} for {first['users']:,} users, in %. "
        f"Differences are in NDCG@10, from {first['against']};\n"
        "their 95% intervals and p are paired over users, and corrected for the number of rows."
    )
    if arguments["protocol"] == "paper":
        heading += (
            f"\nMetrics are mean ± sd over {seeds} seeds (Table 2). Stars, from a t-test over "
            f"{2 * seeds} runs against the best of linear, log\nand log-popularity (* p < 0.05, "
            "** p < 0.001), measure only the noise of initialisation."
        )
    return heading


def _interval(row: dict[str, Any], name: str, digits: int) -> str:
    value, low, high = (f"{100 * row[key]:+z.{digits}f}" for key in (name, "low", "high"))
    return f"{value} ({low} to {high})"


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _spelled(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())
