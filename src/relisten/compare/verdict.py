"""From each user's test metrics to the table of results, and to one sentence."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from relisten.compare.entries import BASELINE, PAPER, RECOMMENDER, WEIGHTINGS
from relisten.evaluation.metrics import MAIN, METRICS
from relisten.evaluation.significance import LEVEL, paired
from relisten.evaluation.trials import Trial

TARGET_WORDS = {"new": "new items", "repeat": "repeats", "all": "all items"}
GAINS = pl.Schema(
    dict.fromkeys(("target", "against", "group"), pl.String)
    | dict.fromkeys(("gain", "low", "high", "p"), pl.Float64)
)


class Tested(NamedTuple):
    """An entry on one kind of target, with the settings that were best on validation."""

    trial: Trial
    validation: float | None
    """Its NDCG@10 there."""
    by_user: np.ndarray

    @property
    def name(self) -> str:
        return self.trial.entry.name


def leader(rows: Sequence[Tested], groups: Collection[str]) -> Tested | None:
    """The row of these groups that was best on validation."""
    among = [row for row in rows if row.trial.entry.group in groups]
    return max(among, key=lambda row: row.validation or 0, default=None)


def results(kind: str, rows: Sequence[Tested]) -> pl.DataFrame:
    """Mean test metrics, and each row's difference from the weighting that led on validation."""
    reference = leader(rows, WEIGHTINGS)
    assert reference is not None

    def describe(row: Tested) -> dict[str, Any]:
        difference = paired(row.by_user[MAIN], reference.by_user[MAIN], max(len(rows) - 1, 1))
        return {
            "target": kind,
            "method": row.name,
            "group": row.trial.entry.group,
            "users": row.by_user.shape[1],
            **dict(zip(METRICS, row.by_user.mean(axis=1), strict=True)),
            "validation": row.validation,
            "against": reference.name,
            **dict(zip(("difference", "low", "high", "p"), difference, strict=True)),
            "settings": json.dumps(row.trial.chosen),
        }

    return pl.DataFrame(map(describe, rows))


def recommender_gains(tested: dict[str, list[Tested]]) -> pl.DataFrame:
    """Its NDCG@10 over the baseline and the paper's scheme that led on validation, as shares."""
    pairs = [
        (kind, ours, rival)
        for kind, rows in tested.items()
        for group in (BASELINE, PAPER)
        if (ours := leader(rows, [RECOMMENDER])) and (rival := leader(rows, [group]))
    ]
    gains = []
    for kind, ours, rival in pairs:
        *difference, p = paired(ours.by_user[MAIN], rival.by_user[MAIN], len(pairs))
        level = rival.by_user[MAIN].mean()
        shares = [value / level if level else None for value in difference]
        gains.append((kind, rival.name, rival.trial.entry.group, *shares, p))
    return pl.DataFrame(gains, GAINS, orient="row")


def verdict(table: pl.DataFrame) -> str:
    """One sentence on the `results` of one kind of target."""
    winner, on = table["against"][0], f"on {TARGET_WORDS[table['target'][0]]}"
    others = table.filter(pl.col("method") != winner).sort(
        "difference", descending=True, maintain_order=True
    )
    rivals = others.filter(pl.col("group").is_in(WEIGHTINGS))
    real, ahead = pl.col("p") < LEVEL, pl.col("difference") > 0
    better, worse = (rivals.filter(real & side)["method"].to_list() for side in (ahead, ~ahead))
    level = rivals.filter(~real)["method"].to_list()
    if rivals.is_empty():
        sentence = f"Only {winner} was tried {on}, so there is no other weighting to judge it by"
    elif better:
        sentence = (
            f"There is no clear best weighting {on}: {winner} led on validation, "
            f"but did measurably worse than {_some(better, len(rivals))} on the test"
        )
    elif not worse:
        sentence = (
            f"There is no measurable difference {on} between {winner}, which led on validation, "
            f"and {_some(level)}"
        )
    elif level:
        sentence = (
            f"The best choice {on} is {winner}, which is measurably better than "
            f"{_some(worse, len(rivals))}, with no measurable difference from {_some(level)}"
        )
    else:
        close = rivals.row(0, named=True)
        sentence = (
            f"The best weighting {on} is {winner}, measurably: its NDCG@10 is "
            f"{-close['difference']:.4f} above that of the next, {close['method']} "
            f"(95% interval {-close['high']:.4f} to {-close['low']:.4f})"
        )
    if simple := others.filter(real & ahead, group=BASELINE)["method"].to_list():
        sentence += f"; the simple baseline {simple[0]} does measurably better than {winner}"
    return f"{sentence}."


def _some(names: list[str], among: int | None = None) -> str:
    """A few weightings by name; more by number, as part of `among` others or as the rest."""
    if len(names) > 3:
        return f"{len(names)} of the {among} others" if among else f"the other {len(names)}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
