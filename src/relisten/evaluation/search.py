"""Choosing settings on validation data: over a whole grid, or by a seeded search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from relisten.errors import needs_extra
from relisten.evaluation.metrics import MAIN
from relisten.evaluation.splits import Fold
from relisten.evaluation.trials import Entry, Range, Runner, Scores, Space, Trial


class Outcome(NamedTuple):
    trial: Trial
    means: Scores


def best(outcomes: Sequence[Outcome], kind: str) -> Outcome:
    """The first of the outcomes with the highest NDCG@10 on one kind of target."""
    return max(outcomes, key=lambda outcome: outcome.means[kind][MAIN])


def of_entry(outcomes: Sequence[Outcome], entry: Entry) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.trial.entry is entry]


def grid(entries: Sequence[Entry], seed: int) -> list[Trial]:
    """Every combination of the listed values of each entry."""
    return [
        Trial(entry, dict(zip(entry.space, values, strict=True)), seed)
        for entry in entries
        for values in product(*entry.space.values())
    ]


def try_all(runner: Runner, fold: Fold, trials: Sequence[Trial]) -> list[Outcome]:
    return list(map(Outcome, trials, runner.means(fold, trials)))


def search(
    runner: Runner,
    fold: Fold,
    entries: Sequence[Entry],
    opening: Sequence[dict[str, Any]],
    kind: str,
    trials: int,
    seed: int,
) -> list[Outcome]:
    """`trials` trials of each entry, steered by Optuna's TPE toward NDCG@10 on `kind`.

    A short search is partly luck, and a paired test would report luck as a real difference. So
    all entries begin with the same `opening` trials, and halfway and at the end each tries the
    leader's values of the settings named there.
    """
    outcomes: list[Outcome] = []

    def suggestion(entry: Entry, number: int) -> dict[str, Any]:
        if number < len(opening):
            return opening[number]
        if number not in (trials // 2, trials - 1):
            return {}
        own, leader = of_entry(outcomes, entry), best(outcomes, kind).trial.chosen
        borrowed = best(own, kind).trial.chosen | {name: leader[name] for name in opening[0]}
        return {} if any(borrowed == outcome.trial.chosen for outcome in own) else borrowed

    with _quiet_optuna() as optuna:
        studies = [
            optuna.create_study(
                direction="maximize",
                sampler=optuna.samplers.TPESampler(
                    seed=seed % 2**32, n_startup_trials=len(opening), multivariate=True
                ),
            )
            for _ in entries
        ]
        for number in range(trials):
            asked = [
                Trial(entry, _ask(study, entry.space, suggestion(entry, number)), seed)
                for entry, study in zip(entries, studies, strict=True)
            ]
            for study, outcome in zip(studies, try_all(runner, fold, asked), strict=True):
                study.tell(number, outcome.means[kind][MAIN])
                outcomes.append(outcome)
    return outcomes


def latin_hypercube(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """`count` points that spread evenly over the values of each setting."""
    random = np.random.default_rng(seed)

    def at(values: Range | list[Any], share: float) -> Any:
        if isinstance(values, Range):
            return rounded(values.low * (values.high / values.low) ** share)
        return values[int(share * len(values))]

    shares = {name: (random.permutation(count) + 0.5) / count for name in space}
    return [{name: at(space[name], shares[name][n]) for name in space} for n in range(count)]


def rounded(value: float) -> float:
    """To three digits, so that a printed setting is the exact one."""
    return float(f"{value:.3g}")


def _ask(study: Any, space: Space, fixed: dict[str, Any]) -> dict[str, Any]:
    if fixed:
        study.enqueue_trial(fixed)
    trial = study.ask()

    def suggest(name: str, values: Range | list[Any]) -> Any:
        if not isinstance(values, Range):
            return trial.suggest_categorical(name, values)
        if isinstance(values.low, int):
            return trial.suggest_int(name, *values, log=True)
        return rounded(trial.suggest_float(name, *values, log=True))

    return {name: suggest(name, values) for name, values in space.items()}


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    with needs_extra("compare"):
        import optuna
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)
