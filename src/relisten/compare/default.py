"""The default protocol: a seeded search, baselines, and three kinds of target."""

import math
from typing import Any

import numpy as np
import polars as pl

from relisten.compare.entries import RANKER, baselines, scheme_ranges, weightings
from relisten.compare.findings import LEAST_USERS, Findings, trial_table
from relisten.compare.plan import Plan
from relisten.compare.verdict import TARGET_WORDS, Tested, recommender_gains, results
from relisten.errors import InputError
from relisten.evaluation.metrics import MAIN
from relisten.evaluation.search import (
    Outcome,
    best,
    grid,
    latin_hypercube,
    of_entry,
    rounded,
    search,
    try_all,
)
from relisten.evaluation.splits import PARTS, TEST, VALIDATION, Fold, Split
from relisten.evaluation.trials import Range, Runner, Trial
from relisten.scorers import KINDS, Settings
from relisten.scorers.penalty import usual_penalty
from relisten.uncertainty.presets import preset_named
from relisten.weights.schemes import SCHEMES

ITERATIONS = 8
OPENING_SHARE = 0.3
ALS_RANGES: dict[str, Range | list[Any]] = {
    "alpha": Range(0.05, 200.0),
    "penalty": Range(2.0, 2000.0),
    "factors": [16, 32, 64],
}


class DefaultProtocol:
    """All that it chooses comes from `validation`, which is cut before the test part is read."""

    def __init__(self, split: Split, plan: Plan) -> None:
        self.split, self.plan = split, plan
        self.validation = self._fold(VALIDATION)
        past, values = self.validation.past, plan.values
        of_scheme, self.of_als = scheme_ranges(past), dict(ALS_RANGES)
        if plan.preset is not None:
            del of_scheme["preset"], of_scheme["bins"]
        if factors := preset_named(plan.preset).factors:
            self.of_als["factors"] = [factors]
        for space in (of_scheme, self.of_als):
            space.update({name: values[name] for name in values.keys() & space.keys()})
        fixed = Settings(preset=plan.preset or "paper", iterations=plan.iterations)
        usual = [name for name, recipe in SCHEMES.items() if recipe.suits(past.log)]
        self.schemes, weights = weightings(plan, usual, fixed, past, of_scheme, self.of_als)
        self.checkpoint = plan.checkpoint(weights)

    def tune(self) -> Outcome:
        """The best trial of any scheme."""
        with Runner(len(self.schemes) * self.plan.trials, self.checkpoint) as runner:
            return best(self._search(runner), self.plan.target)

    def run(self) -> Findings:
        plan, test = self.plan, self._fold(TEST)
        kinds = [kind for kind in KINDS if kind in self.validation.targets and kind in test.targets]
        simple = baselines(self.validation.past) if plan.baselines else []
        fits = len(self.schemes) * (plan.trials + len(kinds)) + plan.recommender
        with Runner(fits, self.checkpoint) as runner:
            outcomes = self._search(runner)
            winner = best(outcomes, plan.target)
            outcomes += try_all(runner, self.validation, grid(simple, plan.seed))
            finalists: list[tuple[str, Trial, float | None]] = []
            for kind in kinds:
                for entry in self.schemes + simple:
                    trial, means = best(of_entry(outcomes, entry), kind)
                    finalists.append((kind, trial, means[kind][MAIN]))
                if plan.recommender:
                    finalists.append((kind, Trial(RANKER, {}, plan.seed), None))
            scores = runner.by_user(test, [trial for _, trial, _ in finalists])
        tested: dict[str, list[Tested]] = {kind: [] for kind in kinds}
        for (kind, trial, validation), by_user in zip(finalists, scores, strict=True):
            tested[kind].append(Tested(trial, validation, by_user[kind]))
        table = pl.concat(results(kind, rows) for kind, rows in tested.items())
        return Findings(winner, table, trial_table(outcomes), recommender_gains(tested))

    def _search(self, runner: Runner) -> list[Outcome]:
        plan, fold = self.plan, self.validation
        opening = latin_hypercube(self.of_als, math.ceil(OPENING_SHARE * plan.trials), plan.seed)
        if isinstance(penalties := self.of_als["penalty"], Range):
            # Good penalties lie on a narrow ridge that rises with α. The search starts on it.
            for point in opening:
                confidence = fold.past.confidence(Settings(alpha=point["alpha"]))
                point["penalty"] = rounded(np.clip(usual_penalty(confidence), *penalties))
        return search(runner, fold, self.schemes, opening, plan.target, plan.trials, plan.seed)

    def _fold(self, part: int) -> Fold:
        """The fold of `part`, with the kinds of target that enough users have."""
        fold, target = self.split.fold(part), self.plan.target
        users = {kind: len(targets.users) for kind, targets in fold.targets.items()}
        enough = {kind: fold.targets[kind] for kind in users if users[kind] >= LEAST_USERS}
        if not fold.past.listens.any():
            raise InputError(f"There is no listen to learn from before {PARTS[part]} begins.")
        if target in enough:
            return Fold(fold.past, enough)
        everyone, left = len(self.split.log.users), users.get(target, 0)
        active = self.split.sizes()["users"][part]
        other = f"choose the target {next(reversed(enough))}" if enough else "use a longer log"
        raise InputError(
            f"The log is too small for the default protocol, which needs {LEAST_USERS} users with "
            f"a target in {PARTS[part]}. Of {everyone:,} in the log, {everyone - active:,} have no "
            f"event in that part and {active - left:,} more listen to no "
            f"{TARGET_WORDS[target].removeprefix('all ')} there, which leaves {left:,}. "
            f"Add users, or {other}."
        )
