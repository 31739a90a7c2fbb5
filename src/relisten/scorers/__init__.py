"""Ways to rank items for users, behind one protocol."""

from relisten.scorers.baselines import ActR, DecayedHistory, OwnCounts, Popularity, Trending
from relisten.scorers.factors import WeightedALS
from relisten.scorers.past import Past
from relisten.scorers.protocol import KINDS, Scorer
from relisten.scorers.settings import Settings

__all__ = [
    "KINDS",
    "ActR",
    "DecayedHistory",
    "OwnCounts",
    "Past",
    "Popularity",
    "Scorer",
    "Settings",
    "Trending",
    "WeightedALS",
]
