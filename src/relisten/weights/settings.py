"""The settings that schemes read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from relisten import checks


@dataclass(frozen=True)
class Settings:
    """What `weigh` takes besides the surface, with the defaults. `weigh` describes each."""

    epsilon: float = 0.1
    count_skips: bool = False
    half_life: float = 90.0
    skip_weight: float = 0.5
    love_weight: float = 10.0
    ban_weight: float = 10.0
    by: str | Sequence[str] | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        for name in ("epsilon", "half_life", "love_weight", "ban_weight"):
            checks.number(name, checks.positive(name, getattr(self, name)), least=1e-12, most=1e12)
        checks.number("skip_weight", self.skip_weight, most=1e12)
        checks.flag("count_skips", self.count_skips)

    @classmethod
    def named(cls, given: dict[str, Any]) -> "Settings":
        for name in given:
            checks.one_of("A setting of weigh", name, ["surface", *(f.name for f in fields(cls))])
        return cls(**given)
