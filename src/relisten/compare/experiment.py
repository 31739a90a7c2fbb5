"""`rl.compare` and `rl.tune`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from relisten import checks
from relisten.compare import default, paper
from relisten.compare.entries import settings_of
from relisten.compare.plan import (
    MOST_FITS,
    Plan,
    Schemes,
    digest,
    listed_values,
    log_digest,
    named_schemes,
    versions,
)
from relisten.compare.result import Comparison
from relisten.compare.verdict import verdict
from relisten.errors import InputError, ParameterError
from relisten.evaluation.search import rounded
from relisten.evaluation.splits import Split
from relisten.evaluation.trials import Trial
from relisten.log.clock import Time
from relisten.log.footprint import estimate_pairs, spare_memory
from relisten.log.log import Log, require_log
from relisten.log.sample import sample_users
from relisten.progress import warn
from relisten.scorers import KINDS, Settings
from relisten.scorers.penalty import noise_level
from relisten.uncertainty.presets import preset_named

Values = float | Iterable[float] | None
EVENT_BYTES = 400
"""What a comparison holds for each event: its folds, weights and transposes."""


def compare(
    log: Log,
    *,
    protocol: str | None = None,
    preset: str | None = None,
    target: str = "new",
    schemes: Schemes | None = None,
    own: Schemes = (),
    baselines: bool = True,
    recommender: bool = True,
    trials: int = 20,
    seeds: int = 10,
    alpha: Values = None,
    epsilon: Values = None,
    factors: Values = None,
    penalty: Values = None,
    iterations: int | None = None,
    cuts: Sequence[Time] | None = None,
    max_events: int = 10_000_000,
    seed: int = 0,
    resume: bool = True,
) -> Comparison:
    """Find which weighting is best on `log`, and whether the difference is real.

    Settings and the winner are chosen on validation data, and only then measured on test data.

    - `protocol`: "default", or "paper" for the experiment of Sguerra et al. (2025).
    - `preset`: "deezer" or "lastfm" fixes the surface and factors, and implies "paper".
    - `target`: the items that steer the search and decide the verdict: "new", "repeat" or "all".
    - `schemes`: names or functions to compare in place of the usual ones; `own`: functions to
      compare beside them. Either may be a dict that names its rows.
    - `baselines`, `recommender`: whether those rows join the default protocol.
    - `trials`: for each scheme in the default protocol. `seeds`: the runs in the paper's.
    - `alpha`, `epsilon`, `factors`, `penalty`: values to try in place of the protocol's.
    - `iterations`: of ALS; 8 in the default protocol and 15 in the paper's.
    - `cuts`: the two times at which validation and test begin. By default the log's own split
      column is used, or else 70% and 85% of the events (of the time, in the paper's protocol).
    - `max_events`: a log that is larger, or too large for memory, gives a seeded sample of users.
    - `resume`: keep each fit in the user's cache folder until the run ends, and use those kept.

    >>> import relisten as rl
    >>> log = rl.simulate(users=100, items=200, events=10_000)
    >>> result = rl.compare(log, schemes=["linear", "log"], trials=2, recommender=False)
    >>> result.table["method"].head(3).to_list()
    ['linear', 'log', 'popularity']
    """
    return _Experiment.of(**locals()).run()


def tune(log: Log, **options: Any) -> Settings:
    """The winner of `compare`'s default protocol, found without the baselines or the test.

    It takes the options of `compare`. Train with `Recommender(**settings.to_dict())`.

    >>> import relisten as rl
    >>> rl.tune(rl.simulate(users=100, items=200, events=10_000), schemes="log", trials=2).scheme
    'log'
    """
    defaults = {**(compare.__kwdefaults__ or {}), "protocol": "default"}
    for name in options:
        checks.one_of("An option of tune", name, sorted(defaults.keys() - {"protocol"}))
    experiment = _Experiment.of(log, **defaults | options)
    winner = default.DefaultProtocol(experiment.split, experiment.plan).tune()
    return experiment.settings_for_training(winner.trial)


@dataclass(frozen=True)
class _Experiment:
    log: Log
    split: Split
    """Of `log`, or of a sample of it."""
    parts: pl.DataFrame
    plan: Plan
    arguments: dict[str, Any]
    """As JSON can hold them, with nothing left to a default that could change."""
    source: dict[str, Any]

    @classmethod
    def of(cls, log: Log, **given: Any) -> "_Experiment":
        require_log(log)
        protocol = given["protocol"] or ("paper" if given["preset"] else "default")
        is_paper = checks.one_of("protocol", protocol, ["default", "paper"]) == "paper"
        if is_paper and given["target"] != "new":
            raise ParameterError("The paper protocol has only the target new.")
        unused = "trials" if is_paper else "seeds"
        if checks.integer(unused, given[unused]) != (compare.__kwdefaults__ or {})[unused]:
            warn(f"The {protocol} protocol makes no use of {unused}.")
        iterations = given["iterations"]
        if iterations is None:
            iterations = (paper if is_paper else default).ITERATIONS
        values = listed_values(**{name: given[name] for name in paper.GRID})
        schemes = None if given["schemes"] is None else named_schemes("schemes", given["schemes"])
        own = named_schemes("own", given["own"])
        simple = {
            "preset": given["preset"],
            "target": checks.one_of("target", given["target"], KINDS),
            "baselines": checks.flag("baselines", given["baselines"]),
            "recommender": checks.flag("recommender", given["recommender"]),
            "trials": checks.integer("trials", given["trials"], most=MOST_FITS),
            "seeds": checks.integer("seeds", given["seeds"], least=2, most=1000),
            "iterations": checks.integer("iterations", iterations),
            "seed": checks.integer("seed", given["seed"], least=0, most=2**32 - 1),
        }
        max_events = checks.integer("max_events", given["max_events"])
        if len(log) > (fitting := spare_memory(log) // EVENT_BYTES):
            max_events = min(max_events, max(fitting, 1))
        sample = sample_users(log, events=max_events, seed=simple["seed"])
        sample = preset_named(given["preset"]).labelled(sample)
        split = Split.of(sample, given["cuts"], by="time" if is_paper else "events")
        parts = split.sizes()
        if 0 in parts["events"]:
            counts = ", ".join(f"{part} {events:,}" for part, *_, events in parts.rows())
            how = "The split column" if split.cuts is None else "The split by time"
            raise InputError(
                f"{how} leaves a part without events ({counts}), and all three are needed. "
                "Give cuts: the two times at which validation and test begin."
            )
        arguments = {
            "protocol": protocol,
            **simple,
            **values,
            "schemes": schemes and list(schemes),
            "own": list(own),
            "cuts": split.times,
            "max_events": max_events,
        }
        source = {
            "events": len(log),
            "users": len(log.users),
            "sampled_users": len(sample.users),
            "digest": log_digest(sample),
        }
        identity = (
            digest(arguments, source, versions())
            if checks.flag("resume", given["resume"])
            else None
        )
        plan = Plan(schemes=schemes, own=own, values=values, identity=identity, **simple)
        return cls(log, split, parts, plan, arguments, source)

    def settings_for_training(self, winner: Trial) -> Settings:
        """Its settings. A penalty found on a sample is scaled to suit the whole log."""
        settings, sample = settings_of(winner.entry, winner.chosen), self.split.log
        was_searched = self.arguments["protocol"] == "default" and "penalty" not in self.plan.values
        if len(sample) == len(self.log) or not was_searched:
            return settings
        whole, part = (
            noise_level(estimate_pairs(log), log.totals.user_events, log.totals.item_events)
            for log in (self.log, sample)
        )
        return replace(settings, penalty=rounded(winner.chosen["penalty"] * whole / part))

    def run(self) -> Comparison:
        if self.arguments["protocol"] == "paper":
            found = paper.run_paper_protocol(self.split, self.plan)
        else:
            found = default.DefaultProtocol(self.split, self.plan).run()
        return Comparison(
            verdict=verdict(found.table.filter(target=self.plan.target)),
            winner=found.winner.trial.entry.name,
            settings=self.settings_for_training(found.winner.trial),
            table=found.table,
            gains=found.gains,
            trials=found.trials,
            parts=self.parts,
            filters=found.filters,
            training=found.training,
            arguments=self.arguments,
            source=self.source,
            versions=versions(),
        )
