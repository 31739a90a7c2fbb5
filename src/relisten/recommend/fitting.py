"""From a log to a Model."""

from dataclasses import replace

from relisten.errors import InputError
from relisten.log.footprint import require_memory, spare_memory
from relisten.log.log import Log
from relisten.log.sample import sample_users
from relisten.recommend.model import Model
from relisten.recommend.neighbours import BROAD, CLOSE
from relisten.recommend.pairs import PAIR, Memory
from relisten.recommend.ranker import Ranker
from relisten.recommend.taste import Factorise, Taste
from relisten.recommend.teaching import teach
from relisten.scorers.settings import Settings
from relisten.uncertainty.presets import preset_named
from relisten.uncertainty.surface import Surface

PAIR_BYTES = PAIR.itemsize + 56
"""At the measured peak of fitting and saving, which is twice what the model keeps."""
SAMPLE_EVENTS = 4_000_000
"""The most that the ranker is taught on."""
SAMPLE_EVENT_BYTES = 200


def fit(log: Log, method: str, settings: Settings, seed: int, factorise: Factorise) -> Model:
    log = preset_named(settings.preset).labelled(log)
    first, last = log.totals.first, log.totals.last
    if first is None or last is None or not log.totals.item_listens.any():
        raise InputError("The log has no listens to learn from. `relisten inspect` shows why.")
    per_user = 8 * settings.factors
    per_item = per_user + (8 * (BROAD.links + CLOSE.links) if method == "ranker" else 0)
    require_memory(log, "Training", per_pair=PAIR_BYTES, per_user=per_user, per_item=per_item)
    memory, forests = Memory.of(Surface.fit(log), first, last), None
    if method == "ranker":
        events = max(1, min(SAMPLE_EVENTS, spare_memory(log) // SAMPLE_EVENT_BYTES))
        forests = teach(sample_users(log, events=events, seed=seed), memory, settings, seed)
    model = Model.of(log, memory, Taste.fit(log, settings, seed, memory.surface, factorise))
    return (
        replace(model, ranker=Ranker.of(model.pairs, len(log.items), forests)) if forests else model
    )
