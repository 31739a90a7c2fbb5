"""The settings of Sguerra et al. (2025), by name."""

from dataclasses import dataclass

from relisten import checks
from relisten.log.log import Log


@dataclass(frozen=True)
class Preset:
    """What a preset fixes. None follows the size of the log."""

    outside: str = "prior"
    strength: float | None = None
    """The surface's prior is Beta(strength, strength)."""
    bins: int | None = None
    min_recency: float = 1.0
    max_playcount: int | None = None
    factors: int | None = None
    gap_skips: bool = False

    def labelled(self, log: Log) -> Log:
        """`log` with this preset's rule for skips."""
        return log.with_gap_skips() if self.gap_skips else log


DEFAULT = Preset(outside="nearest")
PRESETS = {
    "paper": Preset(),
    "deezer": Preset(strength=500, bins=100, min_recency=134, max_playcount=57, factors=32),
    "lastfm": Preset(strength=100, bins=5, max_playcount=73, factors=64, gap_skips=True),
}


def preset_named(name: str | None) -> Preset:
    return DEFAULT if name is None else PRESETS[checks.one_of("preset", name, PRESETS)]
