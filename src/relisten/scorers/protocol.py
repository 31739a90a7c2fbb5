"""What evaluation asks of anything that ranks items."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from relisten.scorers.past import Past

KINDS = ("new", "repeat", "all")
"""An item is a repeat for a user who has any event with it, and else new."""


class Scorer(Protocol):
    def fit(self, past: Past) -> Self:
        """Start afresh on `past`."""

    def top(self, users: np.ndarray, k: int, kinds: Sequence[str] = KINDS) -> dict[str, np.ndarray]:
        """For each kind, the item codes of each user's list, best first, shaped (users, k).

        `users` are codes, and may have no events. A short list ends in -1.
        """
