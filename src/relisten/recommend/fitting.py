"""From a log to a Model."""

from relisten.errors import InputError
from relisten.log.footprint import require_memory
from relisten.log.log import Log
from relisten.recommend.model import Model
from relisten.recommend.pairs import PAIR, Memory
from relisten.recommend.taste import Factorise, Taste
from relisten.scorers.settings import Settings
from relisten.uncertainty.presets import preset_named
from relisten.uncertainty.surface import Surface


def fit(log: Log, method: str, settings: Settings, seed: int, factorise: Factorise) -> Model:
    log = preset_named(settings.preset).labelled(log)
    first, last = log.totals.first, log.totals.last
    if first is None or last is None or not log.totals.item_listens.any():
        raise InputError("The log has no listens to learn from. `relisten inspect` shows why.")
    vectors = 8 * settings.factors
    require_memory(log, "Training", per_pair=PAIR.itemsize + 12, per_user=vectors, per_item=vectors)
    memory = Memory.of(Surface.fit(log), first, last)
    return Model.of(log, memory, Taste.fit(log, settings, seed, memory.surface, factorise))
