"""What both protocols hand back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from relisten.compare.verdict import GAINS
from relisten.evaluation.metrics import MAIN
from relisten.evaluation.search import Outcome

LEAST_USERS = 10
"""With fewer, a test over users says nothing."""


@dataclass(frozen=True)
class Findings:
    """`Comparison` describes the tables."""

    winner: Outcome
    table: pl.DataFrame
    trials: pl.DataFrame
    gains: pl.DataFrame = field(default_factory=GAINS.to_frame)
    filters: pl.DataFrame = field(default_factory=pl.DataFrame)
    training: pl.DataFrame = field(default_factory=pl.DataFrame)


def trial_table(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    return pl.DataFrame(
        {"method": trial.entry.name, "settings": json.dumps(trial.chosen)}
        | {kind: metrics[MAIN] for kind, metrics in means.items()}
        for trial, means in outcomes
    )
