"""From a log to a Model."""

from dataclasses import replace

from relisten.errors import InputError
from relisten.log.log import Log
from relisten.log.sample import sample_users
from relisten.recommend.footprint import require_training_memory, teachable_events
from relisten.recommend.model import Model
from relisten.recommend.pairs import Memory
from relisten.recommend.ranker import Ranker
from relisten.recommend.taste import Factorise, Taste
from relisten.recommend.teaching import teach
from relisten.scorers.settings import Settings
from relisten.uncertainty.presets import preset_named
from relisten.uncertainty.surface import Surface

SAMPLE_EVENTS = 4_000_000
"""The most that the ranker is taught on."""


def fit(log: Log, method: str, settings: Settings, seed: int, factorise: Factorise) -> Model:
    log = preset_named(settings.preset).labelled(log)
    first, last = log.totals.first, log.totals.last
    if first is None or last is None or not log.totals.item_listens.any():
        raise InputError("The log has no listens to learn from. `relisten inspect` shows why.")
    require_training_memory(log, settings.factors, ranker=method == "ranker")
    memory, forests = Memory.of(Surface.fit(log), first, last), None
    if method == "ranker":
        events = max(1, min(SAMPLE_EVENTS, teachable_events(log, settings.factors)))
        forests = teach(sample_users(log, events=events, seed=seed), memory, settings, seed)
    model = Model.of(log, memory, Taste.fit(log, settings, seed, memory.surface, factorise))
    return (
        replace(model, ranker=Ranker.of(model.pairs, len(log.items), forests)) if forests else model
    )
