"""`rl.figures`: each figure of the report as a call.

A call takes a log and the settings of the analysis behind it, and gives a `Figure`. If the log
cannot support the figure, it raises an InputError that says why.

>>> import relisten as rl
>>> rl.figures.recency(rl.simulate(), bins=40).data.height
40
"""

from relisten.report.curves import playcount, playcount_evidence, recency, recency_evidence
from relisten.report.loved import (
    controlled_effect,
    love_accumulation,
    love_distribution,
    love_prediction,
    love_rate,
    love_share,
    love_share_spread,
    loves_against_plays,
    play_distribution,
    track_effects,
    user_effects,
)
from relisten.report.models import calibration, comparison
from relisten.report.surface import heat_map, surface, surface_projection

__all__ = [
    "calibration",
    "comparison",
    "controlled_effect",
    "heat_map",
    "love_accumulation",
    "love_distribution",
    "love_prediction",
    "love_rate",
    "love_share",
    "love_share_spread",
    "loves_against_plays",
    "play_distribution",
    "playcount",
    "playcount_evidence",
    "recency",
    "recency_evidence",
    "surface",
    "surface_projection",
    "track_effects",
    "user_effects",
]
