"""The experiment of Sguerra et al. (2025), section 5."""

from typing import Any

import numpy as np
import polars as pl

from relisten.compare.entries import weightings
from relisten.compare.findings import LEAST_USERS, Findings, trial_table
from relisten.compare.plan import Plan
from relisten.compare.verdict import Tested, results
from relisten.errors import InputError
from relisten.evaluation.metrics import MAIN, METRICS
from relisten.evaluation.paper_filter import paper_folds, training_statistics
from relisten.evaluation.search import Outcome, best, grid, of_entry, try_all
from relisten.evaluation.significance import over_seeds
from relisten.evaluation.splits import Fold, Split
from relisten.evaluation.trials import Runner
from relisten.scorers import Settings
from relisten.uncertainty.presets import preset_named
from relisten.weights.schemes import PAPER_SCHEMES

ITERATIONS = 15
GRID: dict[str, list[Any]] = {
    "epsilon": [0.1, 0.5, 0.8, 1.0, 1.5],
    "alpha": [0.1, 0.5, 1.0, 1.5, 2.0, 10.0, 40.0, 100.0],
    "factors": [16, 32, 64],
    "penalty": [1.0],
}
EARLIER_SCHEMES = ("linear", "log", "log-popularity")
"""What the paper calls its baselines."""


def run_paper_protocol(split: Split, plan: Plan) -> Findings:
    validation, test, removed = paper_folds(split)
    _require_users(len(test.targets["new"].users), removed)
    factors = preset_named(plan.preset).factors
    of_als = GRID | ({"factors": [factors]} if factors else {}) | plan.values
    of_scheme = {"epsilon": of_als.pop("epsilon")}
    fixed = Settings(preset=plan.preset or "paper", raw_weights=True, iterations=plan.iterations)
    entries, weights = weightings(plan, [*PAPER_SCHEMES], fixed, test.past, of_scheme, of_als)
    trials = grid(entries, plan.seed)
    with Runner(len(trials) + (len(entries) + 2) * plan.seeds, plan.checkpoint(weights)) as runner:
        outcomes = try_all(runner, validation, trials)
        chosen = [best(of_entry(outcomes, entry), "new") for entry in entries]
        runs = _runs(runner, test, chosen, range(plan.seed, plan.seed + plan.seeds))
        by_seed = {name: metrics.mean(axis=2) for name, metrics in runs.items()}
        duels = [_duel(by_seed, metric) for metric in range(len(METRICS))]
        duelling = [one for one in chosen if any(one.trial.entry.name in duel for duel in duels)]
        further = range(plan.seed + plan.seeds, plan.seed + 2 * plan.seeds)
        doubled = {
            name: np.vstack([by_seed[name], metrics.mean(axis=2)])
            for name, metrics in _runs(runner, test, duelling, further).items()
        }
    rows = [
        Tested(trial, means["new"][MAIN], runs[trial.entry.name].mean(axis=0))
        for trial, means in chosen
    ]
    columns = []
    for metric, (label, duel) in enumerate(zip(METRICS, duels, strict=True)):
        stars = {duel[0]: _stars(*(doubled[name][:, metric] for name in duel))} if duel else {}
        spread = [means[:, metric].std(ddof=1) for means in by_seed.values()]
        columns.append(pl.Series(f"{label}_sd", spread))
        columns.append(pl.Series(f"{label}_stars", [stars.get(name, "") for name in by_seed]))
    return Findings(
        best(outcomes, "new"),
        results("new", rows).with_columns(columns),
        trial_table(outcomes),
        filters=removed,
        training=training_statistics(test.past),
    )


def _runs(runner: Runner, test: Fold, chosen: list[Outcome], seeds: range) -> dict[str, np.ndarray]:
    """By scheme, its test metrics, shaped (seeds, 4, users)."""
    trials = [trial._replace(seed=seed) for trial, _ in chosen for seed in seeds]
    scores = iter(runner.by_user(test, trials))
    return {trial.entry.name: np.stack([next(scores)["new"] for _ in seeds]) for trial, _ in chosen}


def _duel(by_seed: dict[str, np.ndarray], metric: int) -> tuple[str, ...]:
    """The best scheme in a column and the best of the paper's baselines, unless they are one."""
    ranked = sorted(
        by_seed, key=lambda name: (-by_seed[name][:, metric].mean(), name not in EARLIER_SCHEMES)
    )
    baseline = next((name for name in ranked if name in EARLIER_SCHEMES), ranked[0])
    return () if baseline == ranked[0] else (ranked[0], baseline)


def _stars(scheme: np.ndarray, baseline: np.ndarray) -> str:
    p = over_seeds(scheme, baseline) if scheme.mean() > baseline.mean() else 1
    return "**" if p < 0.001 else "*" if p < 0.05 else ""


def _require_users(left: int, removed: pl.DataFrame) -> None:
    if left < LEAST_USERS:
        causes = "; ".join(
            f"{users:,} with {name} ({events:,} events)" for name, users, events in removed.rows()
        )
        raise InputError(
            f"The log is too small for the paper protocol: its filter leaves {left:,} of "
            f"{left + removed['users'].sum():,} users, and {LEAST_USERS} are needed. It removed "
            f"{causes}. A new item counts only if a remaining user has it in train. "
            "The default protocol needs less."
        )
